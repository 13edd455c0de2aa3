package instance_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/arena"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems/camera"
	"github.com/throng-go/throng/systems/instance"
	"github.com/throng-go/throng/systems/viewcommit"
	"github.com/throng-go/throng/throngtest"
)

var (
	pitPlan = instance.Plan{Kind: "pit", Area: space.Rect{Min: at(1000, 1000), Max: at(1199, 1199)}, Projected: true}
	outside = at(950, 1100)
	middle  = at(1100, 1100)
)

func at(x, y int32) space.Point { return space.Point{X: x, Y: y} }

func newSquareLook(side int32) camera.LookRequest {
	return camera.LookAt([4]space.Point{at(900, 900), at(900+side, 900), at(900+side, 900+side), at(900, 900+side)})
}

// A cameraClient is a client whose camera covers the instance's area and the main map beside it.
type cameraClient struct {
	*throngtest.Client
	t      expect.T
	server *throngtest.Server
}

func newCameraClient(t expect.T, server *throngtest.Server) cameraClient {
	c := cameraClient{server.Join("camera"), t, server}
	expect.NoError(t, c.Do(camera.Look, newSquareLook(350)))
	return c
}

func sendQuery[P any](c cameraClient, command *ecs.Command[P], request P) arena.Status {
	c.t.Helper()
	expect.NoError(c.t, c.Do(command, request))
	events := c.Events(arena.Reported)
	return events[len(events)-1]
}

func (c cameraClient) openInstance(plan instance.Plan) ecs.Ref {
	return ecs.Ref(sendQuery(c, arena.Open, plan).Made)
}
func (c cameraClient) spawnUnit() ecs.Ref {
	return ecs.Ref(sendQuery(c, arena.Spawn, arena.SpawnRequest{At: outside}).Made)
}
func (c cameraClient) queryStatus() arena.Status               { return sendQuery(c, arena.Query, struct{}{}) }
func (c cameraClient) performAction(action arena.Action) error { return c.Do(arena.Act, action) }

func (c cameraClient) getSeenPosition(unit ecs.Ref) space.Point {
	return c.Entities[unit].Path.At(c.server.World.Tick(), c.server.World.TickRate())
}

func (c cameraClient) spawnUnitIn(instanceRef ecs.Ref) ecs.Ref {
	unit := c.spawnUnit()
	expect.NoError(c.t, c.Do(arena.Lend, arena.LendRequest{Unit: unit, Instance: instanceRef, At: middle}))
	c.server.Run(time.Second)
	return unit
}

func startServer(t *testing.T, options ...throng.Option) (*throngtest.Server, cameraClient, ecs.Ref) {
	server := throngtest.NewServer(t, append(options, arena.Game())...)
	ada := newCameraClient(t, server)
	return server, ada, ada.openInstance(pitPlan)
}

func TestProjection_IsVisibleToCamerasButNotToGameplay(t *testing.T) {
	var hookCalls []string
	server, ada, instanceRef := startServer(t, throng.Use("spy", ecs.SetupFunc(func(w *ecs.World) {
		recordCall := func(what string) { hookCalls = append(hookCalls, what) }
		w.OnAdd(func(ecs.Ref, *arena.Unit) { recordCall("add") })
		w.OnRemove(func(ecs.Ref, *arena.Unit) { recordCall("remove") })
		components.OnEnter(w, func(_, _ ecs.Ref) { recordCall("enter") })
		components.OnLeave(w, func(_, _ ecs.Ref) { recordCall("leave") })
	})))
	w, changed := server.World, server.World.Changed[arena.Unit]()
	unit := ada.spawnUnitIn(instanceRef)
	hookCalls = nil
	expect.NoError(t, ada.performAction(arena.Action{Unit: unit, Verb: "breed", At: middle, Count: 1}))
	server.Run(time.Second)
	expect.Equal(t, len(ada.Entities), 3)
	expect.Equal(t, ada.Entities[unit].Get("Unit", "orders"), any(int64(1)))

	expect.True(t, !w.Alive(unit) && !w.Destroy(unit) && !w.Has[arena.Unit](unit), "the main world has the unit")
	expect.Error(t, w.Add(unit, new(components.Vendor)), "no such entity")
	expect.Equal(t, len(maps.Collect(w.Each[arena.Unit]()))+len(maps.Collect(changed))+len(slices.Collect(w.Within(pitPlan.Area))), 0)
	expect.Equal(t, slices.Sorted(w.All()), []ecs.Ref{ada.Ref(), instanceRef})
	shown, _ := w.Shown[arena.Unit](unit)
	expect.Equal(t, shown.HP(), 100)
	expect.Equal(t, shown.Secret(), "")

	avatar := server.JoinAt(middle)[0]
	expect.NoError(t, ada.performAction(arena.Action{Unit: unit, Verb: "die"}))
	server.Run(3 * time.Second)
	expect.Equal(t, len(avatar.Entities), 1)
	expect.Equal(t, hookCalls, []string{"enter"}) // the avatar, for the camera
}

func TestProjection_SharesViewBudgetAndLayersWithTheMainWorld(t *testing.T) {
	server, ada, instanceRef := startServer(t)
	bob := newCameraClient(t, server)
	near, far, systemSwitch := ada.spawnUnitIn(instanceRef), ada.spawnUnit(), bob.spawnUnitIn(instanceRef)
	expect.NoError(t, bob.performAction(arena.Action{Unit: systemSwitch, Verb: "jump", At: pitPlan.Area.Max}))
	expect.NoError(t, bob.performAction(arena.Action{Unit: systemSwitch, Verb: "strike", Target: near}))
	expect.Equal(t, len(bob.Entities[near].Get("Unit", "scars").([]any)), 1)
	expect.True(t, bob.Sees(far) && bob.Entities[near].Get("Unit", "orders") == nil, "bob has %v", bob.Entities)
	for budget, want := range [][]ecs.Ref{2: {systemSwitch}, 3: {near, systemSwitch}, 4: {near, far, systemSwitch}} {
		if want != nil {
			expect.NoError(t, bob.Do(viewcommit.ViewSize, viewcommit.ViewSizeRequest{Size: uint32(budget)}))
			server.Run(time.Second)
			expect.Equal(t, slices.Sorted(maps.Keys(bob.Entities)), slices.Sorted(slices.Values(append(want, bob.Ref()))))
		}
	}
	expect.NoError(t, bob.Do(camera.Look, newSquareLook(900)))
	expect.True(t, bob.Entities[near].Get("Unit", "scars") == nil, "layer 2 has %v", bob.Entities[near])
}

func TestProjection_HiddenUnitIsNotSent(t *testing.T) {
	server, ada, instanceRef := startServer(t)
	bob := newCameraClient(t, server)
	hidden, victim := ada.spawnUnitIn(instanceRef), bob.spawnUnitIn(instanceRef)
	expect.NoError(t, ada.performAction(arena.Action{Unit: hidden, Verb: "cloak"}))
	expect.NoError(t, ada.performAction(arena.Action{Unit: hidden, Verb: "strike", Target: victim}))
	expect.Equal(t, ada.Events(arena.Struck), []arena.Strike{{From: hidden, To: victim}})
	expect.Equal(t, bob.Events(arena.Struck), []arena.Strike{{To: victim}})
	expect.True(t, !bob.Sees(hidden) && bob.Entities[victim].Get("Unit", "rival") == ecs.Ref(0), "bob has %v", bob.Entities)
	expect.Error(t, bob.performAction(arena.Action{Unit: victim, Verb: "strike", Target: hidden}), "you see no such unit")
	expect.NoError(t, ada.performAction(arena.Action{Unit: hidden, Verb: "uncloak"}))
	expect.Equal(t, bob.Entities[victim].Get("Unit", "rival"), any(hidden))
	for _, frame := range slices.Concat(ada.Frames, bob.Frames) {
		expect.True(t, !bytes.Contains(frame.Bytes, []byte(arena.Secret)), "a server field was sent")
	}
}

func TestSendHome_PreservesAllFields(t *testing.T) {
	server, ada, instanceRef := startServer(t)
	unit, other := ada.spawnUnitIn(instanceRef), ada.spawnUnitIn(instanceRef)
	expect.NoError(t, ada.performAction(arena.Action{Unit: other, Verb: "strike", Target: unit}))
	// The second command is in flight when the unit leaves, so it runs in the main world.
	ids := []uint32{
		ada.Send(arena.Act, arena.Action{Unit: unit, Verb: "home", At: at(910, 910)}),
		ada.Send(arena.Act, arena.Action{Unit: unit, Verb: "walk", At: at(920, 910)}),
	}
	server.Run(time.Second)
	expect.NoError(t, ada.Reply(ids[0]))
	expect.NoError(t, ada.Reply(ids[1]))
	home := server.Get[arena.Unit](unit)
	expect.Equal(t, home.HP(), 99)
	expect.Equal(t, home.Orders(), 2)
	expect.Equal(t, home.Mood(), 7)
	expect.Equal(t, home.Rival(), other)
	expect.Equal(t, home.Secret(), arena.Secret)
	expect.Equal(t, server.Get[components.Position](unit).Point(), at(920, 910))

	expect.NoError(t, ada.performAction(arena.Action{Unit: other, Verb: "score", Count: 3}))
	instance.Close(server.World, instanceRef)
	server.Step()
	expect.Equal(t, server.Get[arena.Unit](other).Orders(), 2)
	expect.Equal(t, server.Get[components.Position](other).Point(), outside)
	status := ada.queryStatus()
	expect.True(t, !server.World.Alive(instanceRef) && fmt.Sprintf("%q", status.Failures) == `[""]` && slices.Equal(status.Scores, []int32{3}), "got %+v", status)
}

func TestFailure_PanicEndsOneInstanceAndRestoresItsUnits(t *testing.T) {
	server, ada, instanceRef := startServer(t)
	failing, safe := ada.spawnUnitIn(instanceRef), ada.spawnUnitIn(ada.openInstance(pitPlan))
	expect.NoError(t, ada.performAction(arena.Action{Unit: failing, Verb: "breed", At: middle, Count: 2}))
	expect.Error(t, ada.performAction(arena.Action{Unit: failing, Verb: "panic"}), "instance has failed")
	server.Run(time.Second)
	status := ada.queryStatus()
	expect.Equal(t, status.Home, []uint64{uint64(failing)})
	expect.Equal(t, status.Away, []uint64{uint64(safe)})
	expect.Contains(t, status.Failures[0], `panicked in system "deeds"`)
	expect.Equal(t, server.World.Engine().Panics(), 1)
	expect.Equal(t, server.Get[arena.Unit](failing).Orders(), 0)
	expect.Equal(t, len(ada.Entities), 3)
	expect.NoError(t, ada.performAction(arena.Action{Unit: safe, Verb: "jump"}))
}

func TestInstance_HasItsOwnTickRateAndEndsOnTime(t *testing.T) {
	for _, rate := range []int{3, 25} {
		server := throngtest.NewServer(t, arena.Game(), throng.Set(fmt.Sprint("instances.pit.world.tick_rate=", rate)))
		ada, timed := newCameraClient(t, server), pitPlan
		timed.Lasts = 6 * time.Second
		unit := ada.spawnUnitIn(ada.openInstance(timed))
		expect.NoError(t, ada.performAction(arena.Action{Unit: unit, Verb: "walk", At: at(1000, 1100)}))
		server.Run(time.Second / 5)
		x := ada.getSeenPosition(unit).X
		expect.True(t, x < 1100 && x > 1020, "at %d Hz it is at %d", rate, x)
		server.Run(2 * time.Second)
		expect.Equal(t, ada.getSeenPosition(unit), at(1000, 1100))
		expect.True(t, !server.World.Alive(unit), "it ended early")
		server.Run(3 * time.Second)
		expect.True(t, server.World.Alive(unit), "it has not ended")
	}
}

func TestInstance_HasItsOwnTerrain(t *testing.T) {
	wall := space.Rect{Min: at(1040, 1000), Max: at(1060, 1150)}
	server, ada, _ := startServer(t, throng.Instance("maze", func() []throng.Option {
		return []throng.Option{throng.Use("walls", ecs.SetupFunc(func(w *ecs.World) {
			w.Resource[components.Terrain]().Fill(wall, terrain.Wall)
			w.OnAdd(func(_ ecs.Ref, p *components.Position) { p.March(at(1010, 1010), 100) })
		}))}
	}))
	unit := ada.spawnUnitIn(ada.openInstance(instance.Plan{Kind: "maze", Area: pitPlan.Area, Projected: true}))
	for range 40 {
		server.Step()
		expect.True(t, !wall.Contains(ada.getSeenPosition(unit)), "it is in the wall")
	}
	expect.Equal(t, ada.getSeenPosition(unit), at(1010, 1010))
}

func TestRefs_AreUniqueAndStaySmall(t *testing.T) {
	server, ada, instanceRef := startServer(t, throng.Set("instances.pit.world.spawn_burst=10"))
	seen := map[ecs.Ref]bool{}
	for range 8 {
		unit := ada.spawnUnitIn(instanceRef)
		for range 5 {
			expect.NoError(t, ada.performAction(arena.Action{Unit: unit, Verb: "breed", At: middle, Count: 5}))
		}
		server.Run(time.Second)
		for ref := range ada.Entities {
			if !server.World.Alive(ref) {
				expect.True(t, !seen[ref], "ref %d is used again", ref)
				seen[ref] = true
			}
		}
		instance.Close(server.World, instanceRef)
		instanceRef = ada.openInstance(pitPlan)
	}
	expect.True(t, len(seen) == 8*26 && server.World.Engine().LastRef() < 8*27+40, "%d units took %d refs", len(seen), server.World.Engine().LastRef())
	ada.Send(arena.Act, arena.Action{Unit: ada.spawnUnitIn(instanceRef), Verb: "breed", At: middle, Count: 50})
	server.Step()
	expect.Equal(t, server.World.Engine().Panics(), 1)
}

func TestLend_UnitIsStoredOnce(t *testing.T) {
	data := throngtest.Data(t)
	server, ada, instanceRef := startServer(t, data)
	away, back, lost := ada.spawnUnitIn(instanceRef), ada.spawnUnitIn(instanceRef), ada.spawnUnitIn(instanceRef)
	expect.NoError(t, ada.performAction(arena.Action{Unit: away, Verb: "breed", At: middle, Count: 2}))
	spawned := ada.Entities[away].Get("Unit", "rival").(ecs.Ref)
	expect.NoError(t, ada.performAction(arena.Action{Unit: spawned, Verb: "home", At: outside}))
	expect.NoError(t, ada.performAction(arena.Action{Unit: back, Verb: "home", At: outside}))
	expect.NoError(t, ada.performAction(arena.Action{Unit: lost, Verb: "die"}))
	server.Run(time.Second)
	server.Stop()

	server = throngtest.NewServer(t, arena.Game(), data)
	expect.Equal(t, newCameraClient(t, server).queryStatus().Home, slices.Sorted(slices.Values([]uint64{uint64(away), uint64(back), uint64(spawned)})))
	expect.Equal(t, server.Get[arena.Unit](away).Orders(), 1) // shutdown returns the unit before the last save
	expect.True(t, server.World.Spawn() > spawned, "a ref is used again")
}

func TestFailure_RollsBackToTheLastCheckpoint(t *testing.T) {
	for _, departure := range []string{"home", "score", "die"} {
		server, ada, instanceRef := startServer(t, throng.Logger(slog.New(slog.DiscardHandler)))
		striker, other, victim := ada.spawnUnitIn(instanceRef), ada.spawnUnitIn(instanceRef), ada.spawnUnitIn(instanceRef)
		expect.NoError(t, ada.performAction(arena.Action{Unit: striker, Verb: "strike", Target: victim}))
		expect.NoError(t, ada.performAction(arena.Action{Unit: striker, Verb: departure, At: outside}))
		expect.NoError(t, ada.performAction(arena.Action{Unit: other, Verb: "strike", Target: victim}))
		_ = ada.performAction(arena.Action{Unit: other, Verb: "panic"}) // it is refused, as its instance fails
		server.Run(time.Second)
		expect.Equal(t, server.Get[arena.Unit](victim).HP(), 99)
		expect.Equal(t, server.Get[components.Position](victim).Point(), outside)
	}
}

func TestFailure_WithNoTransfersRollsBackToLend(t *testing.T) {
	server, ada, _ := startServer(t, throng.Logger(slog.New(slog.DiscardHandler)))
	instanceRef := ada.openInstance(instance.Plan{Kind: "pit", Area: pitPlan.Area, Projected: true, NoTransfers: true})
	striker, victim := ada.spawnUnitIn(instanceRef), ada.spawnUnitIn(instanceRef)
	expect.NoError(t, ada.performAction(arena.Action{Unit: striker, Verb: "strike", Target: victim}))
	expect.NoError(t, ada.performAction(arena.Action{Unit: striker, Verb: "die"}))
	_ = ada.performAction(arena.Action{Unit: victim, Verb: "panic"}) // it is refused, as its instance fails
	server.Run(time.Second)
	expect.Equal(t, server.Get[arena.Unit](victim).HP(), 100)
	expect.Equal(t, ada.queryStatus().Home, []uint64{uint64(victim)})
}

func TestRefs_InstancesWaitForTheReservationToBeSaved(t *testing.T) {
	const skippedAfterACrash = 1 << 24
	server := throngtest.NewServer(t, arena.Game(), throngtest.Data(t))
	w, saved := server.World, ecs.Ref(0)
	for range 150 {
		_, err := instance.Open(w, instance.Plan{Kind: "pit", Area: pitPlan.Area})
		expect.NoError(t, err)
	}
	for range 30 {
		server.Step()
		last := w.Engine().LastRef()
		expect.True(t, last < saved+skippedAfterACrash, "refs have reached %d, and only %d are saved", last, saved)
		w.Resource[components.Saves]().Commit(func() { saved = last })
	}
	expect.True(t, w.Engine().LastRef() > 150*150_000, "only %d refs are granted", w.Engine().LastRef())
}

func TestInstance_InvalidUseReturnsAnActionableError(t *testing.T) {
	server, ada, instanceRef := startServer(t, throng.Set("systems.instances.max=1"))
	w := server.World
	for want, plan := range map[string]instance.Plan{
		`did you mean "pit"?`:   {Kind: "pitt"},
		"is empty":              {Kind: "pit", Area: space.Rect{Min: middle}},
		"cannot be projected":   {Kind: "pit", Area: space.Rect{Max: at(2000, 5)}, Projected: true},
		"systems.instances.max": pitPlan,
	} {
		_, err := instance.Open(w, plan)
		expect.Error(t, err, want)
	}
	expect.Error(t, instance.Lend(w, ada.Ref(), instanceRef, middle), "players and instances stay")
	expect.Error(t, instance.SendHome(w, ada.spawnUnit(), middle), "no instance")
	expect.Error(t, ada.performAction(arena.Action{Unit: 12345}), "no such entity")
	w.Destroy(instanceRef)
	expect.Error(t, instance.Lend(w, ada.spawnUnit(), instanceRef, middle), "no such instance")
	_, err := throng.NewServer(arena.Game(), throng.Set("instances.pit.systems.terrain.map=absent.map"))
	expect.Error(t, err, "instances.pit", "absent.map")
}

// The model is the set of living units. throngtest compares each client's replica with the
// world.
func TestMigration_EveryUnitExistsExactlyOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		server := throngtest.NewServer(t, arena.Game(), throng.Set("instances.pit.world.spawn_burst=100"), throng.Logger(slog.New(slog.DiscardHandler)))
		defer server.Stop()
		ada := newCameraClient(t, server)
		newCameraClient(t, server)
		units, instanceRefs := []ecs.Ref{ada.spawnUnit(), ada.spawnUnit(), ada.spawnUnit(), ada.spawnUnit()}, []ecs.Ref{ada.openInstance(pitPlan), ada.openInstance(pitPlan)}
		point := rapid.Custom(func(t *rapid.T) space.Point {
			return at(rapid.Int32Range(900, 1240).Draw(t, "x"), rapid.Int32Range(900, 1240).Draw(t, "y"))
		})
		for range rapid.IntRange(1, 40).Draw(t, "steps") {
			unit, index := rapid.SampledFrom(units).Draw(t, "unit"), rapid.IntRange(0, 1).Draw(t, "field")
			switch verb := rapid.SampledFrom([]string{"lend", "lend", "lend", "home", "walk", "jump", "cloak", "uncloak", "strike", "end", "panic", "tick"}).Draw(t, "verb"); {
			case !server.World.Alive(instanceRefs[index]):
				instanceRefs[index] = ada.openInstance(pitPlan)
			case verb == "lend":
				ada.Send(arena.Lend, arena.LendRequest{Unit: unit, Instance: instanceRefs[index], At: point.Draw(t, "at")})
			case verb == "tick":
				server.Step()
			case verb == "panic":
				_ = ada.performAction(arena.Action{Unit: unit, Verb: verb}) // refused in the main world
			default:
				ada.Send(arena.Act, arena.Action{Unit: unit, Verb: verb, At: point.Draw(t, "at"), Target: rapid.SampledFrom(units).Draw(t, "target")})
			}
		}
		server.Run(time.Second)
		status := ada.queryStatus()
		var all []ecs.Ref
		for _, ref := range slices.Concat(status.Home, status.Away) {
			all = append(all, ecs.Ref(ref))
		}
		expect.Equal(t, slices.Sorted(slices.Values(all)), units)
		expect.Equal(t, slices.Sorted(maps.Keys(ada.Entities)), append([]ecs.Ref{ada.Ref()}, units...))
		for _, frame := range ada.Frames {
			for _, reply := range frame.Replies {
				expect.True(t, reply.Refusal == nil || reply.Refusal.Reason != ecs.ErrNoEntity.Error(), "a command missed its unit")
			}
		}
	})
}
