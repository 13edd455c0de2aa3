package components

import (
	"iter"

	"github.com/throng-go/throng/ecs"
)

// An Affiliation is the side that an entity is on: its Team's id and its Owner's avatar.
type Affiliation struct{ Team, Owner ecs.Ref }

// AffiliationIndex is the resource that holds every entity's Affiliation in one dense table.
// Games need it only to replace a built-in system.
type AffiliationIndex struct {
	BySlot ecs.Table[Affiliation]

	world       *ecs.World
	teams       iter.Seq2[ecs.Ref, *Team]
	owners      iter.Seq2[ecs.Ref, *Owner]
	listeners   []func(ecs.Slot)
	ownedCounts map[ecs.Ref]int // how many entities each owner has
}

// Init is called by World.Resource.
func (t *AffiliationIndex) Init(w *ecs.World) {
	t.world, t.teams, t.owners = w, w.ChangedShown[Team](), w.ChangedShown[Owner]()
	w.OnRemoveShown(func(ref ecs.Ref, _ *Team) { t.beginChange(ref).Team = 0 })
	w.OnRemoveShown(func(ref ecs.Ref, _ *Owner) { t.setOwner(ref, 0) })
	t.ownedCounts = map[ecs.Ref]int{}
}

// OnChange calls listener with each slot whose Affiliation is about to change.
func (t *AffiliationIndex) OnChange(listener func(ecs.Slot)) {
	t.listeners = append(t.listeners, listener)
}

// Sync applies the changes to Team and Owner since the last call, and extends BySlot to
// cover every slot.
func (t *AffiliationIndex) Sync() {
	t.BySlot.Grow(t.world.Slots())
	for ref, team := range t.teams {
		t.beginChange(ref).Team = team.id
	}
	for ref, owner := range t.owners {
		t.setOwner(ref, owner.avatar)
	}
}

// OwnsAny reports whether owner owns at least one entity.
func (t *AffiliationIndex) OwnsAny(owner ecs.Ref) bool { return t.ownedCounts[owner] > 0 }

func (t *AffiliationIndex) setOwner(ref, owner ecs.Ref) {
	affiliation := t.beginChange(ref)
	t.ownedCounts[affiliation.Owner]--
	if t.ownedCounts[affiliation.Owner] <= 0 {
		delete(t.ownedCounts, affiliation.Owner)
	}
	affiliation.Owner = owner
	if owner != 0 {
		t.ownedCounts[owner]++
	}
}

// beginChange notifies the listeners, and returns ref's Affiliation for the caller to
// modify.
func (t *AffiliationIndex) beginChange(ref ecs.Ref) *Affiliation {
	slot := t.world.Slot(ref)
	for _, listener := range t.listeners {
		listener(slot)
	}
	return t.BySlot.At(slot)
}
