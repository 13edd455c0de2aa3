package links

import "github.com/throng-go/throng/ecs"

// An entity has no list of the cameras that see it, so it cannot remove their links when it
// leaves the map or hides. It is invalidated instead, and within the same tick every camera
// is swept for links to invalidated entities. The sweep is done by the camera system, or by
// broadcast, which reads every camera's links anyway.

// Invalidate marks slot so that the next sweep re-checks every camera's link to it.
func (t *Table) Invalidate(slot ecs.Slot) {
	if !t.invalidated.Has(slot) {
		t.invalidated.Add(slot)
		t.invalidatedSlots = append(t.invalidatedSlots, slot)
	}
}

// RemoveFromViews removes an entity that is leaving the map from every view: at once for
// avatars, and at the next sweep for cameras. The slot may be reused before that sweep, so
// the entity's identity is recorded.
func (t *Table) RemoveFromViews(slot ecs.Slot) {
	if int(slot) >= len(t.Sets) || t.Sets[slot].OneWay {
		return
	}
	t.RemoveAllLinks(slot)
	if t.SweepAll == nil || t.CameraCount() == 0 || t.pendingRemovals.Has(slot) {
		return
	}
	t.Invalidate(slot)
	if t.removedIdentities == nil {
		t.removedIdentities = map[ecs.Slot]identity{}
	}
	t.pendingRemovals.Add(slot)
	t.removedIdentities[slot] = t.getIdentity(slot)
}

// An identity is what a sweep needs to know of an entity whose slot may have been reused.
type identity struct {
	ref      ecs.Ref
	mirrored bool
}

func (t *Table) getIdentity(slot ecs.Slot) identity {
	return identity{t.World.RefAt(slot), t.World.IsMirrored(slot)}
}

// Invalidated returns the slots that have been invalidated since the last sweep.
func (t *Table) Invalidated() []ecs.Slot { return t.invalidatedSlots }

// IsRemovalPending reports whether the next sweep will remove every camera's link to slot.
func (t *Table) IsRemovalPending(slot ecs.Slot) bool { return t.pendingRemovals.Has(slot) }

// FlushInvalidations sweeps every camera, if any slot is invalidated.
func (t *Table) FlushInvalidations() {
	if len(t.invalidatedSlots) > 0 {
		t.SweepAll()
	}
}

// Sweep calls RecheckLinks for camera's links to the invalidated slots.
func (e *Editor) Sweep(camera ecs.Slot, shouldKeep func(seen ecs.Slot) bool) {
	e.RecheckLinks(camera, e.Table.invalidated, shouldKeep)
}

// SweepUnpacked is Sweep for a camera that has no packed link to an invalidated slot.
func (e *Editor) SweepUnpacked(camera ecs.Slot, shouldKeep func(seen ecs.Slot) bool) {
	e.recheckUnpacked(camera, e.Table.invalidated, shouldKeep)
}

// ClearInvalidations empties the invalidated set. Call it once every camera has been swept.
func (t *Table) ClearInvalidations() {
	for _, slot := range t.invalidatedSlots {
		t.invalidated.Remove(slot)
		t.pendingRemovals.Remove(slot)
	}
	t.invalidatedSlots = t.invalidatedSlots[:0]
	clear(t.removedIdentities)
}
