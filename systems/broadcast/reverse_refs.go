package broadcast

import (
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
)

// A reverseRefIndex maps a ref to the entities whose fields hold it, so that those fields
// can be sent again when the ref's entity hides or is revealed. It is not built until the
// first entity hides.
type reverseRefIndex struct {
	world      *ecs.World
	feed       *ecs.ChangeTracker
	visibility *components.VisibilityIndex
	byRef      map[ecs.Ref]referrerList
	// limit is the size of byRef above which the keys of destroyed entities are pruned.
	limit int
}

// A referrerList may list an entity twice, or after it has dropped the ref.
type referrerList struct {
	slots []ecs.Slot
	limit int // compactReferrers runs when slots is more than 16 longer than this
}

func (r *reverseRefIndex) init(w *ecs.World, feed *ecs.ChangeTracker) {
	r.world, r.feed, r.visibility = w, feed, w.Resource[components.VisibilityIndex]()
	r.visibility.IsReferenced = func(ref ecs.Ref) bool { return len(r.compactReferrers(ref)) > 0 }
}

// update indexes this tick's edits, and marks as changed each field that holds a ref whose
// visibility has changed.
func (r *reverseRefIndex) update() {
	switch {
	case r.byRef != nil:
		for _, slot := range r.feed.Changed() {
			r.feed.ChangedRefs(slot, func(ref ecs.Ref) { r.addReferrer(slot, ref) })
		}
	case r.visibility.AnyHidden():
		r.byRef = map[ecs.Ref]referrerList{}
		for slot := range ecs.Slot(r.world.Slots()) {
			r.feed.Refs(slot, func(ref ecs.Ref) { r.addReferrer(slot, ref) })
		}
	default:
		return
	}
	for _, changed := range r.visibility.Changed {
		ref := r.world.RefAt(changed)
		for _, slot := range r.byRef[ref].slots {
			r.feed.Resend(slot, ref)
		}
	}
	if len(r.byRef) > r.limit {
		for ref := range r.byRef {
			if r.world.Slot(ref) == 0 && len(r.compactReferrers(ref)) == 0 { // a player who has logged out may return
				delete(r.byRef, ref)
			}
		}
		r.limit = 2*len(r.byRef) + 64
	}
}

func (r *reverseRefIndex) addReferrer(slot ecs.Slot, ref ecs.Ref) {
	list := r.byRef[ref]
	if last := len(list.slots) - 1; last >= 0 && list.slots[last] == slot {
		return
	}
	list.slots = append(list.slots, slot)
	r.byRef[ref] = list
	if len(list.slots) > list.limit+16 {
		r.compactReferrers(ref)
	}
}

// compactReferrers removes duplicate and outdated slots from ref's list, and returns the
// entities that hold ref now.
func (r *reverseRefIndex) compactReferrers(ref ecs.Ref) []ecs.Slot {
	slots := r.byRef[ref].slots
	if len(slots) == 0 {
		return nil
	}
	slices.Sort(slots)
	slots = slices.DeleteFunc(slices.Compact(slots), func(slot ecs.Slot) bool {
		holdsRef := false
		r.feed.Refs(slot, func(found ecs.Ref) { holdsRef = holdsRef || found == ref })
		return !holdsRef
	})
	r.byRef[ref] = referrerList{slots, 2 * len(slots)}
	return slots
}
