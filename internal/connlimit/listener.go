// Package connlimit bounds an HTTP server's connections from accept on, so that idle or
// silent ones can neither exhaust its file descriptors nor keep other clients out.
package connlimit

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"golang.org/x/time/rate"
)

const (
	// These many HTTP connections are allowed even if hijacked ones fill a limit, so that
	// a full server can still answer health checks and explain its refusals.
	totalReserve, networkReserve = 16, 8
	// evictionRetryDelay is the wait for a connection to close or to become evictable.
	evictionRetryDelay = 2 * time.Millisecond
	acceptRetryDelay   = 20 * time.Millisecond
	logInterval        = 10 * time.Second
)

// Limits configures a Listener.
type Limits struct {
	Total int
	// Description names the source of Total in the log, such as "net.max_connections is 300".
	Description string
	PerNetwork  int
	// GetNetwork returns the network that PerNetwork counts peer under. If it is nil,
	// every peer is exempt.
	GetNetwork func(peer netip.Addr) (network netip.Prefix, exempt bool)
}

// A Listener counts each connection until it closes. At a limit it makes room for a new
// one by evicting an HTTP connection: the one that has been idle longest, or else the one
// that has been busy longest. It never evicts a hijacked or pinned connection.
//
// It returns the inner listener's connections unwrapped, so callers can use their descriptors.
type Listener struct {
	net.Listener
	limits                       Limits
	log                          *slog.Logger
	errorLog, totalLog, peersLog rate.Sometimes

	mutex    sync.Mutex
	entries  map[net.Conn]*Entry
	total    pool
	networks map[netip.Prefix]*pool
	closed   bool
}

// Wrap limits the connections that server accepts from socket, a TCP listener. It sets
// the server's ConnState and ConnContext. TLS goes on top of the result.
func Wrap(socket net.Listener, server *http.Server, limits Limits, log *slog.Logger) *Listener {
	l := &Listener{
		Listener: socket, limits: limits, log: log.With("listener", socket.Addr().String()),
		errorLog: rate.Sometimes{Interval: logInterval}, totalLog: rate.Sometimes{Interval: logInterval}, peersLog: rate.Sometimes{Interval: logInterval},
		entries: map[net.Conn]*Entry{}, networks: map[netip.Prefix]*pool{},
	}
	server.ConnState = l.trackState
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		return context.WithValue(ctx, entryKey{}, l.entries[unwrapTLS(conn)])
	}
	return l
}

type entryKey struct{}

// GetEntry returns the entry of the connection that r arrived on.
func GetEntry(r *http.Request) *Entry { return r.Context().Value(entryKey{}).(*Entry) }

func unwrapTLS(conn net.Conn) net.Conn {
	if secure, ok := conn.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return conn
}

// Accept implements net.Listener. It logs and retries every error except net.ErrClosed.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil, err
		case err != nil:
			l.handleAcceptError(err)
		case l.admit(conn):
			return conn, nil
		default:
			_ = conn.Close() // nothing was written
		}
	}
}

func (l *Listener) handleAcceptError(err error) {
	l.errorLog.Do(func() { l.log.Error("cannot accept connections; retrying", "error", err) })
	isOutOfDescriptors := errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
	l.mutex.Lock()
	evicted := isOutOfDescriptors && l.evict(&l.total)
	l.mutex.Unlock()
	if !evicted {
		time.Sleep(acceptRetryDelay)
	}
}

// admit registers conn, or reports false if its network is at the limit. At the total
// limit it waits, which leaves further connections in the kernel's backlog.
func (l *Listener) admit(conn net.Conn) bool {
	entry := &Entry{listener: l, conn: conn}
	if l.limits.GetNetwork != nil {
		if network, exempt := l.limits.GetNetwork(conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()); !exempt {
			entry.network = network
		}
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if peers := l.networks[entry.network]; peers != nil && peers.isFull(l.limits.PerNetwork, networkReserve) {
		l.peersLog.Do(func() {
			l.log.Warn("an address is at its connection limit: closing its HTTP connections", "network", entry.network, "limit", l.limits.PerNetwork)
		})
		if !l.evict(peers) {
			return false
		}
	}
	for !l.closed && l.total.isFull(l.limits.Total, totalReserve) {
		l.totalLog.Do(func() {
			l.log.Warn("at the connection limit: closing the oldest HTTP connections to accept new ones", "limit", l.limits.Description)
		})
		if !l.evict(&l.total) {
			l.mutex.Unlock()
			time.Sleep(evictionRetryDelay)
			l.mutex.Lock()
		}
	}
	entry.register()
	return true
}

// evict closes one connection of from, and reports whether any could be evicted.
func (l *Listener) evict(from *pool) bool {
	entry := from.findEvictable()
	if entry == nil {
		return false
	}
	entry.unregister()
	_ = entry.conn.Close() // net/http may have closed it already
	return true
}

func (l *Listener) trackState(conn net.Conn, state http.ConnState) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	switch entry := l.entries[unwrapTLS(conn)]; {
	case entry == nil: // evicted
	case state == http.StateClosed:
		entry.unregister()
	case state == http.StateHijacked:
		entry.setState(stateHijacked)
	case state == http.StateIdle:
		entry.setState(stateIdle)
	default:
		entry.setState(stateBusy)
	}
}

// Close implements net.Listener.
func (l *Listener) Close() error {
	l.mutex.Lock()
	l.closed = true
	l.mutex.Unlock()
	return l.Listener.Close()
}
