// Package pathfinding routes marching entities around walls, one straight segment at a time. Its
// cost is proportional to the number of marching entities, and is zero until the world has a map.
package pathfinding

import (
	"iter"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
)

// System is the built-in "pathfinding" system. While it is disabled, marches go in a straight
// line.
type System struct {
	Workers int `toml:"workers" min:"1" max:"256" restart:"true" doc:"Goroutines that search for paths, off the tick."`

	bounds           space.Rect
	terrain          *components.Terrain
	marches          *components.Marches
	changedPositions iter.Seq2[ecs.Ref, *components.Position]
	searches         searchQueue
	isDisabled       bool

	marchers []marcher
	indexes  ecs.Table[int32] // by slot: index into marchers plus one, or 0 if not marching
	failed   []marcher

	walls          terrain.Snapshot
	terrainChanged bool       // the terrain changed since the last tick
	changedArea    space.Rect // the bounding box of those changes
}

// New returns the system with its defaults.
func New() *System { return &System{Workers: 4} }

// Setup implements ecs.System.
func (s *System) Setup(w *ecs.World) {
	s.bounds, s.terrain, s.marches = w.Bounds(), w.Resource[components.Terrain](), w.Resource[components.Marches]()
	s.searches, s.isDisabled = newSearchQueue(w, s.Workers), w.IsOff("pathfinding")
	w.Engine().OnRemove(func(ref ecs.Ref, _ *components.Position) { s.removeMarcher(w.Slot(ref)) })
	s.terrain.OnChange(s.recordTerrainChange)
	if s.terrain.Loaded() {
		s.recordTerrainChange(s.bounds)
	}
	if s.marches.UsesPathfinding {
		s.walls = s.terrain.Snapshot() // prepares the map before the first tick
	}
}

func (s *System) recordTerrainChange(area space.Rect) {
	if s.terrainChanged {
		area = area.Union(s.changedArea)
	}
	s.terrainChanged, s.changedArea, s.marches.UsesPathfinding = true, area, !s.isDisabled
}

// Update implements ecs.Updater.
func (s *System) Update(w *ecs.World) {
	if !s.terrain.Loaded() {
		return
	}
	if s.changedPositions == nil {
		s.changedPositions = w.Changed[components.Position]()
	}
	wallsChanged := false
	if s.terrainChanged {
		old := s.walls
		s.walls, s.terrainChanged = s.terrain.Snapshot(), false
		wallsChanged = !s.walls.Same(&old)
	}
	for i := 0; i < len(s.marchers); {
		switch m := &s.marchers[i]; {
		case s.marches.HasWaypoint(m.position):
			m.chasing = m.chasing && m.search != nil
			s.advanceMarch(m, wallsChanged)
		case m.position.Marching():
			s.updateGoal(m, wallsChanged)
		default:
			s.removeMarcher(m.slot)
			continue
		}
		i++
	}
	for ref, position := range s.changedPositions {
		if position.Marching() && !s.marches.HasWaypoint(position) {
			s.marchers = append(s.marchers, marcher{position: position, slot: w.Slot(ref), ref: ref})
			*s.indexes.At(w.Slot(ref)) = int32(len(s.marchers))
			s.planRoute(&s.marchers[len(s.marchers)-1])
		}
	}
	s.searches.submitPending()
	s.reportFailures(w)
}

// reportFailures ends the marches whose goals are unreachable. It runs last in Update, because the
// OnMarchEnd hooks may modify any entity.
func (s *System) reportFailures(w *ecs.World) {
	for _, m := range s.failed {
		if position, _ := w.Get[components.Position](m.ref); position == m.position && s.marches.HasWaypoint(position) {
			s.marches.End(m.ref, position, components.ErrUnreachable)
		}
	}
	clear(s.failed)
	s.failed = s.failed[:0]
}

func (s *System) removeMarcher(slot ecs.Slot) {
	index, last := s.indexes.Get(slot), len(s.marchers)-1
	if index == 0 {
		return
	}
	s.marchers[index-1].search.discard()
	s.marchers[index-1] = s.marchers[last]
	s.indexes[s.marchers[last].slot], s.indexes[slot] = index, 0
	s.marchers[last] = marcher{}
	s.marchers = s.marchers[:last]
}
