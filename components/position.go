package components

import (
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
)

// Position puts an entity on the map, where others can see it. Remove it to hide
// the entity from everyone.
//
// Its fields record the last move order. Clients receive the resulting segment instead, in a
// dedicated encoding.
//
//attr:component 1
//attr:private
type Position struct {
	attr.Node `attr:"server"`
	x         int32  `attr:"1"`
	y         int32  `attr:"2"`
	goalX     int32  `attr:"3"`
	goalY     int32  `attr:"4"`
	speed     int32  `attr:"5"`
	absentOn  Layers `attr:"6"`
	marching  bool   `attr:"7"`
	marchX    int32  `attr:"8"` // the march's destination; goalX and goalY are then the next waypoint
	marchY    int32  `attr:"9"`
	since     int64  `attr:"10"` // for the store: the game time in milliseconds at which the entity was at x, y

	point           space.Point
	path            space.Segment
	syncedAbsentOn  Layers // absentOn at the last PositionChanges.Sync
	isSynced        bool   // false from a teleport until the next PositionChanges.Sync
	hasWaypoint     bool   // pathfinding has given the march a waypoint
	needsNewSegment bool   // the order needs a new segment, even if the current one has the same destination
	walking         bool   // mirrored, and in replicaMotion.walkers
	isRemoved       bool   // mirrored, and removed
}

// At returns a position at rest. A point off the map moves to its edge.
func At(p space.Point) *Position {
	position := new(Position)
	position.Teleport(p)
	return position
}

// Point returns where the entity is now.
func (p *Position) Point() space.Point { return p.point }

// Path returns the segment that the entity is on, as clients know it. An order
// shows here once the movement system has executed it.
func (p *Position) Path() space.Segment { return p.path }

// Speed returns the speed of the last order.
func (p *Position) Speed() int32 { return p.speed }

// Walk orders a straight walk, through any walls, at a speed in units per second.
// A goal off the map moves to its edge.
func (p *Position) Walk(goal space.Point, speed int32) {
	if speed <= 0 {
		goal, speed = p.point, 0
	}
	p.setMarching(false)
	attr.SetUntracked(&p.Node, &p.hasWaypoint, false)
	p.setOrder(goal, speed)
}

// March is like Walk, but follows a path around walls. The entity stands still during the
// path search, and [OnMarchEnd] reports the outcome. Repeating the current order has no
// effect.
func (p *Position) March(goal space.Point, speed int32) {
	if p.marching && goal == p.marchGoal() && speed == p.speed {
		return
	}
	p.Walk(goal, speed)
	if speed > 0 {
		p.setMarching(true)
		p.setMarchX(goal.X)
		p.setMarchY(goal.Y)
		attr.SetUntracked(&p.Node, &p.needsNewSegment, true)
	}
}

// Marching reports whether the last order was a march that has not yet ended.
func (p *Position) Marching() bool { return p.marching }

func (p *Position) marchGoal() space.Point { return space.Point{X: p.marchX, Y: p.marchY} }

func (p *Position) setOrder(goal space.Point, speed int32) {
	p.setX(p.point.X)
	p.setY(p.point.Y)
	p.setGoalX(goal.X)
	p.setGoalY(goal.Y)
	p.setSpeed(speed)
}

// Stop ends the walk where it is.
func (p *Position) Stop() { p.Walk(p.point, p.speed) }

// Teleport moves the entity at once, and leaves it at rest.
func (p *Position) Teleport(to space.Point) {
	setUntrackedPoint(&p.Node, &p.point, to)
	attr.SetUntracked(&p.Node, &p.isSynced, false)
	p.Walk(to, 0)
	attr.Touch(&p.Node, 0) // report a change even if the order equals the previous one: the entity may have moved
}

func setUntrackedPoint(n *attr.Node, field *space.Point, value space.Point) {
	attr.SetUntracked(n, &field.X, value.X)
	attr.SetUntracked(n, &field.Y, value.Y)
}
