package components

import (
	"slices"

	"github.com/throng-go/throng/ecs"
)

// VisibilityIndex is the resource that records which entities are hidden from which viewers.
// The stealth system writes it, and later systems read it. Games need it only to replace one
// of them.
//
// Each hidden entity has a [Veil], keyed by ref. A side, which is a team id or a viewer's
// ref, sees the entity if it is in the Veil's Seers or has a unit in its Bush. Two filters
// avoid most map look-ups: a bit for each hidden slot, and a counting filter of the sides
// that see anything hidden. An entity that is destroyed while hidden keeps its Veil as a
// tombstone until no field refers to it, so that its ref does not leak.
type VisibilityIndex struct {
	// Changed lists the live entities whose visibility changed in this tick.
	Changed []ecs.Slot
	// Rules are those that HideBy added.
	Rules []func(ecs.Ref, *Veil)
	// IsReferenced, if set, reports whether any entity's fields still hold a ref. That ref's
	// tombstone is kept while it returns true.
	IsReferenced func(ecs.Ref) bool

	world        *ecs.World
	affiliations *AffiliationIndex
	hiddenSlots  ecs.Bits
	veilsByRef   map[ecs.Ref]Veil
	bushSides    map[int32][]ecs.Ref // the sides with a unit in each bush
	// sideCounts counts the sides in all Seers and bushSides lists, by the low bits of their
	// refs.
	sideCounts [sideBucketCount]int32
	tombstones []ecs.Ref
	returned   ecs.Queue
	tick       int64
}

const sideBucketCount = 1 << 14

// An Observer holds what a visibility check needs to know of a viewer.
type Observer struct {
	self, team ecs.Ref
	// MaySeeHidden is false if the viewer sees no hidden entity. It has false positives.
	MaySeeHidden bool
}

// Init is called by World.Resource.
func (v *VisibilityIndex) Init(w *ecs.World) {
	v.world, v.affiliations = w, w.Resource[AffiliationIndex]()
	v.veilsByRef, v.bushSides = map[ecs.Ref]Veil{}, map[int32][]ecs.Ref{}
	w.Engine().OnLoaded(func(slot ecs.Slot) {
		if v.IsRefHidden(w.RefAt(slot)) {
			v.returned.Push(slot)
		}
	})
}

// AnyHidden reports whether any entity is hidden, counting tombstones.
func (v *VisibilityIndex) AnyHidden() bool { return len(v.veilsByRef) > 0 }

// IsSlotHidden reports whether the live entity in slot is hidden from anyone.
func (v *VisibilityIndex) IsSlotHidden(slot ecs.Slot) bool { return v.hiddenSlots.Has(slot) }

// HiddenSlots returns the slots for which IsSlotHidden is true. After Grow, it covers every
// slot.
func (v *VisibilityIndex) HiddenSlots() ecs.Bits { return v.hiddenSlots }

// Grow extends HiddenSlots to cover every slot of the world.
func (v *VisibilityIndex) Grow() { v.hiddenSlots.Grow(v.world.Slots()) }

// IsRefHidden is IsSlotHidden for any ref, including that of a destroyed entity.
func (v *VisibilityIndex) IsRefHidden(ref ecs.Ref) bool { return v.veilsByRef[ref].Hidden }

// Observer returns the Observer for viewer.
func (v *VisibilityIndex) Observer(viewer ecs.Slot) Observer {
	self, team := v.world.RefAt(viewer), v.affiliations.BySlot.Get(viewer).Team
	return Observer{self, team, v.sideCounts[self%sideBucketCount] > 0 || team != 0 && v.sideCounts[team%sideBucketCount] > 0}
}

// IsHiddenFrom reports whether ref is hidden from observer.
func (v *VisibilityIndex) IsHiddenFrom(ref ecs.Ref, observer Observer) bool {
	veil := v.veilsByRef[ref]
	return veil.Hidden && (!observer.MaySeeHidden || !observer.isListedIn(veil.Seers) && !observer.isListedIn(v.bushSides[veil.Bush]))
}

// IsSlotHiddenFrom is IsHiddenFrom for a live entity. It is faster if the entity is not
// hidden.
func (v *VisibilityIndex) IsSlotHiddenFrom(slot ecs.Slot, observer Observer) bool {
	return v.hiddenSlots.Has(slot) && v.checkVeil(slot, observer)
}

func (v *VisibilityIndex) checkVeil(slot ecs.Slot, observer Observer) bool {
	return !observer.MaySeeHidden || v.IsHiddenFrom(v.world.RefAt(slot), observer)
}

// isListedIn reports whether the sorted list sides contains the observer or its team.
func (o Observer) isListedIn(sides []ecs.Ref) bool {
	const binarySearchThreshold = 32
	if len(sides) < binarySearchThreshold {
		return slices.Contains(sides, o.team) || slices.Contains(sides, o.self)
	}
	_, self := slices.BinarySearch(sides, o.self)
	_, team := slices.BinarySearch(sides, o.team)
	return self || team
}

// Set sets the Veil of the live entity in slot. It sorts veil.Seers in place, and stores a
// copy. bushChanged says that SetBush has changed the sides in veil.Bush.
func (v *VisibilityIndex) Set(slot ecs.Slot, veil Veil, bushChanged bool) {
	ref := v.world.RefAt(slot)
	old := v.veilsByRef[ref]
	veil.Seers = normalizeSides(veil.Seers)
	if !veil.Hidden {
		veil = Veil{}
	}
	same := veil.Hidden == old.Hidden && veil.Bush == old.Bush && slices.Equal(veil.Seers, old.Seers)
	if same && veil.Hidden == v.hiddenSlots.Has(slot) && (veil.Bush == 0 || !bushChanged) {
		return
	}
	v.Changed = append(v.Changed, slot)
	v.storeVeil(ref, veil)
	v.hiddenSlots.Remove(slot)
	if veil.Hidden {
		v.hiddenSlots.Add(slot)
	}
}

func (v *VisibilityIndex) storeVeil(ref ecs.Ref, veil Veil) {
	veil.Seers = v.replaceSides(v.veilsByRef[ref].Seers, veil.Seers)
	if veil.Hidden {
		v.veilsByRef[ref] = veil
	} else {
		delete(v.veilsByRef, ref)
	}
}

// SetBush sets the sides that have a unit in bush, and reports whether they changed.
func (v *VisibilityIndex) SetBush(bush int32, sides []ecs.Ref) (changed bool) {
	sides = normalizeSides(sides)
	if slices.Equal(sides, v.bushSides[bush]) {
		return false
	}
	v.bushSides[bush] = v.replaceSides(v.bushSides[bush], sides)
	if len(sides) == 0 {
		delete(v.bushSides, bush)
	}
	return true
}

// ReleaseSlot clears the slot of the destroyed entity ref. If ref was hidden, a tombstone
// keeps it hidden from the sides that did not see it.
func (v *VisibilityIndex) ReleaseSlot(slot ecs.Slot, ref ecs.Ref) {
	if occupant := v.world.RefAt(slot); occupant == ref || !v.IsRefHidden(occupant) { // a mirrored entity may have reused slot, and is hidden before stealth runs
		v.hiddenSlots.Remove(slot)
	}
	if v.IsRefHidden(ref) { // ref may be in another slot by now, and visible
		v.AddTombstone(ref, v.AppendSeers(nil, ref))
	}
}

// ClearRespawned clears the Veil of each entity that left the world hidden and has returned
// under the same ref, since it may no longer be able to hide. Call it after StartTick, and
// before computing any entity's Veil.
func (v *VisibilityIndex) ClearRespawned() {
	for _, slot := range v.returned.Take() {
		if v.world.RefAt(slot) != 0 && !v.world.IsMirrored(slot) {
			v.Set(slot, Veil{}, false)
		}
	}
}

// AddTombstone hides the ref of a removed entity from every side but seers.
func (v *VisibilityIndex) AddTombstone(ref ecs.Ref, seers []ecs.Ref) {
	v.storeVeil(ref, Veil{Hidden: true, Seers: normalizeSides(seers)})
	v.tombstones = append(v.tombstones, ref)
}

// Tombstones returns the refs that may have a tombstone.
func (v *VisibilityIndex) Tombstones() []ecs.Ref { return v.tombstones }

// AppendSeers appends every side that sees a hidden entity, also by sharing its bush.
func (v *VisibilityIndex) AppendSeers(dst []ecs.Ref, ref ecs.Ref) []ecs.Ref {
	veil := v.veilsByRef[ref]
	return append(append(dst, veil.Seers...), v.bushSides[veil.Bush]...)
}

// StartTick empties Changed, and checks a fraction of the tombstones, deleting those that no
// field refers to. Only the first call in a tick has an effect.
func (v *VisibilityIndex) StartTick() {
	const checkPeriod = 8 // each tombstone is checked about once in this many ticks
	if v.tick == v.world.Tick() {
		return
	}
	v.tick = v.world.Tick()
	v.Changed = v.Changed[:0]
	for range (len(v.tombstones) + checkPeriod - 1) / checkPeriod {
		ref := v.tombstones[0]
		v.tombstones = v.tombstones[1:]
		switch {
		case v.world.Slot(ref) != 0: // the entity has returned
		case v.IsReferenced != nil && v.IsReferenced(ref):
			v.tombstones = append(v.tombstones, ref)
		default:
			v.storeVeil(ref, Veil{})
		}
	}
}

// replaceSides copies sides into the memory of old, and updates sideCounts.
func (v *VisibilityIndex) replaceSides(old, sides []ecs.Ref) []ecs.Ref {
	for _, side := range sides {
		v.sideCounts[side%sideBucketCount]++
	}
	for _, side := range old {
		v.sideCounts[side%sideBucketCount]--
	}
	return append(old[:0], sides...)
}

// normalizeSides sorts sides in place, and removes duplicates and zeros.
func normalizeSides(sides []ecs.Ref) []ecs.Ref {
	slices.Sort(sides)
	return slices.DeleteFunc(slices.Compact(sides), func(side ecs.Ref) bool { return side == 0 })
}
