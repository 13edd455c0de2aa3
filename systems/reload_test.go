package systems_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/inspector"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems/broadcast"
)

var switchable = []string{"pathfinding", "movement", "region", "stealth", "camera", "vision", "viewcommit", "lod", "broadcast"}

func formatEnabledSetting(system string, on bool) string {
	return fmt.Sprintf("systems.%s.enabled=%t", system, on)
}

// changeRandomSetting enables or disables a random system, or sets one of keys to a random value
// from settings.
func (s testWorld) changeRandomSetting(t *rapid.T, random *rand.Rand, settings map[string][]any, keys ...string) {
	system, key := switchable[random.IntN(len(switchable))], keys[random.IntN(len(keys))]
	change := formatEnabledSetting(system, s.World.IsOff(system) || random.IntN(2) == 0)
	if random.IntN(2) == 0 {
		change = fmt.Sprint("systems.", key, "=", settings[key][random.IntN(len(settings[key]))])
	}
	t.Log(s.World.Tick(), change)
	changes := []string{change}
	switch change {
	case formatEnabledSetting("region", false):
		changes = append(changes, formatEnabledSetting("vision", false))
	case formatEnabledSetting("vision", true):
		changes = append(changes, formatEnabledSetting("region", true))
	}
	s.Set(changes...)
}

func (s testWorld) enableAllSystems() {
	var changes []string
	for _, system := range switchable {
		changes = append(changes, formatEnabledSetting(system, true))
	}
	s.Set(changes...)
}

// checkExplanations compares inspector.Explain with the replicas for random pairs of a client and
// one of refs.
func (s testWorld) checkExplanations(t *rapid.T, random *rand.Rand, refs []ecs.Ref) {
	for _, c := range s.Clients {
		for range 4 {
			ref := refs[random.IntN(len(refs))]
			if why := inspector.Explain(s.World, c.Ref(), ref); c.Closed == nil && !c.Stalled && s.World.Runs("broadcast") {
				expect.True(t, why.Sees == c.Sees(ref), "of %d and %d the inspector says %+v", c.Ref(), ref, why)
			}
		}
	}
}

func TestReload_AvatarViewsStayCorrect(t *testing.T) {
	t.Parallel()
	settings := map[string][]any{
		"vision.radius": {40, 90, 600, 5000}, "vision.cap": {0, 2, 6}, "vision.near_extra": {0, 2}, "vision.hard_cap": {7, 512},
		"vision.search_interval": {"100ms", "700ms"}, "vision.admissions": {2, 50}, "region.size": {23, 200, 2048},
	}
	keys := slices.Sorted(maps.Keys(settings))
	rapid.Check(t, func(t *rapid.T) {
		first := rapid.SampledFrom(switchable).Filter(func(s string) bool { return s != "region" }).Draw(t, "off at the start")
		c := newAvatarScenario(t, "systems.vision.cap=6", formatEnabledSetting(first, false)).withArmies()
		c.run(25, func() {
			c.rules = *c.World.Resource[wire.ViewRules]()
			c.checkCaps()
			for _, player := range c.activeClients() {
				expect.True(t, player.Welcome.Game.View == c.rules || c.World.IsOff("broadcast"), "a client has the rules %+v", player.Welcome.Game.View)
			}
			c.checkExplanations(t, c.random, c.refs)
			for _, view := range c.World.Each[components.ViewSet]() {
				for seen := range view.All() {
					expect.True(t, c.rules.Active && (c.rules.Layered || view.Layer(seen) == 1), "%d is seen on layer %d under %+v", seen, view.Layer(seen), c.rules)
				}
			}
			for range c.random.IntN(3) {
				c.changeRandomSetting(t, c.random, settings, keys...)
			}
		})
		hasCapacityForAll := rapid.Bool().Draw(t, "capacity for all")
		c.enableAllSystems()
		if hasCapacityForAll {
			c.Set("systems.vision.hard_cap=512", "systems.vision.cap=190", "systems.vision.admissions=50")
		}
		c.rules = *c.World.Resource[wire.ViewRules]()
		c.checkSettled(hasCapacityForAll)
	})
}

func TestReload_CameraViewsStayCorrect(t *testing.T) {
	t.Parallel()
	settings := map[string][]any{
		"camera.ground_size": {50, 300, 600}, "camera.realm_size": {700, 1500}, "camera.budget": {1, 25, 60}, "camera.max_budget": {60, 2048},
		"camera.margin": {0, 0.3}, "camera.refresh_interval": {"100ms", "1s"}, "broadcast.entry_bytes_per_second": {600, 40_000},
	}
	keys := slices.Sorted(maps.Keys(settings))
	rapid.Check(t, func(t *rapid.T) {
		b := newCameraScenario(t)
		b.run(15, func() {
			b.checkExplanations(t, b.random, b.refs)
			for ref, camera := range b.World.Each[components.Camera]() {
				want := camera.Layer()
				if b.World.IsOff("lod") {
					want = 1
				}
				for seen := range b.view(ref).All() {
					expect.True(t, !b.World.IsOff("camera") && b.view(ref).Layer(seen) == want, "%d has %d on layer %d", ref, seen, b.view(ref).Layer(seen))
				}
			}
			for range b.random.IntN(3) {
				b.changeRandomSetting(t, b.random, settings, keys...)
			}
		})
		b.enableAllSystems()
		b.Set("systems.camera.margin=0.05", "systems.camera.refresh_interval=100ms")
		b.Step()
		b.refreshEveryTick = false
		clear(b.mustRefresh)
		b.checkCameras() // only to record each camera's current view
		b.refreshEveryTick = true
		for _, c := range b.Clients {
			c.Frames = nil
		}
		b.run(3, func() {
			b.checkCameras()
			for _, c := range b.Clients {
				b.checkNoHiddenDataLeaks(c)
			}
		})
	})
}

func TestReload_CapAndRadiusDecreaseImmediatelyAndIncreaseAgain(t *testing.T) {
	s := newTestWorld(t, "systems.vision.near_extra=0")
	near, far := s.spawnAvatars(randomRingPoints(150, 0, 100)), s.spawnAvatars(randomRingPoints(30, 450, 500))
	c := s.joinAt(center)
	s.Run(5 * searchInterval)
	expect.Equal(t, len(c.Entities), 181)

	s.Set("systems.vision.radius=300")
	s.Step()
	expect.Equal(t, countSeen(c, near), 150)
	expect.Equal(t, countSeen(c, far), 0)
	s.Set("systems.vision.cap=20")
	s.Step()
	expect.True(t, len(c.Entities) <= 21, "the replica has %d entities", len(c.Entities))
	s.Run(5 * searchInterval)
	expect.True(t, len(c.Entities) >= 19 && len(c.Entities) <= 21, "the replica has %d entities", len(c.Entities))

	s.Set("systems.vision.cap=190", "systems.vision.radius=600")
	s.Run(5 * searchInterval)
	expect.Equal(t, len(c.Entities), 181)
	expect.Equal(t, s.Join("").Welcome.Game.View.Cap, 190)
	s.Set("systems.vision.max_stalls=1", "systems.vision.cap=0")
	for _, ref := range near[:3] {
		s.Add(ref, new(components.Vendor))
	}
	s.Run(searchInterval)
	expect.Equal(t, len(c.Entities), 2)
	expect.Equal(t, s.Join("").Welcome.Game.View.Cap, 0)
}

func TestReload_ViewSystemsToggleInOneTick(t *testing.T) {
	s := newTestWorld(t)
	c, other, cloaked := s.joinAt(center), s.joinAt(newPoint(1500, 750)).Ref(), s.World.Spawn(components.At(center), components.Cloaked())
	s.Step()
	type viewState struct {
		otherLayer  int // 0 if other is not in view
		seesCloaked bool
	}
	stepAndGetState := func() viewState {
		s.Step()
		if !c.Sees(other) {
			return viewState{0, c.Sees(cloaked)}
		}
		return viewState{c.Entities[other].Access.Mask.Layer(), c.Sees(cloaked)}
	}
	for system, off := range map[string]viewState{"vision": {0, false}, "viewcommit": {0, false}, "lod": {1, false}, "stealth": {3, true}} {
		s.Set(formatEnabledSetting(system, false))
		expect.Equal(t, stepAndGetState(), off)
		s.Set(formatEnabledSetting(system, true))
		expect.Equal(t, stepAndGetState(), viewState{3, false})
	}
}

func TestReload_NewRulesAreSentOnceToStalledClient(t *testing.T) {
	s := newTestWorld(t, "systems.broadcast.events=0")
	c, rulesEvent := s.joinAt(center), ecs.NewEvent[wire.Rules](wire.RulesEvent, ecs.Low)
	s.Set("systems.region.size=100")
	s.Step()
	c.Stalled = true
	s.Set("systems.camera.budget=7")
	late := s.Join("")
	c.Stalled = false
	s.Run(time.Second)
	expect.Equal(t, c.Events(rulesEvent), []wire.Rules{wire.RulesOf(s.World)})
	expect.Equal(t, late.Events(rulesEvent), nil)
	expect.Equal(t, c.Welcome.Game.Camera.Budget, 7)
}

func TestReload_MovementPausesWhileDisabledAndResumes(t *testing.T) {
	s := newTestWorld(t)
	c, goal := s.joinAt(center), newPoint(1300, 750)
	s.position(c.Ref()).Walk(goal, 100)
	s.Run(time.Second)
	s.Set(formatEnabledSetting("movement", false))
	s.Run(time.Second)
	expect.Equal(t, c.Self().Path.At(s.World.Tick(), 10), newPoint(1100, 750))
	expect.Equal(t, s.position(c.Ref()).Point(), newPoint(1100, 750))
	s.Set(formatEnabledSetting("movement", true))
	s.Run(2 * time.Second)
	expect.Equal(t, s.position(c.Ref()).Point(), goal)
}

func TestReload_DefaultEventBudgetAppliesOnlyWithoutRequest(t *testing.T) {
	s := newTestWorld(t)
	defaultClient, customClient, emitter := s.joinAt(center), s.joinAt(center), s.World.Spawn(components.At(center))
	expect.NoError(t, customClient.Do(broadcast.EventBudget, broadcast.EventBudgetRequest{Count: 50}))
	s.Set("systems.broadcast.events=3", "systems.broadcast.max_events=7")
	for range 20 {
		hitEvent.Emit(s.World, ecs.Around(emitter), hitPayload{})
	}
	s.Step()
	expect.Equal(t, len(defaultClient.Events(hitEvent)), 3)
	expect.Equal(t, len(customClient.Events(hitEvent)), 7)
}
