package viewcommit

import (
	"cmp"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
)

// Reconfigure implements ecs.Reconfigurer. While this system or vision is disabled, avatars have
// no links.
func (s *System) Reconfigure(w *ecs.World) {
	s.rules.Active = s.rules.Radius > 0 && !w.IsOff("vision") && !w.IsOff("viewcommit")
	s.applied.Layered = s.rules.Layered
	if s.applied == *s.rules {
		return
	}
	s.applied, s.views.Proposals = *s.rules, links.Proposals{}
	for ref, view := range w.Each[components.ViewSet]() {
		slot := w.Slot(ref)
		s.applyLimit(slot, view)
		if !s.rules.Active && !s.views.Sets[slot].OneWay {
			s.views.RemoveAllLinks(slot)
		}
	}
}

// applyLimit sets the number of links that slot's client is sent: the view size that it requested,
// at most HardCap, minus one for its own entity.
func (s *System) applyLimit(slot ecs.Slot, view *components.ViewSet) {
	if view.IsElsewhere() {
		return
	}
	limit := min(cmp.Or(view.Limit(), s.rules.HardCap), s.rules.HardCap)
	s.views.Sets[slot].Limit = int16(max(limit-1, 0))
	s.views.MarkOverLimit(slot)
}

// Idle implements ecs.DisabledUpdater. OnLeave hooks still run for the links that were removed.
func (s *System) Idle(*ecs.World) {
	s.views.Changed = s.views.Changed[:0]
	s.views.RunViewHooks()
}
