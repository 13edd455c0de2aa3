package terrain_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
)

var cellSizes = rapid.SampledFrom([]int32{1, 2, 3, 20, 32, 80000})

func TestFinder_PathsAreClearAndNoLongerThanEightWayPaths(t *testing.T) {
	var finder terrain.Finder
	rapid.Check(t, func(rt *rapid.T) {
		m, size := drawOracleMap(rt), cellSizes.Draw(rt, "cell size")
		for range 2 {
			m.fillRandomArea()
			walls, from := m.snapshot(size), m.randomPoint(size)
			start := at(from.X/size, from.Y/size)
			distances, cells := m.computeDistances(start), m.snapshot(1)
			for range 15 {
				to := m.randomPoint(size)
				goal := at(to.X/size, to.Y/size)
				best, path := distances[m.index(goal)], finder.Find(t.Context(), walls, from, to)
				expect.Equal(rt, m.Connected(start, goal), !math.IsInf(best, 1))
				expect.Equal(rt, path != nil, !math.IsInf(best, 1))
				if path == nil {
					continue
				}
				expect.Equal(rt, path[0], from)
				expect.Equal(rt, path[len(path)-1], to)
				for i := 1; i < len(path); i++ {
					expect.True(rt, !m.touchesWall(path[i-1], path[i], size), "leg %d of %v touches a wall", i, path)
				}
				got := pathLength(finder.Find(t.Context(), cells, start, goal)...)
				expect.True(rt, got <= best+1e-6, "%v to %v takes %v, and %v in 8 directions", start, goal, got, best)
			}
		}
	})
}

func TestSnapshot_ClearMatchesOracle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, size := drawOracleMap(t), cellSizes.Draw(t, "cell size")
		walls, world := m.snapshot(size), rect(0, 0, m.columns*size-1, m.rows*size-1)
		for i := range 200 {
			from, to := m.randomPoint(size), m.randomPoint(size)
			if near := 9 * size; i%4 != 0 { // short lines are more often clear, or graze a corner
				to = world.Clamp(at(from.X+to.X%near-near/2, from.Y+to.Y%near-near/2))
			}
			expect.True(t, walls.Clear(from, to) != m.touchesWall(from, to, size), "Clear(%v, %v) disagrees with the oracle", from, to)
		}
	})
}

func TestSnapshot_ExitIsNearestOpenPoint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, size := drawOracleMap(t), cellSizes.Draw(t, "cell size")
		for range 5 {
			from, best := m.randomPoint(size), int64(math.MaxInt64)
			for i, kind := range m.cells {
				if c := m.cell(i); kind != terrain.Wall {
					best = min(best, from.DistanceSquared(rect(c.X*size, c.Y*size, c.X*size+size-1, c.Y*size+size-1).Clamp(from)))
				}
			}
			exit, ok := m.snapshot(size).Exit(from)
			expect.Equal(t, ok, best != math.MaxInt64)
			expect.True(t, !ok || from.DistanceSquared(exit) == best && m.kindAt(exit.X/size, exit.Y/size) != terrain.Wall, "%v is not the exit from %v", exit, from)
		}
	})
}

func TestMap_LabelsMatchOracleAndChangeOnlyInAffectedArea(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := drawOracleMap(t)
		before := make([]int32, len(m.cells))
		for i := range before {
			before[i] = m.Bush(m.cell(i))
		}
		for range 4 {
			affected, changed := m.fillRandomArea()
			bushes := m.labelComponents(func(kind terrain.Kind) bool { return kind == terrain.Bush })
			expectedLabels := map[int32]int{0: 0}
			for i, kind := range m.cells {
				cell := m.cell(i)
				id := m.Bush(cell)
				if bushes[i] == i+1 && expectedLabels[id] == 0 && id != 0 {
					expectedLabels[id] = i + 1
				}
				if m.At(cell) != kind || expectedLabels[id] != bushes[i] || (id == 0) != (bushes[i] == 0) {
					t.Fatalf("%v is kind %d in bush %d, want kind %d in component %d", cell, m.At(cell), id, kind, bushes[i])
				}
				if id != before[i] && (!changed || !affected.Contains(cell)) {
					t.Fatalf("the bush at %v changed outside %v", cell, affected)
				}
				before[i] = id
			}
			ground := m.labelComponents(func(terrain.Kind) bool { return true })
			for range 100 {
				a, b := m.randomPoint(1), m.randomPoint(1)
				expect.Equal(t, m.Connected(a, b), ground[m.index(a)] != 0 && ground[m.index(a)] == ground[m.index(b)])
			}
		}
	})
}
