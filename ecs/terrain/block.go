package terrain

import "math/bits"

// A block is a 64×64 bitmap of cells, divided into regions: its connected components,
// ignoring the neighbouring blocks. A run is a maximal sequence of set bits in a row. Runs
// are numbered in row order, so a cell's run is found by counting the run starts up to it,
// and runRegions then gives its region.
type block struct {
	rows       [blockSide]uint64
	edges      [4]uint64         // the outermost cells on each side
	firstRun   [blockSide]uint16 // the index of each row's first run
	runRegions []uint16          // the region index of each run
	regions    []region
}

// A region is a connected set of cells within one block.
type region struct {
	label                           int32  // the connected component on the whole map; 0 until assigned
	seedGeneration, visitGeneration uint32 // the last generations in which it was a seed, and was visited
}

// runStarts returns a mask of the first bit of each run in row.
func runStarts(row uint64) uint64 { return row &^ (row << 1) }

// runIndex returns the index of the run that contains the set cell at x, y.
func (b *block) runIndex(x, y int) uint16 {
	return b.firstRun[y] + uint16(bits.OnesCount64(runStarts(b.rows[y])<<(blockMask-x))) - 1
}

// regionOnEdge returns the region index of the cell at offset along side.
func (b *block) regionOnEdge(side, offset int) uint16 {
	depth := blockMask
	if side >= west {
		depth = 0
	}
	if side == east || side == west {
		return b.runRegions[b.runIndex(depth, offset)]
	}
	return b.runRegions[b.runIndex(offset, depth)]
}

// computeRegions rebuilds edges and regions from rows, by union-find over the runs that
// overlap in adjacent rows.
func (b *block) computeRegions() {
	b.edges = [4]uint64{north: b.rows[0], south: b.rows[blockMask]}
	b.runRegions, b.regions = b.runRegions[:0], b.regions[:0]
	// Until the last loop, runRegions holds union-find parents. A root is its set's lowest
	// run.
	findRoot := func(run uint16) uint16 {
		for b.runRegions[run] != run {
			b.runRegions[run] = b.runRegions[b.runRegions[run]]
			run = b.runRegions[run]
		}
		return run
	}
	above := uint64(0)
	for y, row := range &b.rows {
		b.edges[west] |= row & 1 << y
		b.edges[east] |= row >> blockMask << y
		b.firstRun[y] = uint16(len(b.runRegions))
		for range bits.OnesCount64(runStarts(row)) {
			b.runRegions = append(b.runRegions, uint16(len(b.runRegions)))
		}
		for overlaps := runStarts(row & above); overlaps != 0; overlaps &= overlaps - 1 {
			x := bits.TrailingZeros64(overlaps)
			upper, lower := findRoot(b.runIndex(x, y-1)), findRoot(b.runIndex(x, y))
			b.runRegions[max(upper, lower)] = min(upper, lower)
		}
		above = row
	}
	for run, parent := range b.runRegions {
		if int(parent) == run {
			b.runRegions[run], b.regions = uint16(len(b.regions)), append(b.regions, region{})
		} else {
			b.runRegions[run] = b.runRegions[parent]
		}
	}
}
