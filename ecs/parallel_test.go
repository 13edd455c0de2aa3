package ecs_test

import (
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
)

func newPopulatedWorld(workers int) (*ecs.World, []ecs.Ref) {
	config := ecs.DefaultConfig()
	config.Workers = workers
	w := ecs.NewWorld(config, slog.New(slog.DiscardHandler))
	for i := range 500 {
		w.Spawn(&red{n: i}, new(fixture.Army))
	}
	return w, slices.Collect(w.All())
}

func TestParallel_ResultIsIndependentOfWorkerCount(t *testing.T) {
	outcome := func(workers int) (rolls []int) {
		w, all := newPopulatedWorld(workers)
		for range 2 {
			w.Engine().Step(nil)
			w.Parallel(all, func(ref ecs.Ref, random *rand.Rand) int {
				neighbour, _ := w.Get[red](1 + ref%500)
				return neighbour.n + random.IntN(1<<30)
			}, func(ref ecs.Ref, roll int) {
				own, _ := w.Get[red](ref)
				own.n, rolls = roll, append(rolls, roll)
			})
		}
		return rolls
	}
	one := outcome(1)
	expect.Equal(t, len(slices.Compact(slices.Sorted(slices.Values(one)))), 1000)
	expect.Equal(t, outcome(2), one)
	expect.Equal(t, outcome(7), one)
}

func TestParallel_TaskThatMutatesWorldPanics(t *testing.T) {
	w, all := newPopulatedWorld(3)
	for action, task := range map[string]func(ecs.Ref){
		"spawn":                func(ecs.Ref) { w.Spawn() },
		"destroy":              func(ref ecs.Ref) { w.Destroy(ref) },
		"use the world's Rand": func(ecs.Ref) { w.Rand() },
		"change a component": func(ref ecs.Ref) {
			army, _ := w.Get[fixture.Army](ref)
			army.SetTroops(1)
		},
	} {
		expect.Panic(t, "cannot "+action+" in a parallel task", func() {
			w.Parallel(all, func(ref ecs.Ref, _ *rand.Rand) bool { task(ref); return true }, func(ecs.Ref, bool) {})
		})
	}
	expect.Equal(t, w.Destroy(1), true)
}
