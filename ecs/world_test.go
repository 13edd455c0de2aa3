package ecs_test

import (
	"errors"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
)

type (
	red   struct{ n int }
	green struct{ n int }
	blue  struct{ _ int }
)

func newWorld() *ecs.World { return ecs.NewWorld(ecs.DefaultConfig(), slog.New(slog.DiscardHandler)) }

func collectRefs[V any](query func(func(ecs.Ref, V) bool)) []ecs.Ref {
	return slices.Sorted(maps.Keys(maps.Collect(query)))
}

// A componentOracle is the reference model for one component type.
type componentOracle[T any] map[ecs.Ref]*T

func (s componentOracle[T]) toggle(t *rapid.T, w *ecs.World, ref ecs.Ref) {
	if rapid.Bool().Draw(t, "add") {
		c := new(T)
		err := w.Add(ref, c)
		if w.Alive(ref) {
			expect.NoError(t, err)
			s[ref] = c
		} else {
			expect.Equal(t, errors.Is(err, ecs.ErrNoEntity), true)
		}
		return
	}
	expect.Equal(t, w.Remove[T](ref), s[ref] != nil)
	delete(s, ref)
}

func (s componentOracle[T]) check(t *rapid.T, w *ecs.World, last ecs.Ref) {
	expect.Equal(t, collectRefs(w.Each[T]()), collectRefs(maps.All(s)))
	for ref := range last + 3 {
		got, _ := w.Get[T](ref)
		expect.True(t, got == s[ref], "entity %d has another's %T", ref, got)
	}
}

// This covers donburi's reused ids, its archetypes first reached by a move, and
// its panic on losing the last component.
func TestWorld_MatchesReferenceModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, last := newWorld(), ecs.Ref(0)
		reds, greens, blues := componentOracle[red]{}, componentOracle[green]{}, componentOracle[blue]{}
		pick := func(t *rapid.T) ecs.Ref { return ecs.Ref(rapid.IntRange(0, int(last)+1).Draw(t, "ref")) }
		t.Repeat(map[string]func(*rapid.T){
			"spawn one": func(t *rapid.T) {
				last++
				reds[last] = new(red)
				expect.Equal(t, w.Spawn(reds[last]), last)
			},
			"spawn two": func(t *rapid.T) {
				last++
				reds[last], greens[last] = new(red), new(green)
				expect.Equal(t, w.Spawn(greens[last], reds[last]), last)
			},
			"destroy": func(t *rapid.T) {
				ref := pick(t)
				alive := w.Alive(ref)
				expect.Equal(t, w.Destroy(ref), alive)
				delete(reds, ref)
				delete(greens, ref)
				delete(blues, ref)
			},
			"red":   func(t *rapid.T) { reds.toggle(t, w, pick(t)) },
			"green": func(t *rapid.T) { greens.toggle(t, w, pick(t)) },
			"blue":  func(t *rapid.T) { blues.toggle(t, w, pick(t)) },
			"tick":  func(*rapid.T) { w.Engine().Step(nil) },
			"": func(t *rapid.T) {
				reds.check(t, w, last)
				greens.check(t, w, last)
				blues.check(t, w, last)
				both := slices.DeleteFunc(collectRefs(maps.All(reds)), func(ref ecs.Ref) bool { return blues[ref] == nil })
				expect.True(t, slices.Equal(collectRefs(w.Each2[red, blue]()), both), "Each2 differs from %v", both)
			},
		})
	})
}

func TestWorld_UnknownRefMatchesNoEntity(t *testing.T) {
	w := newWorld()
	w.Spawn(new(red))
	expect.Equal(t, w.Alive(1<<60) || w.Has[red](1<<60) || w.Destroy(1<<60) || w.Remove[red](1<<60), false)
}

func TestEach_AllowsMutationDuringIteration(t *testing.T) {
	w := newWorld()
	for range 6 {
		w.Spawn(new(red))
	}
	var visited []ecs.Ref
	for ref := range w.Each[red]() {
		visited = append(visited, ref)
		w.Spawn(new(red))
		expect.NoError(t, w.Add(ref, new(green)))
		w.Destroy(3)
		w.Remove[red](5)
	}
	expect.Equal(t, visited, []ecs.Ref{1, 2, 4, 6})
}

func TestStore_AcceptsNewTypeAfterThousandArchetypes(t *testing.T) {
	w := newWorld()
	for combination := range 1100 {
		var components []any
		for bit := range 11 {
			if combination>>bit&1 == 1 {
				field := reflect.StructField{Name: "N", Type: reflect.ArrayOf(bit+1, reflect.TypeFor[byte]())}
				components = append(components, reflect.New(reflect.StructOf([]reflect.StructField{field})).Interface())
			}
		}
		w.Spawn(components...)
	}
	expect.NoError(t, w.Add(700, &red{n: 1}))
	w.Spawn(&green{n: 2})
	expect.Equal(t, maps.Collect(w.Each[red]()), map[ecs.Ref]*red{700: {n: 1}})
	expect.Equal(t, maps.Collect(w.Each[green]()), map[ecs.Ref]*green{1101: {n: 2}})
}

func TestWorld_SharesNoStateWithOtherWorlds(t *testing.T) {
	var group sync.WaitGroup
	counts := make([]int, 8)
	for i := range counts {
		group.Go(func() {
			w := newWorld()
			for range i {
				w.Spawn(new(red), new(fixture.Army))
			}
			counts[i] = len(collectRefs(w.Each[fixture.Army]()))
		})
	}
	group.Wait()
	expect.Equal(t, counts, []int{0, 1, 2, 3, 4, 5, 6, 7})
}

func TestChanged_YieldsEditsSinceLastRun(t *testing.T) {
	w := newWorld()
	first, second := new(fixture.Army), new(fixture.Army)
	w.Spawn(first)
	changed, other := w.Changed[fixture.Army](), w.Changed[fixture.Army]()
	w.Spawn(second, new(fixture.Health))
	expect.Equal(t, collectRefs(changed), []ecs.Ref{1, 2})
	expect.Equal(t, collectRefs(changed), nil)

	second.Loot().Add(1)
	first.SetTroops(1)
	first.SetTroops(2)
	for range changed {
		break // slots that the loop does not reach stay queued
	}
	expect.Equal(t, collectRefs(changed), []ecs.Ref{1})
	w.Destroy(1)
	first.SetTroops(3)
	expect.Equal(t, collectRefs(changed), nil)
	expect.Equal(t, collectRefs(other), []ecs.Ref{2})
}

func TestHook_CanRevertItsTrigger(t *testing.T) {
	w := newWorld()
	var log []string
	w.OnAdd(func(ref ecs.Ref, _ *red) { w.Destroy(ref) })
	w.OnAdd(func(ecs.Ref, *green) { log = append(log, "green added") })
	w.OnRemove(func(ref ecs.Ref, _ *blue) {
		log = append(log, "blue removed")
		w.Remove[blue](ref)
		w.Destroy(ref)
	})
	expect.Equal(t, w.Alive(w.Spawn(new(red), new(green))), false)
	ref := w.Spawn(new(blue))
	w.Remove[blue](ref)
	expect.Equal(t, w.Alive(ref), false)
	expect.Equal(t, log, []string{"blue removed"})
}

func TestWorld_InvalidComponentErrorNamesType(t *testing.T) {
	w, army := newWorld(), new(fixture.Army)
	ref, other := w.Spawn(army), w.Spawn()
	expect.Error(t, w.Add(other, army), "fixture.Army is already attached")
	expect.Error(t, w.Add(other, new(fixture.Hero)), "fixture.Hero needs an //attr:component")
	expect.Error(t, w.Add[red](other, nil), "non-nil pointer")
	expect.Panic(t, "ecs_test.red is not", func() { w.Spawn(red{}) })
	expect.Panic(t, "only one ecs_test.red", func() { w.Spawn(new(red), new(red)) })
	w.Remove[fixture.Army](ref)
	expect.NoError(t, w.Add(other, army))
	expect.Equal(t, w.Len(), 2)
}

func TestDestroy_CompletesDespiteHookPanic(t *testing.T) {
	w, later := newWorld(), 0
	w.OnRemove(func(ecs.Ref, *red) { panic("oops") })
	w.OnRemove(func(ecs.Ref, *red) { later++ })
	w.OnRemove(func(ecs.Ref, *green) { later++ })
	ref := w.Spawn(new(red), new(green))
	w.Destroy(ref)
	expect.Equal(t, later, 2)
	expect.Equal(t, w.Len(), 0)
	expect.Equal(t, w.Engine().Panics(), 1)
}

func TestStore_ReusesSlotForSameArchetype(t *testing.T) {
	w := newWorld()
	destroyed := w.Spawn(new(red))
	slot := w.Slot(destroyed)
	w.Destroy(destroyed)
	w.Engine().Step(nil)
	other, sameArchetype := w.Spawn(), w.Spawn(new(red))
	expect.Equal(t, w.Slot(other) == slot, false)
	expect.Equal(t, w.Slot(sameArchetype) == slot, true)
}
