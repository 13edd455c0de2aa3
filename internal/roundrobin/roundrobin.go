// Package roundrobin spreads periodic work on entities evenly over ticks.
package roundrobin

import (
	"slices"

	"github.com/throng-go/throng/ecs"
)

// A Schedule makes each member due once in every period of ticks.
type Schedule struct {
	buckets     [][]ecs.Slot // one for each tick of the period
	memberships ecs.Table[membership]
	memberCount int
}

type membership struct {
	bucket int32 // the index plus one, so that zero is no membership
	index  int32
}

// New returns an empty schedule.
func New(periodTicks int) Schedule { return Schedule{buckets: make([][]ecs.Slot, periodTicks)} }

// Len returns the number of members.
func (s *Schedule) Len() int { return s.memberCount }

// Due returns the members for a tick. Removing one moves the last into its index.
func (s *Schedule) Due(tick int64) []ecs.Slot { return s.buckets[tick%int64(len(s.buckets))] }

// Has reports whether slot is a member.
func (s *Schedule) Has(slot ecs.Slot) bool { return s.memberships.Get(slot).bucket != 0 }

// Set makes slot a member or not, and reports whether that is a change.
func (s *Schedule) Set(slot ecs.Slot, isMember bool) (changed bool) {
	old := s.memberships.Get(slot)
	switch {
	case isMember == (old.bucket != 0):
		return false
	case isMember:
		minSize := len(slices.MinFunc(s.buckets, func(a, b []ecs.Slot) int { return len(a) - len(b) }))
		bucket := slices.IndexFunc(s.buckets, func(members []ecs.Slot) bool { return len(members) == minSize })
		*s.memberships.At(slot) = membership{int32(bucket + 1), int32(minSize)}
		s.buckets[bucket] = append(s.buckets[bucket], slot)
		s.memberCount++
	default:
		members := s.buckets[old.bucket-1]
		last := members[len(members)-1]
		members[old.index], s.memberships[last].index = last, old.index
		s.buckets[old.bucket-1], s.memberships[slot] = members[:len(members)-1], membership{}
		s.memberCount--
	}
	return true
}
