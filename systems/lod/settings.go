package lod

import (
	"math"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/net/wire"
)

// Reconfigure implements ecs.Reconfigurer. A change of radius applies to every link at once.
func (s *System) Reconfigure(w *ecs.World) {
	rules := w.Resource[wire.ViewRules]()
	rules.Layered = !w.IsOff("lod")
	oldThresholds, wasEnabled := s.thresholds, s.isEnabled
	s.isEnabled = rules.Layered
	s.setThresholds(rules)
	if s.thresholds == oldThresholds && s.isEnabled == wasEnabled {
		return
	}
	for ref := range w.Each[components.ViewSet]() {
		slot := w.Slot(ref)
		switch camera, isCamera := w.Get[components.Camera](ref); {
		case !isCamera:
			s.schedule.Set(slot, true) // it may have spawned while the system was disabled
			if s.table.Sets[slot].Count > 0 {
				s.refreshLinks(slot, w.Grid().Points())
			}
		case camera.IsElsewhere() || s.isEnabled == wasEnabled: // a gateway maintains its links, or their layer is unchanged
		case s.isEnabled:
			s.setCameraLayer(slot, max(camera.Layer(), 1))
		default:
			s.setCameraLayer(slot, 1)
		}
	}
}

func (s *System) setThresholds(rules *wire.ViewRules) {
	for state := range s.thresholds {
		link := links.FromState(state)
		for i := range s.thresholds[state] {
			threshold := rules.LayerRadius(i + 1)
			if link.SentMask() != 0 && link.Layer() <= i+1 {
				threshold *= wire.ViewMargin
			}
			s.thresholds[state][i] = int64(threshold * threshold)
			if !rules.Layered {
				s.thresholds[state][i] = unboundedThreshold
			}
		}
		// Layer n holds the distances above bounds[n-1], up to bounds[n].
		bounds := [...]int64{-1, s.thresholds[state][0], s.thresholds[state][1], math.MaxInt64}
		layer := min(link.Layer(), len(bounds)-1)
		s.stableRanges[state] = distanceRange{bounds[layer-1] + 1, uint64(max(bounds[layer]-bounds[layer-1]-1, 0))}
	}
}

// unboundedThreshold is a squared distance greater than any between entities on the map, but less
// than that to slot 0's sentinel point, so that an unused link stays on the farthest layer.
const unboundedThreshold = 2 * space.MaxSide * space.MaxSide

// Idle implements ecs.DisabledUpdater. It has nothing to do, because a new link starts on layer 1.
func (*System) Idle(*ecs.World) {}
