package vision

import (
	"math/rand/v2"
	"slices"

	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/hot"
)

// A searcher is one worker's scratch space. It only reads the shared state, and appends its
// proposals to steps.
//
// A search proposes, in this order: removing the links that are out of range, linking the nearest
// vendors, adding proximity links within the layer 1 radius and then within Radius, and splitting
// existing links if the viewer still has too few.
type searcher struct {
	*System
	steps         []links.Step
	source        rand.PCG
	random        *rand.Rand
	sampler       regionSampler
	excluded      links.GenerationSet // the searching entity, its peers, and the peers proposed so far
	linkedVendors links.GenerationSet // the vendors in range to which it already has a vendor link
	fullPeers     []ecs.Slot          // candidates in range that had no spare capacity
	nearVendors   []vendorKey
	picker        hot.Selector[vendorKey]
	reviewIndexes []int32
	prefetchSink  links.Link // keeps prefetch reads from being optimized away

	// State of the current search.
	slot   ecs.Slot
	origin space.Point
	ownSet links.Set // a copy whose counts include the proposed steps
}

func newSearcher(s *System) *searcher {
	r := &searcher{System: s}
	r.random = rand.New(&r.source)
	return r
}

func (r *searcher) search(result *links.Search) {
	r.slot, r.origin, r.ownSet = result.Slot, r.grid.Point(result.Slot), r.table.Sets[result.Slot]
	r.source = r.world.RandFor(r.world.RefAt(r.slot))
	first := len(r.steps)
	r.prefetchSink += r.ownSet.Prefetch()
	r.reviewLinks()
	if r.ownSet.Viewer {
		r.proposeVendorLinks()
	}
	result.KeptCount = r.ownSet.ProximityCount
	switch {
	case r.ownSet.Viewer:
		r.proposeProximityLinks()
	case !r.ownSet.Vendor:
		// A non-viewer searches for viewers as soon as it spawns: a projectile may be gone before
		// their next searches.
		r.proposeWithin(r.Radius, r.HardCap)
	}
	result.Steps, result.ExpectedCount = r.steps[first:], r.ownSet.ProximityCount
}

func (r *searcher) propose(op links.Op, peer ecs.Slot, index int) {
	r.steps = append(r.steps, links.Step{Op: op, Peer: peer, Index: int32(index)})
}

// reviewLinks initializes excluded and linkedVendors from the existing links, and proposes to
// remove those that are out of range.
func (r *searcher) reviewLinks() {
	r.excluded.Reset(r.world.Slots())
	r.linkedVendors.Reset(r.world.Slots())
	r.excluded.Add(r.slot)
	r.excluded.AddPeers(r.ownSet.Links)
	r.reviewIndexes = findFarOrVendorLinks(r.reviewIndexes, r.ownSet.Links, r.grid.Points(), r.origin, r.leaveDistanceSq)
	for _, index := range r.reviewIndexes {
		link := r.ownSet.Links[index]
		switch peer := link.Peer(); {
		case peer == 0:
		case link.Is(links.VendorLink) && r.origin.DistanceSquared(r.grid.Point(peer)) <= r.leaveDistanceSq:
			r.linkedVendors.Add(peer)
		default:
			r.propose(links.RemoveOutOfRange, peer, int(index))
			r.excluded.Remove(peer)
			r.ownSet.Count--
			if link.IsProximity() {
				r.ownSet.ProximityCount--
			}
		}
	}
}

// findFarOrVendorLinks returns the indexes of the links that are unused, are vendor links, or
// whose squared distance from origin exceeds maxDistanceSq. It is branchless, because a branch on
// the data would be mispredicted.
func findFarOrVendorLinks(scratch []int32, all []links.Link, points []space.Point, origin space.Point, maxDistanceSq int64) []int32 {
	indexes, count := slices.Grow(scratch[:0], len(all))[:len(all)], 0
	for index, link := range all {
		indexes[count] = int32(index)
		count += int(uint64((maxDistanceSq-origin.DistanceSquared(points[link.Peer()]))|-int64(link&links.VendorLink)) >> 63)
	}
	return indexes[:count]
}

func (r *searcher) proposeProximityLinks() {
	nearRadius := int32(r.rules.LayerRadius(1))
	admissions := r.Admissions
	admissions -= r.proposeWithin(nearRadius, min(admissions, r.NearExtra))
	admissions -= r.proposeWithin(r.Radius, admissions)
	if !r.ownSet.Vendor {
		r.proposeSplits(admissions)
	}
}

// proposeWithin proposes up to maxCount proximity links within radius, and returns the number
// proposed.
func (r *searcher) proposeWithin(radius int32, maxCount int) (proposedCount int) {
	// Both factors, multiplied by maxCount, bound the failed attempts. Trying every candidate is
	// expensive and finds little when all views are full, or when the searching entity is a
	// vendor, which cannot have proximity links to viewers.
	const maxAttemptsFactor, maxVendorAttemptsFactor = 4, 16
	r.fullPeers = r.fullPeers[:0]
	maxDistanceSq, near := square(float64(radius)), square(r.rules.LayerRadius(1))
	ownExtra := r.NearExtra
	if maxDistanceSq > near {
		ownExtra = 0
	}
	if maxCount == 0 || !r.ownSet.HasCapacity(ownExtra, r.HardCap) {
		return 0
	}
	r.sampler.reset(r.grid, space.Circle{Center: r.origin, Radius: radius}, r.random)
	skippedCount := 0
	for batch := r.sampler.nextBatch(); len(batch) > 0 && skippedCount < maxVendorAttemptsFactor*maxCount; batch = r.sampler.nextBatch() {
		for _, peer := range r.filterCandidates(maxDistanceSq, batch) {
			if !r.allowsProximityLink(peer) {
				skippedCount += hot.BoolToInt(r.ownSet.Vendor)
				continue
			}
			op, extra := links.AddFar, 0
			if r.origin.DistanceSquared(r.grid.Point(peer)) <= near {
				op, extra = links.AddNear, r.NearExtra
			}
			if r.table.Sets[peer].HasCapacity(extra, r.HardCap) {
				r.propose(op, peer, 0)
				r.countProposedLink(peer)
				proposedCount++
			} else {
				r.fullPeers = append(r.fullPeers, peer)
			}
			if proposedCount == maxCount || len(r.fullPeers) >= maxAttemptsFactor*maxCount || !r.ownSet.HasCapacity(ownExtra, r.HardCap) {
				return proposedCount
			}
		}
	}
	return proposedCount
}

// filterCandidates keeps the candidates that are within maxDistanceSq and not excluded, and
// prefetches their Sets. It works in place and is branchless.
func (r *searcher) filterCandidates(maxDistanceSq int64, candidates []ecs.Slot) []ecs.Slot {
	keptCount, origin, points, excluded := 0, r.origin, r.grid.Points(), &r.excluded
	for _, peer := range candidates {
		candidates[keptCount] = peer
		inside := int(uint64(origin.DistanceSquared(points[peer])-maxDistanceSq-1) >> 63)
		if excluded.Has(peer) {
			inside = 0
		}
		keptCount += inside
	}
	for _, peer := range candidates[:keptCount] {
		r.prefetchSink += links.Link(r.table.Sets[peer].Count)
	}
	return candidates[:keptCount]
}

func (r *searcher) countProposedLink(peer ecs.Slot) {
	r.excluded.Add(peer)
	r.ownSet.ProximityCount++
	r.ownSet.Count++
}

// allowsProximityLink reports whether the searching entity and peer may have a proximity link. At
// least one must be a viewer. A viewer and a vendor may not, because the viewer's nearest-vendor
// selection decides that link.
func (r *searcher) allowsProximityLink(peer ecs.Slot) bool {
	other := &r.table.Sets[peer]
	return (r.ownSet.Viewer || other.Viewer) && (!other.Vendor || !r.ownSet.Viewer) && (!r.ownSet.Vendor || !other.Viewer)
}

// proposeSplits gets links for a viewer that has too few and found no peer with spare capacity.
// Each split replaces a proximity link a-b with links from the viewer to a and to b, so the link
// counts of a and b do not change.
func (r *searcher) proposeSplits(admissions int) {
	for _, a := range r.fullPeers {
		if admissions < 2 || !r.ownSet.CanSplit(r.rules.GuaranteedLinks(), r.HardCap) {
			return
		}
		if r.excluded.Has(a) {
			continue
		}
		if index := r.findSplittableLink(a); index >= 0 {
			b := r.table.Sets[a].Links[index].Peer()
			r.steps = append(r.steps, links.Step{Op: links.Split, Peer: a, Index: int32(index), Partner: b})
			r.countProposedLink(a)
			r.countProposedLink(b)
			admissions -= 2
		}
	}
}

// findSplittableLink returns the index of one of a's proximity links whose peer the searching
// entity could also link, or -1. The scan starts at a random index.
func (r *searcher) findSplittableLink(a ecs.Slot) int {
	all := r.table.Sets[a].Links
	index := r.random.IntN(len(all) + 1)
	for range all {
		index++
		if index >= len(all) {
			index = 0
		}
		if b := all[index].Peer(); all[index].IsProximity() && !r.excluded.Has(b) &&
			r.origin.DistanceSquared(r.grid.Point(b)) <= r.enterDistanceSq && r.table.Sets[b].Viewer && r.allowsProximityLink(b) {
			return index
		}
	}
	return -1
}
