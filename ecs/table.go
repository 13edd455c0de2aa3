package ecs

import (
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/hot"
)

// A Slot is an entity's index in dense tables, for systems that are too hot for
// look-ups by ref. A destroyed entity's slot is used again from the next tick,
// so clear what you keep for it in [World.OnRemove]. Slot 0 is no entity.
type Slot = space.Slot

// MaxEntities is how many entities a world holds at once.
const MaxEntities = 1<<24 - 2

// Slot returns an entity's slot, or 0 if there is no such entity.
func (w *World) Slot(ref Ref) Slot { return w.store.slot(ref) }

// RefAt returns the entity in a slot, or 0 if there is none.
func (w *World) RefAt(slot Slot) Ref { return w.store.refs.Get(slot) }

// Slots returns an exclusive upper bound on the slots in use.
func (w *World) Slots() int { return max(1, len(w.store.records)) }

// A Table holds one value for each slot. The zero value is ready to use.
type Table[T any] []T

// At returns a slot's value for writing. It grows the table if need be, which
// makes earlier pointers stale.
func (t *Table[T]) At(slot Slot) *T {
	t.Grow(int(slot) + 1)
	return &(*t)[slot]
}

// Get returns a slot's value without growing the table.
func (t Table[T]) Get(slot Slot) (value T) {
	if int(slot) < len(t) {
		value = t[slot]
	}
	return value
}

// Grow makes the table at least n long, so that it can be indexed directly.
func (t *Table[T]) Grow(n int) {
	if n > len(*t) {
		*t = hot.Extend(*t, n)
	}
}

// A Queue is a FIFO queue of slots without duplicates. The zero value is ready to use.
type Queue struct {
	slots, taken []Slot
	queued       Table[bool]
}

// Push adds slot, unless it is already queued.
func (q *Queue) Push(slot Slot) {
	if queued := q.queued.At(slot); !*queued {
		*queued, q.slots = true, hot.Append(q.slots, slot)
	}
}

// undoPush reverts the last Push.
func (q *Queue) undoPush(slot Slot) {
	if last := len(q.slots) - 1; last >= 0 && q.slots[last] == slot {
		q.queued[slot], q.slots = false, q.slots[:last]
	}
}

// Take empties the queue and returns its slots. The result is valid until the next Take.
func (q *Queue) Take() []Slot {
	q.slots, q.taken = q.taken[:0], q.slots
	for _, slot := range q.taken {
		q.queued[slot] = false
	}
	return q.taken
}

// Bits is a set of slots: slot s is bit s%64 of word s/64. The zero value is empty.
type Bits []uint64

// Add puts a slot in the set.
func (b *Bits) Add(slot Slot) { *(*Table[uint64])(b).At(slot / 64) |= 1 << (slot % 64) }

// Remove takes a slot out of the set.
func (b Bits) Remove(slot Slot) {
	if int(slot/64) < len(b) {
		b[slot/64] &^= 1 << (slot % 64)
	}
}

// Has reports whether a slot is in the set.
func (b Bits) Has(slot Slot) bool { return Table[uint64](b).Get(slot/64)>>(slot%64)&1 != 0 }

// Grow makes room for n slots, so that their words can be indexed directly.
func (b *Bits) Grow(n int) { (*Table[uint64])(b).Grow(n/64 + 1) }
