package ecs

import (
	"math"
	"time"
	"unsafe"
)

// A timerNode is the storage behind a Timer. Nodes are pooled, so setting, cancelling and
// running a timer take constant time and do not allocate.
type timerNode struct {
	world  *World
	serial uint64 // 0 while unused
	tick   int64
	// A repeating timer is next due at offset from startTick, so that errors from rounding to
	// ticks do not accumulate.
	startTick int64
	offset    time.Duration
	period    time.Duration // 0 to run once
	// isCanceled is set until the transaction that canceled it commits.
	isCanceled bool

	system   string
	callback func() // for a serial timer
	phase    *Phase // for a parallel one, with its entity
	slot     Slot
	links    [2]struct{ previous, next *timerNode }
}

// A timerNode is in two doubly linked lists: that of its tick and that of its entity.
const (
	tickList = iota
	entityList
)

type timerList struct{ first, last *timerNode }

func (c *timerList) append(listIndex int, a *timerNode) {
	a.links[listIndex].previous, a.links[listIndex].next = c.last, nil
	if c.last == nil {
		c.first = a
	} else {
		c.last.links[listIndex].next = a
	}
	c.last = a
}

func (c *timerList) remove(listIndex int, a *timerNode) {
	previous, next := a.links[listIndex].previous, a.links[listIndex].next
	if previous == nil {
		c.first = next
	} else {
		previous.links[listIndex].next = next
	}
	if next == nil {
		c.last = previous
	} else {
		next.links[listIndex].previous = previous
	}
}

// A timerQueue holds a world's timers, indexed by due tick and by entity. Each use of a pooled
// node gets a new serial number, which invalidates stale Timer handles.
type timerQueue struct {
	byTick    map[int64]timerList
	byEntity  map[Slot]timerList
	freeNodes []*timerNode
	serial    uint64
	phases    []*Phase
	due       []Timer
}

func (w *World) startTimer(template timerNode, first, period time.Duration) Timer {
	w.mustBeSerial("set a timer")
	s := &w.timers
	if len(s.freeNodes) == 0 {
		s.freeNodes = append(s.freeNodes, new(timerNode))
	}
	a := s.freeNodes[len(s.freeNodes)-1]
	s.freeNodes, s.serial = s.freeNodes[:len(s.freeNodes)-1], s.serial+1
	*a = template
	a.world, a.serial, a.period, a.system = w, s.serial, period, w.running
	a.startTick, a.offset = w.tick, max(first, w.Interval())
	s.schedule(a, w.tick+w.ticksToReach(first))
	if w.transaction.isActive {
		w.logOperation(operation{kind: opStartTimer, pointer: unsafe.Pointer(a)})
	}
	if a.slot != 0 {
		linkTimer(s.byEntity, a.slot, entityList, a)
	}
	return Timer{a, a.serial}
}

func (s *timerQueue) schedule(a *timerNode, tick int64) {
	a.tick = tick
	linkTimer(s.byTick, tick, tickList, a)
}

func (s *timerQueue) release(a *timerNode) {
	if a.tick != 0 {
		unlinkTimer(s.byTick, a.tick, tickList, a)
	}
	if a.slot != 0 {
		unlinkTimer(s.byEntity, a.slot, entityList, a)
	}
	*a, s.freeNodes = timerNode{}, append(s.freeNodes, a)
}

// cancel releases a, or defers that to the commit if a transaction is active.
func (s *timerQueue) cancel(a *timerNode) {
	if w := a.world; w.transaction.isActive {
		a.isCanceled = true
		w.logOperation(operation{kind: opCancelTimer, pointer: unsafe.Pointer(a)})
	} else {
		s.release(a)
	}
}

// releaseCanceled releases a, unless it has already been released with its entity.
func (s *timerQueue) releaseCanceled(a *timerNode) {
	if a.isCanceled {
		s.release(a)
	}
}

func (s *timerQueue) releaseEntity(slot Slot) {
	for a := s.byEntity[slot].first; a != nil; a = s.byEntity[slot].first {
		s.release(a)
	}
}

// takeDue returns a tick's timers in the order in which they were scheduled, and
// schedules the repeating ones again.
func (s *timerQueue) takeDue(tick int64) []Timer {
	s.due = s.due[:0]
	for a := s.byTick[tick].first; a != nil; a = a.links[tickList].next {
		s.due = append(s.due, Timer{a, a.serial})
	}
	delete(s.byTick, tick)
	for _, timer := range s.due {
		a := timer.node
		a.tick = 0
		if a.period != 0 {
			a.offset += min(a.period, math.MaxInt64-a.offset)
			s.schedule(a, max(tick+1, a.startTick+a.world.ticksToReach(a.offset)))
		}
	}
	return s.due
}

func linkTimer[K comparable](lists map[K]timerList, key K, listIndex int, a *timerNode) {
	c := lists[key]
	c.append(listIndex, a)
	lists[key] = c
}

func unlinkTimer[K comparable](lists map[K]timerList, key K, listIndex int, a *timerNode) {
	c := lists[key]
	c.remove(listIndex, a)
	if c.first == nil {
		delete(lists, key)
	} else {
		lists[key] = c
	}
}
