package viewcommit

import (
	"math"
	"slices"

	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
)

// A link's rank orders it by priority tier, then by distance band; lower is more important. A
// histogram of ranks selects the most important links in linear time, whereas sorting a vendor's
// thousands of links would be slow.
const (
	bandCount = 256
	rankCount = 3 * bandCount
	// hysteresisFactor scales the distance of a link that is not culled, so that links near the
	// cutoff do not flicker.
	hysteresisFactor = 0.9
)

// A ranking is one worker's scratch space.
type rankScratch struct {
	ranks   []uint16         // by link index
	toggles []links.HalfEdge // the links whose Culled flag must be toggled
}

// applyVisibilityChanges re-evaluates each link whose peer may have become hidden or visible,
// including the links added in this tick.
func (s *System) applyVisibilityChanges() {
	for _, slot := range s.visibility.Changed {
		for _, link := range s.views.ViewerLinks(slot) {
			s.updateCulledFlag(links.HalfEdge{Slot: link.Peer(), Index: link.ReverseIndex()}, slot)
		}
	}
	if !s.visibility.AnyHidden() {
		return
	}
	for _, half := range s.views.Changed {
		link := s.views.Sets[half.Slot].Peek(half.Index)
		if s.visibility.IsSlotHidden(link.Peer()) {
			s.updateCulledFlag(half, link.Peer())
		}
		if s.visibility.IsSlotHidden(half.Slot) {
			s.updateCulledFlag(links.HalfEdge{Slot: link.Peer(), Index: link.ReverseIndex()}, half.Slot)
		}
	}
}

func (s *System) updateCulledFlag(half links.HalfEdge, peer ecs.Slot) {
	switch set := &s.views.Sets[half.Slot]; {
	case !set.Viewer || set.OneWay:
	case set.IsOverLimit():
		s.views.MarkOverLimit(half.Slot)
	case set.Links[half.Index].Is(links.Culled) != s.visibility.IsSlotHiddenFrom(peer, s.visibility.Observer(half.Slot)):
		s.views.ToggleCulled(half)
	}
}

// cullViews culls the links to hidden entities, and the least important links of each view that
// exceeds its client's limit. A culled link is not replicated but stays in the table, so views
// remain symmetric.
func (s *System) cullViews() {
	overLimit := s.views.OverLimitViewers
	rank := func(worker, first, end int) {
		for _, slot := range overLimit[first:end] {
			s.rankLinks(slot, &s.rankScratches[worker])
		}
	}
	const minParallelViews = 64 // fewer views are ranked faster than a worker wakes
	if len(overLimit) < minParallelViews {
		rank(0, 0, len(overLimit))
	} else {
		s.world.ParallelFor(len(overLimit), rank)
	}
	for i := range s.rankScratches {
		for _, half := range s.rankScratches[i].toggles {
			s.views.ToggleCulled(half)
		}
		s.rankScratches[i].toggles = s.rankScratches[i].toggles[:0]
	}
	s.views.ClearOverLimit()
}

// rankLinks selects the links of slot's view to replicate, and appends to r.toggles those whose
// Culled flag must change.
func (s *System) rankLinks(slot ecs.Slot, r *rankScratch) {
	set := &s.views.Sets[slot]
	if !set.Viewer || set.OneWay || set.Count == 0 || !set.HasCulled() && !set.IsOverLimit() && !s.visibility.AnyHidden() {
		return
	}
	observer := s.visibility.Observer(slot)
	points, bandsPerUnit := s.world.Grid().Points(), bandCount/s.rules.LeaveRadius()
	var counts [rankCount + 1]int32
	r.ranks = slices.Grow(r.ranks[:0], len(set.Links))[:len(set.Links)]
	for index, link := range set.Links {
		band := math.Sqrt(float64(points[slot].DistanceSquared(points[link.Peer()]))) * bandsPerUnit
		if !link.Is(links.Culled) {
			band = band*hysteresisFactor - 1
		}
		rank := priorityTier(link)*bandCount + int(min(band+1, bandCount-1))
		if link.Peer() == 0 || s.visibility.IsSlotHiddenFrom(link.Peer(), observer) {
			rank = rankCount
		}
		r.ranks[index] = uint16(rank)
		counts[rank]++
	}

	// Links ranked below cutoffRank are shown. Those at cutoffRank fill the remaining capacity.
	cutoffRank, remaining := uint16(0), min(int32(set.Limit), int32(len(set.Links))-counts[rankCount])
	for ; counts[cutoffRank] < remaining; cutoffRank++ {
		remaining -= counts[cutoffRank]
	}
	for index, rank := range r.ranks {
		show := rank < cutoffRank
		if rank == cutoffRank {
			show, remaining = remaining > 0, remaining-1
		}
		if show == set.Links[index].Is(links.Culled) {
			r.toggles = append(r.toggles, links.HalfEdge{Slot: slot, Index: int32(index)})
		}
	}
}

func priorityTier(link links.Link) int {
	switch {
	case link.Is(links.Forced | links.ForcedByPeer):
		return 0
	case link.Is(links.VendorLink):
		return 1
	default:
		return 2
	}
}
