package terrain

import "github.com/throng-go/throng/ecs/space"

// Clear reports whether the segment between from and to touches no wall, not even at a
// corner. If so, every rounded position of an entity moving along it is outside the walls
// too.
func (s *Snapshot) Clear(from, to space.Point) bool {
	from, to = from.Minus(s.origin), to.Minus(s.origin)
	return !s.inWall(from) && !s.inWall(to) && s.hasLineOfSight(from, to)
}

// hasLineOfSight is Clear for origin-relative points that are known to be on the map. For
// each row or column along the segment's longer axis, it tests the span of cells that the
// segment crosses with a bit mask.
func (s *Snapshot) hasLineOfSight(from, to space.Point) bool {
	axis := east
	if abs(to.Y-from.Y) > abs(to.X-from.X) {
		axis, from, to = south, space.Point{X: from.Y, Y: from.X}, space.Point{X: to.Y, Y: to.X}
	}
	if from.X > to.X {
		from, to = to, from
	}
	start, end := s.cellAt(from), s.cellAt(to)
	first, line := start.X, start.Y
	if line != end.Y {
		// Work in half units, so that a point is at the centre of the unit square that
		// rounds to it.
		size, x, y := 2*int64(s.cellSize), 2*int64(from.X)+1, 2*int64(from.Y)+1
		run, rise := int64(to.X-from.X), int64(abs(to.Y-from.Y))
		step, toBorder := int32(1), size-y%size
		if end.Y < line {
			step, toBorder = -1, y%size
		}
		// The segment leaves the current row or column at the cell crossing/scale.
		for crossing, scale := x*rise+toBorder*run, size*rise; line != end.Y; crossing, line = crossing+size*run, line+step {
			last := int32(crossing / scale)
			if !s.allOpen(axis, line, first, last) {
				return false
			}
			first = last
			if crossing%scale == 0 {
				first-- // through a corner, which touches all four cells
			}
		}
	}
	return s.allOpen(axis, line, first, end.X)
}

func (s *Snapshot) allOpen(axis int, line, first, last int32) bool {
	for ; first <= last; first = first | blockMask + 1 {
		block := s.blockIndex(first, line)
		if axis == south {
			block = s.blockIndex(line, first)
		}
		if spanMask(first, last)&^s.tiles[block].open[axis][line&blockMask] != 0 {
			return false
		}
	}
	return true
}

func abs(n int32) int32 { return max(n, -n) }
