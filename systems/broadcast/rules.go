package broadcast

import (
	"slices"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/wire"
)

// A rulesNotifier sends connected clients an event when the rules in their welcome message
// change. Unlike a game's event, it is not dropped for a slow client: it stays pending.
type rulesNotifier struct {
	rules   wire.Rules
	encoded []byte
	pending ecs.Table[bool] // the viewers that have not been sent the rules; nil if there are none
}

// update marks viewers as pending if the rules have changed. Reconfigure calls it, after the
// other view systems have been reconfigured.
func (n *rulesNotifier) update(w *ecs.World, viewers []ecs.Slot) {
	rules := wire.RulesOf(w)
	if rules == n.rules {
		return
	}
	n.rules, n.encoded = rules, rules.Event()
	for _, slot := range viewers {
		*n.pending.At(slot) = true
	}
}

func (n *rulesNotifier) writePending(slot ecs.Slot, frame *wire.FrameBuilder) {
	if n.clearPending(slot) {
		frame.Event(n.encoded)
	}
}

// clearPending clears slot's pending flag, and reports whether it was set.
func (n *rulesNotifier) clearPending(slot ecs.Slot) bool {
	if !n.pending.Get(slot) {
		return false
	}
	n.pending[slot] = false
	return true
}

func (n *rulesNotifier) endTick() {
	if !slices.Contains(n.pending, true) {
		n.pending = nil
	}
}
