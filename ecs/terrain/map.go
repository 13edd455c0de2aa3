// Package terrain holds maps of walls and bushes, and finds paths on them.
//
//   - Make a map: [New], [Draw], or package mapfile.
//   - Give it to a world: components.Terrain.
//   - Search it off the tick: [Map.Snapshot] and a [Finder].
package terrain

import (
	"fmt"
	"sync"

	"github.com/throng-go/throng/ecs/space"
)

// A Kind is the terrain type of a cell.
type Kind uint8

// The kinds of cell.
const (
	Open Kind = iota
	Wall      // impassable; paths go around it
	Bush      // passable, and hides the entities in it
)

// MaxSide is the maximum number of columns or rows in a map.
const MaxSide = 8192

// A Map is a grid of cells. Everything outside it counts as a wall. Its points and
// rectangles are in cells. Concurrent reads are safe while no goroutine calls Fill.
type Map struct {
	layout
	bounds space.Rect
	bushes labelledSet

	// Ground labels and tiles are recomputed lazily under mutex, so that Fill stays cheap.
	mutex      sync.Mutex
	ground     labelledSet // every cell that is not a wall
	tiles      []*tile
	staleTiles blockSet // the blocks whose tiles must be rebuilt from ground
}

// CheckSize returns an error unless a map can have this size.
func CheckSize(columns, rows int) error {
	if min(columns, rows) < 1 || max(columns, rows) > MaxSide {
		return fmt.Errorf("a map has 1 to %d cells each way, not %d×%d", MaxSide, columns, rows)
	}
	return nil
}

// New returns an open map. It panics on a size that [CheckSize] refuses.
func New(columns, rows int) *Map {
	m := newSolidMap(columns, rows)
	m.Fill(m.bounds, Open)
	return m
}

// Draw returns a map in which the cell at x, y is kindAt(x, y). It panics as New does.
func Draw(columns, rows int, kindAt func(x, y int) Kind) *Map {
	m := newSolidMap(columns, rows)
	for y := range int32(rows) {
		for x := range int32(columns) {
			m.setRowCells(m.blockIndex(x, y), y&blockMask, 1<<(x&blockMask), kindAt(int(x), int(y)))
		}
	}
	m.bushes.relabel()
	return m
}

func newSolidMap(columns, rows int) *Map {
	if err := CheckSize(columns, rows); err != nil {
		panic(fmt.Errorf("terrain: %w", err))
	}
	l := newLayout(columns, rows)
	return &Map{
		layout: l, bushes: newLabelledSet(l), ground: newLabelledSet(l), staleTiles: newBlockSet(l),
		bounds: space.Rect{Max: space.Point{X: int32(columns - 1), Y: int32(rows - 1)}},
	}
}

// Size returns the number of columns and rows.
func (m *Map) Size() (columns, rows int) { return int(m.bounds.Max.X) + 1, int(m.bounds.Max.Y) + 1 }

func (m *Map) contains(cell space.Point) bool {
	return uint32(cell.X) <= uint32(m.bounds.Max.X) && uint32(cell.Y) <= uint32(m.bounds.Max.Y)
}

// At returns the Kind of cell, which is Wall outside the map.
func (m *Map) At(cell space.Point) Kind {
	switch {
	case !m.contains(cell) || !m.ground.has(cell):
		return Wall
	case m.bushes.has(cell):
		return Bush
	default:
		return Open
	}
}

// Bush returns the ID of the bush that contains cell, or 0 if there is none. A bush is a
// 4-connected component of Bush cells.
func (m *Map) Bush(cell space.Point) int32 {
	if !m.contains(cell) || !m.bushes.has(cell) {
		return 0
	}
	return m.bushes.labelAt(cell)
}

// Connected reports whether a path exists between cells a and b. It compares component
// labels and runs no search.
func (m *Map) Connected(a, b space.Point) bool {
	if m.At(a) == Wall || m.At(b) == Wall {
		return false
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.ground.relabel()
	return m.ground.labelAt(a) == m.ground.labelAt(b)
}

// Fill sets the cells of area to kind, and reports whether any changed. If so, affected
// bounds the cells for which At or Bush may now return a different result.
func (m *Map) Fill(area space.Rect, kind Kind) (affected space.Rect, changed bool) {
	if area.Min.X > area.Max.X || area.Min.Y > area.Max.Y || !area.Overlaps(m.bounds) {
		return affected, false
	}
	area = m.clip(area)
	for y := area.Min.Y; y <= area.Max.Y; y++ {
		for x := area.Min.X; x <= area.Max.X; x = x | blockMask + 1 {
			changed = m.setRowCells(m.blockIndex(x, y), y&blockMask, spanMask(x, area.Max.X), kind) || changed
		}
	}
	return m.relabelBushes(area), changed
}

// relabelBushes updates the bush IDs after a change in area, and returns area extended to
// cover the cells whose ID may have changed.
func (m *Map) relabelBushes(area space.Rect) space.Rect {
	if relabelled, ok := m.bushes.relabel(); ok {
		return area.Union(m.clip(relabelled))
	}
	return area
}

func (m *Map) clip(area space.Rect) space.Rect {
	return space.Rect{Min: m.bounds.Clamp(area.Min), Max: m.bounds.Clamp(area.Max)}
}

// setRowCells sets the cells in a mask of one row of block to kind, and reports whether
// any changed.
func (m *Map) setRowCells(block, row int32, cells uint64, kind Kind) bool {
	wallsChanged := m.ground.set(block, row, cells, kind != Wall)
	if wallsChanged {
		m.staleTiles.add(block)
	}
	return m.bushes.set(block, row, cells, kind == Bush) || wallsChanged
}
