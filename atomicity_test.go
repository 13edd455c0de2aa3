package throng_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/throngtest"
)

var (
	runAction  = ecs.NewCommand[struct{}]("run", ecs.PerSecond(100), ecs.Durable)
	dailyBonus = ecs.NewCommand[struct{}]("bonus", ecs.PerSecond(1.0/60))
	quickBonus = ecs.NewCommand[struct{}]("quick", ecs.PerSecond(1))
	paid       = ecs.NewEvent[struct{}]("paid", ecs.High)
)

// A bank gives each player 100 troops as coins, and runs a test's functions as its callbacks.
type bank struct {
	onCommand, onUpdate func()
	setup               func(w *ecs.World)
}

func (b *bank) Setup(w *ecs.World) {
	components.Equip(w, func(ecs.Ref, *components.Player) *fixture.Army {
		army := new(fixture.Army)
		army.SetTroops(100)
		return army
	})
	runAction.Handle(w, func(ecs.Ref, struct{}) error { b.onCommand(); return nil })
	dailyBonus.Handle(w, func(ecs.Ref, struct{}) error { return nil })
	quickBonus.Handle(w, func(ecs.Ref, struct{}) error { return nil })
	if b.setup != nil {
		b.setup(w)
	}
}

func (b *bank) Update(*ecs.World) {
	if b.onUpdate != nil {
		b.onUpdate()
	}
}

func startBank(t *testing.T, b *bank, options ...throng.Option) *throngtest.Server {
	return throngtest.NewServer(t, append(options, throng.Use("bank", b))...)
}

func TestPanic_LeavesNoChangeInWorldFramesOrStore(t *testing.T) {
	for name, trigger := range map[string]func(w *ecs.World, b *bank, sender *throngtest.Client, fail func()){
		"handler": func(_ *ecs.World, b *bank, sender *throngtest.Client, fail func()) {
			b.onCommand = fail
			expect.Error(t, sender.Do(runAction, struct{}{}), "failed to carry out")
			sender.Frames = nil
		},
		"timer": func(w *ecs.World, _ *bank, _ *throngtest.Client, fail func()) { w.After(0, fail) },
		"job callback": func(w *ecs.World, _ *bank, _ *throngtest.Client, fail func()) {
			_, _ = ecs.NewPool(w, 1, 1).Start(func(context.Context, int) {}, fail)
		},
		"commit callback": func(w *ecs.World, _ *bank, _ *throngtest.Client, fail func()) {
			w.Resource[components.Saves]().Commit(fail)
		},
		"hook under Update": func(w *ecs.World, b *bank, _ *throngtest.Client, fail func()) {
			w.OnAdd(func(ecs.Ref, *bank) { fail() })
			b.onUpdate = func() {
				b.onUpdate = nil
				w.Spawn(b)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			b, data := new(bank), throngtest.Data(t)
			server := startBank(t, b, data)
			w, saves := server.World, server.World.Resource[components.Saves]()
			ada, bob, cy := server.Join("Ada"), server.Join("Bob"), server.Join("Cy")
			center, wall := server.Get[components.Position](ada.Ref()).Point(), space.Point{X: 5, Y: 5}
			tower := w.Spawn(components.At(center), new(fixture.Flag))
			server.Run(2 * time.Second)
			entityCount := len(bob.Entities)
			ada.Frames, bob.Frames = nil, nil

			trigger(w, b, ada, func() {
				server.Get[fixture.Army](ada.Ref()).SetTroops(60)
				server.Get[fixture.Army](ada.Ref()).Ranks().Set("rank", new(attr.List[*fixture.Hero]))
				server.Get[components.Position](ada.Ref()).Teleport(wall)
				server.Get[components.Position](bob.Ref()).Walk(wall, 100)
				paid.Emit(w, ecs.To(ada.Ref(), bob.Ref()), struct{}{})
				w.Resource[components.Terrain]().Fill(space.Rect{Max: wall}, terrain.Wall)
				saves.Once("gift", func() { w.Spawn(components.At(center), new(fixture.Health)) })
				w.Remove[fixture.Army](bob.Ref())
				w.Destroy(tower)
				w.Destroy(bob.Ref())
				components.Kick(w, cy.Ref(), "out")
				panic("planted")
			})
			server.Run(2 * time.Second)
			expect.Equal(t, w.Engine().Panics(), 1)
			expect.Equal(t, len(ada.Frames)+len(bob.Frames), 0)
			expect.Equal(t, len(bob.Entities), entityCount)
			expect.True(t, bob.Closed == nil && cy.Closed == nil, "a client was closed: %v, %v", bob.Closed, cy.Closed)
			w.Destroy(cy.Ref()) // the Kick must not have made this a logout

			server.Stop()
			server = startBank(t, new(bank), data)
			for _, player := range []*throngtest.Client{ada, bob} {
				expect.Equal(t, server.Rejoin(player).Ref(), player.Ref())
				expect.Equal(t, server.Get[fixture.Army](player.Ref()).Troops(), 100)
				expect.Equal(t, server.Get[components.Position](player.Ref()).Point(), center)
			}
			expect.True(t, server.Rejoin(cy).Ref() != cy.Ref(), "a deleted player came back")
			expect.Equal(t, server.World.Alive(tower), true)
			expect.Equal(t, server.World.Resource[components.Terrain]().At(wall), terrain.Open)
			ranOnce := false
			server.World.Resource[components.Saves]().Once("gift", func() { ranOnce = true })
			expect.Equal(t, ranOnce, true)
		})
	}
}

func TestPanic_InLoginOrLogoutHookIsRolledBack(t *testing.T) {
	var failLogin, failLogout bool
	b := &bank{setup: func(w *ecs.World) {
		hook := func(fails *bool) func(ecs.Ref, *components.Player) {
			return func(ref ecs.Ref, _ *components.Player) {
				army, _ := w.Get[fixture.Army](ref)
				if *fails {
					army.SetTroops(60)
					panic("planted")
				}
			}
		}
		w.OnAdd(hook(&failLogin))
		w.OnRemove(hook(&failLogout))
	}}
	server := startBank(t, b, throngtest.Data(t))
	ada := server.Join("Ada")
	failLogout = true
	ada.Leave()
	server.Step()
	failLogin, failLogout = true, false
	expect.Equal(t, server.Login(client.Options{Token: ada.Welcome.You.Token}).Replica, nil)
	expect.Equal(t, server.Join("Bob").Replica, nil)
	expect.Equal(t, server.World.Len(), 0)
	failLogin = false
	expect.Equal(t, server.Get[fixture.Army](server.Rejoin(ada).Ref()).Troops(), 100)
}

func TestPanic_InUpdateEndsServeWithTickUnsavedAndUnsent(t *testing.T) {
	data, b := throngtest.Data(t), new(bank)
	first := startBank(t, b, data)
	ada := first.Join("Ada")
	first.Stop()

	afterBroadcast := ecs.UpdateFunc(func(w *ecs.World) {
		if army, ok := w.Get[fixture.Army](ada.Ref()); ok && army.Troops() == 60 {
			panic("planted")
		}
	})
	b = new(bank)
	server, url, result := serveInBackground(t, t.Context(), data, throng.Use("bank", b), throng.Use("audit", afterBroadcast, ecs.After("broadcast"), ecs.Before("persist")))
	b.onCommand = func() {
		army, _ := server.World().Get[fixture.Army](ada.Ref())
		army.SetTroops(60)
	}
	conn, err := client.Dial(t.Context(), url, client.Options{Token: ada.Welcome.You.Token})
	expect.NoError(t, err)
	defer conn.Close()
	_, err = conn.Send(runAction, struct{}{})
	for err == nil {
		_, err = conn.Next()
	}
	army, _ := conn.Entities[ada.Ref()].Component[fixture.Army]()
	expect.True(t, army == nil || army.Troops() == 100, "the halted tick was sent")
	cause, ok := errors.AsType[*ecs.PanicError](<-result)
	expect.True(t, ok && cause.System == "audit", "Serve returned %v", cause)

	last := startBank(t, new(bank), data)
	expect.Equal(t, last.Get[fixture.Army](last.Rejoin(ada).Ref()).Troops(), 100)
}

func TestLogoutHook_AddedReplacedAndRemovedComponentsAreSaved(t *testing.T) {
	data, logoutCount := throngtest.Data(t), int32(0)
	newBank := func() *bank {
		return &bank{setup: func(w *ecs.World) {
			w.OnRemove(func(ref ecs.Ref, _ *components.Player) {
				logoutCount++
				health := new(fixture.Health)
				health.SetHP(logoutCount)
				expect.NoError(t, w.Add(ref, health))
				w.Remove[fixture.Flag](ref)
			})
			w.OnRemove(func(ref ecs.Ref, _ *fixture.Army) {
				expect.NoError(t, w.Add(ref, new(fixture.Secret)))
				w.Remove[fixture.Health](ref) // cleanup for the loss of an army, which a logout is not
			})
		}}
	}
	server := startBank(t, newBank(), data)
	ada := server.Join("Ada")
	server.Add(ada.Ref(), new(fixture.Flag))
	ada.Leave()
	server.Step()
	server.Rejoin(ada)
	server.Stop()

	server = startBank(t, newBank(), data)
	server.Rejoin(ada)
	expect.Equal(t, server.Get[fixture.Health](ada.Ref()).HP(), 2)
	expect.Equal(t, server.World.Has[fixture.Secret](ada.Ref()), true)
	expect.Equal(t, server.World.Has[fixture.Flag](ada.Ref()), false)
}

func TestRateLimit_SurvivesLogoutAndRestart(t *testing.T) {
	data := throngtest.Data(t)
	server := startBank(t, new(bank), data)
	ada := server.Join("Ada")
	expect.NoError(t, ada.Do(dailyBonus, struct{}{}))
	expect.NoError(t, ada.Do(quickBonus, struct{}{}))
	ada.Leave()
	server.Step()
	ada = server.Rejoin(ada)
	expect.Error(t, ada.Do(quickBonus, struct{}{}), "too many")
	expect.Error(t, ada.Do(dailyBonus, struct{}{}), "too many")
	server.Stop()

	server = startBank(t, new(bank), data)
	ada = server.Rejoin(ada)
	expect.Error(t, ada.Do(dailyBonus, struct{}{}), "too many")
	server.Run(time.Minute)
	expect.NoError(t, ada.Do(dailyBonus, struct{}{}))
}
