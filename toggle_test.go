package throng_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/throngtest"
)

var (
	healCommand     = ecs.NewCommand[struct{}]("heal", ecs.PerSecond(100))
	playerLeftEvent = ecs.NewEvent[struct{}]("player_left", ecs.Normal)
)

// A probeSystem registers every kind of callback, and counts the calls. It has no code for being
// disabled.
type probeSystem struct {
	Gift int32 `toml:"gift"`

	calls map[string]int
}

func (s *probeSystem) Update(*ecs.World) { s.calls["update"]++ }

func (s *probeSystem) Setup(w *ecs.World) {
	s.calls["setup"]++
	count := func(what string) func() { return func() { s.calls[what]++ } }
	pool := ecs.NewPool(w, 1, 100)
	phase := ecs.NewPhase(w, func(ecs.Ref, *rand.Rand) int { return 0 }, func(ecs.Ref, int) { s.calls["phase"]++ })
	w.Every(time.Second, count("every"))
	components.Equip(w, func(ref ecs.Ref, _ *components.Player) *fixture.Health {
		s.calls["equip"]++
		w.After(time.Second, count("after login"))
		phase.After(ref, time.Second)
		return new(fixture.Health)
	})
	w.OnRemove(func(_ ecs.Ref, _ *components.Player) {
		s.calls["remove"]++
		for other := range w.Each[components.Player]() {
			playerLeftEvent.Emit(w, ecs.To(other), struct{}{})
		}
	})
	components.OnEnter(w, func(ecs.Ref, ecs.Ref) { s.calls["enter"]++ })
	components.OnMarchEnd(w, func(ecs.Ref, error) { s.calls["march"]++ })
	components.HideBy(w, func(_ ecs.Ref, veil *components.Veil) { veil.Hidden = true })
	components.RankBy(w, func(components.Sighting) float32 { return 0 })
	w.Resource[components.Terrain]().OnChange(func(space.Rect) { s.calls["terrain"]++ })
	healCommand.Handle(w, func(from ecs.Ref, _ struct{}) error {
		health, _ := w.Get[fixture.Health](from)
		health.SetHP(health.HP() + s.Gift)
		_, err := pool.Start(func(context.Context, int) {}, count("job"))
		return err
	})
}

func startProbeServer(t *testing.T, options ...throng.Option) (*probeSystem, *throngtest.Server) {
	s := &probeSystem{Gift: 1, calls: map[string]int{}}
	return s, throngtest.NewServer(t, append(options, throng.Use("probe", s))...)
}

func TestToggle_DisabledSystemIsIdleAndThenCatchesUp(t *testing.T) {
	s, server := startProbeServer(t)
	ada := server.Join("Ada")
	hidden := server.World.Spawn(components.At(ada.Point(ada.Self())), new(components.Stealth))
	expect.NoError(t, ada.Do(healCommand, struct{}{}))
	expect.Equal(t, ada.Sees(hidden), false)

	server.Set("systems.probe.enabled=false", "systems.probe.gift=10")
	clear(s.calls)
	expect.Error(t, ada.Do(healCommand, struct{}{}), "turned off")
	bob, transient := server.Join("Bob"), server.Join("a passer-by")
	transient.Leave()
	server.Get[components.Position](bob.Ref()).March(space.Point{X: 1000, Y: 700}, 1000)
	server.World.Resource[components.Terrain]().Fill(space.Rect{}, terrain.Wall)
	server.Run(5 * time.Second)
	expect.Equal(t, s.calls, map[string]int{})
	expect.True(t, ada.Sees(hidden) && server.World.Resource[components.Ranking]().Importance == nil, "its rules still hold")
	expect.True(t, !offersCommand(bob, "heal"), "the welcome offers its command")

	server.Set("systems.probe.enabled=true")
	server.Step()
	expect.Equal(t, s.calls, map[string]int{"update": 1, "job": 1, "after login": 1, "phase": 1, "equip": 1, "terrain": 1})
	expect.NoError(t, bob.Do(healCommand, struct{}{}))
	expect.Equal(t, server.Get[fixture.Health](bob.Ref()).HP(), 10)
	expect.True(t, !ada.Sees(hidden) && server.World.Resource[components.Ranking]().Importance != nil, "its rules are not back")
	expect.True(t, offersCommand(server.Join("Cy"), "heal"), "the welcome lacks its command")
	server.Run(time.Second)
	expect.Equal(t, s.calls["every"], 1)
	expect.Equal(t, s.calls["after login"], 3)
	expect.Equal(t, s.calls["equip"], 2)
	expect.Equal(t, s.calls["setup"], 0)
}

func offersCommand(c *throngtest.Client, name string) bool {
	return slices.ContainsFunc(c.Welcome.Game.Commands, func(c ecs.CommandInfo) bool { return c.Name == name })
}

func TestToggle_DisabledSystemRunsRemoveHooksButEmitsNoEvents(t *testing.T) {
	s, server := startProbeServer(t)
	ada, bob := server.Join("Ada"), server.Join("Bob")
	server.Set("systems.probe.enabled=false")
	bob.Leave()
	server.Step()
	expect.Equal(t, s.calls["remove"], 1)
	expect.Equal(t, len(ada.Events(playerLeftEvent)), 0)
}

func TestToggle_SetupRunsWhenFirstEnabled(t *testing.T) {
	s, server := startProbeServer(t, throng.Set("systems.probe.enabled=false"))
	ada := server.Join("Ada")
	expect.Equal(t, s.calls, map[string]int{})
	for range 2 {
		server.Set("systems.probe.enabled=true")
		expect.NoError(t, ada.Do(healCommand, struct{}{}))
		server.Set("systems.probe.enabled=false")
	}
	expect.Equal(t, s.calls["setup"], 1)
	expect.Equal(t, s.calls["equip"], 1)
}

func TestToggle_PanicInSetupLeavesSystemDisabled(t *testing.T) {
	_, server := startProbeServer(t, throng.Use("duplicate", &probeSystem{calls: map[string]int{}}), throng.Set("systems.duplicate.enabled=false"))
	_, err := server.Reload("systems.duplicate.enabled=true")
	expect.Error(t, err, `"duplicate" stays off`)
	expect.NoError(t, server.Join("Ada").Do(healCommand, struct{}{}))
	server.Set("systems.duplicate.enabled=false")
	_, err = server.Reload("systems.duplicate.enabled=true")
	expect.Error(t, err, `"duplicate" stays off`)
}

func TestToggle_EveryOnAddHasOneOnRemove(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		known := map[*fixture.Health]bool{}
		server := throngtest.NewServer(t, throng.Use("list", ecs.SetupFunc(func(w *ecs.World) {
			w.OnAdd(func(_ ecs.Ref, h *fixture.Health) {
				expect.True(t, !known[h] && !w.IsOff("list"), "a second OnAdd, or one while off")
				known[h] = true
			})
			w.OnRemove(func(_ ecs.Ref, h *fixture.Health) {
				expect.True(t, known[h], "an OnRemove with no OnAdd")
				delete(known, h)
			})
		})), throng.Set(fmt.Sprint("systems.list.enabled=", rapid.Bool().Draw(t, "on"))))
		w, refs := server.World, []ecs.Ref{0}
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, 59), 30, 60).Draw(t, "steps") {
			ref := refs[step/6%len(refs)]
			switch step % 6 {
			case 0:
				refs = append(refs, w.Spawn(new(fixture.Health)))
			case 1:
				w.Destroy(ref)
			case 2:
				_ = w.Add(ref, new(fixture.Health)) // it may be dead
			case 3:
				w.Remove[fixture.Health](ref)
			case 4:
				server.Step()
			default:
				server.Set(fmt.Sprint("systems.list.enabled=", w.IsOff("list")))
			}
		}
		server.Set("systems.list.enabled=true")
		for _, health := range w.Each[fixture.Health]() {
			expect.True(t, known[health], "one was never added")
			delete(known, health)
		}
		expect.Equal(t, len(known), 0)
	})
}

func TestToggle_DeferredLoginHookNeitherResetsNorDeletesAPlayer(t *testing.T) {
	for _, startsOn := range []bool{true, false} {
		rejectsLogins := false
		server := throngtest.NewServer(t, throngtest.Data(t), throng.Set(fmt.Sprint("systems.login_hook.enabled=", startsOn)),
			throng.Use("login_hook", ecs.SetupFunc(func(w *ecs.World) {
				w.OnAdd(func(ref ecs.Ref, player *components.Player) {
					if !player.New {
						_ = w.Add(ref, new(fixture.Health))
					}
					if rejectsLogins {
						w.Destroy(ref)
					}
				})
			})))
		server.Set("systems.login_hook.enabled=false")
		players := []*throngtest.Client{server.Join("returning"), server.Join("new")}
		for _, c := range players {
			server.Add(c.Ref(), new(fixture.Health)).SetHP(7)
		}
		players[0].Leave()
		server.Run(time.Second)
		players[0] = server.Rejoin(players[0])

		rejectsLogins = true
		server.Set("systems.login_hook.enabled=true")
		server.Run(time.Second)
		rejectsLogins = false
		for _, c := range players {
			expect.True(t, c.Closed != nil, "the hook did not run")
			health, kept := server.Rejoin(c).Self().Component[fixture.Health]()
			expect.True(t, kept && health.HP() == 7, "the player came back with %v", health)
		}
	}
}

func TestToggle_EveryDemoSystemWithPlayersConnected(t *testing.T) {
	for _, game := range [][]throng.Option{{plaza.Game()}, {siege.Game(), throng.Set("systems.land.objects=500", "systems.alliances.lords=4", "world.width=4000", "world.height=4000")}} {
		server := throngtest.NewServer(t, append(game, throngtest.Data(t))...)
		player := server.Join("")
		for account := range server.World.Engine().Accounts() {
			key := "systems." + account.System + ".enabled="
			if result, err := server.Reload(key + "false"); err != nil || len(result.Applied) == 0 {
				_, _ = server.Reload(key + "true") // it is no system, another needs it, or it needs a restart
				continue
			}
			player.Leave()
			player = server.Join("")
			server.Run(time.Second)
			server.Set(key + "true")
			server.Run(time.Second)
		}
		expect.True(t, server.World.Tick() > 200 && server.World.Engine().Panics() == 0 && player.Closed == nil, "%d panics by tick %d", server.World.Engine().Panics(), server.World.Tick())
	}
}
