package vision

import (
	"cmp"

	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/roundrobin"
	"github.com/throng-go/throng/net/wire"
)

// appliedConfig is the configuration that was last applied to the views.
type appliedConfig struct {
	rules         wire.ViewRules // zero while the system is disabled
	commitEnabled bool           // viewcommit was enabled
}

// Reconfigure implements ecs.Reconfigurer. After a change, every avatar searches in the next tick,
// so that no view is out of date until its scheduled search.
func (s *System) Reconfigure(w *ecs.World) {
	current := appliedConfig{commitEnabled: !w.IsOff("viewcommit")}
	if !w.IsOff("vision") {
		current.rules = wire.ViewRules{
			Radius: s.Radius, Cap: s.Cap, NearExtra: s.NearExtra, CaptainCap: cmp.Or(s.CaptainCap, 2*s.Cap),
			HardCap: s.HardCap, MaxStalls: s.MaxStalls, Admissions: s.Admissions, SearchTicks: w.Ticks(s.SearchInterval),
		}
	}
	if current == s.applied {
		return
	}
	s.applied, s.underfilled = current, s.underfilled[:0]
	current.rules.Active, current.rules.Layered = s.rules.Active, s.rules.Layered // owned by viewcommit and lod
	*s.rules = current.rules
	if current.rules.Radius == 0 {
		return
	}
	s.grid, s.rulesChanged = w.Grid(), true
	s.enterDistanceSq, s.leaveDistanceSq = square(float64(s.Radius)), square(s.rules.LeaveRadius())
	s.avatars = roundrobin.New(s.rules.SearchTicks) // refreshCache adds every avatar again
	for slot := range s.cache.entities {
		s.cache.markDirtyIfCached(ecs.Slot(slot))
	}
}

// Idle implements ecs.DisabledUpdater.
func (s *System) Idle(*ecs.World) { s.table.Proposals = links.Proposals{} }
