package terrain

import (
	"context"
	"slices"

	"github.com/throng-go/throng/ecs/space"
)

// A Finder searches for paths, and reuses its buffers between searches. The zero value is
// ready to use. It is not safe for concurrent use.
type Finder struct {
	walls     *Snapshot
	goal      space.Point // a cell
	nodes     nodeTable
	queue     priorityQueue
	waypoints []space.Point
}

// Find returns the waypoints of a path, including from and to. Each segment passes
// [Snapshot.Clear], and between cell centres the path is no longer than the shortest 8-way
// path. It returns nil if there is no path or ctx is done. A search with no path is the
// most expensive, so check [Map.Connected] first.
func (f *Finder) Find(ctx context.Context, walls *Snapshot, from, to space.Point) []space.Point {
	path := f.findRelative(ctx, walls, from.Minus(walls.origin), to.Minus(walls.origin))
	for i := range path {
		path[i] = path[i].Plus(walls.origin)
	}
	return path
}

func (f *Finder) findRelative(ctx context.Context, walls *Snapshot, from, to space.Point) []space.Point {
	if walls.inWall(from) || walls.inWall(to) {
		return nil
	}
	if walls.hasLineOfSight(from, to) {
		return []space.Point{from, to}
	}
	f.walls, f.goal = walls, walls.cellAt(to)
	defer f.reset()
	last, found := f.search(ctx, walls.cellAt(from))
	if !found {
		return nil
	}
	f.tracePath(last)
	// The endpoints can replace their cells' centres, since no 8-way step touches a wall.
	f.waypoints[0], f.waypoints[len(f.waypoints)-1] = from, to
	return slices.Clone(walls.smoothPath(f.waypoints))
}

func (f *Finder) reset() {
	const maxRetainedNodes = 1 << 16 // a larger node table is released, so one huge search does not pin it
	if len(f.nodes.list) > maxRetainedNodes {
		*f = Finder{}
	}
	f.nodes.clear()
	f.walls, f.queue, f.waypoints = nil, f.queue[:0], f.waypoints[:0]
}

// tracePath fills f.waypoints with the centres of the cells where the 8-way path to the
// node last turns.
func (f *Finder) tracePath(last int32) {
	addWaypoint := func(x, y int32) {
		size := f.walls.cellSize
		f.waypoints = append(f.waypoints, f.walls.world.Clamp(space.Point{X: x*size + size/2, Y: y*size + size/2}))
	}
	n := f.nodes.list[last]
	addWaypoint(n.x, n.y)
	for n.parent >= 0 {
		from := f.nodes.list[n.parent]
		dx, dy := n.x-from.x, n.y-from.y
		if diagonal := min(abs(dx), abs(dy)); diagonal > 0 && abs(dx) != abs(dy) {
			addWaypoint(from.x+diagonal*sign(dx), from.y+diagonal*sign(dy))
		}
		n = from
		addWaypoint(n.x, n.y)
	}
	slices.Reverse(f.waypoints)
}

// smoothPath removes each waypoint whose neighbours have line of sight to each other.
func (s *Snapshot) smoothPath(path []space.Point) []space.Point {
	kept := path[:1]
	for _, next := range path[1:] {
		for len(kept) > 1 && s.hasLineOfSight(kept[len(kept)-2], next) {
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, next)
	}
	return kept
}

func sign(n int32) int32 { return min(max(n, -1), 1) }
