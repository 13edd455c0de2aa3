package components

import (
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
)

// The store holds a moving entity's segment and the world's clock, so movement causes no
// writes until the path changes. The functions here are for the persist system.

const millisPerSecond = 1000

// Millis returns the game time at a tick, in milliseconds. Unlike a tick's number,
// it keeps its meaning when the tick rate changes.
func Millis(w *ecs.World, tick int64) int64 { return tick * millisPerSecond / int64(w.TickRate()) }

// StampSegmentStart prepares a changed Position for saving: if it is moving, it records the
// start point and start time of its segment.
func (p *Position) StampSegmentStart(w *ecs.World) {
	if p.speed == 0 {
		return
	}
	from, start := p.path.From, p.path.Start
	if p.path.To != p.clampGoal(w) || p.path.Speed != p.speed || p.path.At(w.Tick(), w.TickRate()) != p.point {
		from, start = p.point, w.Tick() // the movement system has not executed the order yet
	}
	attr.WithoutNotify(&p.Node, func() { // must not count as a new order
		p.setX(from.X)
		p.setY(from.Y)
		p.setSince(Millis(w, start))
	})
}

// Resume moves a loaded Position to where it was when the world stopped, and reports whether
// it had a move order. stopTime returns the first game time, at or after since, at which the
// world stopped.
func (p *Position) Resume(w *ecs.World, stopTime func(since int64) int64) (walking bool) {
	p.point = space.Point{X: p.x, Y: p.y}
	if p.speed == 0 {
		return false
	}
	goal := p.clampGoal(w)
	p.point = space.Segment{From: p.point, To: goal, Speed: p.speed, Start: p.since}.At(stopTime(p.since), millisPerSecond)
	switch {
	case p.marching:
		p.setOrder(p.marchGoal(), p.speed)
	case p.point == goal:
		p.Walk(goal, 0)
	}
	return true
}

func (p *Position) clampGoal(w *ecs.World) space.Point {
	return w.Bounds().Clamp(space.Point{X: p.goalX, Y: p.goalY})
}
