package net

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"runtime"
	"sync"
	"time"

	"github.com/gobwas/ws"
	"golang.org/x/time/rate"

	"github.com/throng-go/throng/internal/connlimit"
	"github.com/throng-go/throng/net/wire"
)

// maxHandshakeBytes bounds a request's headers. net/http allows 4 KB more.
const maxHandshakeBytes = 16 << 10

// An Acceptor creates the sessions for a Listener's connections. It is a [Hub] or a gateway,
// and must be safe for concurrent use.
type Acceptor interface {
	// Accept starts a session for the client at address.
	Accept(address netip.Addr, transport Transport) SessionHandler
	// Health returns nil while this process should receive new clients.
	Health() *HealthError
}

// A SessionHandler receives one connection's messages and its end. [Session] documents the
// methods.
type SessionHandler interface {
	Receive(message []byte) error
	Leave()
	Drop()
}

// A HealthError is the reason that /healthz fails. The response contains only Summary. Cause
// may name a host, a user or files, so it is only logged: even a request from loopback may
// come through a proxy.
type HealthError struct {
	Summary string
	Cause   error
}

// A Listener serves an [Acceptor] over WebSocket at /ws. It also serves /healthz and
// Config.Page.
type Listener struct {
	config   Config
	acceptor Acceptor
	log      *slog.Logger
	socket   net.Listener
	http     *http.Server
	limiter  *connectionLimiter
	writers  *writerPool
	serving  sync.WaitGroup

	certificate  *certificateFiles // nil without TLS
	stopWatching func()
	healthLog    rate.Sometimes
}

// Listen starts accepting players.
func Listen(config Config, acceptor Acceptor, log *slog.Logger) (*Listener, error) {
	certificate, err := loadCertificate(config, log)
	if err != nil {
		return nil, err
	}
	socket, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address with --listen", err)
	}
	l := &Listener{
		config: config, acceptor: acceptor, log: log, limiter: newConnectionLimiter(config, socket.Addr(), log),
		certificate: certificate, stopWatching: func() {}, healthLog: rate.Sometimes{Interval: 10 * time.Second},
	}
	l.writers = startWriters(cmp.Or(config.Writers, max(1, runtime.GOMAXPROCS(0)/2)))

	routes := http.NewServeMux()
	routes.HandleFunc("GET /ws", l.handleUpgrade)
	routes.HandleFunc("GET /healthz", l.handleHealth)
	if config.Page != nil {
		routes.Handle("GET /", setPageCookie(config.Page))
	}
	l.http = &http.Server{
		Handler:        routes,
		ReadTimeout:    config.HelloTimeout,
		WriteTimeout:   config.HelloTimeout,
		MaxHeaderBytes: maxHandshakeBytes,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	l.socket = connlimit.Wrap(socket, l.http, l.limiter.limits, log)
	if certificate != nil {
		l.socket = tls.NewListener(l.socket, &tls.Config{GetCertificate: l.getCertificate})
		l.stopWatching = certificate.Watch()
	}
	l.serving.Go(func() {
		if err := l.http.Serve(l.socket); !errors.Is(err, http.ErrServerClosed) {
			log.Error("no longer accepting players", "error", err)
		}
	})
	return l, nil
}

// URL returns the address that clients dial.
func (l *Listener) URL() string {
	scheme, address := "ws", *l.socket.Addr().(*net.TCPAddr)
	if l.config.TLSCert != "" {
		scheme = "wss"
	}
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return scheme + "://" + address.String() + "/ws"
}

// Flush wakes the writers to send the tick's messages. It does not wait for them.
func (l *Listener) Flush() { l.writers.wake() }

// Close sends every client a close frame that says the server is shutting down, and waits up
// to 2 seconds for them to read it.
func (l *Listener) Close() {
	_ = l.http.Close() // it can only repeat the listener's error
	l.limiter.shutdown()
	l.writers.stop()
	l.stopWatching()
	l.serving.Wait()
}

func (l *Listener) handleHealth(w http.ResponseWriter, _ *http.Request) {
	healthErr := l.acceptor.Health()
	if healthErr == nil {
		_, _ = fmt.Fprintln(w, "ok")
		return
	}
	l.healthLog.Do(func() { l.log.Warn("the health check fails", "summary", healthErr.Summary, "cause", healthErr.Cause) })
	http.Error(w, healthErr.Summary+": its log says why", http.StatusServiceUnavailable)
}

func (l *Listener) handleUpgrade(w http.ResponseWriter, r *http.Request) {
	permit, rejection := l.limiter.acquire(r)
	if rejection != nil {
		http.Error(w, rejection.reason, rejection.status)
		return
	}
	upgrader := ws.HTTPUpgrader{
		Timeout:  l.config.HelloTimeout,
		Protocol: func(name string) bool { return name == wire.ProtocolMessagePack || name == wire.ProtocolJSON },
	}
	entry := connlimit.GetEntry(r)
	socket, buffered, handshake, err := upgrader.Upgrade(r, w)
	if err != nil {
		if socket != nil {
			_ = socket.Close() // the upgrader has sent the reason
			entry.Release()
		}
		l.limiter.release(permit)
		return
	}
	// The hello may already be buffered, if the client sent it right after the handshake.
	prefix, _ := buffered.Peek(buffered.Reader.Buffered())
	c := newConn(l, socket, handshake.Protocol == wire.ProtocolJSON)
	reader := newReader(c, prefix)
	l.limiter.attachConn(permit, c)
	// Serving on a new goroutine frees net/http's buffers and this goroutine's grown stack.
	go func() {
		defer l.limiter.release(permit)
		defer entry.Release()
		reader.serve(l.acceptor.Accept(permit.address, c))
	}()
}
