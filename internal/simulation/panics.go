package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/systems/instance"
)

const injectedPanic = "an injected panic"

// A panicInjector has every kind of callback in one world make random changes and then
// panic. None of those changes may be seen in the world, in a frame or in the store.
type panicInjector struct {
	*actionSystem
	isInjecting  bool
	failInUpdate bool
}

type testPayload struct{ IsPoison bool }

// hookTrigger is added and removed only to run hooks.
type hookTrigger struct{}

var (
	// poisonEvent holds a text that no client may get.
	poisonEvent = ecs.NewEvent[struct{ Text string }]("poison", ecs.High)
	testMessage = instance.NewMessage[testPayload]("test")
)

func newPanicInjector(game *actionSystem) *panicInjector {
	p, w := &panicInjector{actionSystem: game}, game.w
	if game.instanceFault == nil {
		game.game.injector = p
	}
	w.OnAdd(func(ecs.Ref, *hookTrigger) { p.maybePanic("OnAdd hooks", 8) })
	w.OnRemove(func(ecs.Ref, *hookTrigger) { p.maybePanic("OnRemove hooks", 8) })
	w.OnAdd(func(ecs.Ref, *components.Player) { p.maybePanic("login hooks", 12) })
	w.OnRemove(func(ecs.Ref, *components.Player) { p.maybePanic("logout hooks", 6) })
	components.OnMarchEnd(w, func(ecs.Ref, error) { p.maybePanic("other hooks", 4) })
	instance.OnEnd(w, func(ecs.Ref, error) { p.maybePanic("other hooks", 4) })
	instance.OnClose(w, func() { p.maybePanic("other hooks", 4) })
	testMessage.Handle(w, func(_ ecs.Ref, message testPayload) {
		if message.IsPoison {
			p.fail("a message was sent")
		}
		p.maybePanic("other hooks", 8)
	})
	if w.Rand().IntN(4) == 0 { // these make the view systems log every link
		components.OnEnter(w, func(_, _ ecs.Ref) { p.maybePanic("other hooks", 50) })
		components.OnLeave(w, func(_, _ ecs.Ref) { p.maybePanic("other hooks", 50) })
	}
	p.startTimersAndJobs()
	return p
}

func (p *panicInjector) startTimersAndJobs() {
	const period = time.Second
	w := p.w
	task := func(_ ecs.Ref, random *rand.Rand) int {
		if random.IntN(8) == 0 && !p.isConverging.Load() {
			p.countPanic("parallel tasks")
			panic(injectedPanic)
		}
		return 0
	}
	ecs.NewPhase(w, task, func(ecs.Ref, int) { p.maybePanic("parallel timers", 8) }).Every(w.Spawn(new(components.Unsaved)), period, period)
	w.Every(period, func() { p.maybePanic("timers", 8) })
	pool := ecs.NewPool(w, 1, 1)
	w.Every(period, func() {
		fails := w.Rand().IntN(8) == 0 && !p.isConverging.Load()
		work := func(context.Context, int) {
			if fails {
				panic(injectedPanic)
			}
		}
		if _, err := pool.Start(work, func() { p.maybePanic("job callbacks", 8) }); err == nil && fails {
			w.After(0, func() { p.countPanic("jobs") }) // in the tick that the world counts it
		}
		w.Resource[components.Saves]().Commit(func() { p.maybePanic("other hooks", 8) })
	})
}

// Update implements ecs.Updater.
func (s *actionSystem) Update(w *ecs.World) {
	if s.injector.failInUpdate {
		s.treasuryPawn().SetCoins(0)
		panic(injectedPanic)
	}
	if w.Rand().IntN(w.TickRate()) == 0 {
		w.Destroy(w.Spawn(new(hookTrigger)))
	}
}

func (p *panicInjector) fail(change string) {
	p.injectorErr.CompareAndSwap(nil, new(fmt.Errorf("tick %d: a rollback left a change: %s", p.w.Tick(), change)))
}

func (p *panicInjector) countPanic(callbackKind string) {
	p.injectedPanics.Add(1)
	p.counters.increment("panics in " + callbackKind)
}

// maybePanic, with a probability of 1/oneIn, makes random changes and panics. It checks that
// the rollback undoes them.
func (p *panicInjector) maybePanic(callbackKind string, oneIn int) {
	w := p.w
	if p.isInjecting || p.isConverging.Load() || !w.Engine().InTransaction() || w.Rand().IntN(oneIn) != 0 {
		return
	}
	p.isInjecting = true
	before := p.copyWorld()
	w.OnRollback(func() {
		p.isInjecting = false
		if after := p.copyWorld(); !maps.EqualFunc(before, after, bytes.Equal) {
			p.fail(fmt.Sprintf("in %s, from %x to %x", callbackKind, before, after))
		}
	})
	p.restoreStateOnRollback()
	for range 1 + w.Rand().IntN(6) {
		p.makeChange()
	}
	p.countPanic(callbackKind)
	panic(injectedPanic)
}

// copyWorld encodes every entity, and under ref 0 some points of the terrain.
func (p *panicInjector) copyWorld() map[ecs.Ref][]byte {
	w, copies := p.w, map[ecs.Ref][]byte{}
	for ref := range w.All() {
		copies[ref] = w.Engine().Copy(nil, w.Slot(ref), attr.Everything, false)
		if position, ok := w.Get[components.Position](ref); ok {
			copies[ref] = fmt.Append(copies[ref], position.Point())
		}
	}
	terrain, random := w.Resource[components.Terrain](), rand.New(rand.NewPCG(0, 0))
	for range 100 {
		copies[0] = append(copies[0], byte(terrain.At(randomPoint(random, w.Bounds()))))
	}
	return copies
}

func (p *panicInjector) makeChange() {
	w, random := p.w, p.w.Rand()
	pawns := slices.Sorted(maps.Keys(maps.Collect(w.Each[Pawn]())))
	pawns = slices.DeleteFunc(pawns, func(ref ecs.Ref) bool { return ref == treasury })
	unit := pick(random, pawns...)
	pawn, ok := w.Get[Pawn](unit)
	if !ok {
		return
	}
	poison := formatCanary("server", unit, 0)
	pawn.SetCoins(pawn.coins + 1)
	pawn.SetName(poison)
	poisonEvent.Emit(w, ecs.Around(unit), struct{ Text string }{poison})
	w.After(0, func() { p.fail("a timer was set") })
	w.Resource[components.Saves]().Commit(func() { p.fail("a Commit was requested") })
	_ = testMessage.SendHome(w, testPayload{IsPoison: true})
	if random.IntN(8) == 0 {
		randomizeTerrain(w, random)
	}
	opened, _ := instance.Open(w, instance.Plan{Kind: "pit", Area: space.Rect{Min: w.Bounds().Min, Max: w.Bounds().Max}})
	_ = testMessage.Send(w, opened, testPayload{IsPoison: true})
	request := action{
		Unit: unit, Target: pick(random, pawns...), Player: pick(random, pawns...), Instance: opened,
		At: randomPoint(random, w.Bounds()), Number: random.Int32N(1000),
	}
	if chosen := pick(random, actionKinds...); chosen.name != "cave-ins" {
		_ = chosen.do(p.actionSystem, pawn, request)
	}
	if p.afterChanges != nil && p.instanceFault == nil {
		p.afterChanges(pawn)
	}
}

// panicInUpdate checks that such a panic halts the server, and that its tick reaches
// neither a client nor the store.
func (s *simulation) panicInUpdate() {
	s.counters.increment("panics in Update")
	s.game.injector.failInUpdate = true
	func() {
		defer func() {
			cause := recover()
			if _, ok := cause.(*ecs.PanicError); !ok && cause != nil {
				panic(cause)
			}
		}()
		s.server.Step()
	}()
	if halt, ok := errors.AsType[*ecs.PanicError](s.server.World.Engine().HaltErr()); !ok || halt.Cause != injectedPanic {
		s.Fatalf("a panic in Update did not halt the world; the server logged:\n%s", &s.log)
	}
	s.server.Stop()
	s.checkStore()
	s.log.Reset()
}
