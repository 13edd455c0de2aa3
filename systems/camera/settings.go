package camera

import (
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/net/wire"
)

// Reconfigure implements ecs.Reconfigurer. After a change, every camera is refreshed in the next
// tick, and keeps the links that are still valid.
func (s *System) Reconfigure(w *ecs.World) {
	isOff, rules := w.IsOff("camera"), wire.CameraRules{}
	if !isOff {
		rules = wire.CameraRules{
			Sizes: [3]int32{s.GroundSize, s.BattlefieldSize, s.RealmSize}, Margin: s.Margin,
			Budget: s.Budget, MaxBudget: s.MaxBudget, RefreshTicks: w.Ticks(s.RefreshInterval),
		}
	}
	if rules == *s.rules {
		return
	}
	*s.rules, s.scheduler = rules, newRefreshScheduler(rules.RefreshTicks)
	for _, cam := range s.cameras {
		s.views.LookQueue.Push(cam.slot) // the next Update syncs its shape, or recreates its cameraState
	}
	if isOff {
		s.removeAllCameras()
		return
	}
	s.layers.resize(rules.Sizes)
	for index := range s.cameras {
		s.cameras[index].shape, s.cameras[index].needsRecheck = space.Trapezoid{}, true
		s.scheduler.add()
		s.syncBudget(index)
	}
}

func (s *System) removeAllCameras() {
	for _, cam := range s.cameras {
		s.views.RemoveAllLinks(cam.slot)
		cam.component.SetLayerAndBudget(0, 0)
	}
	clear(s.indexes)
	s.cameras = nil
}

// Idle implements ecs.DisabledUpdater. It keeps the layer grids up to date if they have been
// built.
func (s *System) Idle(*ecs.World) {
	s.views.LayerChanges = s.views.LayerChanges[:0]
	if s.layers.grids != nil {
		s.positionChanges.Sync()
		s.layers.update(false)
	}
	s.views.FlushInvalidations()
}
