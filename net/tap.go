package net

import (
	"math/rand/v2"
	"slices"
)

// A tap wraps a session's transport through lastTick, so that sessions without one have no
// overhead.
type tap struct {
	Transport
	session  *Session
	lastTick int64
	onFrame  func(frame []byte)
}

// Tap passes onFrame the frames of up to count randomly chosen clients for the given number
// of ticks, and returns how many clients it chose. It removes any earlier taps. onFrame is
// called concurrently, and must not retain frame.
func (h *Hub) Tap(count, ticks int, onFrame func(frame []byte)) int {
	sessions := make([]*Session, 0, h.playerCount)
	for _, p := range h.players {
		if s := p.session; s != nil && s.state == statePlaying {
			if old, tapped := s.transport.(*tap); tapped {
				s.transport = old.Transport
			}
			sessions = append(sessions, s)
		}
	}
	count = min(count, len(sessions))
	for range count {
		i := rand.IntN(len(sessions))
		s := sessions[i]
		s.transport, sessions = &tap{s.transport, s, h.world.Tick() + int64(ticks), onFrame}, slices.Delete(sessions, i, i+1)
	}
	return count
}

// Send implements Transport.
func (t *tap) Send(message []byte) {
	if t.session.hub.world.Tick() > t.lastTick {
		t.session.transport = t.Transport
	} else {
		t.onFrame(message)
	}
	t.Transport.Send(message)
}
