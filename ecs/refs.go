package ecs

import "errors"

// A RefRange holds the refs from First up to, but not including, End.
type RefRange struct{ First, End Ref }

// A refAllocator allocates refs: from a counter in the main world, and in an instance from the
// ranges that the main world has granted it.
type refAllocator struct {
	last    Ref
	granted bool
	ranges  []RefRange
	limit   Ref
	extend  func(lastNeeded Ref) // raises limit or panics; nil if there is no limit
}

// allocateRange allocates count refs from the counter, and returns the first.
func (s *refAllocator) allocateRange(count int) (first Ref) {
	last := s.last + Ref(count)
	if last > s.limit && s.extend != nil {
		s.extend(last)
	}
	first, s.last = s.last+1, last
	return first
}

func (s *refAllocator) allocate() Ref {
	if !s.granted {
		return s.allocateRange(1)
	}
	for len(s.ranges) > 0 && s.ranges[0].First >= s.ranges[0].End {
		s.ranges = s.ranges[1:]
	}
	if len(s.ranges) == 0 {
		panic(errors.New("ecs: this instance spawns faster than the main world grants it refs: raise its spawn_burst"))
	}
	s.last = s.ranges[0].First
	s.ranges[0].First++
	return s.last
}

// ReserveRefs reserves count refs for another world. This world never allocates them.
func (w Engine) ReserveRefs(count int) RefRange {
	first := w.refs.allocateRange(count)
	return RefRange{first, w.refs.last + 1}
}

// LimitRefs keeps the world from allocating refs above limit. When Spawn or ReserveRefs
// needs one, it calls extend, which must raise the limit to lastNeeded or above. If extend
// returns an error, the world halts and that call panics. It is for a Restorer.
func (w Engine) LimitRefs(limit Ref, extend func(lastNeeded Ref) error) {
	w.refs.limit = limit
	w.refs.extend = func(lastNeeded Ref) {
		if err := extend(lastNeeded); err != nil {
			w.Halt(err)
			panic(err)
		}
	}
}

// GrantRefs gives the world refs that another has reserved. From the first call
// on, Spawn uses no others.
func (w Engine) GrantRefs(ranges ...RefRange) {
	w.refs.granted, w.refs.ranges = true, append(w.refs.ranges, ranges...)
}

// UnusedRefs returns the granted refs that have not been allocated yet.
func (w Engine) UnusedRefs() []RefRange { return w.refs.ranges }
