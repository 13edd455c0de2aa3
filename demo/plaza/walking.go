package plaza

import (
	"errors"
	"fmt"
	"math"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/net/wire"
)

const walkSpeed = 150

// The movement commands.
var (
	Walk  = ecs.NewCommand[space.Point]("walk", ecs.PerSecond(30))
	Steer = ecs.NewCommand[Heading]("steer", ecs.PerSecond(60))
	Stop  = ecs.NewCommand[None]("stop", ecs.PerSecond(30))
)

// A Heading is a direction to walk in, until the next order or the end of the connection:
// 0 is along x, and π/2 along y.
type Heading struct {
	Radians float32 `json:"radians"`
}

// Walking lets players walk to a point, or steer.
type Walking struct {
	Speed int32 `toml:"speed" min:"1" max:"100000" restart:"false" doc:"Walking speed, in units per second."`
}

// Setup implements ecs.System.
func (s *Walking) Setup(w *ecs.World) {
	// Stop a steering avatar when its client disconnects, since that client cannot send
	// Stop.
	steering := map[ecs.Ref]bool{}
	w.OnRemove(func(ref ecs.Ref, _ *wire.Recipient) {
		if position, ok := w.Get[components.Position](ref); ok && steering[ref] {
			position.Stop()
		}
		delete(steering, ref)
	})
	move := func(walker ecs.Ref, isSteering bool, goal func(from space.Point) space.Point) error {
		position, ok := w.Get[components.Position](walker)
		switch {
		case !ok:
			return errUnavailable
		case w.Has[components.Vendor](walker):
			return errors.New("close your stall first")
		}
		position.Walk(goal(position.Point()), s.Speed)
		if isSteering {
			steering[walker] = true
		} else {
			delete(steering, walker)
		}
		return nil
	}
	Walk.Handle(w, func(from ecs.Ref, to space.Point) error {
		if corner := w.Bounds().Max; !w.Bounds().Contains(to) {
			return fmt.Errorf("that is off the map, which runs from 0,0 to %d,%d", corner.X, corner.Y)
		}
		return move(from, false, func(space.Point) space.Point { return to })
	})
	Steer.Handle(w, func(from ecs.Ref, heading Heading) error {
		return move(from, true, func(here space.Point) space.Point { return intersectMapEdge(here, heading, w.Bounds()) })
	})
	Stop.Handle(w, func(from ecs.Ref, _ None) error {
		return move(from, false, func(here space.Point) space.Point { return here })
	})
}

// intersectMapEdge returns the point where a ray from from along heading leaves bounds.
func intersectMapEdge(from space.Point, heading Heading, bounds space.Rect) space.Point {
	dy, dx := math.Sincos(float64(heading.Radians))
	distanceToEdge := func(position, end int32, step float64) float64 {
		const epsilon = 1e-6 // float32 π/2 is inexact, and the error must not stop a walk along the edge
		if step > 0 {
			position = end - position
		}
		if math.Abs(step) < epsilon {
			return math.Inf(1)
		}
		return float64(position) / math.Abs(step)
	}
	distance := min(distanceToEdge(from.X, bounds.Max.X, dx), distanceToEdge(from.Y, bounds.Max.Y, dy))
	return space.Point{X: from.X + int32(math.Round(dx*distance)), Y: from.Y + int32(math.Round(dy*distance))}
}
