package terrain_test

import (
	"math"
	"math/rand/v2"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
)

func at(x, y int32) space.Point { return space.Point{X: x, Y: y} }

func rect(x0, y0, x1, y1 int32) space.Rect { return space.Rect{Min: at(x0, y0), Max: at(x1, y1)} }

// An oracleMap pairs a Map with a plain slice of its cells, from which expected results
// are computed by brute force.
type oracleMap struct {
	*terrain.Map
	columns, rows int32
	cells         []terrain.Kind
	random        *rand.Rand
}

// drawOracleMap generates maps from empty to dense, with sizes at and around block
// boundaries.
func drawOracleMap(t *rapid.T) *oracleMap {
	side := rapid.SampledFrom([]int32{70, 130, 9, 64, 200, 1, 65, 128, 30})
	m := &oracleMap{columns: side.Draw(t, "columns"), rows: side.Draw(t, "rows")}
	m.random = rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	noise := rapid.SampledFrom([]float64{0, 0.01, 0.1, 0.25, 0.38}).Draw(t, "noise")
	m.cells = make([]terrain.Kind, m.columns*m.rows)
	for i := range m.cells {
		if roll := m.random.Float64(); roll < noise {
			m.cells[i] = terrain.Wall
		} else if roll < 2.5*noise {
			m.cells[i] = terrain.Bush
		}
	}
	m.Map = terrain.Draw(int(m.columns), int(m.rows), func(x, y int) terrain.Kind { return m.cells[y*int(m.columns)+x] })
	for range m.random.IntN(30) {
		m.fillRandomArea()
	}
	return m
}

// fillRandomArea fills a random rectangle, from one cell to a long bar, which may extend
// past the map.
func (m *oracleMap) fillRandomArea() (affected space.Rect, changed bool) {
	randomLength := func() int32 { return m.random.Int32N([]int32{1, 2, 12, 300}[m.random.IntN(4)]) }
	middle, dx, dy := m.randomPoint(1), randomLength(), randomLength()
	area, kind := rect(middle.X-dx, middle.Y-dy/2, middle.X+dx, middle.Y+dy), terrain.Kind(m.random.IntN(3))
	for i := range m.cells {
		if area.Contains(m.cell(i)) {
			m.cells[i] = kind
		}
	}
	return m.Fill(area, kind)
}

func (m *oracleMap) cell(i int) space.Point { return at(int32(i)%m.columns, int32(i)/m.columns) }

func (m *oracleMap) index(p space.Point) int { return int(p.Y*m.columns + p.X) }

func (m *oracleMap) randomPoint(cellSize int32) space.Point {
	return at(m.random.Int32N(m.columns*cellSize), m.random.Int32N(m.rows*cellSize))
}

func (m *oracleMap) snapshot(cellSize int32) *terrain.Snapshot {
	walls := m.Snapshot(cellSize, rect(0, 0, m.columns*cellSize-1, m.rows*cellSize-1))
	return &walls
}

func (m *oracleMap) kindAt(x, y int32) terrain.Kind {
	if x < 0 || y < 0 || x >= m.columns || y >= m.rows {
		return terrain.Wall
	}
	return m.cells[m.index(at(x, y))]
}

// labelComponents flood-fills the non-wall cells for which include is true, with labels
// from 1.
func (m *oracleMap) labelComponents(include func(terrain.Kind) bool) []int {
	labels := make([]int, len(m.cells))
	var flood func(x, y int32, label int)
	flood = func(x, y int32, label int) {
		if kind := m.kindAt(x, y); kind != terrain.Wall && include(kind) && labels[m.index(at(x, y))] == 0 {
			labels[m.index(at(x, y))] = label
			flood(x+1, y, label)
			flood(x-1, y, label)
			flood(x, y+1, label)
			flood(x, y-1, label)
		}
	}
	for i := range m.cells {
		flood(m.cell(i).X, m.cell(i).Y, i+1)
	}
	return labels
}

// computeDistances is Dijkstra's algorithm over 8-way steps that cut no corner. No step is
// shorter than 1, so the cells in one unit-wide bucket can be expanded in any order.
func (m *oracleMap) computeDistances(from space.Point) []float64 {
	best := make([]float64, len(m.cells))
	for i := range best {
		best[i] = math.Inf(1)
	}
	open := func(x, y int32) bool { return m.kindAt(x, y) != terrain.Wall }
	if !open(from.X, from.Y) {
		return best
	}
	best[m.index(from)] = 0
	buckets := map[int][]space.Point{0: {from}}
	for unit := 0; len(buckets) > 0; unit++ {
		for _, p := range buckets[unit] {
			for step := range int32(9) {
				next := at(p.X+step%3-1, p.Y+step/3-1)
				if !open(next.X, next.Y) || !open(next.X, p.Y) || !open(p.X, next.Y) {
					continue
				}
				if distance := best[m.index(p)] + pathLength(p, next); distance < best[m.index(next)]-1e-9 {
					best[m.index(next)], buckets[int(distance)] = distance, append(buckets[int(distance)], next)
				}
			}
		}
		delete(buckets, unit)
	}
	return best
}

// touchesWall tests the segment from a to b against every wall's square, edges included,
// in integer half units.
func (m *oracleMap) touchesWall(a, b space.Point, cellSize int32) bool {
	ax, ay, bx, by, size := 2*int64(a.X)+1, 2*int64(a.Y)+1, 2*int64(b.X)+1, 2*int64(b.Y)+1, 2*int64(cellSize)
	for y := min(a.Y, b.Y) / cellSize; y <= max(a.Y, b.Y)/cellSize; y++ {
		for x := min(a.X, b.X) / cellSize; x <= max(a.X, b.X)/cellSize; x++ {
			if m.kindAt(x, y) != terrain.Wall {
				continue
			}
			minSide, maxSide := int64(math.MaxInt64), int64(math.MinInt64)
			for corner := range int64(4) {
				side := (bx-ax)*((int64(y)+corner/2)*size-ay) - (by-ay)*((int64(x)+corner%2)*size-ax)
				minSide, maxSide = min(minSide, side), max(maxSide, side)
			}
			if minSide <= 0 && maxSide >= 0 {
				return true
			}
		}
	}
	return false
}

func pathLength(path ...space.Point) (sum float64) {
	for i := 1; i < len(path); i++ {
		sum += math.Sqrt(float64(path[i-1].DistanceSquared(path[i])))
	}
	return sum
}
