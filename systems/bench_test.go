package systems_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/fixture"
)

// BenchmarkWorld measures the World methods that gameplay code calls, in worlds of stationary
// entities.
func BenchmarkWorld(b *testing.B) {
	for _, size := range []int{1000, 500_000} {
		s, random := newTestWorld(b, "world.width=50000", "world.height=50000"), rand.New(rand.NewPCG(1, 1))
		w, randomPoint := s.World, func() space.Point { return newPoint(random.Int32N(50_000), random.Int32N(50_000)) }
		for range size {
			w.Spawn(components.At(randomPoint()), new(fixture.Health))
		}
		w.Engine().Step(nil)
		run := func(name string, do func()) {
			b.Run(fmt.Sprint(size, "/", name), func(b *testing.B) {
				for b.Loop() {
					do()
				}
			})
		}
		run("tick", func() { w.Engine().Step(nil) })
		run("get", func() { w.Get[fixture.Health](ecs.Ref(1 + random.IntN(size))) })
		run("within 600", func() { w.Within(space.Circle{Center: randomPoint(), Radius: 600})(func(ecs.Ref) bool { return true }) })
		run("each", func() { w.Each[fixture.Health]()(func(ecs.Ref, *fixture.Health) bool { return true }) })
		run("spawn, tick and destroy", func() {
			ref := w.Spawn(components.At(randomPoint()), new(fixture.Health))
			w.Engine().Step(nil)
			w.Destroy(ref)
		})
	}
}
