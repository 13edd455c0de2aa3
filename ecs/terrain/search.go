package terrain

import (
	"context"
	"math/bits"

	"github.com/throng-go/throng/ecs/space"
)

// Costs are fixed-point integers, so that equal paths tie exactly on every machine.
const (
	straightCost = 1 << 24
	diagonalCost = 23726566 // √2 times as much
)

// estimateCost is the A* heuristic: the octile distance from the cell at x, y to the goal.
func (f *Finder) estimateCost(x, y int32) int64 {
	dx, dy := int64(abs(x-f.goal.X)), int64(abs(y-f.goal.Y))
	return max(dx, dy)*straightCost + min(dx, dy)*(diagonalCost-straightCost)
}

// search runs jump point search from start, and returns the index of the goal's node. It
// is A* over 8-way steps that cut no corner. Among equal paths it considers only the one
// that takes diagonal steps first, so it needs a node only at a jump point: a cell just
// past the end of an adjacent wall. Tiles hold those as precomputed bit masks, so a
// straight scan covers 64 cells at a time.
func (f *Finder) search(ctx context.Context, start space.Point) (last int32, found bool) {
	f.enqueue(node{x: start.X, y: start.Y, parent: -1})
	for steps := 0; len(f.queue) > 0 && (steps%256 != 0 || ctx.Err() == nil); steps++ {
		index := f.queue.pop()
		n := &f.nodes.list[index]
		if n.x == f.goal.X && n.y == f.goal.Y {
			return index, true
		}
		if !n.expanded {
			n.expanded = true
			f.expand(index)
		}
	}
	return 0, false
}

// enqueue adds n to the open set, unless its cell was already reached at no greater cost.
func (f *Finder) enqueue(n node) {
	if index, improved := f.nodes.storeIfCheaper(n); improved {
		f.queue.push(queueEntry{n.cost + f.estimateCost(n.x, n.y), index})
	}
}

// expand scans from the node at index, in the directions that no cheaper path covers.
func (f *Finder) expand(index int32) {
	n := f.nodes.list[index]
	dx, dy := int32(n.dx), int32(n.dy)
	n.parent, n.expanded = index, false // n is now the template for its successors
	switch {
	case dx != 0 && dy != 0:
		f.scanStraight(&n, dx, 0)
		f.scanStraight(&n, 0, dy)
		f.scanDiagonal(n, dx, dy)
	case dx != 0 || dy != 0:
		f.scanStraight(&n, dx, dy)
		for _, side := range [...]int32{-1, 1} {
			sx, sy := side*dy, side*dx
			if f.walls.isOpen(n.x+sx, n.y+sy) && !f.walls.isOpen(n.x+sx-dx, n.y+sy-dy) {
				f.scanStraight(&n, sx, sy)
				f.scanDiagonal(n, dx+sx, dy+sy)
			}
		}
	default: // the start
		for _, d := range [...]int32{-1, 1} {
			f.scanStraight(&n, d, 0)
			f.scanStraight(&n, 0, d)
			f.scanDiagonal(n, d, d)
			f.scanDiagonal(n, d, -d)
		}
	}
}

// scanDiagonal steps from n by dx, dy, and scans along both axes from each cell. Once the
// estimated total cost has grown by more than maxDetour, it enqueues the current cell and
// returns, since the search may end before that cell is needed.
func (f *Finder) scanDiagonal(n node, dx, dy int32) {
	const maxDetour = 12 * straightCost
	limit := n.cost + f.estimateCost(n.x, n.y) + maxDetour
	n.dx, n.dy = int8(dx), int8(dy)
	for f.walls.isOpen(n.x+dx, n.y) && f.walls.isOpen(n.x, n.y+dy) && f.walls.isOpen(n.x+dx, n.y+dy) {
		n.x, n.y, n.cost = n.x+dx, n.y+dy, n.cost+diagonalCost
		if remaining := f.estimateCost(n.x, n.y); remaining == 0 || n.cost+remaining > limit {
			f.enqueue(n)
			return
		}
		f.scanStraight(&n, dx, 0)
		f.scanStraight(&n, 0, dy)
	}
}

// scanStraight enqueues the first cell in the direction dx, dy that is the goal or a jump
// point. It enqueues nothing if a wall comes first.
func (f *Finder) scanStraight(from *node, dx, dy int32) {
	axis, position, line, goalPosition, goalLine, step := east, from.x, from.y, f.goal.X, f.goal.Y, dx
	if dx == 0 {
		axis, position, line, goalPosition, goalLine, step = south, from.y, from.x, f.goal.Y, f.goal.X, dy
	}
	stop, open := f.walls.findNextStop(f.walls.blockIndex(from.x+dx, from.y+dy), axis, line, position+step, step)
	steps := (stop - position) * step
	if toGoal := (goalPosition - position) * step; line == goalLine && toGoal > 0 && toGoal < steps {
		steps, open = toGoal, true
	}
	if open {
		f.enqueue(node{
			x: from.x + steps*dx, y: from.y + steps*dy, dx: int8(dx), dy: int8(dy),
			cost: from.cost + int64(steps)*straightCost, parent: from.parent,
		})
	}
}

// findNextStop returns the first wall or jump point on line, from position in block
// onwards, and whether that cell is open. It scans one tile per iteration.
func (s *Snapshot) findNextStop(block int32, axis int, line, position, step int32) (stop int32, open bool) {
	line &= blockMask
	next := step
	if axis == south {
		next *= s.stride
	}
	t := s.tiles[block]
	if step > 0 {
		stops := t.stops[axis][line] >> (position & blockMask)
		for ; stops == 0; stops = t.stops[axis][line] {
			block, position = block+next, position|blockMask+1
			t = s.tiles[block]
		}
		stop = position + int32(bits.TrailingZeros64(stops))
	} else {
		stops := t.stops[opposite(axis)][line] << (^position & blockMask)
		for ; stops == 0; stops = t.stops[opposite(axis)][line] {
			block, position = block+next, position&^blockMask-1
			t = s.tiles[block]
		}
		stop = position - int32(bits.LeadingZeros64(stops))
	}
	return stop, t.open[axis][line]>>(stop&blockMask)&1 != 0
}
