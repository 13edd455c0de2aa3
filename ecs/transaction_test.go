package ecs_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
)

var testEvent = ecs.NewEvent[struct{ Target ecs.Ref }]("test", ecs.Normal)

// A randomGame makes random changes of every kind to a world, under hooks that make more.
type randomGame struct {
	world  *ecs.World
	random *rand.Rand
	editor *fixture.Editor
	timers []ecs.Timer
	phase  *ecs.Phase
	index  map[*fixture.Health]int // kept by a pair of hooks
}

func newRandomGame(seed uint64) *randomGame {
	w := newWorld()
	g := &randomGame{world: w, random: rand.New(rand.NewPCG(seed, 0)), index: map[*fixture.Health]int{}}
	g.phase = ecs.NewPhase(w, func(ecs.Ref, *rand.Rand) int { return 0 }, func(ecs.Ref, int) {})
	w.OnAdd(func(_ ecs.Ref, health *fixture.Health) {
		g.index[health]++
		health.SetHP(health.HP() + 1)
	})
	w.OnRemove(func(ref ecs.Ref, health *fixture.Health) {
		g.index[health]--
		if g.index[health] == 0 {
			delete(g.index, health)
		}
		w.Spawn(new(fixture.Flag))
		if health.HP()%2 == 0 {
			w.Destroy(ref)
		}
	})
	return g
}

func (g *randomGame) pickEntity() ecs.Ref {
	all := append(slices.Sorted(g.world.All()), 0)
	return all[g.random.IntN(len(all))]
}

func (g *randomGame) pickArmy() *fixture.Army {
	all := collectRefs(g.world.Each[fixture.Army]())
	if len(all) == 0 {
		return new(fixture.Army)
	}
	army, _ := g.world.Get[fixture.Army](all[g.random.IntN(len(all))])
	return army
}

func (g *randomGame) makeChanges() {
	g.editor = &fixture.Editor{Rand: g.random} // a rollback reattaches the last one's free nodes
	for range 1 + g.random.IntN(12) {
		g.makeChange()
	}
}

func (g *randomGame) makeChange() {
	w, ref := g.world, g.pickEntity()
	switch g.random.IntN(20) {
	case 0, 1:
		army := new(fixture.Army)
		g.editor.Edit(army) // it may take nodes out of the world's trees
		g.editor.Edit(army)
		w.Spawn(army, new(fixture.Health), new(red))
	case 2:
		w.Destroy(ref)
	case 3:
		_ = w.Add(ref, new(fixture.Health))
	case 4:
		w.Remove[fixture.Health](ref)
	case 5:
		if army, ok := w.Get[fixture.Army](ref); ok {
			w.Remove[fixture.Army](ref)
			g.editor.Edit(army)
			_ = w.Add(g.pickEntity(), army)
		}
	case 6:
		if plain, ok := w.Get[red](ref); ok {
			plain.n++
		}
	case 7:
		g.timers = append(g.timers, w.Every(time.Second, func() {}), g.phase.After(ref, time.Second))
	case 8:
		if len(g.timers) > 0 {
			g.timers[g.random.IntN(len(g.timers))].Cancel()
		}
	case 9:
		testEvent.Emit(w, ecs.To(ref), struct{ Target ecs.Ref }{ref})
	case 10:
		if err := attr.Build(g.pickArmy(), attr.Copy(nil, g.pickArmy(), attr.Everything)); err != nil {
			panic(err)
		}
	default:
		g.editor.Edit(g.pickArmy())
	}
}

// describe covers the order of map keys too, since the encoding follows it.
func (g *randomGame) describe() string {
	var text strings.Builder
	w := g.world
	for _, ref := range slices.Sorted(w.All()) {
		fmt.Fprint(&text, ref, " ", w.Slot(ref))
		if army, ok := w.Get[fixture.Army](ref); ok {
			fmt.Fprintf(&text, " army %x", attr.Copy(nil, army, attr.Everything))
		}
		health, _ := w.Get[fixture.Health](ref)
		if health != nil {
			fmt.Fprint(&text, " health ", health.HP())
		}
		plain, _ := w.Get[red](ref)
		fmt.Fprintln(&text, plain, w.Has[fixture.Flag](ref))
	}
	for i, timer := range g.timers {
		if timer.Pending() {
			fmt.Fprint(&text, " timer ", i)
		}
	}
	fmt.Fprint(&text, " events ", w.Engine().EventQueue().Events, " entities ", w.Len())
	return text.String()
}

// A trackerReplica rebuilds entities from a ChangeTracker's deltas.
type trackerReplica struct {
	tracker *ecs.ChangeTracker
	records map[ecs.Ref]*attr.Record
}

func (r *trackerReplica) update(t *rapid.T, w *ecs.World) (byteCount int) {
	for _, slot := range r.tracker.Changed() {
		if ref := w.RefAt(slot); ref != 0 {
			change := r.tracker.Change(nil, slot, attr.Everything)
			if r.records[ref] == nil {
				r.records[ref] = &attr.Record{Live: true}
			}
			expect.NoError(t, r.records[ref].Load(change))
			byteCount += len(change)
		}
	}
	r.tracker.Clear()
	for ref, army := range w.Each[fixture.Army]() {
		index := slices.IndexFunc(r.records[ref].Components, func(c attr.Value) bool { _, ok := c.(*fixture.Army); return ok })
		expect.True(t, index >= 0, "the replica of entity %d has no army", ref)
		expect.Equal(t, fixture.All.Army(r.records[ref].Components[index].(*fixture.Army)), fixture.All.Army(army))
	}
	return byteCount
}

func TestTransaction_RollbackRestoresWorldAndSendsNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := newRandomGame(rapid.Uint64().Draw(t, "seed"))
		w, engine := g.world, g.world.Engine()
		clients := &trackerReplica{ecs.NewChangeTracker(w, attr.Clients, attr.Everything), map[ecs.Ref]*attr.Record{}}
		store := &trackerReplica{ecs.NewChangeTracker(w, attr.Store, attr.Everything), map[ecs.Ref]*attr.Record{}}
		changed, expectedPanics := w.Changed[fixture.Army](), 0
		for range 25 {
			engine.RunTransaction("a test", g.makeChanges)
			isCollected := g.random.IntN(2) == 0
			if isCollected {
				clients.update(t, w)
				collectRefs(changed)
			}
			before := g.describe()
			engine.RunTransaction("a test", func() {
				g.makeChanges()
				panic("planted")
			})
			expectedPanics++
			expect.Equal(t, engine.Panics(), expectedPanics)
			expect.Equal(t, g.describe(), before)
			expectedIndex := map[*fixture.Health]int{}
			for _, health := range w.Each[fixture.Health]() {
				expectedIndex[health] = 1
			}
			expect.True(t, maps.Equal(g.index, expectedIndex), "the hooks' index is %v, expected %v", g.index, expectedIndex)
			byteCount := clients.update(t, w)
			if isCollected {
				expect.Equal(t, byteCount, 0)
				expect.Equal(t, collectRefs(changed), nil)
			}
			if g.random.IntN(4) == 0 {
				store.update(t, w)
			}
			engine.EventQueue().Clear()
			engine.Step(nil)
		}
		expect.NoError(t, engine.HaltErr())
	})
}

func newLoggedWorld(t *testing.T, systems ...*ecs.Entry) (*ecs.World, *bytes.Buffer) {
	log := new(bytes.Buffer)
	w := ecs.NewWorld(ecs.DefaultConfig(), slog.New(slog.NewTextHandler(log, nil)))
	expect.NoError(t, w.Engine().Install(systems))
	return w, log
}

func TestTransaction_EveryCallbackIsRolledBackAndLogged(t *testing.T) {
	command := ecs.NewCommand[struct{}]("trade", ecs.PerSecond(1))
	noTask := func(ecs.Ref, *rand.Rand) int { return 0 }
	for name, register := range map[string]func(w *ecs.World, fail func()){
		"a command handler": func(w *ecs.World, fail func()) {
			command.Handle(w, func(ecs.Ref, struct{}) error { fail(); return nil })
		},
		"a timer": func(w *ecs.World, fail func()) { w.After(0, fail) },
		"a parallel timer": func(w *ecs.World, fail func()) {
			ecs.NewPhase(w, noTask, func(ecs.Ref, int) { fail() }).After(w.Spawn(), 0)
		},
		"a parallel timer's task": func(w *ecs.World, fail func()) {
			task := func(ecs.Ref, *rand.Rand) int { fail(); return 0 }
			ecs.NewPhase(w, task, func(ecs.Ref, int) { t.Error("apply ran without a result") }).After(w.Spawn(), 0)
		},
		"a job": func(w *ecs.World, _ func()) {
			_, _ = ecs.NewPool(w, 1, 1).Start(func(context.Context, int) { panic("planted") }, func() { t.Error("done ran") })
		},
		"a job's callback": func(w *ecs.World, fail func()) {
			_, _ = ecs.NewPool(w, 1, 1).Start(func(context.Context, int) {}, fail)
		},
		"an OnAdd hook":    func(w *ecs.World, fail func()) { w.OnAdd(func(ecs.Ref, *green) { fail() }) },
		"an OnRemove hook": func(w *ecs.World, fail func()) { w.OnRemove(func(ecs.Ref, *green) { fail() }) },
	} {
		t.Run(name, func(t *testing.T) {
			health := new(fixture.Health)
			w, log := newLoggedWorld(t, ecs.NewEntry("bank", ecs.SetupFunc(func(w *ecs.World) {
				w.Spawn(health)
				register(w, func() {
					health.SetHP(40)
					panic("planted")
				})
			})))
			w.Engine().Step(func() {
				_ = w.Engine().Execute(new(ecs.Sender), []byte("trade"), []byte{0x80})
				w.Destroy(w.Spawn(new(green)))
			})
			expect.NoError(t, w.Engine().HaltErr())
			expect.Equal(t, health.HP(), 0)
			expect.Equal(t, w.Engine().Panics(), 1)
			expect.Contains(t, log.String(), name+" panicked", "system=bank", "tick=1")
		})
	}
}

func TestTransaction_HandlerErrorKeepsChanges(t *testing.T) {
	w, health := newWorld(), new(fixture.Health)
	w.Spawn(health)
	ecs.NewCommand[struct{}]("trade", ecs.PerSecond(1)).Handle(w, func(ecs.Ref, struct{}) error {
		health.SetHP(40)
		return ecs.ErrBusy
	})
	expect.Equal(t, w.Engine().Execute(new(ecs.Sender), []byte("trade"), []byte{0x80}), ecs.ErrBusy)
	expect.Equal(t, health.HP(), 40)
}

func TestTransaction_RollbackRevertsJobsAndCallsOnRollback(t *testing.T) {
	w, calls := newWorld(), []string{}
	pool := ecs.NewPool(w, 1, 2)
	kept, err := pool.Start(func(context.Context, int) {}, func() { calls = append(calls, "kept") })
	expect.NoError(t, err)
	w.Engine().RunTransaction("a test", func() {
		kept.Cancel()
		_, _ = pool.Start(func(context.Context, int) { t.Error("a job of a rolled back callback ran") }, nil)
		w.OnRollback(func() { calls = append(calls, "first") })
		w.OnRollback(func() {
			calls = append(calls, "second")
			w.Spawn()
		})
		panic("planted")
	})
	_, err = pool.Start(func(context.Context, int) {}, func() {})
	expect.NoError(t, err)
	w.Engine().Step(nil)
	expect.Equal(t, calls, []string{"second", "first", "kept"})
	expect.Equal(t, w.Len(), 0)
}

func TestTransaction_RollbackReachesListenersAndSpareConsumer(t *testing.T) {
	w, army, replica := newWorld(), new(fixture.Army), new(fixture.Army)
	w.Spawn(army)
	troopsSeen := int32(0)
	attr.OnChange(army, func(field string) {
		if field == "troops" {
			troopsSeen = army.Troops()
			army.SetSeed(army.Seed() + 1)
		}
	})
	collect := func() { expect.NoError(t, attr.Merge(replica, attr.Collect(nil, army, attr.Spare, attr.Everything))) }
	collect()
	w.Engine().RunTransaction("a test", func() {
		army.SetTroops(5)
		army.Loot().Add(3)
		collect()
		panic("planted")
	})
	collect()
	expect.Equal(t, troopsSeen, 0)
	expect.Equal(t, fixture.All.Army(army), fixture.All.Army(new(fixture.Army)))
	expect.Equal(t, fixture.All.Army(replica), fixture.All.Army(army))
}

type timedResource struct{ timer ecs.Timer }

func (r *timedResource) Init(w *ecs.World) { r.timer = w.After(time.Hour, func() {}) }

func TestTransaction_RollbackKeepsNewResourceAndUncopyableComponent(t *testing.T) {
	type locked struct {
		mutex sync.Mutex
		count int
	}
	w := newWorld()
	ref := w.Spawn(new(locked))
	w.Engine().RunTransaction("a test", func() {
		w.Resource[timedResource]()
		component, _ := w.Get[locked](ref)
		component.mutex.Lock()
		defer component.mutex.Unlock()
		component.count++
		panic("planted")
	})
	component, _ := w.Get[locked](ref)
	expect.Equal(t, component.count, 1)
	expect.Equal(t, w.Resource[timedResource]().timer.Pending(), true)
}

func TestTransaction_IrreversiblePanicHaltsBeforeLaterSystems(t *testing.T) {
	for expected, system := range map[string]ecs.System{
		`tick 1 panicked in system "bank"`: ecs.UpdateFunc(func(*ecs.World) { panic("planted") }),
		"run go generate": ecs.SetupFunc(func(w *ecs.World) {
			health := new(fixture.Health)
			w.Spawn(health)
			w.After(0, func() {
				attr.Mark(&health.Node, 0)
				panic("planted")
			})
		}),
		"an OnRollback function panicked": ecs.SetupFunc(func(w *ecs.World) {
			w.After(0, func() {
				w.OnRollback(func() { panic("planted again") })
				panic("planted")
			})
		}),
	} {
		later := ecs.UpdateFunc(func(*ecs.World) { t.Errorf("a system ran after %q", expected) })
		w, _ := newLoggedWorld(t, ecs.NewEntry("bank", system), ecs.NewEntry("later", later))
		w.Engine().Step(nil)
		w.Engine().Step(nil)
		expect.Error(t, w.Engine().HaltErr(), expected)
		expect.Equal(t, w.Tick(), 1)
	}
}

func TestTransaction_SettersDoNotAllocate(t *testing.T) {
	w, army, heroes := newWorld(), new(fixture.Army), [2]*fixture.Hero{{}, {}}
	ref := w.Spawn(army, new(red))
	army.Route().Append(0)
	count := int32(0)
	expect.NoAllocs(t, func() {
		w.Engine().RunTransaction("a test", func() {
			count++
			army.SetTroops(count)
			army.SetBanner([]string{"a", "b"}[count%2])
			army.SetLeader(heroes[count%2])
			army.Route().Set(0, count)
			w.Get[red](ref)
		})
	})
}

func BenchmarkSetterInTransaction(b *testing.B) {
	w, armies := newWorld(), make([]*fixture.Army, 16)
	for i := range armies {
		armies[i] = new(fixture.Army)
		w.Spawn(armies[i])
		attr.Clear(armies[i], attr.Clients)
	}
	b.Run("one field", func(b *testing.B) {
		w.Engine().RunTransaction("a benchmark", func() {
			for i := range int32(b.N) {
				armies[0].SetTroops(i)
			}
		})
	})
	b.Run("first write of each", func(b *testing.B) {
		for i := int32(0); i < int32(b.N); i += int32(len(armies)) {
			w.Engine().RunTransaction("a benchmark", func() {
				for _, army := range armies {
					army.SetTroops(i)
				}
			})
		}
	})
}

func TestTransaction_EngineHooksRunOnlyAtCommit(t *testing.T) {
	w, calls := newWorld(), []string{}
	existing := w.Spawn(new(red))
	w.Engine().OnAdd(func(ref ecs.Ref, _ *red) { calls = append(calls, fmt.Sprint("add ", ref)) })
	w.Engine().OnRemove(func(ref ecs.Ref, _ *red) { calls = append(calls, fmt.Sprint("remove ", ref, " ", w.Alive(ref))) })
	for _, fails := range []bool{true, false} {
		w.Engine().RunTransaction("a test", func() {
			w.Spawn(new(red))
			w.Destroy(existing)
			calls = append(calls, "end")
			if fails {
				panic("planted")
			}
		})
	}
	expect.Equal(t, calls, []string{"add 1", "end", "end", "add 3", "remove 1 true"})
}

func TestTransaction_RepeatedWritesReachEveryObserver(t *testing.T) {
	w, army, replica := newWorld(), new(fixture.Army), new(fixture.Army)
	ref, changed, listenerCalls := w.Spawn(army), w.Changed[fixture.Army](), 0
	w.Engine().RunTransaction("a test", func() {
		for troops := range int32(3) {
			army.SetTroops(1 + troops)
			expect.NoError(t, attr.Merge(replica, attr.Collect(nil, army, attr.Spare, attr.Everything)))
			expect.Equal(t, replica.Troops(), 1+troops)
		}
		for troops := range int32(3) {
			army.SetTroops(10 + troops)
			expect.Equal(t, collectRefs(changed), []ecs.Ref{ref})
		}
		army.SetTroops(20)
		attr.OnChange(army, func(string) { listenerCalls++ })
		army.SetTroops(21)
		army.SetTroops(22)
		w.Parallel([]ecs.Ref{ref}, func(ecs.Ref, *rand.Rand) int { army.SetTroops(23); return 0 }, nil)
	})
	expect.Equal(t, w.Engine().Panics(), 1)
	expect.True(t, listenerCalls > 2, "the listener was called %d times, expected twice and for the rollback", listenerCalls)
	expect.Equal(t, army.Troops(), 0)
}
