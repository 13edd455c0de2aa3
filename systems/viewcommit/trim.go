package viewcommit

import (
	"cmp"
	"math"
	"slices"

	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
)

// A trimmer removes proximity links from views that exceed their caps. Adding a proximity link
// never causes that, but adding or demoting a forced or vendor link can.
type trimmer struct {
	trimQueue      []ecs.Slot
	demoted        map[links.Pair]bool // forced links demoted in this tick, which are removed last
	trimCandidates []trimCandidate
}

type trimCandidate struct {
	index    int32
	distance int64
}

func (s *System) queueTrimIfOverCap(slot ecs.Slot) {
	if s.countExcessLinks(slot) > 0 {
		s.trimQueue = append(s.trimQueue, slot)
	}
}

// countExcessLinks returns the number of proximity links that slot's view must lose.
func (s *System) countExcessLinks(slot ecs.Slot) int {
	set := &s.views.Sets[slot]
	if !set.Viewer {
		return 0
	}
	excess := int(set.ProximityCount) - int(set.Cap) - s.rules.NearExtra
	if !set.Vendor {
		excess = max(excess, int(set.Count)+1-s.rules.HardCap)
	}
	return min(excess, int(set.ProximityCount))
}

// trimViews removes the farthest proximity links from each view in trimQueue that has too many.
func (s *System) trimViews() {
	for _, slot := range s.trimQueue {
		excess := s.countExcessLinks(slot)
		if excess <= 0 {
			continue
		}
		grid := s.world.Grid()
		s.trimCandidates = s.trimCandidates[:0]
		for index, link := range s.views.Sets[slot].Links {
			if !link.IsProximity() {
				continue
			}
			distance := grid.Point(slot).DistanceSquared(grid.Point(link.Peer()))
			if s.demoted[links.Pair{From: slot, To: link.Peer()}] {
				distance -= math.MaxInt64
			}
			s.trimCandidates = append(s.trimCandidates, trimCandidate{int32(index), distance})
		}
		slices.SortFunc(s.trimCandidates, func(a, b trimCandidate) int { return cmp.Compare(b.distance, a.distance) })
		for _, farthest := range s.trimCandidates[:excess] {
			s.views.RemoveLink(slot, farthest.index)
		}
	}
	s.trimQueue = s.trimQueue[:0]
	clear(s.demoted)
}
