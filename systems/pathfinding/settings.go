package pathfinding

import (
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
)

// Reconfigure implements ecs.Reconfigurer. When the system is enabled or disabled, each march
// restarts from the entity's current position, routed or in a straight line respectively.
func (s *System) Reconfigure(w *ecs.World) {
	if s.isDisabled == w.IsOff("pathfinding") {
		return
	}
	s.isDisabled = !s.isDisabled
	s.marches.UsesPathfinding = !s.isDisabled && s.terrain.Loaded()
	for len(s.marchers) > 0 {
		s.removeMarcher(s.marchers[0].slot)
	}
	for _, position := range w.Each[components.Position]() {
		if position.Marching() {
			goal, speed := s.marches.Goal(position), position.Speed()
			position.Stop()
			position.March(goal, speed)
		}
	}
}

// Idle implements ecs.DisabledUpdater.
func (*System) Idle(*ecs.World) {}
