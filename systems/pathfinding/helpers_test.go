package pathfinding_test

import (
	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

const speed = 100

func newPoint(x, y int32) space.Point { return space.Point{X: x, Y: y} }

func newRect(x0, y0, x1, y1 int32) space.Rect {
	return space.Rect{Min: newPoint(x0, y0), Max: newPoint(x1, y1)}
}

// A testWorld is a server with no game that records the result of each march.
type testWorld struct {
	*throngtest.Server
	*components.Terrain
	t            throngtest.T
	marchResults map[ecs.Ref][]error
}

func newTestWorld(t throngtest.T, options ...throng.Option) *testWorld {
	server := throngtest.NewServer(t, options...)
	f := &testWorld{server, server.World.Resource[components.Terrain](), t, map[ecs.Ref][]error{}}
	components.OnMarchEnd(f.World, func(ref ecs.Ref, err error) { f.marchResults[ref] = append(f.marchResults[ref], err) })
	return f
}

// The wall of newWalledWorld lies between west and east, and can be passed at the bottom.
var west, east = newPoint(105, 103), newPoint(507, 101)

func newWalledWorld(t throngtest.T, options ...throng.Option) *testWorld {
	f := newTestWorld(t, options...)
	f.UseOpen(20)
	f.Fill(newRect(300, 0, 319, 399), terrain.Wall)
	return f
}

type unit struct {
	*components.Position
	ref ecs.Ref
}

func (f *testWorld) spawnMarcher(from, to space.Point) unit {
	u := unit{Position: components.At(from)}
	u.ref = f.World.Spawn(u.Position)
	u.March(to, speed)
	return u
}

// runMarch steps until u's march ends, checks that u never enters a wall, and returns the number
// of ticks in which u did not move.
func (f *testWorld) runMarch(u unit) (stationaryTicks int) {
	f.t.Helper()
	for ticks := 0; u.Marching(); ticks++ {
		before := u.Point()
		f.Step()
		expect.True(f.t, f.At(u.Point()) != terrain.Wall || f.At(before) == terrain.Wall, "marched from %v into a wall at %v", before, u.Point())
		expect.True(f.t, ticks < 5000, "still marching at %v", u.Point())
		if u.Point() == before {
			stationaryTicks++
		}
	}
	return stationaryTicks
}

func (f *testWorld) expectEnd(u unit, point space.Point, results ...error) {
	f.t.Helper()
	expect.Equal(f.t, u.Point(), point)
	expect.Equal(f.t, u.Marching(), false)
	expect.Equal(f.t, f.marchResults[u.ref], results)
}

func (f *testWorld) expectArrival(u unit, goal space.Point) {
	f.t.Helper()
	f.expectEnd(u, goal, []error{nil}...)
}
