package connlimit

import (
	"container/list"
	"net"
	"net/netip"
	"time"
)

// gracePeriod is how long a busy connection is safe from eviction, so that a burst of
// clients does not evict its own requests.
const gracePeriod = 250 * time.Millisecond

type state uint8

const (
	stateIdle state = iota // between two requests
	stateBusy              // in a TLS handshake, awaiting its first request, or serving one
	statePinned
	stateHijacked
	stateCount
)

// A pool holds the connections that one limit applies to. Each list is in the order in
// which its entries reached that state.
type pool struct{ byState [stateCount]list.List }

func (p *pool) countHTTP() int {
	return p.byState[stateIdle].Len() + p.byState[stateBusy].Len() + p.byState[statePinned].Len()
}

func (p *pool) countAll() int { return p.countHTTP() + p.byState[stateHijacked].Len() }

func (p *pool) isFull(limit, reserve int) bool {
	return p.countAll() >= limit && p.countHTTP() >= reserve
}

func (p *pool) findEvictable() *Entry {
	if oldest := p.byState[stateIdle].Front(); oldest != nil {
		return oldest.Value.(*Entry)
	}
	if oldest := p.byState[stateBusy].Front(); oldest != nil && time.Since(oldest.Value.(*Entry).since) >= gracePeriod {
		return oldest.Value.(*Entry)
	}
	return nil
}

// An Entry is one counted connection.
type Entry struct {
	listener *Listener
	conn     net.Conn
	network  netip.Prefix // the zero value if the peer is exempt

	// The listener's mutex guards these.
	state       state
	since       time.Time
	memberships []membership // empty once it is unregistered
}

type membership struct {
	pool    *pool
	element *list.Element
}

// Pin protects the connection from eviction until its current request ends.
func (e *Entry) Pin() {
	e.listener.mutex.Lock()
	defer e.listener.mutex.Unlock()
	e.setState(statePinned)
}

// Release stops counting a hijacked connection, which its owner has closed.
func (e *Entry) Release() {
	e.listener.mutex.Lock()
	defer e.listener.mutex.Unlock()
	e.unregister()
}

func (e *Entry) register() {
	l := e.listener
	l.entries[e.conn] = e
	e.memberships = []membership{{pool: &l.total}}
	if e.network.IsValid() {
		if l.networks[e.network] == nil {
			l.networks[e.network] = new(pool)
		}
		e.memberships = append(e.memberships, membership{pool: l.networks[e.network]})
	}
	e.setState(stateBusy)
}

func (e *Entry) setState(next state) {
	e.unlink()
	e.state, e.since = next, time.Now()
	for i, m := range e.memberships {
		e.memberships[i].element = m.pool.byState[next].PushBack(e)
	}
}

func (e *Entry) unlink() {
	for _, m := range e.memberships {
		if m.element != nil {
			m.pool.byState[e.state].Remove(m.element)
		}
	}
}

func (e *Entry) unregister() {
	l := e.listener
	e.unlink()
	e.memberships = nil
	delete(l.entries, e.conn)
	if peers := l.networks[e.network]; peers != nil && peers.countAll() == 0 {
		delete(l.networks, e.network)
	}
}
