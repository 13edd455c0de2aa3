package bench_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/bench"
	"github.com/throng-go/throng/internal/expect"
)

// runSiege runs the siege on a small map with the default density of scenery.
func runSiege(t *testing.T, options bench.Options, settings ...string) (*bench.Report, *ecs.World) {
	options.Workload = siege.Spectators
	return run(t, options, siege.Game(), throng.Set("world.width=4000", "world.height=4000", "systems.land.objects=3200"), throng.Set(settings...))
}

func TestSiege_DigestIsTheSameForAnyWorkerCount(t *testing.T) {
	outcome := func(workers int, seed int64) string {
		options := bench.Options{Clients: 30, Ticks: 10, Seed: seed, Verify: workers == 5}
		report, _ := runSiege(t, options, "systems.alliances.lords=25", "systems.combat.damage=1000", "systems.camera.max_budget=100",
			"systems.camera.budget=100", fmt.Sprint("world.workers=", workers))
		expect.NoError(t, report.Err())
		return fmt.Sprint(report.Digest, report.BytesPerClientS, report.EventsClipped)
	}
	one := outcome(1, 1)
	expect.Equal(t, outcome(2, 1), one)
	expect.Equal(t, outcome(5, 1), one)
	expect.True(t, outcome(1, 2) != one, "another seed gives the same digest")
}

func TestSiege_AnySystemCanBeDisabled(t *testing.T) {
	for _, name := range []string{
		"terrain", "pathfinding", "movement", "stealth", "camera", "vision", "viewcommit", "lod", "broadcast", "land", "orders", "combat", "tactics",
	} {
		report, _ := runSiege(t, bench.Options{Clients: 3, Ticks: 5, Verify: true}, "systems.alliances.lords=5", "systems."+name+".enabled=false")
		expect.True(t, report.Err() == nil, "with %s off: %v", name, report.Err())
	}
}

func TestSiege_WorkloadMatchesItsDescription(t *testing.T) {
	expect.SkipUnderRace(t)
	report, w := runSiege(t, bench.Options{Clients: 1000, Ticks: 100})
	var (
		armies, marching, lords, large int
		inTrapezoids                   []int
	)
	for _, army := range w.Each2[siege.Army, components.Position]() {
		armies++
		if army.B.Marching() {
			marching++
		}
	}
	for ref, camera := range w.Each[components.Camera]() {
		if w.Has[siege.Lord](ref) {
			lords++
		}
		if camera.Budget() == 1000 {
			large++
		}
		shape, inside := camera.Shape(), 0
		for seen := range w.Within(&shape) {
			if w.Has[siege.Army](seen) {
				inside++
			}
		}
		inTrapezoids = append(inTrapezoids, inside)
	}
	expect.Equal(t, armies, 3600)
	expect.Equal(t, lords, 720)
	expect.True(t, large > 70 && large < 130 && marching > 1200, "%d cameras have the large budget, and %d armies march", large, marching)
	slices.Sort(inTrapezoids)
	expect.True(t, inTrapezoids[500] > 950 && inTrapezoids[500] < 1200, "the median trapezoid holds %d armies", inTrapezoids[500])
	offeredEvents := report.EventsPerClientS / (1 - report.EventsClipped)
	expect.True(t, report.ViewMean > 340 && offeredEvents > 0.7*report.ViewMean, "a view of %.0f has %.0f events a second", report.ViewMean, offeredEvents)
}
