package guide

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

func TestTimers(t *testing.T) {
	server, taxes := throngtest.NewServer(t), 0
	w, bomb := server.World, server.World.Spawn(new(Tree))
	explode, collectTaxes := (*ecs.World).Destroy, func() { taxes++ }

	fuse := w.After(3*time.Second, func() { explode(w, bomb) })
	w.Every(time.Minute, collectTaxes)
	fuse.Cancel()

	server.Run(150 * time.Second)
	expect.Equal(t, [2]any{taxes, w.Has[Tree](bomb)}, [2]any{2, true})
}

type Blow int32

func chooseBlow(w *ecs.World, fighter ecs.Ref, _ *rand.Rand) Blow {
	army, _ := w.Get[Army](fighter)
	return Blow(army.Troops() / 2)
}

func strike(w *ecs.World, fighter ecs.Ref, blow Blow) {
	army, _ := w.Get[Army](fighter)
	army.SetTroops(army.Troops() - int32(blow))
}

func TestAParallelPhase(t *testing.T) {
	w, large, small := throngtest.NewServer(t).World, &Army{troops: 100}, &Army{troops: 10}
	fighters := []ecs.Ref{w.Spawn(large), w.Spawn(small)}

	w.Parallel(fighters,
		func(fighter ecs.Ref, random *rand.Rand) Blow { return chooseBlow(w, fighter, random) },
		func(fighter ecs.Ref, blow Blow) { strike(w, fighter, blow) },
	)

	expect.Equal(t, [2]int32{large.Troops(), small.Troops()}, [2]int32{50, 5})
}

func TestParallelTimers(t *testing.T) {
	server := serve(t, func(w *ecs.World) {
		chooseBlow := func(fighter ecs.Ref, random *rand.Rand) Blow { return chooseBlow(w, fighter, random) }
		strike := func(fighter ecs.Ref, blow Blow) { strike(w, fighter, blow) }

		rounds := ecs.NewPhase(w, chooseBlow, strike) // in Setup
		w.OnAdd(func(ref ecs.Ref, _ *Army) {
			first := w.Rand().N(time.Second) // so that not all fall in one tick
			rounds.Every(ref, first, time.Second)
		})
	})
	army := &Army{troops: 64}
	server.World.Spawn(army)
	server.Run(3 * time.Second)
	expect.Equal(t, army.Troops(), 8)
}

func TestAJob(t *testing.T) {
	server, market := throngtest.NewServer(t), new(Market)
	w, askTheExchange := server.World, func(context.Context) int { return 42 }

	pool := ecs.NewPool(w, 4, 1000) // in Setup: four workers, and at most 1,000 unfinished jobs

	var price int
	job, err := pool.Start(
		func(ctx context.Context, _ int) { price = askTheExchange(ctx) }, // must not touch the world
		func() { market.SetPrice(price) },                                // on the world's goroutine
	)

	expect.NoError(t, err)
	defer job.Cancel()
	server.Step()
	expect.Equal(t, market.Price(), 42)
}
