package camera

import (
	"iter"
	"math"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/hot"
)

// A combatIndex caches each entity's Combat target by slot.
type combatIndex struct {
	world   *ecs.World
	changed iter.Seq2[ecs.Ref, *components.Combat]
	targets ecs.Table[combatTarget]
}

type combatTarget struct {
	ref  ecs.Ref
	slot ecs.Slot // may have been reused since; see isAlive
}

func (c *combatIndex) init(w *ecs.World) {
	c.world, c.changed = w, w.ChangedShown[components.Combat]()
	w.OnRemoveShown(func(ref ecs.Ref, _ *components.Combat) { *c.targets.At(w.Slot(ref)) = combatTarget{} })
}

func (c *combatIndex) update() {
	c.targets.Grow(c.world.Slots())
	for ref, combat := range c.changed {
		*c.targets.At(c.world.Slot(ref)) = combatTarget{combat.Target(), c.world.Slot(combat.Target())}
	}
}

func (c *combatIndex) isAlive(t combatTarget) bool { return c.world.RefAt(t.slot) == t.ref }

// preparePriorities reports whether the current camera ranks by more than distance. If so, it
// collects the camera's foes: its pinned entities, and the targets of its own units in view.
func (r *searcher) preparePriorities() bool {
	w, slot := r.world, r.camera.slot
	r.self, r.team = w.RefAt(slot), r.affiliations.BySlot[slot].Team
	if r.ranking.Importance == nil && r.team == 0 && !r.affiliations.OwnsAny(r.self) && !r.camera.view.HasPins() {
		return false
	}
	r.foes.Reset(w.Slots())
	r.foeList = r.foeList[:0]
	for pinned := range r.camera.view.Pins() {
		r.addFoe(w.Slot(pinned))
	}
	for _, link := range r.set.Links { // links to owned units are never packed
		if t := r.combat.targets[link.Peer()]; r.affiliations.BySlot[link.Peer()].Owner == r.self && r.combat.isAlive(t) && r.canKeep(r.camera, link.Peer()) {
			r.addFoe(t.slot)
		}
	}
	return true
}

func (r *searcher) addFoe(slot ecs.Slot) {
	if r.layers.grids[r.camera.layer-1].Has(slot) {
		r.foes.Add(slot)
		r.foeList = append(r.foeList, slot)
	}
}

// filterAffiliated keeps the slots that may be the camera's own units, its allies, or attackers of
// its units. It may keep false positives; computeStanding decides.
//
//go:noinline
func filterAffiliated(slots []ecs.Slot, affiliations []components.Affiliation, targets []combatTarget, own components.Affiliation) []ecs.Slot {
	count := 0
	for _, slot := range slots {
		affiliation, targetAffiliation := hot.At(affiliations, slot), hot.At(affiliations, hot.At(targets, slot).slot)
		*hot.At(slots, count) = slot
		count += hot.BoolToInt(affiliation.Team == own.Team) | hot.BoolToInt(affiliation.Owner == own.Owner) | hot.BoolToInt(targetAffiliation.Owner == own.Owner)
	}
	return slots[:count]
}

func (r *searcher) computeStanding(slot ecs.Slot) components.Standing {
	affiliation, standing := &r.affiliations.BySlot[slot], components.Stranger
	if affiliation.Team == r.team && r.team != 0 {
		standing = components.Ally
	}
	switch t := r.combat.targets[slot]; {
	case affiliation.Owner == r.self:
		return components.Own
	case r.foes.Has(slot), r.affiliations.BySlot[t.slot].Owner == r.self && r.combat.isAlive(t):
		return components.Foe
	}
	return standing
}

// applyPriorities rewrites keys so that Standing, or the importance from RankBy, takes precedence
// over distance.
func (r *searcher) applyPriorities(keys []sortKey) {
	if !r.hasPriorities {
		return
	}
	for i, k := range keys {
		standing := r.computeStanding(k.slot())
		keys[i] = k.withStanding(standing)
		if r.ranking.Importance != nil {
			keys[i] = k.withImportance(r.ranking.Importance(components.Sighting{
				Camera: r.self, Object: r.world.RefAt(k.slot()), Standing: standing, Distance: math.Sqrt(float64(k.distance(r.camera.shift))),
			}))
		}
	}
}
