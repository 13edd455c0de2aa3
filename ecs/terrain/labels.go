package terrain

import (
	"cmp"
	"math/bits"

	"github.com/throng-go/throng/ecs/space"
)

// A labelledSet is a set of cells that labels its 4-connected components, and updates the
// labels incrementally.
//
// Each block is divided into regions, which are the vertices of a graph whose edges cross
// block borders. After a change, relabel recomputes the changed blocks' regions, and takes
// those and the regions that border the changed blocks as seeds. From each unvisited seed
// it runs a breadth-first search. The search stops early, and reuses an old label, once
// its whole frontier has that label and no seed with that label is unvisited: the rest of
// that component is then still connected. A search that runs to completion gets a new
// label.
type labelledSet struct {
	layout
	blocks    []block
	changed   blockSet
	lastLabel int32

	generation     uint32
	seeds, visited []regionRef
	unvisitedSeeds map[int32]int // the number of unvisited seeds, by old label
}

type regionRef struct {
	block       int32
	regionIndex uint16
}

func newLabelledSet(l layout) labelledSet {
	return labelledSet{layout: l, blocks: make([]block, l.blockCount), changed: newBlockSet(l), unvisitedSeeds: map[int32]int{}}
}

func (s *labelledSet) has(cell space.Point) bool {
	return s.blocks[s.blockIndex(cell.X, cell.Y)].rows[cell.Y&blockMask]>>(cell.X&blockMask)&1 != 0
}

// labelAt returns the label of cell, which must be in the set. relabel must have run since
// the last change.
func (s *labelledSet) labelAt(cell space.Point) int32 {
	b := &s.blocks[s.blockIndex(cell.X, cell.Y)]
	return b.regions[b.runRegions[b.runIndex(int(cell.X&blockMask), int(cell.Y&blockMask))]].label
}

// set adds or removes cells of one row, and reports whether that changed it.
func (s *labelledSet) set(block, row int32, cells uint64, isMember bool) bool {
	word := &s.blocks[block].rows[row]
	if isMember {
		cells &^= *word
	} else {
		cells &= *word
	}
	if cells != 0 {
		*word ^= cells
		s.changed.add(block)
	}
	return cells != 0
}

func (s *labelledSet) regionAt(ref regionRef) *region {
	return &s.blocks[ref.block].regions[ref.regionIndex]
}

// relabel updates the labels, and returns bounds of the cells whose label may have
// changed.
func (s *labelledSet) relabel() (relabelled space.Rect, changed bool) {
	if len(s.changed.list) == 0 {
		return relabelled, false
	}
	relabelled = s.blockBounds(s.changed.list[0])
	s.collectSeeds()
	for _, seed := range s.seeds {
		if s.regionAt(seed).visitGeneration == s.generation {
			continue
		}
		label := s.floodFrom(seed)
		for _, ref := range s.visited {
			if r := s.regionAt(ref); r.label != label {
				r.label, relabelled = label, relabelled.Union(s.blockBounds(ref.block))
			}
		}
	}
	s.changed.clear()
	return relabelled, true
}

// collectSeeds starts a generation, whose seeds are the regions in and bordering the
// changed blocks.
func (s *labelledSet) collectSeeds() {
	s.generation++
	s.seeds = s.seeds[:0]
	clear(s.unvisitedSeeds)
	addSeed := func(ref regionRef) {
		if r := s.regionAt(ref); r.seedGeneration != s.generation {
			r.seedGeneration, s.seeds = s.generation, append(s.seeds, ref)
			s.unvisitedSeeds[r.label]++
		}
	}
	for _, index := range s.changed.list {
		s.blocks[index].computeRegions()
		for r := range s.blocks[index].regions {
			addSeed(regionRef{index, uint16(r)})
		}
	}
	for _, index := range s.changed.list {
		for side := range 4 {
			next := s.neighbour(index, side)
			for runs := runStarts(s.blocks[next].edges[opposite(side)]); runs != 0; runs &= runs - 1 {
				addSeed(regionRef{next, s.blocks[next].regionOnEdge(opposite(side), bits.TrailingZeros64(runs))})
			}
		}
	}
}

// floodFrom runs a breadth-first search from seed, lists the regions that it reaches in
// s.visited, and returns the label for them.
func (s *labelledSet) floodFrom(seed regionRef) int32 {
	s.visited = s.visited[:0]
	s.visit(seed)
	for done := 0; done < len(s.visited); {
		frontier := s.visited[done:]
		if label, ok := s.findReusableLabel(frontier); ok {
			return label
		}
		for _, ref := range frontier {
			s.visitNeighbours(ref)
		}
		done += len(frontier)
	}
	s.lastLabel = cmp.Or(s.lastLabel+1, 1)
	return s.lastLabel
}

// findReusableLabel returns the old label of frontier if everything beyond it is one
// component that the change has not split.
func (s *labelledSet) findReusableLabel(frontier []regionRef) (label int32, ok bool) {
	label = s.regionAt(frontier[0]).label
	for _, ref := range frontier {
		if r := s.regionAt(ref); r.seedGeneration == s.generation || r.label != label {
			return 0, false
		}
	}
	return label, s.unvisitedSeeds[label] == 0
}

func (s *labelledSet) visitNeighbours(ref regionRef) {
	b := &s.blocks[ref.block]
	for side, edge := range b.edges {
		next := s.neighbour(ref.block, side)
		for overlaps := runStarts(edge & s.blocks[next].edges[opposite(side)]); overlaps != 0; overlaps &= overlaps - 1 {
			if offset := bits.TrailingZeros64(overlaps); b.regionOnEdge(side, offset) == ref.regionIndex {
				s.visit(regionRef{next, s.blocks[next].regionOnEdge(opposite(side), offset)})
			}
		}
	}
}

func (s *labelledSet) visit(ref regionRef) {
	if r := s.regionAt(ref); r.visitGeneration != s.generation {
		r.visitGeneration, s.visited = s.generation, append(s.visited, ref)
		if r.seedGeneration == s.generation {
			s.unvisitedSeeds[r.label]--
		}
	}
}
