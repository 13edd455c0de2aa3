package cluster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"time"
)

const (
	// sendWindow bounds a link's bytes in flight, well below NATS's slow-consumer limit.
	sendWindow = 4 << 20
	// congestionThreshold is the number of unacknowledged or unread bytes at which a link
	// applies backpressure.
	congestionThreshold = 16 << 20

	// Each message is prefixed with its length.
	prefixSize = 4
	// closeBit in a length prefix marks the last message, whose body is the close reason.
	closeBit = 1 << 31
)

// A Link delivers messages between two nodes, in order and exactly once. It is safe for
// concurrent use, and none of its methods blocks.
//
// Each direction is a sequence of bytes, cut into packets as it is sent, so a
// retransmission fits the max_payload that applies at that time. Every packet, even a
// heartbeat, has its offset. A receiver that finds a gap reports it, and the sender goes
// back to the last acknowledged byte. No timer causes a retransmission, so a slow network
// carries nothing twice.
type Link struct {
	bus     *Bus
	in, out string // subjects

	// All the rest is under the bus's mutex.
	unacked     bytes.Buffer
	acked, sent uint64 // offsets
	total       uint64 // of all messages, even those dropped after the link ended
	attempt     uint32
	sentAt      time.Time
	closeReason string // set once this side has closed

	received   uint64
	ack        uint64 // stays behind received while inbox is full, which stops the sender
	ackDue     bool
	gapAttempt uint32
	partial    []byte // received, and not yet a whole message
	inbox      [][]byte
	inboxBytes int // its bytes
	receivedAt timestamp

	// onPacket, if set, is called after each packet, and runs the world's side of the handshake.
	onPacket func()
	err      error
}

// newLink is called under the bus's mutex.
func (b *Bus) newLink(peer, id string) *Link {
	l := &Link{bus: b, in: b.subject("to", b.id, peer, id), out: b.subject("to", peer, b.id, id), attempt: 1, receivedAt: b.clock.now}
	b.links[l.in] = l
	return l
}

// Send queues a copy of message. It is sent at the next [Bus.Flush], or within pumpInterval.
func (l *Link) Send(message []byte) {
	l.bus.mutex.Lock()
	defer l.bus.mutex.Unlock()
	l.send(message, 0)
}

// Close closes the link after the queued messages. The peer's Receive returns reason as its
// error.
func (l *Link) Close(reason string) {
	l.bus.mutex.Lock()
	defer l.bus.mutex.Unlock()
	l.close(reason)
}

func (l *Link) close(reason string) {
	if l.closeReason == "" {
		l.send([]byte(reason), closeBit)
		l.closeReason = "this process closed the link: " + reason
		l.bus.wake.Notify()
	}
}

func (l *Link) send(message []byte, flags uint32) {
	l.total += prefixSize + uint64(len(message))
	if l.err != nil || l.closeReason != "" {
		return
	}
	if l.unacked.Len()+len(message) > MaxBacklog {
		l.fail(fmt.Errorf("its send backlog exceeds %d MB", MaxBacklog>>20))
		return
	}
	l.unacked.Write(binary.BigEndian.AppendUint32(l.unacked.AvailableBuffer(), uint32(len(message))|flags))
	l.unacked.Write(message)
}

// Receive returns and removes the pending messages. Once the link has ended, it also returns the
// cause.
func (l *Link) Receive() ([][]byte, error) {
	l.bus.mutex.Lock()
	defer l.bus.mutex.Unlock()
	messages := l.inbox
	l.inbox, l.inboxBytes, l.ack = nil, 0, l.received
	return messages, l.err
}

// takeFirst removes the oldest message from the inbox.
func (l *Link) takeFirst() (message []byte, ok bool) {
	if len(l.inbox) == 0 {
		return nil, false
	}
	message, l.inbox = l.inbox[0], l.inbox[1:]
	return message, true
}

// Offsets returns how many bytes the peer has acknowledged and how many have been passed to
// Send, both since the link began.
func (l *Link) Offsets() (acked, total uint64) {
	l.bus.mutex.Lock()
	defer l.bus.mutex.Unlock()
	return l.acked, l.total
}

func (l *Link) queuedOffset() uint64 { return l.acked + uint64(l.unacked.Len()) }

// IsKeepingUp reports whether a packet has arrived in the last second, and the unacknowledged
// bytes are under congestionThreshold. While it is false, send only essential messages.
func (l *Link) IsKeepingUp() bool {
	l.bus.mutex.Lock()
	defer l.bus.mutex.Unlock()
	return l.err == nil && l.unacked.Len() < congestionThreshold && l.bus.clock.since(l.receivedAt).running < 5*heartbeatInterval
}

func (l *Link) fail(err error) {
	if l.err == nil {
		l.err = err
	}
	l.unacked, l.sent, l.partial = bytes.Buffer{}, l.acked, nil
	l.bus.readable.Notify()
}

func (l *Link) handlePacket(data []byte) {
	p, ok := parsePacket(data)
	if !ok || l.err != nil {
		return
	}
	if p.flags&flagReset != 0 {
		l.fail(l.explainReset())
		return
	}
	l.receivedAt = l.bus.clock.now
	l.handleAck(p)
	switch {
	case p.offset > l.received && p.attempt > l.gapAttempt:
		l.gapAttempt, l.ackDue = p.attempt, true
		l.bus.wake.Notify()
	case p.offset <= l.received && p.end() > l.received:
		l.appendReceived(p.payload[l.received-p.offset:])
	}
	if l.onPacket != nil && l.err == nil {
		l.onPacket()
	}
}

func (l *Link) explainReset() error {
	if l.closeReason != "" {
		return errors.New(l.closeReason)
	}
	if interruption := l.bus.clock.recentInterruption(); interruption != "" {
		return fmt.Errorf("%s, so the peer dropped the link after cluster.timeout", interruption)
	}
	return errors.New("the peer has dropped the link: its log says why")
}

func (l *Link) handleAck(p packet) {
	if p.ack > l.acked && p.ack <= l.queuedOffset() {
		l.unacked.Next(int(p.ack - l.acked))
		l.acked, l.sent = p.ack, max(l.sent, p.ack)
	}
	if l.unacked.Len() == 0 && l.unacked.Cap() > congestionThreshold {
		l.unacked = bytes.Buffer{} // releases the memory of a burst
	}
	if p.gapAttempt == l.attempt {
		l.attempt, l.sent = l.attempt+1, l.acked
		l.bus.wake.Notify()
	}
}

func (l *Link) appendReceived(payload []byte) {
	l.received, l.ackDue = l.received+uint64(len(payload)), true
	if l.inboxBytes <= congestionThreshold {
		l.ack = l.received
	}
	l.partial = append(l.partial, payload...)
	for len(l.partial) >= prefixSize {
		prefix := binary.BigEndian.Uint32(l.partial)
		size := int(prefix &^ closeBit)
		if size > MaxBacklog {
			l.fail(fmt.Errorf("it sent a message of %d bytes, and the limit is %d", size, MaxBacklog))
			return
		}
		end := prefixSize + size
		if len(l.partial) < end {
			return
		}
		message := l.partial[prefixSize:end:end]
		if prefix&closeBit != 0 {
			l.ack = l.received
			l.fail(errors.New(string(message)))
			return
		}
		l.partial, l.inbox, l.inboxBytes = l.partial[end:], append(l.inbox, message), l.inboxBytes+end
		l.bus.readable.Notify()
	}
}

// advance appends the packets that are due, and unregisters the link if it has ended.
func (l *Link) advance(due []outgoing, payloadSize int, now time.Time) []outgoing {
	emit := func(payload []byte) {
		p := packet{offset: l.sent, ack: l.ack, attempt: l.attempt, gapAttempt: l.gapAttempt, payload: payload}
		due = append(due, outgoing{subject: l.out, data: p.encode()})
		l.sent, l.ackDue, l.sentAt = p.end(), false, now
	}
	for l.sent < l.queuedOffset() && l.sent-l.acked < sendWindow {
		unsent := l.unacked.Bytes()[l.sent-l.acked:]
		emit(unsent[:min(payloadSize, len(unsent))])
	}
	if l.ackDue || now.Sub(l.sentAt) >= heartbeatInterval {
		emit(nil)
	}
	if l.closeReason != "" && l.unacked.Len() == 0 {
		l.fail(errors.New(l.closeReason))
	}
	if l.err != nil {
		delete(l.bus.links, l.in)
	}
	return due
}

func (l *Link) checkTimeout() error {
	config := &l.bus.config
	if l.bus.clock.since(l.receivedAt).reachable > config.Timeout {
		return fmt.Errorf("it was silent for longer than cluster.timeout, which is %v", config.Timeout)
	}
	return l.bus.clock.checkOutage(l.receivedAt, config.OutageLimit)
}
