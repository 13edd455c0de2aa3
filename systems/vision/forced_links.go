package vision

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
)

// forcedLinkInterval is the maximum delay before a forced peer in range is linked.
const forcedLinkInterval = time.Second / 2

// A forcedPeer is an entity that is linked whenever it is in range, regardless of the caps: a
// relation, teammate, pinned entity or owner.
type forcedPeer struct {
	ref       ecs.Ref
	slot      ecs.Slot // cached; valid while the slot still holds ref
	linkIndex int32    // cached index of the link in the Set, or -1
}

func compareByRef(a, b forcedPeer) int { return cmp.Compare(a.ref, b.ref) }

// updateForcedPeers rebuilds slot's forcedPeers, and proposes to demote each forced link whose
// peer no longer qualifies.
func (s *System) updateForcedPeers(slot ecs.Slot) {
	c := &s.cache
	state := &c.entities[slot]
	state.inLargeTeam = s.avatars.Has(slot) && c.isLargeTeam(state.team)
	state.forcedPeers = s.listForcedPeers(slot)
	for _, link := range s.table.ViewerLinks(slot) {
		if !link.Is(links.Forced) || state.inLargeTeam && c.entities.Get(link.Peer()).team == state.team {
			continue
		}
		if _, found := slices.BinarySearchFunc(state.forcedPeers, forcedPeer{ref: s.world.RefAt(link.Peer())}, compareByRef); !found {
			s.table.Proposals.ForcedRemovals = append(s.table.Proposals.ForcedRemovals, links.Pair{From: slot, To: link.Peer()})
		}
	}
	s.forcedLinkSchedule.Set(slot, len(state.forcedPeers) > 0 || state.inLargeTeam)
	s.checkForcedLinks(slot)
}

// listForcedPeers returns slot's forced peers, sorted by ref and without duplicates. It also
// unpins destroyed entities.
func (s *System) listForcedPeers(slot ecs.Slot) (forcedPeers []forcedPeer) {
	w, state := s.world, &s.cache.entities[slot]
	if !s.grid.Has(slot) {
		return nil
	}
	add := func(ref ecs.Ref) {
		if ref != state.ref && ref != 0 {
			forcedPeers = append(forcedPeers, forcedPeer{ref: ref})
		}
	}
	if relations, ok := w.Get[components.Relations](state.ref); ok {
		for other := range relations.All() {
			add(other)
		}
	}
	if owner, ok := w.Get[components.Owner](state.ref); ok {
		add(owner.Avatar())
	}
	if view, ok := w.Get[components.ViewSet](state.ref); ok {
		for pinned := range view.Pins() {
			if w.Alive(pinned) {
				add(pinned)
			} else {
				view.Unpin(pinned)
			}
		}
	}
	if s.avatars.Has(slot) && !state.inLargeTeam {
		for _, teammate := range s.cache.teams[state.team] {
			add(s.cache.entities[teammate].ref)
		}
	}
	slices.SortFunc(forcedPeers, compareByRef)
	return slices.Compact(forcedPeers)
}

// checkDueForcedLinks runs checkForcedLinks for the entities that are due in this tick. It
// prefetches each batch's links first, so that the cache misses overlap.
func (s *System) checkDueForcedLinks() {
	const batch = 16
	for due := range slices.Chunk(s.forcedLinkSchedule.Due(s.world.Tick()), batch) {
		sum := links.Link(0)
		for _, slot := range due {
			if forcedPeers := s.cache.entities[slot].forcedPeers; len(forcedPeers) > 0 {
				sum += links.Link(forcedPeers[0].linkIndex)
			}
		}
		for _, slot := range due {
			for _, b := range s.cache.entities[slot].forcedPeers {
				sum += s.table.Sets[slot].Peek(max(b.linkIndex, 0))
			}
		}
		s.prefetchSink = sum
		for _, slot := range due {
			s.checkForcedLinks(slot)
		}
	}
}

// checkForcedLinks proposes a forced link to each of slot's forced peers that is in range and does
// not have one yet.
func (s *System) checkForcedLinks(slot ecs.Slot) {
	if s.cache.entities[slot].inLargeTeam {
		s.proposeTeammateLinks(slot)
	}
	forcedPeers, set := s.cache.entities[slot].forcedPeers, &s.table.Sets[slot]
	for i := range forcedPeers {
		b := &forcedPeers[i]
		if s.world.RefAt(b.slot) != b.ref {
			b.slot = s.world.Slot(b.ref)
		}
		if !s.grid.Has(b.slot) {
			continue
		}
		distance := s.grid.Point(slot).DistanceSquared(s.grid.Point(b.slot))
		if distance > s.leaveDistanceSq {
			b.linkIndex = -1
			continue
		}
		if set.Peek(b.linkIndex).Peer() != b.slot {
			b.linkIndex = s.table.Find(slot, b.slot)
		}
		linked := b.linkIndex >= 0
		if linked && !set.Links[b.linkIndex].Is(links.Forced) ||
			!linked && distance <= s.enterDistanceSq && (set.Viewer || s.table.Sets[b.slot].Viewer) {
			s.table.Proposals.ForcedAdditions = append(s.table.Proposals.ForcedAdditions, links.Pair{From: slot, To: b.slot})
		}
	}
}

func square(distance float64) int64 { return int64(distance * distance) }
