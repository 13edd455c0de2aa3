package terrain

import (
	"iter"
	"math/bits"

	"github.com/throng-go/throng/ecs/space"
)

// Edits is a sparse layer of cells that overrides a Map, and tracks its dirty blocks for
// a store. Its memory follows the edited area. The zero value is empty. Games do not need
// it: components.Terrain records edits, and the persist system saves them.
type Edits struct {
	Header EditsHeader
	blocks map[BlockIndex]*editedBlock
	dirty  map[BlockIndex]struct{}
}

// An EditsHeader describes the grid of some Edits.
type EditsHeader struct {
	CellSize int32 `json:"cell_size"` // in world units
	// Columns and Rows are 0 unless the edits are a whole map, which replaces any other.
	Columns int `json:"columns,omitzero"`
	Rows    int `json:"rows,omitzero"`
}

// ReplacesMap reports whether the edits are a whole map.
func (h EditsHeader) ReplacesMap() bool { return h.Columns > 0 }

// A BlockIndex is the column and row of a block of 64×64 cells.
type BlockIndex struct{ X, Y uint16 }

func (i BlockIndex) origin() space.Point {
	return space.Point{X: int32(i.X) << blockShift, Y: int32(i.Y) << blockShift}
}

const kindCount = Bush + 1

// An editedRow has one mask of cells for each Kind. A cell in none of them is not edited.
type editedRow [kindCount]uint64

type editedBlock [blockSide]editedRow

// maxMapBounds contains the cells of any map.
var maxMapBounds = space.Rect{Max: space.Point{X: MaxSide - 1, Y: MaxSide - 1}}

// blocksIn yields each block that area overlaps, with the part of area inside it.
func blocksIn(area space.Rect) iter.Seq2[BlockIndex, space.Rect] {
	return func(yield func(BlockIndex, space.Rect) bool) {
		for y := max(area.Min.Y, 0); y <= min(area.Max.Y, maxMapBounds.Max.Y); y = y | blockMask + 1 {
			for x := max(area.Min.X, 0); x <= min(area.Max.X, maxMapBounds.Max.X); x = x | blockMask + 1 {
				part := space.Rect{
					Min: space.Point{X: x, Y: y},
					Max: space.Point{X: min(area.Max.X, x|blockMask), Y: min(area.Max.Y, y|blockMask)},
				}
				if !yield(BlockIndex{uint16(x >> blockShift), uint16(y >> blockShift)}, part) {
					return
				}
			}
		}
	}
}

// IsEmpty reports whether no cell is edited.
func (e *Edits) IsEmpty() bool { return len(e.blocks) == 0 }

// Overlaps reports whether any cell of area is edited.
func (e *Edits) Overlaps(area space.Rect) bool {
	for index, part := range blocksIn(area) {
		block := e.blocks[index]
		for y := part.Min.Y; y <= part.Max.Y && block != nil; y++ {
			row := &block[y&blockMask]
			if (row[Open]|row[Wall]|row[Bush])&spanMask(part.Min.X, part.Max.X) != 0 {
				return true
			}
		}
	}
	return false
}

// Fill overrides the cells of area with kind.
func (e *Edits) Fill(area space.Rect, kind Kind) {
	if kind >= kindCount {
		kind = Open // as in Map.Fill
	}
	for index, part := range blocksIn(area) {
		block, cells := e.ensureBlock(index), spanMask(part.Min.X, part.Max.X)
		for y := part.Min.Y; y <= part.Max.Y; y++ {
			row := &block[y&blockMask]
			if row[kind]&cells == cells {
				continue
			}
			*row = editedRow{row[Open] &^ cells, row[Wall] &^ cells, row[Bush] &^ cells}
			row[kind] |= cells
			e.markDirty(index)
		}
	}
}

func (e *Edits) ensureBlock(index BlockIndex) *editedBlock {
	if e.blocks == nil {
		e.blocks = map[BlockIndex]*editedBlock{}
	}
	if e.blocks[index] == nil {
		e.blocks[index] = new(editedBlock)
	}
	return e.blocks[index]
}

func (e *Edits) markDirty(index BlockIndex) {
	if e.dirty == nil {
		e.dirty = map[BlockIndex]struct{}{}
	}
	e.dirty[index] = struct{}{}
}

// Assign replaces e's header and cells with other's, which must not be used afterwards.
func (e *Edits) Assign(other *Edits) {
	for index := range e.blocks {
		e.markDirty(index)
	}
	e.Header, e.blocks = other.Header, other.blocks
	for index := range e.blocks {
		e.markDirty(index)
	}
}

// Checkpoint returns a function that undoes later calls of Assign, and of Fill inside area.
// Call it before the next [Edits.TakeDirty].
func (e *Edits) Checkpoint(area space.Rect) (undo func()) {
	header, blocks := e.Header, e.blocks
	originals := map[BlockIndex]*editedBlock{}
	for index := range blocksIn(area) {
		originals[index] = nil
		if block := blocks[index]; block != nil {
			originals[index] = new(*block)
		}
	}
	return func() {
		e.Header, e.blocks = header, blocks
		for index, block := range originals {
			if block == nil {
				delete(blocks, index)
			} else {
				blocks[index] = block
			}
		}
	}
}

// Resample returns edits that cover the same world area with cells of cellSize. Where
// several kinds fall in one cell, Wall overrides Bush, and Bush overrides Open.
func (e *Edits) Resample(cellSize int32) *Edits {
	resampled := &Edits{Header: EditsHeader{CellSize: cellSize}}
	convert := func(cell, unitOffset int32) int32 {
		return int32(min((int64(cell)*int64(e.Header.CellSize)+int64(unitOffset))/int64(cellSize), MaxSide))
	}
	for _, kind := range []Kind{Open, Bush, Wall} {
		for index, block := range e.blocks {
			for run := range block.runs(index.origin(), kind) {
				resampled.Fill(space.Rect{
					Min: space.Point{X: convert(run.Min.X, 0), Y: convert(run.Min.Y, 0)},
					Max: space.Point{X: convert(run.Max.X+1, -1), Y: convert(run.Max.Y+1, -1)},
				}, kind)
			}
		}
	}
	return resampled
}

// runs yields each horizontal run of cells that are set to kind.
func (b *editedBlock) runs(origin space.Point, kind Kind) iter.Seq[space.Rect] {
	return func(yield func(space.Rect) bool) {
		for y := range int32(blockSide) {
			for cells := b[y][kind]; cells != 0; {
				first := int32(bits.TrailingZeros64(cells))
				last := first + int32(bits.TrailingZeros64(^(cells >> first))) - 1
				cells &^= spanMask(first, last)
				if !yield(space.Rect{Min: origin.Plus(space.Point{X: first, Y: y}), Max: origin.Plus(space.Point{X: last, Y: y})}) {
					return
				}
			}
		}
	}
}

// ToEdits returns the whole map as edits with cells of cellSize.
func (m *Map) ToEdits(cellSize int32) *Edits {
	columns, rows := m.Size()
	edits := &Edits{Header: EditsHeader{CellSize: cellSize, Columns: columns, Rows: rows}}
	m.copyCells(edits, m.bounds)
	return edits
}

// Checkpoint returns a function that restores the cells of area, with the results of [Map.Fill].
func (m *Map) Checkpoint(area space.Rect) (undo func() (affected space.Rect, changed bool)) {
	originals := new(Edits)
	m.copyCells(originals, m.clip(area))
	return func() (space.Rect, bool) { return m.Apply(originals, area) }
}

func (m *Map) copyCells(edits *Edits, area space.Rect) {
	for index, part := range blocksIn(area) {
		block, source, cells := edits.ensureBlock(index), m.blockIndex(part.Min.X, part.Min.Y), spanMask(part.Min.X, part.Max.X)
		for y := part.Min.Y & blockMask; y <= part.Max.Y&blockMask; y++ {
			ground, bushes := m.ground.blocks[source].rows[y]&cells, m.bushes.blocks[source].rows[y]&cells
			block[y] = editedRow{Open: ground &^ bushes, Wall: cells &^ ground, Bush: bushes}
		}
	}
}

// Apply copies the edited cells inside area to the map. Its results are those of [Map.Fill].
func (m *Map) Apply(edits *Edits, area space.Rect) (affected space.Rect, changed bool) {
	if edits.IsEmpty() || !area.Overlaps(m.bounds) {
		return affected, false
	}
	area = m.clip(area)
	for index, part := range blocksIn(area) {
		block := edits.blocks[index]
		for y := part.Min.Y; y <= part.Max.Y && block != nil; y++ {
			for kind, cells := range block[y&blockMask] {
				changed = m.setRowCells(m.blockIndex(part.Min.X, y), y&blockMask, cells&spanMask(part.Min.X, part.Max.X), Kind(kind)) || changed
			}
		}
	}
	return m.relabelBushes(area), changed
}
