package stealth

import (
	"maps"
	"slices"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// A detectorIndex is a spatial index of the agents that have a Detector and are on the map.
type detectorIndex struct {
	grid      *space.Grid
	count     int
	maxRadius int32 // an upper bound on the detectors' radii
}

func (s *System) applyMoves() {
	for _, entity := range s.positionChanges.Teleported {
		if a := s.agents.Get(entity.Slot); a != nil {
			s.syncPosition(a)
		}
	}
	for _, step := range s.positionChanges.Moved {
		if s.agentGrid.Has(step.Slot) {
			s.move(s.agents[step.Slot], step.Point)
		}
	}
	for _, area := range s.changedAreas {
		s.forEachAgent(s.agentGrid, area, func(a *agent) { s.setBush(a, s.terrain.Bush(s.agentGrid.Point(a.slot))) })
	}
	s.changedAreas = s.changedAreas[:0]
}

// syncPosition moves a to the point of its Position, if it is on the map.
func (s *System) syncPosition(a *agent) {
	if position := s.positionChanges.At(a.slot); position != nil {
		s.move(a, s.world.Bounds().Clamp(position.Point()))
	}
}

func (s *System) move(a *agent, to space.Point) {
	if a.detects {
		s.removeDetector(a)
		s.detectors.grid.Put(a.slot, to)
		s.detectors.count, s.detectors.maxRadius = s.detectors.count+1, max(s.detectors.maxRadius, a.radius)
		s.markDirtyWithin(to, a.radius)
	}
	s.agentGrid.Put(a.slot, to)
	s.setBush(a, s.terrain.Bush(to))
	if a.isConcealed() && s.detectors.count > 0 {
		s.dirtyAgents.Push(a.slot)
	}
}

// removeFromMap removes a from both grids and from its bush.
func (s *System) removeFromMap(a *agent) {
	s.removeDetector(a)
	s.setBush(a, 0)
	s.agentGrid.Remove(a.slot)
}

func (s *System) removeDetector(a *agent) {
	if d := &s.detectors; d.grid.Has(a.slot) {
		s.markDirtyWithin(d.grid.Point(a.slot), a.radius)
		d.grid.Remove(a.slot)
		d.count--
		if d.count == 0 {
			d.maxRadius = 0
		}
	}
}

func (s *System) markDirtyWithin(center space.Point, radius int32) {
	s.forEachAgent(s.agentGrid, space.Circle{Center: center, Radius: radius}, func(a *agent) {
		if a.isConcealed() {
			s.dirtyAgents.Push(a.slot)
		}
	})
}

// appendDetectingSides appends to sides those of each detector whose radius covers p.
func (s *System) appendDetectingSides(sides []ecs.Ref, p space.Point) []ecs.Ref {
	d := &s.detectors
	s.forEachAgent(d.grid, space.Circle{Center: p, Radius: d.maxRadius}, func(a *agent) {
		if (space.Circle{Center: d.grid.Point(a.slot), Radius: a.radius}).Contains(p) {
			sides = append(sides, a.sides[:]...)
		}
	})
	return sides
}

func (s *System) forEachAgent(grid *space.Grid, shape space.Shape, visit func(*agent)) {
	s.cells = grid.Regions(s.cells[:0], shape)
	for _, members := range s.cells {
		for _, slot := range members {
			if shape.Contains(grid.Point(slot)) {
				visit(s.agents[slot])
			}
		}
	}
}

func (s *System) setBush(a *agent, bush int32) {
	if bush == a.bush {
		return
	}
	if occupants := s.bushes[a.bush]; a.bush != 0 {
		last := occupants[len(occupants)-1]
		occupants[a.occupantIndex], last.occupantIndex = last, a.occupantIndex
		s.bushes[a.bush], s.dirtyBushes[a.bush] = occupants[:len(occupants)-1], false
	}
	a.bush = bush
	if bush != 0 {
		a.occupantIndex, s.bushes[bush], s.dirtyBushes[bush] = len(s.bushes[bush]), append(s.bushes[bush], a), false
	}
	if a.canHide {
		s.dirtyAgents.Push(a.slot)
	}
}

// updateBushSides recomputes the sides present in each dirty bush. If they changed, it marks the
// occupants that can hide as dirty.
func (s *System) updateBushSides() {
	for _, bush := range slices.Sorted(maps.Keys(s.dirtyBushes)) {
		occupants := s.bushes[bush]
		s.sides = s.sides[:0]
		for _, a := range occupants {
			s.sides = append(s.sides, a.sides[:]...)
		}
		s.dirtyBushes[bush] = s.visibility.SetBush(bush, s.sides)
		for _, a := range occupants {
			if s.dirtyBushes[bush] && a.canHide {
				s.dirtyAgents.Push(a.slot)
			}
		}
		if len(occupants) == 0 {
			delete(s.bushes, bush)
		}
	}
}
