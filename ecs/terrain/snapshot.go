package terrain

import (
	"math/bits"
	"slices"

	"github.com/throng-go/throng/ecs/space"
)

// A Snapshot is an immutable copy of a map's walls, scaled to a world. It is safe for
// concurrent use. Its points are in world units.
type Snapshot struct {
	layout
	tiles    []*tile
	cellSize int32
	origin   space.Point // the world's minimum corner, where the first cell lies
	world    space.Rect  // relative to origin, like the points that unexported methods take
}

// A tile is one block of a snapshot. Each array is indexed by the line, which is
// a row for east and west, and a column for south and north.
type tile struct {
	open  [2][blockSide]uint64 // by axis
	stops [4][blockSide]uint64 // by direction: walls and jump points
}

var solidTile = func() *tile {
	t := new(tile)
	for side := range t.stops {
		for line := range blockSide {
			t.stops[side][line] = ^uint64(0)
		}
	}
	return t
}()

// Snapshot returns the current walls, with cells of cellSize world units. world must
// overlap every cell that is not a wall. Unchanged blocks are shared with the previous
// snapshot.
func (m *Map) Snapshot(cellSize int32, world space.Rect) Snapshot {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.tiles == nil {
		m.tiles = slices.Repeat([]*tile{solidTile}, int(m.blockCount))
	}
	if len(m.staleTiles.list) > 0 {
		m.rebuildTiles()
		m.ground.relabel() // a search is preceded by Connected, which needs the labels
	}
	return Snapshot{m.layout, m.tiles, cellSize, world.Min, world.Minus(world.Min)}
}

// rebuildTiles replaces the stale tiles, in a copy of m.tiles that earlier snapshots do not share.
func (m *Map) rebuildTiles() {
	for _, changed := range m.staleTiles.list { // a tile's stops depend on the eight around it
		for _, row := range [...]int32{changed - m.stride, changed, changed + m.stride} {
			for block := row - 1; block <= row+1; block++ {
				if !m.isPadding(block) {
					m.staleTiles.add(block)
				}
			}
		}
	}
	m.tiles = slices.Clone(m.tiles)
	for _, block := range m.staleTiles.list {
		rows := &m.ground.blocks[block].rows
		m.tiles[block] = &tile{open: [2][blockSide]uint64{*rows, transpose(*rows)}}
	}
	for _, block := range m.staleTiles.list {
		m.markStops(block, east)
		m.markStops(block, south)
	}
	m.staleTiles.clear()
}

// markStops fills in a tile's stops in both directions of an axis.
func (m *Map) markStops(block int32, axis int) {
	t := m.tiles[block]
	for line := -1; line <= blockSide; line++ {
		lineBlock := block
		switch line {
		case -1:
			lineBlock = m.neighbour(block, opposite(axis^1))
		case blockSide:
			lineBlock = m.neighbour(block, axis^1)
		}
		openIn := func(block int32) uint64 { return m.tiles[block].open[axis][line&blockMask] }
		open, before, after := openIn(lineBlock), openIn(m.neighbour(lineBlock, opposite(axis))), openIn(m.neighbour(lineBlock, axis))
		mark := func(line int, forwards, backwards uint64) {
			if line >= 0 && line < blockSide {
				t.stops[axis][line] |= forwards
				t.stops[opposite(axis)][line] |= backwards
			}
		}
		forwards, backwards := open&^(open<<1|before>>blockMask), open&^(open>>1|after<<blockMask)
		mark(line-1, forwards, backwards)
		mark(line, ^open, ^open)
		mark(line+1, forwards, backwards)
	}
}

// transpose turns rows into columns, by swapping ever smaller squares.
func transpose(rows [blockSide]uint64) [blockSide]uint64 {
	for size, low := blockSide/2, uint64(1)<<(blockSide/2)-1; size > 0; size, low = size/2, low^low<<(size/2) {
		for y := range rows {
			if y&size == 0 {
				differing := (rows[y]>>size ^ rows[y+size]) & low
				rows[y] ^= differing << size
				rows[y+size] ^= differing
			}
		}
	}
	return rows
}

// Same reports whether the walls have not changed between two snapshots of a map.
func (s *Snapshot) Same(other *Snapshot) bool {
	return s.cellSize == other.cellSize && &s.tiles[0] == &other.tiles[0]
}

func (s *Snapshot) cellAt(p space.Point) space.Point {
	return space.Point{X: p.X / s.cellSize, Y: p.Y / s.cellSize}
}

// clampToCell returns the point of cell that is nearest to p.
func (s *Snapshot) clampToCell(cell, p space.Point) space.Point {
	first := space.Point{X: cell.X * s.cellSize, Y: cell.Y * s.cellSize}
	return space.Rect{Min: first, Max: space.Point{X: first.X + s.cellSize - 1, Y: first.Y + s.cellSize - 1}}.Clamp(p)
}

// isOpen reports whether the cell at x, y is passable. It must be at most one step off the
// map.
func (s *Snapshot) isOpen(x, y int32) bool {
	return s.tiles[s.blockIndex(x, y)].open[east][y&blockMask]>>(x&blockMask)&1 != 0
}

// extent returns the cells of all tiles except the padding.
func (s *Snapshot) extent() space.Rect {
	return space.Rect{Max: s.blockBounds(s.blockCount - s.stride - 2).Max}
}

func (s *Snapshot) inWall(p space.Point) bool {
	cell := s.cellAt(p)
	return p.X < 0 || p.Y < 0 || !s.extent().Contains(cell) || !s.isOpen(cell.X, cell.Y)
}

// Exit returns the nearest point that is not in a wall, which is usually p. It
// reports false if there are only walls.
func (s *Snapshot) Exit(p space.Point) (exit space.Point, ok bool) {
	if !s.inWall(p.Minus(s.origin)) {
		return p, true
	}
	p = p.Minus(s.origin)
	extent := s.extent()
	startCell := extent.Clamp(s.cellAt(p))
	isNearer := func(x, y int32) bool {
		return !ok || p.DistanceSquared(s.clampToCell(space.Point{X: x, Y: y}, p)) < p.DistanceSquared(exit)
	}
	tryCell := func(x, y int32) {
		if isNearer(x, y) {
			exit, ok = s.clampToCell(space.Point{X: x, Y: y}, p), true
		}
	}
	for _, step := range [...]int32{1, -1} {
		for y := startCell.Y; y >= 0 && y <= extent.Max.Y && isNearer(startCell.X, y); y += step {
			for x := startCell.X; x <= extent.Max.X && isNearer(x, y); x = x | blockMask + 1 {
				if open := s.tiles[s.blockIndex(x, y)].open[east][y&blockMask] >> (x & blockMask); open != 0 {
					tryCell(x+int32(bits.TrailingZeros64(open)), y)
				}
			}
			for x := startCell.X; x >= 0 && isNearer(x, y); x = x&^blockMask - 1 {
				if open := s.tiles[s.blockIndex(x, y)].open[east][y&blockMask] << (^x & blockMask); open != 0 {
					tryCell(x-int32(bits.LeadingZeros64(open)), y)
				}
			}
		}
	}
	return exit.Plus(s.origin), ok
}
