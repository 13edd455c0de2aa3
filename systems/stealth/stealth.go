// Package stealth computes which entities are hidden from which viewers. It is incremental: it
// re-evaluates only the entities that moved or changed, and those that they could reveal.
package stealth

import (
	"iter"
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// System is the built-in "stealth" system. While it is disabled, nothing is hidden.
//
// An entity with a Stealth is hidden while it is cloaked or in a bush. It stays visible to its own
// sides (team, owner and itself), to the sides with a detector in range and, unless it is cloaked,
// to the sides with an agent in the same bush. Update applies component changes and movement to
// the agents, queues each agent whose result may differ in dirtyAgents, and recomputes the Veil of
// those.
type System struct {
	world           *ecs.World
	positionChanges *components.PositionChanges
	affiliations    *components.AffiliationIndex
	visibility      *components.VisibilityIndex
	terrain         *components.Terrain

	changedStealth   iter.Seq2[ecs.Ref, *components.Stealth]
	changedDetectors iter.Seq2[ecs.Ref, *components.Detector]

	// active is false until the first Stealth component appears. Until then, changed accumulates
	// without being processed.
	active     bool
	isDisabled bool
	agents     ecs.Table[*agent]
	agentGrid  *space.Grid // the agents that are on the map
	detectors  detectorIndex
	bushes     map[int32][]*agent

	changed      ecs.Queue      // entities whose components changed
	dirtyAgents  ecs.Queue      // agents whose Veil must be recomputed
	dirtyBushes  map[int32]bool // keys: bushes whose occupants changed; values: whether their sides changed too
	changedAreas []space.Rect   // areas of terrain that changed
	sides        []ecs.Ref
	veil         components.Veil
	cells        [][]ecs.Slot
}

// An agent is an entity that can hide, or that belongs to a side and so can reveal others to it.
type agent struct {
	slot          ecs.Slot
	bush          int32
	occupantIndex int // its index in bushes[bush]
	traits
}

type traits struct {
	ref              ecs.Ref
	sides            [3]ecs.Ref // its team, its owner, and itself if it is a viewer
	canHide, cloaked bool
	detects          bool
	radius           int32
}

func (a *agent) isConcealed() bool { return a.canHide && (a.cloaked || a.bush != 0) }

// Setup implements ecs.System.
func (s *System) Setup(w *ecs.World) {
	s.world, s.positionChanges, s.terrain = w, w.Resource[components.PositionChanges](), w.Resource[components.Terrain]()
	s.affiliations, s.visibility = w.Resource[components.AffiliationIndex](), w.Resource[components.VisibilityIndex]()
	s.changedStealth, s.changedDetectors = w.Changed[components.Stealth](), w.Changed[components.Detector]()
	s.bushes, s.dirtyBushes = map[int32][]*agent{}, map[int32]bool{}
	s.affiliations.OnChange(s.changed.Push)
	w.Engine().OnAdd(func(ref ecs.Ref, _ *components.ViewSet) { s.changed.Push(w.Slot(ref)) })
	s.watchRemovals[components.ViewSet]()
	s.watchRemovals[components.Stealth]()
	s.watchRemovals[components.Detector]()
	s.watchRemovals[components.Position]()
	s.terrain.OnChange(func(area space.Rect) {
		if s.active {
			s.changedAreas = append(s.changedAreas, area)
		}
	})
	s.Reconfigure(w)
}

// Reconfigure implements ecs.Reconfigurer.
func (s *System) Reconfigure(w *ecs.World) {
	if s.isDisabled == w.IsOff("stealth") {
		return
	}
	s.isDisabled = !s.isDisabled
	for slot, a := range s.agents {
		if a != nil && a.canHide {
			s.dirtyAgents.Push(ecs.Slot(slot))
		}
	}
}

// Idle implements ecs.DisabledUpdater. It keeps tracking the agents, but hides none.
func (s *System) Idle(w *ecs.World) { s.Update(w) }

func (s *System) watchRemovals[T any]() {
	s.world.Engine().OnRemove(func(ref ecs.Ref, _ *T) {
		if slot := s.world.Slot(ref); s.agents.Get(slot) != nil {
			s.changed.Push(slot)
		}
	})
}

// Update implements ecs.Updater.
func (s *System) Update(w *ecs.World) {
	s.positionChanges.Sync()
	s.affiliations.Sync()
	s.visibility.StartTick()
	s.visibility.ClearRespawned()
	for ref := range s.changedStealth {
		s.activate()
		s.changed.Push(w.Slot(ref))
	}
	for ref := range s.changedDetectors {
		s.changed.Push(w.Slot(ref))
	}
	if !s.active {
		return
	}
	for _, slot := range s.changed.Take() {
		s.syncAgent(slot)
	}
	s.applyMoves()
	s.updateBushSides()
	if len(s.visibility.Rules) > 0 {
		for ref := range w.Each[components.Stealth]() {
			s.dirtyAgents.Push(w.Slot(ref))
		}
	}
	for _, slot := range s.dirtyAgents.Take() {
		s.updateVeil(slot)
	}
	clear(s.dirtyBushes)
}

func (s *System) activate() {
	if !s.active {
		corner := s.world.Bounds().Max.Minus(s.world.Bounds().Min)
		const cellsAcross = 256
		size := max(corner.X, corner.Y)/cellsAcross + 32
		s.active, s.agentGrid, s.detectors.grid = true, space.NewGrid(s.world.Bounds(), size), space.NewGrid(s.world.Bounds(), size)
	}
}

// syncAgent rebuilds slot's agent from its components, or deletes it if the entity no longer needs
// one.
func (s *System) syncAgent(slot ecs.Slot) {
	current, a := s.readTraits(slot), s.agents.Get(slot)
	if a != nil {
		s.removeFromMap(a)
		if a.ref != s.world.RefAt(slot) {
			s.visibility.ReleaseSlot(slot, a.ref)
		} else {
			s.dirtyAgents.Push(slot)
		}
	}
	if current.sides == [3]ecs.Ref{} && !current.canHide {
		*s.agents.At(slot) = nil
		return
	}
	a = &agent{slot: slot, traits: current}
	*s.agents.At(slot) = a
	s.dirtyAgents.Push(slot)
	s.syncPosition(a)
}

func (s *System) readTraits(slot ecs.Slot) traits {
	w, affiliation := s.world, s.affiliations.BySlot[slot]
	if w.IsMirrored(slot) { // the source world computes its visibility
		return traits{}
	}
	t := traits{ref: w.RefAt(slot), sides: [3]ecs.Ref{affiliation.Team, affiliation.Owner}}
	if w.Has[components.ViewSet](t.ref) {
		t.sides[2] = t.ref
	}
	if stealth, ok := w.Get[components.Stealth](t.ref); ok {
		t.canHide, t.cloaked = true, stealth.Cloaked()
	}
	if detector, ok := w.Get[components.Detector](t.ref); ok {
		t.detects, t.radius = detector.Radius() >= 0, detector.Radius()
	}
	return t
}

// updateVeil recomputes slot's Veil with the built-in rule, followed by the game's HideBy rules.
func (s *System) updateVeil(slot ecs.Slot) {
	if s.world.IsMirrored(slot) {
		return
	}
	a := s.agents[slot]
	s.veil = components.Veil{Seers: s.veil.Seers[:0]}
	if a != nil && a.canHide && !s.isDisabled {
		s.veil.Hidden, s.veil.Seers = a.isConcealed(), append(s.veil.Seers, a.sides[:]...)
		if !a.cloaked {
			s.veil.Bush = a.bush
		}
		if s.veil.Hidden && s.agentGrid.Has(slot) {
			s.veil.Seers = s.appendDetectingSides(s.veil.Seers, s.agentGrid.Point(slot))
		}
		s.veil.Seers = slices.DeleteFunc(s.veil.Seers, func(side ecs.Ref) bool { return side == 0 })
		for _, rule := range s.visibility.Rules {
			rule(a.ref, &s.veil)
		}
		s.veil.Seers = append(s.veil.Seers, a.sides[2]) // no rule can hide an avatar from its own player
	}
	s.visibility.Set(slot, s.veil, s.dirtyBushes[s.veil.Bush])
}
