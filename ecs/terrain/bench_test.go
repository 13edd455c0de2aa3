package terrain_test

import (
	"math/rand/v2"
	"testing"

	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
)

// generateField returns a map with random rectangles of up to 8 cells a side, one per 156
// cells.
func generateField(side int32, random *rand.Rand) *terrain.Map {
	m := terrain.New(int(side), int(side))
	for range side * side / 156 {
		x, y := random.Int32N(side), random.Int32N(side)
		m.Fill(rect(x, y, x+random.Int32N(8), y+random.Int32N(8)), []terrain.Kind{terrain.Wall, terrain.Wall, terrain.Wall, terrain.Bush}[random.IntN(4)])
	}
	return m
}

// generateMaze returns a maze with corridors three cells wide, and one route between any
// two.
func generateMaze(side int32, random *rand.Rand) *terrain.Map {
	m := terrain.Draw(int(side), int(side), func(_, _ int) terrain.Kind { return terrain.Wall })
	var carveCorridor func(from, to space.Point)
	carveCorridor = func(from, to space.Point) {
		m.Fill(rect(min(from.X, to.X), min(from.Y, to.Y), max(from.X, to.X)+2, max(from.Y, to.Y)+2), terrain.Open)
		for _, direction := range random.Perm(4) {
			step := []space.Point{at(4, 0), at(-4, 0), at(0, 4), at(0, -4)}[direction]
			if next := at(to.X+step.X, to.Y+step.Y); rect(0, 0, side-3, side-3).Contains(next) && m.At(next) == terrain.Wall {
				carveCorridor(to, next)
			}
		}
	}
	carveCorridor(at(0, 0), at(0, 0))
	return m
}

// BenchmarkFind searches between random cells at most maxOffset apart on each axis.
func BenchmarkFind(b *testing.B) {
	for _, shape := range []struct {
		name            string
		build           func(int32, *rand.Rand) *terrain.Map
		side, maxOffset int32
	}{
		{"field512", generateField, 512, 512}, {"maze512", generateMaze, 512, 512},
		{"field2500near", generateField, 2500, 100}, {"field2500", generateField, 2500, 2500},
	} {
		b.Run(shape.name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 0))
			m, finder := shape.build(shape.side, random), new(terrain.Finder)
			walls := m.Snapshot(1, rect(0, 0, shape.side-1, shape.side-1))
			offset := func() int32 { return random.Int32N(2*shape.maxOffset) - shape.maxOffset }
			for b.Loop() {
				from, to := at(-1, -1), at(-1, -1)
				for !m.Connected(from, to) {
					from = at(random.Int32N(shape.side), random.Int32N(shape.side))
					to = at(from.X+offset(), from.Y+offset())
				}
				if finder.Find(b.Context(), &walls, from, to) == nil {
					b.Fatalf("no path from %v to %v", from, to)
				}
			}
		})
	}
}

func BenchmarkPrepare2500(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		generateField(2500, rand.New(rand.NewPCG(1, 0))).Snapshot(1, rect(0, 0, 2499, 2499))
	}
}

func BenchmarkChange2500(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 0))
	m := generateField(2500, random)
	m.Snapshot(1, rect(0, 0, 2499, 2499))
	for b.Loop() {
		x, y := random.Int32N(2500), random.Int32N(2500)
		m.Fill(rect(x, y, x+3, y+3), terrain.Wall)
		m.Snapshot(1, rect(0, 0, 2499, 2499))
	}
}

func BenchmarkBush(b *testing.B) {
	m := generateField(2500, rand.New(rand.NewPCG(1, 0)))
	for i := int32(0); b.Loop(); i++ {
		m.Bush(at(1000+i&255, 1000+i>>8&255))
	}
}
