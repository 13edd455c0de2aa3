package cluster

import (
	"bytes"
	"slices"

	"github.com/nats-io/nats.go"
)

// broadcast is the sending end of the world's stream.
type broadcast struct {
	subject string
	offset  uint64
	queue   [][]byte
	backlog int
}

// takePackets splits the queued messages into packets, and appends them to due.
func (s *broadcast) takePackets(due []outgoing, payloadSize int) []outgoing {
	for _, message := range s.queue {
		end, flags := s.offset+uint64(len(message)), byte(flagFirst)
		for payload := range slices.Chunk(message, payloadSize) {
			p := packet{flags: flags, offset: s.offset, payload: payload}
			if p.end() == end {
				p.flags |= flagLast
			}
			due, s.offset, flags = append(due, outgoing{subject: s.subject, data: p.encode()}), p.end(), 0
		}
	}
	s.queue, s.backlog = nil, 0
	return due
}

// Broadcast queues a copy of a message, which must not be empty, for every [Stream] of this
// world's. NATS makes the copies, so the cost here is the same for any number of gateways.
func (b *Bus) Broadcast(message []byte) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	s := &b.broadcast
	s.subject = b.subject("mirror", b.id)
	if s.backlog > MaxBacklog {
		s.offset, s.queue, s.backlog = s.offset+uint64(s.backlog), nil, 0
	}
	s.queue, s.backlog = append(s.queue, bytes.Clone(message)), s.backlog+len(message)
}

// A Stream receives a world's broadcasts in order. It may lose some, and reports each gap.
type Stream struct {
	bus     *Bus
	subject string

	// Under the bus's mutex.
	received   uint64
	partial    []byte // nil unless a message has been received from its start
	gap        bool
	inbox      []Broadcast
	inboxBytes int
}

// A Broadcast is one message of a Stream.
type Broadcast struct {
	Data []byte
	// AfterGap says that messages before it were lost.
	AfterGap bool
}

// Subscribe subscribes to the broadcasts of a joined world.
func (b *Bus) Subscribe(world *Membership) *Stream {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	s := &Stream{bus: b, subject: b.subject("mirror", world.World)}
	b.subscribe(s.subject, s.handlePacket)
	return s
}

func (s *Stream) handlePacket(message *nats.Msg) {
	p, ok := parsePacket(message.Data)
	if !ok || p.offset < s.received || len(p.payload) == 0 {
		return
	}
	if s.inboxBytes > MaxBacklog {
		s.inbox, s.inboxBytes, s.gap = nil, 0, true
	}
	if p.offset != s.received || len(s.partial) > MaxBacklog {
		s.partial, s.gap = nil, true
	}
	s.received = p.end()
	switch {
	case p.flags&flagFirst != 0:
		s.partial = p.payload
	case s.partial != nil:
		s.partial = append(s.partial, p.payload...)
	}
	if p.flags&flagLast != 0 && s.partial != nil {
		s.inbox, s.inboxBytes = append(s.inbox, Broadcast{s.partial, s.gap}), s.inboxBytes+len(s.partial)
		s.partial, s.gap = nil, false
		s.bus.readable.Notify()
	}
}

// Receive returns and removes the pending messages.
func (s *Stream) Receive() []Broadcast {
	s.bus.mutex.Lock()
	defer s.bus.mutex.Unlock()
	messages := s.inbox
	s.inbox, s.inboxBytes = nil, 0
	return messages
}

// Close unsubscribes.
func (s *Stream) Close() {
	b := s.bus
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.subjects = slices.DeleteFunc(b.subjects, func(subject string) bool { return subject == s.subject })
	delete(b.routes, s.subject)
}
