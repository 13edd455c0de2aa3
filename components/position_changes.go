package components

import (
	"iter"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/hot"
)

// PositionChanges is the resource that lists this tick's changes to positions, for the
// systems that react to them. Games need it only to replace a built-in system. A listed
// entity may have lost its Position since, which Has detects.
type PositionChanges struct {
	Teleported    []PositionEntry // new on the map, or teleported
	MoveRequested []PositionEntry // with a move order for the movement system to execute
	PathChanged   []PathChange    // on a new path
	Moved         []PointChange   // at a new point by walking
	LayersChanged []PositionEntry // with changed Layers
	// TeleportedReplicas is Teleported for mirrored entities. Only cameras see those, and
	// they are never in Teleported or MoveRequested.
	TeleportedReplicas []PositionEntry

	world         *ecs.World
	marches       *Marches
	tick          int64
	changed       iter.Seq2[ecs.Ref, *Position]
	positions     ecs.Table[*Position]
	replicaMotion replicaMotion
}

// A PositionEntry is a Position with its entity's slot.
type PositionEntry struct {
	Slot ecs.Slot
	*Position
}

// A PathChange is an entity's new path.
type PathChange struct {
	Slot ecs.Slot
	Path space.Segment
	Turn bool // only the destination changed, so clients can derive Path from the previous path
}

// A PointChange is an entity's new point.
type PointChange struct {
	Slot  ecs.Slot
	Point space.Point
}

// Init is called by World.Resource.
func (p *PositionChanges) Init(w *ecs.World) {
	p.world, p.marches, p.changed = w, w.Resource[Marches](), w.Changed[Position]()
	w.Engine().SkipSnapshots[Position]()
	w.OnRemoveShown(func(ref ecs.Ref, position *Position) {
		*p.positions.At(w.Slot(ref)), position.isSynced, position.hasWaypoint = nil, false, false
		position.isRemoved = w.IsMirrored(w.Slot(ref))
	})
}

// Has reports whether the entity in slot is on the map.
func (p *PositionChanges) Has(slot ecs.Slot) bool { return p.positions.Get(slot) != nil }

// At returns the Position of the entity in a slot, or nil if it is not on the map.
func (p *PositionChanges) At(slot ecs.Slot) *Position { return p.positions.Get(slot) }

// Sync rebuilds the lists from the changes since the last tick. Every system that reads the
// lists calls it first, so that any of them can be disabled. Only the first call in a tick
// has an effect.
func (p *PositionChanges) Sync() {
	if p.tick == p.world.Tick() {
		return
	}
	p.tick = p.world.Tick()
	p.Teleported, p.MoveRequested, p.PathChanged, p.Moved = resetList(p.Teleported), p.MoveRequested[:0], resetList(p.PathChanged), p.Moved[:0]
	p.LayersChanged, p.TeleportedReplicas = p.LayersChanged[:0], resetList(p.TeleportedReplicas)
	p.moveReplicas()
	for ref, position := range p.changed {
		entity := PositionEntry{p.world.Slot(ref), position}
		if !position.isSynced {
			position.point = p.world.Bounds().Clamp(position.point)
			position.isSynced, position.path = true, space.Stationary(position.point)
			*p.positions.At(entity.Slot) = position
			p.Teleported = hot.Append(p.Teleported, entity)
			p.PathChanged = hot.Append(p.PathChanged, PathChange{Slot: entity.Slot, Path: position.path})
		} else if position.syncedAbsentOn != position.absentOn {
			p.LayersChanged = append(p.LayersChanged, entity)
		}
		position.syncedAbsentOn = position.absentOn
		if position.speed != 0 || position.path.Speed != 0 {
			p.MoveRequested = append(p.MoveRequested, entity)
		}
	}
}

// resetList returns list with length 0, or nil if its capacity far exceeds its length, as it
// does after a whole map has been spawned in one tick.
func resetList[T any](list []T) []T {
	const slack = 1 << 16
	if cap(list) > 4*len(list)+slack {
		return nil
	}
	return list[:0]
}

// Goal returns the point that entity was ordered to walk to, clamped to the map.
func (p *PositionChanges) Goal(entity PositionEntry) space.Point {
	if entity.marching && !entity.hasWaypoint && p.marches.UsesPathfinding {
		return entity.point // ordered after pathfinding ran, so a straight path may cross a wall
	}
	return p.world.Bounds().Clamp(space.Point{X: entity.goalX, Y: entity.goalY})
}

// CanKeepPath reports whether entity's current path is equivalent to path, so that no new
// one need be sent.
func (p *PositionChanges) CanKeepPath(entity PositionEntry, path space.Segment) bool {
	return !entity.needsNewSegment && path.To == entity.path.To && path.Speed == entity.path.Speed
}

// SetPath sets entity's path, and lists it in PathChanged. turn is [PathChange.Turn].
func (p *PositionChanges) SetPath(entity PositionEntry, path space.Segment, turn bool) {
	entity.path, entity.needsNewSegment = path, false
	p.PathChanged = append(p.PathChanged, PathChange{entity.Slot, path, turn})
}

// Move sets entity's point, which must be on its path, and lists it in Moved.
func (p *PositionChanges) Move(entity PositionEntry, to space.Point) {
	entity.point = to
	p.Moved = append(p.Moved, PointChange{entity.Slot, to})
}
