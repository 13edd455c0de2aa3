package cluster

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throng-go/throng/internal/handoff"
)

const (
	// pumpInterval is how often acknowledgements are sent and deadlines are checked.
	pumpInterval = 50 * time.Millisecond
	// heartbeatInterval is the period of idle links' packets, world announcements and NATS echo
	// probes.
	heartbeatInterval = 200 * time.Millisecond
)

// A Bus is one process's connection to NATS. Its own goroutines do all the I/O, so
// nothing that sends or receives on it ever waits for the network.
type Bus struct {
	config   Config
	log      *slog.Logger
	id       string
	wake     handoff.Signal
	readable handoff.Signal
	done     chan struct{}
	tasks    sync.WaitGroup

	mutex     sync.Mutex
	clock     clock
	subjects  []string                   // to subscribe to
	routes    map[string]func(*nats.Msg) // by subject; they run under the mutex
	links     map[string]*Link           // by incoming subject
	broadcast broadcast
	queue     []outgoing // messages outside links and the stream
	election  election

	keepAliveDeadline time.Duration // in running time; 0 if there is none
}

func newBus(config Config, log *slog.Logger) *Bus {
	b := &Bus{
		config: config, log: log, id: rand.Text(),
		wake: handoff.NewSignal(), readable: handoff.NewSignal(), done: make(chan struct{}),
		clock:  clock{log: log, timeout: config.Timeout, observedAt: time.Now()},
		routes: map[string]func(*nats.Msg){}, links: map[string]*Link{},
	}
	b.subjects = []string{b.subject("to", b.id, ">")}
	b.routes[b.subject("to", b.id, "echo")] = func(*nats.Msg) { b.clock.recordEcho() }
	b.initElection()
	return b
}

// Connect reaches NATS, and keeps reconnecting until Close.
func Connect(config Config, log *slog.Logger) (*Bus, error) {
	const inboxSize = 16 << 10 // several windows of the smallest packets
	conn := &connection{config: config, log: log, inbox: make(chan *nats.Msg, inboxSize)}
	if err := conn.open(); err != nil {
		return nil, err
	}
	b := newBus(config, log)
	b.tasks.Go(func() { b.dispatch(conn.inbox) })
	b.tasks.Go(func() { b.pump(conn) })
	b.wake.Notify()
	return b, nil
}

func (b *Bus) subject(tokens ...string) string {
	return "throng." + b.config.Name + "." + strings.Join(tokens, ".")
}

// subscribe is called under the mutex. The pump subscribes before it next publishes.
func (b *Bus) subscribe(subject string, route func(*nats.Msg)) {
	b.subjects, b.routes[subject] = append(b.subjects, subject), route
	b.wake.Notify()
}

// Readable is signalled whenever a link or stream may have messages to receive.
func (b *Bus) Readable() <-chan struct{} { return b.readable }

// Flush starts sending what has been queued, and returns at once.
func (b *Bus) Flush() { b.wake.Notify() }

// KeepAlive reports that the process's main loop runs, and will call again within interval.
// If that call is late by cluster.timeout, the bus closes every link: its own heartbeats
// would otherwise hide the stall from peers.
func (b *Bus) KeepAlive(interval time.Duration) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.keepAliveDeadline = b.clock.now.running + interval + b.config.Timeout
}

func (b *Bus) isStalled() bool {
	return b.keepAliveDeadline != 0 && b.clock.now.running > b.keepAliveDeadline
}

// IsNATSReachable reports whether NATS has answered within the last second.
func (b *Bus) IsNATSReachable() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return !b.clock.inOutage
}

// Close closes every link with reason, waits up to a second for queued data to be delivered, and
// disconnects.
func (b *Bus) Close(reason string) {
	const drainTimeout = time.Second
	b.mutex.Lock()
	b.resign()
	b.closeLinks(reason)
	b.mutex.Unlock()
	for start := time.Now(); b.isSending() && time.Since(start) < drainTimeout; {
		time.Sleep(pumpInterval / 10)
	}
	close(b.done)
	b.tasks.Wait()
}

func (b *Bus) closeLinks(reason string) {
	for _, l := range b.links {
		l.close(reason)
	}
}

func (b *Bus) isSending() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return !b.clock.inOutage && len(b.links)+len(b.queue) > 0
}

// dispatch routes incoming messages and checks deadlines. Unlike the pump, it never blocks on NATS.
func (b *Bus) dispatch(inbox <-chan *nats.Msg) {
	ticker := time.NewTicker(pumpInterval)
	defer ticker.Stop()
	for {
		var message *nats.Msg
		select {
		case message = <-inbox:
		case <-ticker.C:
		case <-b.done:
			return
		}
		b.mutex.Lock()
		b.clock.advance(time.Now())
		if message == nil {
			b.checkDeadlines()
		} else {
			b.route(message)
		}
		b.mutex.Unlock()
	}
}

func (b *Bus) route(message *nats.Msg) {
	if route := b.routes[message.Subject]; route != nil {
		route(message)
	} else if l := b.links[message.Subject]; l != nil {
		l.handlePacket(message.Data)
	} else {
		b.handleUnknownLink(message)
	}
}

func (b *Bus) checkDeadlines() {
	if b.isStalled() {
		b.closeLinks(fmt.Sprintf("its tick has not ended within cluster.timeout, which is %v", b.config.Timeout))
	}
	for _, l := range b.links {
		if err := l.checkTimeout(); err != nil {
			l.fail(err)
		}
	}
}

// pump is the only goroutine that uses conn. It reconnects, subscribes and publishes.
func (b *Bus) pump(conn *connection) {
	defer func() { conn.client.Close() }()
	ticker := time.NewTicker(pumpInterval)
	defer ticker.Stop()
	var (
		due         []outgoing
		subjects    []string
		heartbeatAt time.Time
	)
	for {
		select {
		case <-ticker.C:
		case <-b.wake:
		case <-b.done:
			return
		}
		conn.reopen()
		payloadSize, now := conn.maxPayloadSize(), time.Now()
		b.mutex.Lock()
		if now.Sub(heartbeatAt) >= heartbeatInterval {
			heartbeatAt = now
			b.queue = append(b.queue, outgoing{subject: b.subject("to", b.id, "echo")})
			b.announce()
		}
		due, subjects = b.takeDue(due, payloadSize, now), append(subjects[:0], b.subjects...)
		b.mutex.Unlock()
		conn.syncSubscriptions(subjects)
		for _, message := range due {
			conn.publish(message)
		}
		due = slices.Delete(due, 0, len(due))
	}
}

// takeDue appends the messages to publish. Link packets precede stream packets, so a gateway
// receives a tick's replies before that tick's mirror update.
func (b *Bus) takeDue(due []outgoing, payloadSize int, now time.Time) []outgoing {
	due, b.queue = append(due, b.queue...), nil
	for _, l := range b.links {
		due = l.advance(due, payloadSize, now)
	}
	return b.broadcast.takePackets(due, payloadSize)
}
