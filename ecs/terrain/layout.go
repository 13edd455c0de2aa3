package terrain

import "github.com/throng-go/throng/ecs/space"

// Cells are stored as bits in 64×64 blocks, so that one uint64 is one row of a block.
const (
	blockShift = 6
	blockSide  = 1 << blockShift
	blockMask  = blockSide - 1
)

// The sides of a block, which are also the four straight directions. The low bit is the
// axis, and the high bit is set for the negative direction.
const (
	east = iota
	south
	west
	north
)

func opposite(side int) int { return side ^ 2 }

// A layout assigns row-major indexes to a map's blocks. A border of padding blocks
// surrounds them, so that reading one cell past the map's edge needs no bounds check.
type layout struct{ stride, blockCount int32 }

func newLayout(columns, rows int) layout {
	countBlocks := func(cells int) int32 { return int32(cells+blockMask)>>blockShift + 2 }
	return layout{countBlocks(columns), countBlocks(columns) * countBlocks(rows)}
}

// blockIndex returns the index of the block that contains the cell at x, y.
func (l layout) blockIndex(x, y int32) int32 { return (y>>blockShift+1)*l.stride + x>>blockShift + 1 }

// neighbour returns the index of the block adjacent to block on side.
func (l layout) neighbour(block int32, side int) int32 {
	return block + [...]int32{east: 1, south: l.stride, west: -1, north: -l.stride}[side]
}

// isPadding reports whether block is in the border outside the map.
func (l layout) isPadding(block int32) bool {
	return block < l.stride || block >= l.blockCount-l.stride || (block+1)%l.stride <= 1
}

// blockBounds returns the cells of block.
func (l layout) blockBounds(block int32) space.Rect {
	x, y := (block%l.stride-1)<<blockShift, (block/l.stride-1)<<blockShift
	return space.Rect{Min: space.Point{X: x, Y: y}, Max: space.Point{X: x + blockMask, Y: y + blockMask}}
}

// spanMask returns the row mask of the columns from first to last, clipped to first's
// block.
func spanMask(first, last int32) uint64 {
	return ^uint64(0) << (first & blockMask) & (^uint64(0) >> (blockMask - min(last, first|blockMask)&blockMask))
}

// A blockSet is a set of block indexes in insertion order.
type blockSet struct {
	list []int32
	has  []bool
}

func newBlockSet(l layout) blockSet { return blockSet{has: make([]bool, l.blockCount)} }

func (s *blockSet) add(block int32) {
	if !s.has[block] {
		s.has[block], s.list = true, append(s.list, block)
	}
}

func (s *blockSet) clear() {
	for _, block := range s.list {
		s.has[block] = false
	}
	s.list = s.list[:0]
}
