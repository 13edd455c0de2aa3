package components

import (
	"fmt"
	"iter"
	"slices"

	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// ViewSet makes an entity a viewer. With a Position it is an avatar, and sees
// whoever sees it. With a Camera it sees what that shows. Every player has one.
//
//attr:component 6
//attr:private
type ViewSet struct {
	attr.Node `attr:"server,transient"`
	limit     int32             `attr:"1"`
	pins      attr.Set[ecs.Ref] `attr:"2"`

	table *Views // nil until the entity is in a world with views
	slot  ecs.Slot
}

// Len returns how many others are in view.
func (v *ViewSet) Len() (count int) {
	v.requireLocal()
	if v.table == nil {
		return 0
	}
	if set := &v.table.Sets[v.slot]; (!set.OneWay || len(v.table.Invalidated()) == 0) && !v.table.World.Engine().HasPendingRemovals() {
		return int(set.Count)
	}
	for range v.All() {
		count++
	}
	return count
}

// All yields the others in view. The client's own limit, and stealth, may keep
// some of an avatar's from being sent.
func (v *ViewSet) All() iter.Seq[ecs.Ref] {
	return func(yield func(ecs.Ref) bool) {
		v.requireLocal()
		if v.table == nil {
			return
		}
		for link := range v.table.All(v.slot) {
			if ref := v.table.World.RefAt(link.Peer()); !v.isLeavingMap(ref) && !yield(ref) {
				return
			}
		}
	}
}

// Has reports whether an entity is in view. A viewer has itself.
func (v *ViewSet) Has(ref ecs.Ref) bool { return v.findLink(ref) != 0 }

// Layer returns the detail in which an entity is seen, from 1 for the most to 3,
// or 0 if it is not in view.
func (v *ViewSet) Layer(ref ecs.Ref) int {
	if link := v.findLink(ref); link != 0 {
		return link.Layer()
	}
	return 0
}

// Limit returns the maximum number of entities that the client has requested, or 0 if it has
// made no request.
func (v *ViewSet) Limit() int {
	v.requireLocal()
	return int(v.limit)
}

// SetLimit caps the entities sent to the client, its own among them. For a camera
// that is its budget. Zero restores the server's default.
func (v *ViewSet) SetLimit(n int) { v.setLimit(int32(min(max(n, 0), ecs.MaxEntities))) }

// Pin keeps an entity, such as an attacker, in view as if it were a relation,
// until Unpin or its destruction. A camera counts it as a Foe.
func (v *ViewSet) Pin(ref ecs.Ref) { v.pins.Add(ref) }

// Unpin undoes Pin.
func (v *ViewSet) Unpin(ref ecs.Ref) { v.pins.Delete(ref) }

// HasPins reports whether anything is pinned.
func (v *ViewSet) HasPins() bool { return v.pins.Len() > 0 }

// Pins yields the pinned entities.
func (v *ViewSet) Pins() iter.Seq[ecs.Ref] { return v.pins.All() }

// Subscribe sends the client an entity's fields with an on-demand tag, until
// Unsubscribe or until the entity leaves the view. It never widens an audience.
func (v *ViewSet) Subscribe(ref ecs.Ref, tag attr.Tag) error {
	switch {
	case !tag.OnDemand():
		return fmt.Errorf("%.40q is not an on-demand tag", tag)
	case !v.Has(ref) || v.isHidden(ref):
		return fmt.Errorf("entity %d is not in view", ref)
	}
	v.setSubscribed(ref, tag, true)
	return nil
}

// Unsubscribe undoes Subscribe.
func (v *ViewSet) Unsubscribe(ref ecs.Ref, tag attr.Tag) {
	if v.findLink(ref).Is(links.Subscribed) {
		v.setSubscribed(ref, tag, false)
	}
}

func (v *ViewSet) setSubscribed(ref ecs.Ref, tag attr.Tag, subscribed bool) {
	table, viewer, seen := v.table, v.slot, v.table.World.Slot(ref)
	wasSubscribed := slices.Contains(v.Subscriptions(ref), tag)
	table.World.OnRollback(func() { table.Subscribe(viewer, seen, tag, wasSubscribed) })
	table.Subscribe(viewer, seen, tag, subscribed)
}

// Subscriptions returns the tags that the viewer subscribes to on an entity.
func (v *ViewSet) Subscriptions(ref ecs.Ref) []attr.Tag {
	if link := v.findLink(ref); link.Is(links.Subscribed) {
		return v.table.Subscription(v.slot, link.Peer()).Requested
	}
	return nil
}

func (v *ViewSet) findLink(ref ecs.Ref) links.Link {
	v.requireLocal()
	if v.table == nil {
		return 0
	}
	if slot := v.table.World.Slot(ref); slot == v.slot || !v.isLeavingMap(ref) {
		return v.table.Peek(v.slot, slot)
	}
	return 0
}

// isLeavingMap reports whether the running callback has destroyed ref or removed its
// Position. The entity's links remain until that transaction commits.
func (v *ViewSet) isLeavingMap(ref ecs.Ref) bool {
	w := v.table.World
	if !w.Engine().HasPendingRemovals() {
		return false
	}
	_, isOnMap := w.Shown[Position](ref)
	return !isOnMap
}

func (v *ViewSet) isHidden(ref ecs.Ref) bool {
	visibility := v.table.visibility
	return visibility.IsRefHidden(ref) && visibility.IsHiddenFrom(ref, visibility.Observer(v.slot))
}

// Sees reports whether viewer has target in view, and not hidden. Check it before
// a command acts on a target. In an instance, and for a view that a gateway computes, it
// answers only for the running command's sender and the refs in its payload, and
// otherwise panics.
func Sees(w *ecs.World, viewer, target ecs.Ref) bool {
	view, ok := w.Get[ViewSet](viewer)
	switch engine := w.Engine(); {
	case engine.IsVisibleInCall(viewer, target): // target may have hidden since the view's process checked it
		return w.Slot(target) != 0 && (!ok || view.table == nil || !view.isHidden(target))
	case ok && view.IsElsewhere(), engine.HasRemotePlayers() && viewer != 0 && !w.Alive(viewer):
		return seesRemotely(w, viewer, target)
	}
	return ok && view.Has(target) && !view.isHidden(target)
}

// IsHidden reports whether stealth hides target from the side of observer, which is a player
// or a unit. Call it before a unit picks its own target.
func IsHidden(w *ecs.World, target, observer ecs.Ref) bool {
	visibility := w.Resource[VisibilityIndex]()
	if !visibility.IsRefHidden(target) {
		return false
	}
	slot := w.Slot(observer)
	return visibility.IsHiddenFrom(target, visibility.Observer(slot)) && visibility.IsHiddenFrom(target, visibility.Observer(w.Slot(visibility.affiliations.BySlot.Get(slot).Owner)))
}
