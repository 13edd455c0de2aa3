package broadcast

import (
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/wire"
)

// Reconfigure implements ecs.Reconfigurer. When the system is enabled again, each client is
// sent full state, like a slow client that catches up.
func (s *System) Reconfigure(w *ecs.World) {
	resumed := s.isOff && !w.IsOff("broadcast")
	s.isOff, s.entryBytesPerTick = w.IsOff("broadcast"), s.EntryBytesPerSecond/w.TickRate()
	*w.Resource[wire.EventRules]() = wire.EventRules{Budget: s.Events, MaxBudget: s.MaxEvents}
	s.rulesNotifier.update(w, s.viewers)
	for _, slot := range s.viewers {
		if q := s.quotas[slot]; q.isBudgetRequested {
			q.eventBudget = min(q.eventBudget, int32(s.MaxEvents))
		} else {
			q.eventBudget = int32(s.Events)
		}
		if resumed {
			s.table.UnpackAll(slot)
			s.table.Sets[slot].MarkAllDirty(true)
		}
	}
}

// Idle implements ecs.DisabledUpdater. It keeps the encodings current, and sends nothing.
func (s *System) Idle(*ecs.World) {
	s.collectChanges()
	s.table.FlushInvalidations()
	s.endTick()
}
