package ecs

import (
	"slices"
	"sync"

	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/pack"
)

// A ChangeTracker tracks changes to all attribute components for one consumer, such as
// replication or persistence.
//
// An edit sets the bit of its component type in the slot's dirty mask and queues the slot. The
// consumer reads the queue with Changed, encodes each entity's delta with Change, and then
// calls Clear. An entity is encoded as a struct whose fields are its components, keyed by
// component number. The encoding methods may run in parallel, and append nothing if there is
// nothing to encode.
type ChangeTracker struct {
	w          *World
	consumer   attr.Consumer
	widest     attr.Filter
	types      []*attr.Type // tracked types, in order of first use in the world
	queue      Queue
	dirtyTypes Table[uint64] // for each slot, the bits of the component types with changes
	removed    map[Slot][]*attr.Type
}

// NewChangeTracker starts tracking changes in w for consumer. It ignores component types that
// the filter widest does not show.
func NewChangeTracker(w *World, consumer attr.Consumer, widest attr.Filter) *ChangeTracker {
	f := &ChangeTracker{w: w, consumer: consumer, widest: widest, removed: map[Slot][]*attr.Type{}}
	w.trackers = append(w.trackers, f)
	for _, k := range w.store.typeList {
		f.trackType(k)
	}
	return f
}

// isTracked reports whether f tracks type k. The Store consumer skips replica types, because a
// mirrored entity is saved by the world that owns it.
func (f *ChangeTracker) isTracked(k *componentType) bool {
	return k.attrType != nil && f.widest.Shows(k.attrType) && (!k.isReplica || f.consumer != attr.Store)
}

func (f *ChangeTracker) trackType(k *componentType) {
	if f.isTracked(k) {
		k.trackers = append(k.trackers, f)
		if !k.isReplica {
			f.types = append(f.types, k.attrType)
		}
		for _, slot := range f.w.store.appendMatching(nil, k) {
			f.markDirty(slot, k.bit())
		}
	}
}

func (f *ChangeTracker) markDirty(slot Slot, typeMask uint64) {
	*f.dirtyTypes.At(slot) |= typeMask
	f.queue.Push(slot)
}

func (f *ChangeTracker) recordRemoval(slot Slot, k *componentType) {
	if f.isTracked(k) && !slices.Contains(f.removed[slot], k.attrType) {
		f.removed[slot] = append(f.removed[slot], k.attrType)
		f.markDirty(slot, 0)
	}
}

// Changed returns the slots with changes since the last Clear. Some may no longer hold an
// entity.
func (f *ChangeTracker) Changed() []Slot { return f.queue.slots }

// Touch adds slot to the result of Changed.
func (f *ChangeTracker) Touch(slot Slot) { f.markDirty(slot, 0) }

// Types returns the tracked component types. New ones are appended.
func (f *ChangeTracker) Types() []*attr.Type { return f.types }

// Components appends to dst the tracked component types of the entity in slot.
func (f *ChangeTracker) Components(dst []*attr.Type, slot Slot) []*attr.Type {
	f.w.eachComponent(slot, allTypes, f.widest, func(t *attr.Type, _ attr.Value) { dst = append(dst, t) })
	return dst
}

// Clear marks every change so far as collected.
func (f *ChangeTracker) Clear() {
	for _, slot := range f.queue.Take() {
		f.w.eachComponent(slot, f.dirtyTypes[slot], f.widest, func(_ *attr.Type, c attr.Value) { attr.Clear(c, f.consumer) })
		f.dirtyTypes[slot] = 0
	}
	clear(f.removed)
}

// Change appends the delta of the entity in slot since the last Clear.
func (f *ChangeTracker) Change(dst []byte, slot Slot, filter attr.Filter) []byte {
	e := newEntityWriter(dst)
	for _, t := range f.removed[slot] {
		if filter.Shows(t) {
			e.writeComponent(t, func([]byte) []byte { e.Nil(); return e.Buf })
		}
	}
	f.w.eachComponent(slot, f.dirtyTypes.Get(slot), filter, func(t *attr.Type, c attr.Value) {
		if attr.Changed(c, f.consumer) {
			e.writeComponent(t, func(dst []byte) []byte { return attr.Peek(dst, c, f.consumer, filter) })
		}
	})
	return e.finish(false)
}

// Reveal appends the entity's fields that pass the filter has but not the filter had.
func (f *ChangeTracker) Reveal(dst []byte, slot Slot, had, has attr.Filter) []byte {
	e, kept := newEntityWriter(dst), had.And(has)
	f.w.eachComponent(slot, allTypes, has, func(t *attr.Type, c attr.Value) {
		if kept.Shows(t) {
			e.writeComponent(t, func(dst []byte) []byte { return attr.Reveal(dst, c, had, has) })
		} else {
			e.writeComponent(t, func(dst []byte) []byte { return attr.Copy(dst, c, has) })
		}
	})
	return e.finish(false)
}

// Refs calls found for each ref in an entity's fields.
func (f *ChangeTracker) Refs(slot Slot, found func(Ref)) {
	f.w.eachComponent(slot, allTypes, f.widest, func(_ *attr.Type, c attr.Value) { attr.Refs(c, f.widest, found) })
}

// ChangedRefs is like Refs, but visits only the fields changed since the last Clear.
func (f *ChangeTracker) ChangedRefs(slot Slot, found func(Ref)) {
	f.w.eachComponent(slot, f.dirtyTypes.Get(slot), f.widest, func(_ *attr.Type, c attr.Value) {
		attr.ChangedRefs(c, f.consumer, f.widest, found)
	})
}

// Resend marks as changed every field of the entity in slot that contains ref, and reports
// whether there is one.
func (f *ChangeTracker) Resend(slot Slot, ref Ref) (found bool) {
	f.w.eachComponent(slot, allTypes, f.widest, func(_ *attr.Type, c attr.Value) { found = attr.Resend(c, f.consumer, f.widest, ref) || found })
	if found {
		f.markDirty(slot, allTypes)
	}
	return found
}

// Copy appends a snapshot of the entity's fields that pass filter. If reset is true, it is
// encoded as a delta that replaces a replica's whole state.
func (w Engine) Copy(dst []byte, slot Slot, filter attr.Filter, reset bool) []byte {
	e := newEntityWriter(dst)
	if reset {
		e.Nil()
		e.itemCount++
	}
	w.eachComponent(slot, allTypes, filter, func(t *attr.Type, c attr.Value) {
		e.writeComponent(t, func(dst []byte) []byte { return attr.Copy(dst, c, filter) })
	})
	return e.finish(true)
}

// CopyOf is [Engine.Copy] for components that are in no world.
func CopyOf(components []attr.Value, filter attr.Filter) []byte {
	e := newEntityWriter(nil)
	for _, c := range components {
		if t := attr.TypeOf(c); filter.Shows(t) {
			e.writeComponent(t, func(dst []byte) []byte { return attr.Copy(dst, c, filter) })
		}
	}
	return e.finish(true)
}

// eachComponent calls do for each of the entity's attribute components whose type is in
// typeMask and is shown by filter.
func (w *World) eachComponent(slot Slot, typeMask uint64, filter attr.Filter, do func(*attr.Type, attr.Value)) {
	r := w.store.records.Get(slot)
	if r.archetype == nil {
		return
	}
	type component struct {
		t    *attr.Type
		node *attr.Node
	}
	components := make([]component, 0, 16)
	for _, k := range r.archetype.types {
		if typeMask&k.bit() != 0 && k.attrType != nil && filter.Shows(k.attrType) {
			c := k.cached.get(slot)
			_ = *(*byte)(c) // the nil check loads it, so that the components' cache misses overlap
			components = append(components, component{k.attrType, (*attr.Node)(c)})
		}
	}
	for _, p := range components {
		do(p.t, p.node)
	}
}

type entityWriter struct {
	pack.Writer
	start, itemCount int
}

var entityWriters = sync.Pool{New: func() any { return new(entityWriter) }}

func newEntityWriter(dst []byte) *entityWriter {
	e := entityWriters.Get().(*entityWriter)
	e.Buf, e.itemCount = dst, 0
	e.start = e.BeginArray()
	return e
}

// writeComponent writes t's component number and the output of encode, or nothing if that
// output is empty.
func (e *entityWriter) writeComponent(t *attr.Type, encode func(dst []byte) []byte) {
	start := len(e.Buf)
	e.Int(int64(t.Component))
	body := len(e.Buf)
	e.Buf = encode(e.Buf)
	if len(e.Buf) == body {
		e.Buf = e.Buf[:start]
		return
	}
	e.itemCount += 2
}

func (e *entityWriter) finish(keepEmpty bool) []byte {
	e.EndArray(e.start, e.itemCount)
	out := e.Buf
	if e.itemCount == 0 && !keepEmpty {
		out = out[:e.start]
	}
	e.Buf = nil
	entityWriters.Put(e)
	return out
}
