package vision

import (
	"math"
	"math/bits"

	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// A vendorKey packs a squared distance into the high bits and a slot into the low slotBits, so
// that keys sort nearest first.
type vendorKey uint64

const slotBits = 24

func (k vendorKey) slot() ecs.Slot { return ecs.Slot(k & (1<<slotBits - 1)) }

// resizeVendorGrid uses smaller cells while there are many vendors, so that a search reads only
// the nearest. The two thresholds provide hysteresis.
func (s *System) resizeVendorGrid() {
	const refineFactor, coarsenFactor, cellDivisor = 8, 4, 6
	size := s.Radius
	if s.vendorCount > refineFactor*s.MaxStalls || s.vendorCount > coarsenFactor*s.MaxStalls && s.vendorCellSize != size {
		size = max(size/cellDivisor, 1)
	}
	if size != s.vendorCellSize {
		s.vendorCellSize = size
		s.vendorGrid.Resize(size)
	}
}

// proposeVendorLinks proposes the steps that leave the viewer linked to the MaxStalls nearest
// vendors in range, and to no others.
func (r *searcher) proposeVendorLinks() {
	// Each attempt covers four times the area of the previous one. The first is sized to contain
	// 2*MaxStalls vendors if all vendors were evenly distributed within the view range.
	maxDistanceSq := r.leaveDistanceSq
	if count := int64(r.vendorCount); count > 2*int64(r.MaxStalls) {
		maxDistanceSq = r.leaveDistanceSq/count*2*int64(r.MaxStalls) + 1
	}
	for r.findVendors(maxDistanceSq); len(r.nearVendors) <= r.MaxStalls && maxDistanceSq < r.leaveDistanceSq; r.findVendors(maxDistanceSq) {
		maxDistanceSq = min(4*maxDistanceSq, r.leaveDistanceSq)
	}
	if len(r.nearVendors) > r.MaxStalls {
		r.keepNearest(r.makeVendorKey(0, maxDistanceSq/int64(len(r.nearVendors))*int64(r.MaxStalls)))
	}
	for _, near := range r.nearVendors {
		if !r.linkedVendors.Has(near.slot()) {
			r.propose(links.AddVendor, near.slot(), 0)
		}
	}
}

func (r *searcher) makeVendorKey(slot ecs.Slot, distance int64) vendorKey {
	shift := max(bits.Len64(uint64(r.leaveDistanceSq))+slotBits-64, 0) // nonzero only for a radius above about a million
	return vendorKey(distance>>shift)<<slotBits | vendorKey(slot)
}

// findVendors fills nearVendors with the vendors within maxDistanceSq that are either already
// linked or within the enter distance.
func (r *searcher) findVendors(maxDistanceSq int64) {
	area := space.Circle{Center: r.origin, Radius: int32(math.Sqrt(float64(maxDistanceSq))) + 1}
	r.nearVendors, r.sampler.regions = r.nearVendors[:0], r.vendorGrid.Regions(r.sampler.regions[:0], area)
	for _, members := range r.sampler.regions {
		for _, slot := range members {
			distance := r.origin.DistanceSquared(r.vendorGrid.Point(slot))
			if distance <= maxDistanceSq && (distance <= r.enterDistanceSq || r.excluded.Has(slot)) && slot != r.slot {
				r.nearVendors = append(r.nearVendors, r.makeVendorKey(slot, distance))
			}
		}
	}
}

// keepNearest truncates nearVendors to the MaxStalls nearest, and proposes to remove the links to
// the other vendors. guess is an estimate of the cutoff key.
func (r *searcher) keepNearest(guess vendorKey) {
	cutoff := r.picker.KthSmallest(r.nearVendors, r.MaxStalls, guess)
	for index, link := range r.ownSet.Links {
		peer := link.Peer()
		isLinkedVendor := (link.Is(links.VendorLink) || link.IsProximity()) && r.excluded.Has(peer) && r.vendorGrid.Has(peer)
		if isLinkedVendor && r.makeVendorKey(peer, r.origin.DistanceSquared(r.vendorGrid.Point(peer))) > cutoff {
			r.propose(links.RemoveVendor, peer, index)
		}
	}
	nearest, _ := r.picker.Partition(r.nearVendors, cutoff)
	r.nearVendors = append(r.nearVendors[:0], nearest...)
}
