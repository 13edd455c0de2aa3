package camera

import (
	"cmp"
	"math"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/hot"
)

// collectPriorityCandidates appends the keys of the unlinked entities in the shape whose Standing
// may be better than Stranger. With RankBy, it appends those of all unlinked entities in the
// shape.
func (r *searcher) collectPriorityCandidates() {
	r.cells, r.slots = r.layers.grids[r.camera.layer-1].Regions(r.cells[:0], &r.camera.shape), r.slots[:0]
	for _, members := range r.cells {
		r.slots = append(r.slots, members...)
	}
	if r.ranking.Importance == nil {
		own := components.Affiliation{Team: cmp.Or(r.team, r.self), Owner: r.self}
		r.slots = append(filterAffiliated(r.slots, r.affiliations.BySlot, r.combat.targets, own), r.foeList...)
	}
	r.slots = filterInsideShape(filterNotIn(r.slots, r.linked), r.points, &r.camera.shape)
	cam, first := r.camera, len(r.keys)
	for _, slot := range r.slots {
		if !r.linked.Has(slot) && !r.visibility.IsSlotHiddenFrom(slot, r.observer) {
			r.mark(slot)
			r.keys = append(r.keys, makeKey(cam.center.DistanceSquared(r.points[slot]), cam.shift, slot))
		}
	}
	r.applyPriorities(r.keys[first:])
}

// collectDistanceCandidates appends the keys of the remaining unlinked entities that are in the
// shape and within the squared distance radiusSq of its center.
func (r *searcher) collectDistanceCandidates(radiusSq int64) {
	cam := r.camera
	radiusSq = min(radiusSq|(1<<cam.shift-1), cam.outerRadiusSq) // round up, so that entities with the same key distance are all included
	grid, circle := r.layers.grids[cam.layer-1], space.Circle{Center: cam.center, Radius: int32(math.Sqrt(float64(radiusSq))) + 1}
	isInside := radiusSq <= cam.innerRadiusSq
	if isInside {
		r.cells = grid.Regions(r.cells[:0], circle)
	} else {
		r.cells = grid.Regions(r.cells[:0], clippedShape{&cam.shape, circle})
	}
	r.slots = r.slots[:0]
	for _, members := range r.cells {
		r.slots = append(r.slots, members...) // one long loop is faster than many short ones
	}
	found := filterWithinRadius(filterNotIn(r.slots, r.linked), r.points, cam.center, radiusSq)
	if !isInside {
		found = filterInsideShape(found, r.points, &cam.shape)
	}
	if !r.observer.MaySeeHidden {
		found = filterNotIn(found, r.visibility.HiddenSlots())
	}
	for _, slot := range found {
		if !r.visibility.IsSlotHiddenFrom(slot, r.observer) {
			r.keys = append(r.keys, makeKey(cam.center.DistanceSquared(r.points[slot]), cam.shift, slot))
		}
	}
}

// The functions below filter slots in place. They are not inlined, so that each loop has all
// registers available.

//go:noinline
func filterNotIn(slots []ecs.Slot, set ecs.Bits) []ecs.Slot {
	count := 0
	for _, slot := range slots {
		*hot.At(slots, count) = slot
		count += hot.BoolToInt(*hot.At(set, slot/64)&(1<<(slot%64)) == 0)
	}
	return slots[:count]
}

//go:noinline
func filterWithinRadius(slots []ecs.Slot, points []space.Point, center space.Point, radiusSq int64) []ecs.Slot {
	count, x, y := 0, int64(center.X), int64(center.Y)
	for _, slot := range slots {
		p := hot.At(points, slot)
		dx, dy := int64(p.X)-x, int64(p.Y)-y
		*hot.At(slots, count) = slot
		count += hot.BoolToInt(dx*dx+dy*dy <= radiusSq)
	}
	return slots[:count]
}

func filterInsideShape(slots []ecs.Slot, points []space.Point, shape *space.Trapezoid) []ecs.Slot {
	count := 0
	for _, slot := range slots {
		slots[count] = slot
		count += hot.BoolToInt(shape.Contains(points[slot]))
	}
	return slots[:count]
}

// A clippedShape is the intersection of a trapezoid and a circle around its center.
type clippedShape struct {
	shape  *space.Trapezoid
	circle space.Circle
}

func (w clippedShape) Bounds() space.Rect {
	box, circle := w.shape.Bounds(), w.circle.Bounds()
	return space.Rect{Min: box.Clamp(circle.Min), Max: box.Clamp(circle.Max)}
}

func (w clippedShape) Contains(p space.Point) bool {
	return w.circle.Contains(p) && w.shape.Contains(p)
}
func (w clippedShape) Overlaps(r space.Rect) bool { return w.circle.Overlaps(r) && w.shape.Overlaps(r) }
