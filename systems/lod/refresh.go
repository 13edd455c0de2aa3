package lod

import (
	"math/bits"
	"slices"
	"time"

	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/hot"
)

// refreshInterval is the maximum time between two checks of an avatar's links.
const refreshInterval = 500 * time.Millisecond

const (
	maskBits          = 64
	prefetchBatchSize = 8
)

// A distanceRange holds the squared distances from min to min+span.
type distanceRange struct {
	min  int64
	span uint64
}

// refreshDueAvatars checks the links of the avatars that are due in this tick, and of
// those that teleported. It does nothing once everything has been at rest for a period.
func (s *System) refreshDueAvatars(w *ecs.World) {
	for _, search := range s.table.Proposals.Searches { // every avatar searches as it appears
		s.schedule.Set(search.Slot, s.isAvatar(search.Slot))
	}
	if s.schedule.Len() == 0 {
		return
	}
	s.positionChanges.Sync()
	if len(s.positionChanges.Moved)+len(s.positionChanges.Teleported) > 0 {
		s.settledAt = w.Tick() + int64(w.Ticks(refreshInterval))
	}
	if w.Tick() >= s.settledAt {
		return
	}
	points := w.Grid().Points()
	for _, entity := range s.positionChanges.Teleported {
		if s.schedule.Has(entity.Slot) && s.isAvatar(entity.Slot) {
			s.refreshLinks(entity.Slot, points)
		}
	}
	for _, slot := range slices.Backward(s.schedule.Due(w.Tick())) {
		if !s.isAvatar(slot) {
			s.schedule.Set(slot, false)
		}
	}
	for batch := range slices.Chunk(s.schedule.Due(w.Tick()), prefetchBatchSize) {
		s.prefetchLinks(batch)
		for _, slot := range batch {
			s.refreshLinks(slot, points)
		}
	}
}

func (s *System) isAvatar(slot ecs.Slot) bool {
	set := &s.table.Sets[slot]
	return set.Viewer && !set.OneWay
}

// prefetchLinks reads what refreshLinks will write for each of slots, so that the cache misses overlap.
func (s *System) prefetchLinks(slots []ecs.Slot) {
	var sum links.Link
	for _, slot := range slots {
		sum += s.table.Sets[slot].Prefetch() + links.Link(len(s.table.DirtyLinks[slot].Leaves))
	}
	s.prefetchSink += sum
}

// refreshLinks updates the layers of an avatar's own half-edges, and marks those that change as
// dirty for broadcast.
func (s *System) refreshLinks(slot ecs.Slot, points []space.Point) {
	set, dirtyLinks := &s.table.Sets[slot], &s.table.DirtyLinks[slot]
	if set.Count == 0 { // it may be off the map, and so not in points
		return
	}
	all, origin := set.Links, points[slot]
	for first := 0; first < len(all); first += maskBits {
		chunk := all[first:min(first+maskBits, len(all))]
		for mask := findOutOfRange(chunk, points, origin, &s.stableRanges); mask != 0; mask &= mask - 1 {
			offset := bits.TrailingZeros64(mask)
			link := chunk[offset]
			if updated := s.selectLayer(link, origin.DistanceSquared(points[link.Peer()])); updated != link {
				chunk[offset] = updated
				dirtyLinks.Mark(int32(first + offset))
			}
		}
	}
}

// findOutOfRange returns a bit for each of up to maskBits links, which is set if its squared
// distance from origin is outside the range for its State. It visits every link, so it has no
// branch on the data and no store to delay its loads, and is kept out of line to have every register.
//
//go:noinline
func findOutOfRange(chunk []links.Link, points []space.Point, origin space.Point, ranges *[links.StateCount]distanceRange) (mask uint64) {
	for _, link := range slices.Backward(chunk) {
		stable := &ranges[link.State()]
		distance := origin.DistanceSquared(points[link.Peer()])
		mask = 2*mask + uint64(hot.BoolToInt(uint64(distance-stable.min) > stable.span))
	}
	return mask
}
