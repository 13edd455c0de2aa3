package bench_test

import (
	"fmt"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/bench"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/bot"
)

func run(t testing.TB, options bench.Options, more ...throng.Option) (*bench.Report, *ecs.World) {
	t.Helper()
	server, err := throng.NewServer(append(more, throng.Repeatable(), plaza.Game())...)
	expect.NoError(t, err)
	report, err := bench.Run(server, options)
	expect.NoError(t, err)
	return report, server.World()
}

var tightViews = throng.Set("systems.vision.cap=12", "systems.vision.near_extra=3", "systems.vision.hard_cap=30")

func TestPlaza_DigestIsTheSameForAnyWorkerCount(t *testing.T) {
	for _, workload := range []bot.Workload{plaza.Strollers, plaza.Steerers} {
		outcome := func(workers int, seed int64) string {
			options := bench.Options{Workload: workload, Clients: 200, Ticks: 20, Seed: seed, Verify: workers == 5}
			report, _ := run(t, options, tightViews, throng.Set(fmt.Sprint("world.workers=", workers)))
			expect.NoError(t, report.Err())
			return fmt.Sprint(report.Digest, report.BytesPerClientS)
		}
		one := outcome(1, 1)
		expect.Equal(t, outcome(2, 1), one)
		expect.Equal(t, outcome(5, 1), one)
		expect.True(t, outcome(1, 2) != one, "another seed gives the same digest")
	}
}

func TestPlaza_AnySystemCanBeDisabled(t *testing.T) {
	for _, name := range []string{"movement", "vision", "viewcommit", "lod", "broadcast", "avatars", "vitals", "walking", "teams", "friends", "stalls"} {
		off := throng.Set("systems." + name + ".enabled=false")
		report, _ := run(t, bench.Options{Workload: plaza.Strollers, Clients: 100, Ticks: 5, Verify: true}, tightViews, off)
		expect.True(t, report.Err() == nil, "with %s off: %v", name, report.Err())
		expect.Equal(t, report.Unchecked, name == "broadcast")
	}
}

func TestVerify_DetectsAWrongReplica(t *testing.T) {
	changeAfterBroadcast := throng.Use("fault", ecs.UpdateFunc(func(w *ecs.World) {
		avatar, _ := w.Get[plaza.Avatar](1)
		avatar.SetLook(uint16(w.Tick()))
	}), ecs.After("broadcast"))
	report, _ := run(t, bench.Options{Workload: plaza.Strollers, Clients: 5, Ticks: 5, Verify: true}, changeAfterBroadcast)
	expect.Error(t, report.Err(), "it has 1 as")
}

func TestPlaza_SteadyTickDoesNotAllocatePerClient(t *testing.T) {
	expect.SkipUnderRace(t)
	for _, workload := range []bot.Workload{plaza.Strollers, plaza.Steerers} {
		report, _ := run(t, bench.Options{Workload: workload, Clients: 1500, Ticks: 50}, throng.Set("world.workers=1"))
		expect.True(t, report.AllocsPerTick < 50, "%s allocates %v times a tick", workload.Name, report.AllocsPerTick)
	}
}

func TestPlaza_WorkloadMatchesItsDescription(t *testing.T) {
	report, w := run(t, bench.Options{Workload: plaza.Strollers, Clients: 1000, Ticks: 10}, tightViews)
	vendors, members, relations, standing := 0, 0, 0, 0
	for ref, position := range w.Each[components.Position]() {
		related, _ := w.Get[components.Relations](ref)
		relations += related.Len()
		if w.Has[components.Vendor](ref) {
			vendors++
		} else if position.Path().At(w.Tick()-1, w.TickRate()) == position.Point() {
			standing++
		}
		if w.Has[components.Team](ref) {
			members++
		}
	}
	expect.Equal(t, report.Clients, 1000)
	expect.Equal(t, vendors, 10)
	expect.Equal(t, relations, 3000)
	expect.Equal(t, standing, 0)
	expect.True(t, members >= 299 && members <= 300, "%d are in teams", members)
}
