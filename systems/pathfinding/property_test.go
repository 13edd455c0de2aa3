package pathfinding_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
)

func TestMarch_AvoidsChangingWallsAndAlwaysEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		size := rapid.SampledFrom([]int32{20, 1, 2, 7}).Draw(t, "cell size")
		side := 70*size + random.Int32N(size) // the last cells may extend past the world's bounds
		f := newTestWorld(t, throng.Set(fmt.Sprint("world.width=", side), fmt.Sprint("world.height=", side), fmt.Sprint("systems.terrain.cell_size=", size)))
		randomPoint := func() space.Point { return newPoint(random.Int32N(side), random.Int32N(side)) }
		fillRandomArea := func() {
			p, long, short := randomPoint(), random.Int32N(25*size), random.Int32N(2*size)
			area := []space.Rect{newRect(p.X, p.Y, p.X+long, p.Y+short), newRect(p.X, p.Y, p.X+short, p.Y+long), {Min: p, Max: p}}[random.IntN(3)]
			f.Fill(area, []terrain.Kind{terrain.Wall, terrain.Wall, terrain.Wall, terrain.Open, terrain.Bush}[random.IntN(5)])
		}
		for range random.IntN(60) {
			fillRandomArea()
		}

		units, goals := make([]unit, 20), map[ecs.Ref]space.Point{}
		marchToRandomGoal := func(u unit) {
			goals[u.ref], f.marchResults[u.ref] = randomPoint(), nil
			u.March(goals[u.ref], 4*size+random.Int32N(20*size))
		}
		for i := range units {
			units[i] = f.spawnMarcher(randomPoint(), newPoint(0, 0))
			marchToRandomGoal(units[i])
		}
		components.OnMarchEnd(f.World, func(ref ecs.Ref, err error) {
			u, _ := f.World.Get[components.Position](ref)
			expect.True(t, err == nil && u.Point() == goals[ref] || err != nil && !f.Reachable(u.Point(), goals[ref]), "ended at %v with %v", u.Point(), err)
		})

		before := make([]space.Point, len(units))
		for tick, marching := 0, true; marching || tick < 60; tick++ {
			expect.True(t, tick < 3000, "some marches never end")
			if tick < 60 && random.IntN(2) == 0 {
				fillRandomArea()
				marchToRandomGoal(units[random.IntN(len(units))])
			}
			for i, u := range units {
				before[i] = u.Point()
				if tick < 60 && i < 5 { // these units get a new goal in every tick
					step := newPoint(random.Int32N(4*size+1)-2*size, random.Int32N(4*size+1)-2*size)
					goals[u.ref], f.marchResults[u.ref] = f.World.Bounds().Clamp(goals[u.ref].Plus(step)), nil
					u.March(goals[u.ref], 10*size)
				}
			}
			f.Step()
			marching = false
			for i, u := range units {
				if f.At(u.Point()) == terrain.Wall && f.At(before[i]) != terrain.Wall {
					t.Fatalf("marched from %v into a wall at %v", before[i], u.Point())
				}
				marching = marching || u.Marching()
			}
		}
		for _, u := range units {
			expect.Equal(t, len(f.marchResults[u.ref]), 1)
		}
	})
}
