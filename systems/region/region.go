// Package region maintains the uniform grid that serves the world's spatial queries.
package region

import (
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// System is the built-in "region" system. It keeps the world's grid in sync with Position
// components.
type System struct {
	Size int32 `toml:"size" min:"1" max:"16777216" doc:"Side of a region, in units. Any size gives right results; about a third of the view radius is fastest."`

	positionChanges *components.PositionChanges
	grid            *space.Grid
	appliedSize     int32 // the Size that grid was built with, or 0 while the system is disabled
}

// New returns the system with its defaults.
func New() *System { return &System{Size: 200} }

// Setup implements ecs.System.
func (s *System) Setup(w *ecs.World) {
	s.positionChanges, s.grid = w.Resource[components.PositionChanges](), new(space.Grid)
	w.OnRemove(func(ref ecs.Ref, _ *components.Position) { s.removeFromGrid(w, w.Slot(ref)) })
	s.Reconfigure(w)
}

// removeFromGrid removes slot immediately rather than at the transaction's commit, because the
// callback that removed the Position may query the grid next.
func (s *System) removeFromGrid(w *ecs.World, slot ecs.Slot) {
	if s.grid.Has(slot) {
		point := s.grid.Point(slot)
		s.grid.Remove(slot)
		w.OnRollback(func() { s.grid.Put(slot, point) })
	}
}

// Reconfigure implements ecs.Reconfigurer. While the system is disabled, the grid is empty.
func (s *System) Reconfigure(w *ecs.World) {
	size := s.Size
	if w.IsOff("region") {
		size = 0
	}
	if size == s.appliedSize {
		return
	}
	*s.grid, s.appliedSize = *space.NewGrid(w.Bounds(), s.Size), size
	w.Engine().SetGrid(s.grid)
	for ref, position := range w.Each[components.Position]() {
		if slot := w.Slot(ref); size != 0 && s.positionChanges.Has(slot) {
			s.grid.Put(slot, w.Bounds().Clamp(position.Point()))
		}
	}
}

// Idle implements ecs.DisabledUpdater.
func (*System) Idle(*ecs.World) {}

// Update implements ecs.Updater.
func (s *System) Update(*ecs.World) {
	s.positionChanges.Sync()
	for _, entity := range s.positionChanges.Teleported {
		if s.positionChanges.Has(entity.Slot) {
			s.grid.Put(entity.Slot, entity.Path().From)
		}
	}
	for _, step := range s.positionChanges.Moved {
		if s.grid.Has(step.Slot) {
			s.grid.Put(step.Slot, step.Point)
		}
	}
}
