package pathfinding

import (
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// A marcher is the routing state of an entity that is executing Position.March.
type marcher struct {
	position    *components.Position
	ref         ecs.Ref
	slot        ecs.Slot
	leavingWall bool          // the segment leads out of a wall; the route is planned from its end
	from, to    space.Point   // the current segment
	waypoints   []space.Point // the route's corners after to
	search      *search       // non-nil while a path search is pending
	searchGoal  space.Point   // the goal of its last search
	chasing     bool          // its goal changes faster than searches complete
}

// currentPoint returns m's position clamped to the world's bounds, because movement has not yet
// clamped an entity that was spawned in this tick.
func (s *System) currentPoint(m *marcher) space.Point { return s.bounds.Clamp(m.position.Point()) }

// findWallExit returns m's position or, if that is inside a wall, the point at which to leave the
// wall.
func (s *System) findWallExit(m *marcher) space.Point {
	exit, _ := s.walls.Exit(s.currentPoint(m)) // if there is no exit, no goal is reachable either
	return exit
}

func (s *System) setWaypoint(m *marcher, to space.Point) {
	m.from, m.to = s.currentPoint(m), to
	s.marches.SetWaypoint(m.position, to)
}

// planRoute discards m's route and plans a new one from its current position. A goal in line of
// sight needs no search, and an unreachable one fails without a search.
func (s *System) planRoute(m *marcher) {
	current, goal := s.currentPoint(m), s.marches.Goal(m.position)
	m.leavingWall, m.waypoints, m.search = false, nil, nil
	switch {
	case s.walls.Clear(current, goal):
		s.setWaypoint(m, goal)
	case !s.terrain.Reachable(current, goal):
		s.setWaypoint(m, current)
		s.failed = append(s.failed, *m)
	default:
		s.setWaypoint(m, s.findWallExit(m))
		m.leavingWall = m.to != current
		if !m.leavingWall {
			m.search, m.searchGoal = s.searches.add(s.walls, current, goal), goal
		}
	}
}

// advanceMarch performs one tick of m's march. wallsChanged reports whether any wall changed since
// the previous tick.
func (s *System) advanceMarch(m *marcher, wallsChanged bool) {
	switch {
	case m.search != nil:
		if m.search.done {
			s.applySearchResult(m)
		}
	case m.leavingWall:
		if m.position.Point() == m.to || wallsChanged && s.findWallExit(m) != m.to {
			s.planRoute(m)
		}
	case wallsChanged && (s.isRouteBlocked(s.changedArea, m.to, m.waypoints) || !s.tryKeepSegment(m)):
		s.planRoute(m)
	case len(m.waypoints) > 0 && m.position.Point() == m.to:
		s.followRoute(m, m.waypoints)
	}
}

func (s *System) followRoute(m *marcher, corners []space.Point) {
	s.setWaypoint(m, corners[0])
	m.waypoints = corners[1:]
}

// applySearchResult starts m on the path that its search found. It plans again if a wall built
// since the search blocks the path, or if the path cannot be adjusted to the current goal.
func (s *System) applySearchResult(m *marcher) {
	found := m.search
	m.search = nil
	if !s.walls.Same(&found.walls) && s.isRouteBlocked(s.bounds, found.path[0], found.path[1:]) ||
		!s.retargetRoute(m, found.path[0], found.path[1:], s.marches.Goal(m.position)) {
		s.planRoute(m)
	} else {
		s.followRoute(m, m.waypoints)
	}
}

// tryKeepSegment reports whether m can still move straight to the end of its segment.
func (s *System) tryKeepSegment(m *marcher) bool {
	if !s.isRouteBlocked(s.changedArea, m.from, []space.Point{m.to}) {
		return true
	}
	// The new wall may be behind m. The segment is then restarted from m's rounded position,
	// because the old segment could clip a wall ahead that the line tested here misses.
	if !s.walls.Clear(s.currentPoint(m), m.to) {
		return false
	}
	s.setWaypoint(m, m.to)
	return true
}

// isRouteBlocked reports whether a wall blocks the route that starts at from and passes through
// corners. It tests only the segments whose bounding boxes overlap area.
func (s *System) isRouteBlocked(area space.Rect, from space.Point, corners []space.Point) bool {
	for _, to := range corners {
		boundingBox := space.Rect{Min: from, Max: from}.Union(space.Rect{Min: to, Max: to})
		if boundingBox.Overlaps(area) && !s.walls.Clear(from, to) {
			return true
		}
		from = to
	}
	return false
}
