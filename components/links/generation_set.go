package links

import (
	"github.com/throng-go/throng/ecs"
)

// A GenerationSet is a reusable set of slots with constant-time Has and Reset. A slot is a
// member if its stamp equals the current generation, so Reset only increments that, and
// clears the stamps when it wraps around.
type GenerationSet struct {
	stamps     ecs.Table[uint16]
	generation uint16
}

// Reset empties the set, and sizes it for slotCount slots.
func (s *GenerationSet) Reset(slotCount int) {
	s.stamps.Grow(slotCount)
	s.generation++
	if s.generation == 0 {
		clear(s.stamps)
		s.generation++
	}
}

// Add inserts slot.
func (s *GenerationSet) Add(slot ecs.Slot) { s.stamps[slot] = s.generation }

// AddPeers inserts the peer of each link.
func (s *GenerationSet) AddPeers(links []Link) {
	stamps, generation := s.stamps, s.generation
	for _, link := range links {
		stamps[link.Peer()] = generation
	}
}

// AddSentPeers inserts the peer of each link whose SentMask is not 0. It may insert slot 0.
func (s *GenerationSet) AddSentPeers(links []Link) {
	stamps, generation := s.stamps, s.generation
	for _, link := range links {
		peer := link.Peer()
		if link.SentMask() == 0 {
			peer = 0
		}
		stamps[peer] = generation
	}
}

// Remove deletes slot.
func (s *GenerationSet) Remove(slot ecs.Slot) { s.stamps[slot] = 0 }

// Has reports whether slot is in the set.
func (s *GenerationSet) Has(slot ecs.Slot) bool { return s.stamps[slot] == s.generation }
