package pathfinding

import "github.com/throng-go/throng/ecs/space"

// updateGoal handles a new goal for m. If every new goal restarted the search, an entity that gets
// goals faster than searches complete would never move. Such an entity is marked as chasing, and
// reuses its pending search or its current route where possible.
func (s *System) updateGoal(m *marcher, wallsChanged bool) {
	if m.chasing && s.tryReuseRoute(m, wallsChanged) {
		return
	}
	m.chasing = m.chasing || m.search != nil
	m.search.discard()
	s.planRoute(m)
}

// tryReuseRoute adapts m's pending search or current route to its new goal. It returns false if
// the route must be planned again.
func (s *System) tryReuseRoute(m *marcher, wallsChanged bool) bool {
	current, goal := s.currentPoint(m), s.marches.Goal(m.position)
	goalOffset, distance := goal.DistanceSquared(m.searchGoal), goal.DistanceSquared(current)
	switch {
	case goalOffset > distance || s.walls.Clear(current, goal):
		return false
	case m.search != nil && m.search.from == current:
		s.setWaypoint(m, current)
	case wallsChanged || 16*goalOffset > distance: // the goal moved by over 1/4 of the distance, so a much shorter route may exist
		return false
	case !s.retargetRoute(m, m.to, m.waypoints, goal) || !s.walls.Clear(current, m.to):
		return false
	default:
		s.setWaypoint(m, m.to)
	}
	s.advanceMarch(m, false)
	return true
}

// retargetRoute sets m.waypoints to corners, a route that starts at from, adjusted to end at goal:
// it replaces the last corner with goal, or else appends goal. It returns false if corners is
// empty or walls block both options.
func (s *System) retargetRoute(m *marcher, from space.Point, corners []space.Point, goal space.Point) bool {
	last := len(corners) - 1
	if last > 0 {
		from = corners[last-1]
	}
	switch {
	case last < 0:
		return false
	case corners[last] == goal || s.walls.Clear(from, goal):
		corners[last] = goal
	case s.walls.Clear(corners[last], goal):
		corners = append(corners, goal)
	default:
		return false
	}
	m.waypoints = corners
	return true
}
