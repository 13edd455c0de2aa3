// Package movement executes walk requests: it turns each into a straight segment and advances the
// entity along it. Its cost is proportional to the number of moving entities.
package movement

import (
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// System is the built-in "movement" system. While it is disabled, only teleports move entities.
type System struct {
	positionChanges *components.PositionChanges
	marches         *components.Marches
	movers          []mover
	indexes         ecs.Table[int32] // by slot: index into movers plus one, or 0 if not moving
	segmentEnded    []ecs.Ref        // marching entities that reached the end of a segment in this tick
	wasDisabled     bool             // the system was disabled since the last Update
}

// A mover is a moving entity and the segment that it follows.
type mover struct {
	components.PositionEntry
	path space.Segment
}

// Setup implements ecs.System.
func (s *System) Setup(w *ecs.World) {
	s.positionChanges, s.marches = w.Resource[components.PositionChanges](), w.Resource[components.Marches]()
	w.Engine().OnRemove(func(ref ecs.Ref, _ *components.Position) { s.removeMover(w.Slot(ref)) })
}

// Update implements ecs.Updater.
func (s *System) Update(w *ecs.World) {
	s.positionChanges.Sync()
	for _, entity := range s.positionChanges.Teleported {
		s.removeMover(entity.Slot)
	}
	for _, entity := range s.positionChanges.MoveRequested {
		s.startMove(w, entity)
	}
	if s.wasDisabled {
		s.resumeMoves(w)
	}
	tick, tickRate := w.Tick(), w.TickRate()
	for i := 0; i < len(s.movers); {
		mover := &s.movers[i]
		point := mover.path.At(tick, tickRate)
		s.positionChanges.Move(mover.PositionEntry, point)
		if point != mover.path.To {
			i++
			continue
		}
		if mover.Marching() {
			s.segmentEnded = append(s.segmentEnded, w.RefAt(mover.Slot))
		}
		s.removeMover(mover.Slot)
	}
	s.endMarches(w)
}

// Idle implements ecs.DisabledUpdater. Moving entities stop at their current positions and keep
// their move requests.
func (s *System) Idle(*ecs.World) {
	s.wasDisabled = true
	for len(s.movers) > 0 {
		s.positionChanges.Sync()
		s.positionChanges.SetPath(s.movers[0].PositionEntry, space.Stationary(s.movers[0].Point()), false)
		s.removeMover(s.movers[0].Slot)
	}
}

// resumeMoves starts the move requests that were pending while the system was disabled.
func (s *System) resumeMoves(w *ecs.World) {
	s.wasDisabled = false
	for ref, position := range w.Each[components.Position]() {
		entity := components.PositionEntry{Slot: w.Slot(ref), Position: position}
		if s.positionChanges.Has(entity.Slot) && position.Speed() != 0 && (position.Marching() || s.positionChanges.Goal(entity) != position.Point()) {
			s.startMove(w, entity)
		}
	}
}

// endMarches completes the marches that reached their goals. It runs last in Update, because the
// OnMarchEnd hooks may modify any entity.
func (s *System) endMarches(w *ecs.World) {
	for _, ref := range s.segmentEnded {
		if position, ok := w.Get[components.Position](ref); ok && s.marches.HasArrived(position) {
			s.marches.End(ref, position, nil)
		}
	}
	s.segmentEnded = s.segmentEnded[:0]
}

// startMove starts a segment for entity's move request. The segment's Start is the previous tick,
// so that the entity takes its first step in the current one.
func (s *System) startMove(w *ecs.World, entity components.PositionEntry) {
	path := space.Segment{From: entity.Point(), To: s.positionChanges.Goal(entity), Speed: entity.Speed(), Start: w.Tick() - 1}
	if path.Speed == 0 {
		path = space.Stationary(entity.Point())
	}
	if s.positionChanges.CanKeepPath(entity, path) {
		return
	}
	s.positionChanges.SetPath(entity, path, path.Speed == entity.Path().Speed)
	index := s.indexes.At(entity.Slot)
	if *index == 0 {
		s.movers = append(s.movers, mover{})
		*index = int32(len(s.movers))
	}
	s.movers[*index-1] = mover{entity, path}
}

func (s *System) removeMover(slot ecs.Slot) {
	index, last := s.indexes.Get(slot), len(s.movers)-1
	if index == 0 {
		return
	}
	s.movers[index-1] = s.movers[last]
	s.indexes[s.movers[last].Slot], s.indexes[slot] = index, 0
	s.movers[last] = mover{}
	s.movers = s.movers[:last]
}
