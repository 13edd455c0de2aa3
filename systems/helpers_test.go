package systems_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/throngtest"
)

const searchInterval = 2 * time.Second

var center = newPoint(1000, 750)

func newPoint(x, y int32) space.Point { return space.Point{X: x, Y: y} }

// A testWorld is a server with no game, whose world the test modifies directly.
type testWorld struct{ *throngtest.Server }

func newTestWorld(t throngtest.T, settings ...string) testWorld {
	return testWorld{throngtest.NewServer(t, throng.Set(settings...))}
}

func (s testWorld) position(ref ecs.Ref) *components.Position {
	return s.Get[components.Position](ref)
}

func (s testWorld) view(ref ecs.Ref) *components.ViewSet {
	return s.Get[components.ViewSet](ref)
}

func (s testWorld) joinAt(p space.Point) *throngtest.Client { return s.JoinAt(p)[0] }

// spawnAvatars spawns viewers with no client, which are cheaper than players.
func (s testWorld) spawnAvatars(points []space.Point) (refs []ecs.Ref) {
	for _, p := range points {
		refs = append(refs, s.World.Spawn(components.At(p), new(components.ViewSet)))
	}
	return refs
}

// randomRingPoints returns count points whose distances from center are between inner and outer.
func randomRingPoints(count int, inner, outer float64) []space.Point {
	random, points := rand.New(rand.NewPCG(uint64(count), 7)), make([]space.Point, count)
	for i := range points {
		sin, cos := math.Sincos(2 * math.Pi * random.Float64())
		distance := math.Sqrt(inner*inner + random.Float64()*(outer*outer-inner*inner))
		points[i] = newPoint(center.X+int32(cos*distance), center.Y+int32(sin*distance))
	}
	return points
}

type transitionCounts struct{ enters, leaves int }

// countTransitions returns the number of c's frames in which ref entered and left the view.
func countTransitions(c *throngtest.Client, ref ecs.Ref) (counts transitionCounts) {
	for _, frame := range c.Frames {
		if slices.ContainsFunc(frame.Entries, func(e wire.Entry) bool { return e.Ref == ref }) {
			counts.enters++
		}
		if slices.Contains(frame.Leaves, ref) {
			counts.leaves++
		}
	}
	return counts
}

func countSeen(c *throngtest.Client, refs []ecs.Ref) (count int) {
	for _, ref := range refs {
		if c.Sees(ref) {
			count++
		}
	}
	return count
}
