package broadcast

import (
	"errors"
	"fmt"

	"github.com/throng-go/throng/ecs"
)

// EventBudget is the command with which a client sets its event budget.
var EventBudget = ecs.NewCommand[EventBudgetRequest]("event_budget", ecs.PerSecond(5))

// EventBudgetRequest asks for at most Count events in any half second. The client's
// own events come whatever the count.
type EventBudgetRequest struct {
	Count uint32 `json:"count"`
}

// A quota holds one client's rate limits, for events and for camera entries. It is the size
// of one cache line.
type quota struct {
	eventBudget       int32
	spent             int32   // the sum of recent
	recent            []int32 // a ring buffer of the events sent in each tick of the window
	tick              int64   // the latest tick in recent
	lastDropTick      int64   // the last tick in which events were dropped
	isBudgetRequested bool    // the client chose its eventBudget

	entryDebt     int32 // entry bytes sent beyond the budget of the ticks so far
	lastEntryTick int64 // the last tick with entries
}

func (s *System) handleEventBudgets(w *ecs.World) {
	EventBudget.Handle(w, func(from ecs.Ref, request EventBudgetRequest) error {
		q := s.quotas.Get(w.Slot(from))
		switch {
		case q == nil:
			return errors.New("you have no view")
		case uint64(request.Count) > uint64(s.MaxEvents):
			return fmt.Errorf("ask for at most %d events", s.MaxEvents)
		}
		q.eventBudget, q.isBudgetRequested = int32(request.Count), true
		return nil
	})
}

// computeEventLimits advances the window to tick, and returns how many events the tick may
// have: high counts all priorities, and others is the count above which only high-priority
// events are sent. A tenth of the budget is reserved for those. While events are being
// dropped, the rest is spread evenly over the window, to avoid bursts.
func (q *quota) computeEventLimits(tick int64) (high, others int) {
	window := int64(len(q.recent))
	for q.tick = max(q.tick, tick-window); q.tick < tick; {
		q.tick++
		old := &q.recent[q.tick%window]
		q.spent, *old = q.spent-*old, 0
	}
	high = int(q.eventBudget - q.spent)
	others = high - int(q.eventBudget/10)
	if q.lastDropTick != 0 && tick-q.lastDropTick <= window {
		others = min(others, (int(q.eventBudget-q.eventBudget/10)+len(q.recent)-1)/len(q.recent))
	}
	return high, others
}

func (q *quota) spendEvents(count int, dropped bool) {
	q.recent[q.tick%int64(len(q.recent))], q.spent = int32(count), q.spent+int32(count)
	if dropped {
		q.lastDropTick = q.tick
	}
}
