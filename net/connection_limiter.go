package net

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/throng-go/throng/internal/connlimit"
	"github.com/throng-go/throng/net/auth"
	"github.com/throng-go/throng/net/wire"
)

var errShuttingDown = wire.Closef(wire.CloseShuttingDown, "the server is shutting down")

// A connectionLimiter applies the origin check and the connection limits to WebSocket
// handshakes, and tracks the accepted connections so that shutdown can close them.
type connectionLimiter struct {
	config  Config
	proxies trustedProxies
	address *net.TCPAddr // of the listener
	limits  connlimit.Limits
	active  sync.WaitGroup

	log                             *slog.Logger
	proxyLog, fullLog, exemptionLog rate.Sometimes

	mutex     sync.Mutex
	permits   map[*permit]bool
	byNetwork map[netip.Prefix]int
	closed    bool
}

// A permit counts one connection against the limits until it is released.
type permit struct {
	address netip.Addr
	network netip.Prefix
	conn    *conn // nil during the handshake
}

type httpError struct {
	status int
	reason string
}

func newConnectionLimiter(config Config, address net.Addr, log *slog.Logger) *connectionLimiter {
	const logInterval = time.Minute
	proxies, _ := parseProxies(config.Proxies) // Config.Validate reports the error
	l := &connectionLimiter{
		config: config, proxies: proxies, address: address.(*net.TCPAddr),
		log: log, proxyLog: rate.Sometimes{Interval: logInterval}, fullLog: rate.Sometimes{Interval: logInterval},
		permits: map[*permit]bool{}, byNetwork: map[netip.Prefix]int{},
	}
	l.limits = connlimit.Limits{PerNetwork: config.MaxPerAddress, GetNetwork: l.getPeerNetwork}
	l.limits.Total, l.limits.Description = computeCapacity(config.MaxConnections, getDescriptorLimit())
	return l
}

// computeCapacity returns the connection limit, which leaves some file descriptors for
// the store and the admin listener, and a description of its source.
func computeCapacity(maxConnections, descriptorLimit int) (capacity int, description string) {
	const maxReserve = 512
	if available := descriptorLimit - min(descriptorLimit/4, maxReserve); available < maxConnections {
		return available, fmt.Sprintf("its limit of %d open files (ulimit -n) allows %d connections", descriptorLimit, available)
	}
	return maxConnections, fmt.Sprintf("net.max_connections is %d", maxConnections)
}

// getPeerNetwork exempts a proxy: its clients are counted once their requests name them.
func (l *connectionLimiter) getPeerNetwork(peer netip.Addr) (network netip.Prefix, exempt bool) {
	network, exempt = auth.Network(peer)
	return network, exempt || l.proxies.contains(peer)
}

// acquire returns a permit for r, or the HTTP error to reject it with.
func (l *connectionLimiter) acquire(r *http.Request) (*permit, *httpError) {
	if !l.allowsOrigin(r) {
		return nil, &httpError{http.StatusForbidden, "pages from this origin may not connect: add it to net.origins"}
	}
	address := l.resolveClient(r)
	network, exempt := auth.Network(address)

	l.mutex.Lock()
	defer l.mutex.Unlock()
	switch {
	case l.closed:
		return nil, &httpError{http.StatusServiceUnavailable, errShuttingDown.Reason}
	case len(l.permits) >= l.limits.Total:
		l.fullLog.Do(func() { l.log.Warn("refusing players: the server is full", "limit", l.limits.Description) })
		return nil, &httpError{http.StatusServiceUnavailable, "the server is full: " + l.limits.Description}
	case l.byNetwork[network] >= l.config.MaxPerAddress && !exempt:
		return nil, &httpError{http.StatusTooManyRequests, fmt.Sprintf("too many connections from your address: net.max_per_address is %d", l.config.MaxPerAddress)}
	case l.byNetwork[network] >= l.config.MaxPerAddress:
		l.exemptionLog.Do(func() { // only once
			l.log.Info("loopback is over net.max_per_address, from which it is exempt: if these are a proxy's clients, have it set X-Forwarded-For and list it in net.proxies")
		})
	}
	p := &permit{address: address, network: network}
	l.permits[p] = true
	l.byNetwork[network]++
	l.active.Add(1)
	return p, nil
}

// attachConn records the upgraded connection of a permit, and closes it if shutdown has
// begun.
func (l *connectionLimiter) attachConn(p *permit, c *conn) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	p.conn = c
	if l.closed {
		c.Close(errShuttingDown)
	}
}

func (l *connectionLimiter) release(p *permit) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delete(l.permits, p)
	l.byNetwork[p.network]--
	if l.byNetwork[p.network] == 0 {
		delete(l.byNetwork, p.network)
	}
	l.active.Done()
}

// shutdown rejects new connections, closes the open ones, and waits until all permits are
// released.
func (l *connectionLimiter) shutdown() {
	l.mutex.Lock()
	l.closed = true
	for p := range l.permits {
		if p.conn != nil {
			p.conn.Close(errShuttingDown)
		}
	}
	l.mutex.Unlock()
	l.active.Wait()
}
