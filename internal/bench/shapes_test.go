package bench_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/bench"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/systems/camera"
	"github.com/throng-go/throng/systems/instance"
)

// A shape is a load pattern that the server was not tuned for. It scales with the client
// count.
type shape struct {
	name      string
	workload  bot.Workload
	modifiers []modifier
}

// A modifier returns a shape's change to its game, for a client count.
type modifier func(clients int) throng.Option

// scaledSetting sets key to a value that depends on the client count.
func scaledSetting(key string, value func(clients int) int) modifier {
	return func(clients int) throng.Option { return throng.Set(fmt.Sprint(key, "=", value(clients))) }
}

func fixedSettings(settings ...string) modifier {
	return func(int) throng.Option { return throng.Set(settings...) }
}

var corridor = []modifier{scaledSetting("world.width", func(clients int) int { return 8 * clients }), fixedSettings("world.height=16")}

// withTickHook appends to more a system that calls do with all avatars in every tick.
func withTickHook(do func(w *ecs.World, avatars []ecs.Ref), more ...modifier) []modifier {
	return append(more, func(int) throng.Option {
		return throng.Use("tick_hook", ecs.SetupFunc(func(w *ecs.World) {
			var avatars []ecs.Ref
			w.OnAdd(func(ref ecs.Ref, _ *components.Player) { avatars = append(avatars, ref) })
			w.Every(time.Second/10, func() { do(w, avatars) })
		}))
	})
}

// forFraction calls do for one avatar in every oneIn, and rotates the selection each tick.
func forFraction(oneIn int, do func(w *ecs.World, avatar ecs.Ref)) func(*ecs.World, []ecs.Ref) {
	return func(w *ecs.World, avatars []ecs.Ref) {
		for i := int(w.Tick()) % oneIn; i < len(avatars); i += oneIn {
			do(w, avatars[i])
		}
	}
}

func randomPoint(random *rand.Rand, area space.Rect) space.Point {
	return area.Min.Plus(space.Point{X: random.Int32N(area.Max.X - area.Min.X + 1), Y: random.Int32N(area.Max.Y - area.Min.Y + 1)})
}

var jumpers = bot.Each("jump", "", bot.ScriptFunc(func(b *bot.Bot) time.Duration {
	box := space.Circle{Center: randomPoint(b.Rand, siege.Field(b.Game.Bounds())), Radius: 45 * siege.Metre}.Bounds()
	b.Send(camera.Look, new(camera.LookAt([4]space.Point{box.Min, {X: box.Max.X, Y: box.Min.Y}, box.Max, {X: box.Min.X, Y: box.Max.Y}})))
	return 2 * time.Second
}))

var plazaShapes = []shape{
	{"the plaza", plaza.Strollers, nil},
	{"everyone on one spot", plaza.Strollers, []modifier{fixedSettings("world.width=4", "world.height=4")}},
	{"a thin corridor", plaza.Strollers, corridor},
	{"an empty continent", plaza.Strollers, []modifier{fixedSettings("world.width=2000000", "world.height=2000000")}},
	{"one in 12 keeps a stall", plaza.Strollers, withTickHook(func(w *ecs.World, avatars []ecs.Ref) {
		for i := 0; i < len(avatars) && w.Tick() == 5; i += 12 {
			position, _ := w.Get[components.Position](avatars[i])
			position.Stop()
			_ = w.Add(avatars[i], new(components.Vendor))
		}
	})},
	{"one in 6 teleports in each tick", plaza.Strollers, withTickHook(forFraction(6, func(w *ecs.World, avatar ecs.Ref) {
		position, _ := w.Get[components.Position](avatar)
		position.Teleport(randomPoint(w.Rand(), w.Bounds()))
	}))},
	{"everyone chats every second", plaza.Strollers, withTickHook(forFraction(10, func(w *ecs.World, avatar ecs.Ref) {
		plaza.Said.Emit(w, ecs.Around(avatar), plaza.Speech{From: avatar, Text: "Fine swords for sale!"})
	}))},
	{"everyone changes in each tick", plaza.Strollers, withTickHook(forFraction(1, func(w *ecs.World, avatar ecs.Ref) {
		person, _ := w.Get[plaza.Avatar](avatar)
		person.SetHealth(int32(w.Tick() % 100))
	}))},
	{"one in 10 is cloaked", plaza.Strollers, withTickHook(func(w *ecs.World, avatars []ecs.Ref) {
		for i := 0; i < len(avatars) && w.Tick() == 5; i += 10 {
			_ = w.Add(avatars[i], components.Cloaked())
		}
	})},
	{"one in 20 is in a team of 300", plaza.Strollers, withTickHook(func(w *ecs.World, avatars []ecs.Ref) {
		for i := 0; i < len(avatars) && w.Tick() == 30; i += 20 {
			_ = w.Add(avatars[i], components.MemberOf(avatars[i/6000*6000]))
		}
	})},
	{"half are one faction, in the corridor", plaza.Strollers, withTickHook(func(w *ecs.World, avatars []ecs.Ref) {
		for i, avatar := range avatars {
			if w.Tick() == 30 && i%2 == 0 || w.Tick() > 30 && i%1000 == int(w.Tick()) { // and a few join in each tick
				_ = w.Add(avatar, components.MemberOf(avatars[0]))
			}
		}
	}, corridor...)},
	{"one in 20 has an instance, for 3 s at a time", plaza.Strollers, withTickHook(forFraction(20*30, lendToNewInstance), fixedSettings("systems.instances.max=100000"),
		func(int) throng.Option { return throng.Instance("cave", func() []throng.Option { return nil }) })},
}

// lendToNewInstance opens an instance and lends it five new units.
func lendToNewInstance(w *ecs.World, avatar ecs.Ref) {
	area := space.Rect{Max: space.Point{X: 999, Y: 999}}
	cave, err := instance.Open(w, instance.Plan{Kind: "cave", Area: area, Projected: true, Lasts: 3 * time.Second})
	for i := 0; i < 5 && err == nil; i++ {
		err = instance.Lend(w, w.Spawn(components.At(area.Min), components.OwnedBy(avatar)), cave, randomPoint(w.Rand(), area))
	}
	if err != nil {
		panic(err)
	}
}

var siegeShapes = []shape{
	{"the siege", siege.Spectators, nil},
	{"every camera jumps at once", jumpers, nil},
	{"armies grow with the cameras", siege.Spectators, []modifier{scaledSetting("systems.alliances.lords", func(clients int) int { return clients * 9 / 100 })}},
}

// BenchmarkShapes runs each shape at its base size and at ten times that. With -short both are
// a tenth as large.
func BenchmarkShapes(b *testing.B) {
	measure := func(s shape, baseClients int, game func() throng.Option, settings ...string) {
		for _, scale := range []int{1, 10} {
			b.Run(fmt.Sprint(s.name, "/", scale), func(b *testing.B) {
				clients := baseClients * scale
				if testing.Short() {
					clients /= 10
				}
				for b.Loop() {
					options := []throng.Option{game(), throng.Set(settings...)}
					for _, modify := range s.modifiers {
						options = append(options, modify(clients))
					}
					report, _ := run(b, bench.Options{Workload: s.workload, Clients: clients, Warmup: 5 * time.Second, Ticks: 20, Seed: 1}, options...)
					expect.NoError(b, report.Err())
					b.ReportMetric(report.CPUUsPerClientTick, "µs/client")
					b.ReportMetric(report.BytesPerClientS, "B/s")
					b.ReportMetric(report.ViewMean, "view")
				}
			})
		}
	}
	for _, s := range plazaShapes {
		measure(s, 6000, plaza.Game)
	}
	for _, s := range siegeShapes {
		measure(s, 2000, siege.Game, "systems.battlefields.enabled=false", "systems.land.objects=50000")
	}
}

// BenchmarkReload times a reload that lowers the vision cap, and the tick that shrinks every
// view to it.
func BenchmarkReload(b *testing.B) {
	for _, clients := range []int{6000, 60_000} {
		b.Run(fmt.Sprint(clients, " avatars"), func(b *testing.B) {
			for range b.N {
				b.StopTimer()
				server, err := throng.NewServer(plaza.Game(), throng.Logger(slog.New(slog.DiscardHandler)))
				expect.NoError(b, err)
				_, err = bench.Run(server, bench.Options{Workload: plaza.Strollers, Clients: clients, Warmup: 5 * time.Second, Ticks: 1})
				expect.NoError(b, err)
				b.StartTimer()
				_, err = server.Reload("systems.vision.cap=110")
				expect.NoError(b, err)
				server.Step()
			}
		})
	}
}
