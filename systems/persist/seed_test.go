package persist_test

import (
	"math/rand/v2"
	"testing"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/faulty"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/systems/persist"
)

func withSeed(seed int64) option {
	return func(c *ecs.Config, _ *persist.System, _ *ecs.Schedule) { c.Seed = seed }
}

// drawValues returns one value of the world's sequence, and one of a parallel task's.
func (r *testRun) drawValues() [2]uint64 {
	r.Engine().Step(nil)
	r.Engine().AwaitJobs()
	source := r.RandFor(1)
	return [2]uint64{r.Rand().Uint64(), source.Uint64()}
}

func TestSeed_SavedWorldNeverRepeatsItsSequence(t *testing.T) {
	d := faulty.NewDisk()
	seen := map[uint64]bool{}
	expectNewValues := func(r *testRun) {
		for _, value := range r.drawValues() {
			expect.True(t, !seen[value], "the value %d repeats", value)
			seen[value] = true
		}
	}
	r := startRun(t, d)
	expectNewValues(r)
	expect.NoError(t, r.Close())
	backup := d.Clone()
	for _, disk := range []*faulty.Disk{d, d, backup.Clone(), backup.Clone()} { // each of these runs crashes
		expectNewValues(startRun(t, disk))
	}
}

func TestSeed_RepeatableRunsDifferAndRepeat(t *testing.T) {
	repeatable := withSettings(func(s *persist.System) { s.Repeatable = true })
	playThreeRuns := func() (values [3][2]uint64) {
		d := faulty.NewDisk()
		for i := range values {
			values[i] = startRun(t, d, repeatable).drawValues()
		}
		return values
	}
	values := playThreeRuns()
	expect.Equal(t, playThreeRuns(), values)
	expect.True(t, values[0][0] != values[1][0] && values[1][0] != values[2][0], "runs repeat: %v", values)
}

func TestSeed_SetupRepeatsInEveryRunOfASavedWorld(t *testing.T) {
	var generated []uint64
	game := withSetup(func(w *ecs.World, saves *components.Saves) {
		w.OnAdd(func(ecs.Ref, *fixture.Health) { w.Rand().Uint64() })
		saves.Once("loot", func() { w.Rand().Uint64() })
		generated = append(generated, w.Rand().Uint64())
	})
	d := faulty.NewDisk()
	for _, seed := range []int64{0, 0, 5} {
		r := startRun(t, d, game, withSeed(seed))
		r.Spawn(newHealth(1))
		expect.NoError(t, r.Close())
	}
	startRun(t, faulty.NewDisk(), game, withSeed(0))
	expect.Equal(t, generated[1:3], []uint64{generated[0], generated[0]})
	expect.True(t, generated[3] != generated[0], "two worlds with seed 0 generate the same")
}

func TestSeed_WorldWithNoStoredSeedKeepsItsSetupSequence(t *testing.T) {
	for configured, original := range map[int64]uint64{0: 1, 42: 42} {
		d := faulty.NewDisk()
		expect.NoError(t, startRun(t, d).Close())
		delete(d.Rows, "m/world")
		for _, seed := range []int64{configured, 9} {
			var generated uint64
			r := startRun(t, d, withSeed(seed), withSetup(func(w *ecs.World, _ *components.Saves) { generated = w.Rand().Uint64() }))
			expect.NoError(t, r.Close())
			expect.Equal(t, generated, rand.NewPCG(original, 0).Uint64())
		}
	}
}
