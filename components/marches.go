package components

import (
	"errors"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
)

// ErrUnreachable ends a march whose goal is in a wall, or is walled off.
var ErrUnreachable = errors.New("the goal is unreachable")

// OnMarchEnd calls hook when a march arrives, with a nil error, or fails with
// [ErrUnreachable]. A march that another order replaces is not reported.
func OnMarchEnd(w *ecs.World, hook func(ref ecs.Ref, err error)) {
	marches := w.Resource[Marches]()
	marches.hooks = append(marches.hooks, wrapHook(w, hook))
}

// Marches is the resource through which systems execute marches: moves that follow a path
// around walls. Games need it only to replace a built-in system.
type Marches struct {
	// UsesPathfinding makes marching entities wait for SetWaypoint. If it is false, they
	// move in a straight line.
	UsesPathfinding bool

	world space.Rect
	hooks []func(ecs.Ref, error)
}

// Init is called by World.Resource.
func (m *Marches) Init(w *ecs.World) { m.world = w.Bounds() }

// Goal returns the destination of p's march, clamped to the map.
func (m *Marches) Goal(p *Position) space.Point { return m.world.Clamp(p.marchGoal()) }

// SetWaypoint moves a marching entity straight to waypoint. Passing its current point makes
// it wait there.
func (m *Marches) SetWaypoint(p *Position, waypoint space.Point) {
	attr.SetUntracked(&p.Node, &p.hasWaypoint, true)
	attr.SetUntracked(&p.Node, &p.needsNewSegment, true)
	p.setOrder(waypoint, p.speed)
	attr.Touch(&p.Node, 0) // report a change even if the order equals the previous one
}

// HasWaypoint reports whether p's last order came from SetWaypoint.
func (m *Marches) HasWaypoint(p *Position) bool { return p.hasWaypoint }

// HasArrived reports whether p is marching and at its goal.
func (m *Marches) HasArrived(p *Position) bool { return p.marching && p.point == m.Goal(p) }

// End stops a marching entity, and calls the OnMarchEnd hooks with err.
func (m *Marches) End(ref ecs.Ref, p *Position, err error) {
	p.Stop()
	for _, hook := range m.hooks {
		hook(ref, err)
	}
}
