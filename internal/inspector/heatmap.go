package inspector

import (
	"iter"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// A heatMap counts the entities in each square cell of an area, in row-major order.
type heatMap struct {
	Bounds  [4]int32 `json:"bounds"` // of the world: left, top, right, bottom
	Area    [4]int32 `json:"area"`
	Cell    int32    `json:"cell"`
	Columns int32    `json:"columns"`
	Counts  []int32  `json:"counts"`
	// GatewayViews counts the cameras whose location and traffic only a gateway knows.
	GatewayViews int   `json:"gateway_views"`
	AgeMs        int64 `json:"age_ms"` // since it was counted
}

// A heatMapCache reuses the last heat map, so that a large world is not scanned every second.
type heatMapCache struct {
	last    *heatMap
	area    space.Rect
	all     bool
	counted time.Time
	expires time.Time
}

func (c *heatMapCache) get(w *ecs.World, area space.Rect, all bool) heatMap {
	const lifetimeFactor = 250 // a result stays valid for this many times as long as it took to compute
	if start := time.Now(); c.last == nil || c.area != area || c.all != all || start.After(c.expires) {
		heat := computeHeatMap(w, area, all)
		*c = heatMapCache{heat, area, all, start, start.Add(lifetimeFactor * time.Since(start))}
	}
	heat := *c.last
	heat.AgeMs = time.Since(c.counted).Milliseconds()
	return heat
}

func computeHeatMap(w *ecs.World, area space.Rect, all bool) *heatMap {
	cellsAcross := int32(64)
	if w.Len() < 3000 { // with so few entities, finer cells would show only scattered dots
		cellsAcross = 32
	}
	extent := area.Max.Minus(area.Min)
	h := &heatMap{Bounds: rectToArray(w.Bounds()), Area: rectToArray(area), Cell: max(extent.X, extent.Y)/cellsAcross + 1}
	h.Columns = extent.X/h.Cell + 1
	h.Counts = make([]int32, h.Columns*(extent.Y/h.Cell+1))
	for _, point := range entityLocations(w, all) {
		at := point.Minus(area.Min)
		if area.Contains(point) {
			h.Counts[at.Y/h.Cell*h.Columns+at.X/h.Cell]++
		}
	}
	for _, camera := range w.Each[components.Camera]() {
		if camera.IsElsewhere() {
			h.GatewayViews++
		}
	}
	return h
}

func rectToArray(r space.Rect) [4]int32 { return [4]int32{r.Min.X, r.Min.Y, r.Max.X, r.Max.Y} }

// entityLocations yields every entity on the map if all is set. Otherwise it yields only the
// viewers: each avatar's position, and the centre of each camera's view.
func entityLocations(w *ecs.World, all bool) iter.Seq2[ecs.Slot, space.Point] {
	positions := w.Resource[components.PositionChanges]()
	return func(yield func(ecs.Slot, space.Point) bool) {
		if all {
			for slot := range ecs.Slot(w.Slots()) {
				if position := positions.At(slot); position != nil && !yield(slot, position.Point()) {
					return
				}
			}
			return
		}
		for ref := range w.Each[components.ViewSet]() {
			if point, ok := locateViewer(w, positions, ref); ok && !yield(w.Slot(ref), point) {
				return
			}
		}
	}
}

func locateViewer(w *ecs.World, positions *components.PositionChanges, ref ecs.Ref) (point space.Point, ok bool) {
	if position := positions.At(w.Slot(ref)); position != nil {
		return position.Point(), true
	}
	if camera, ok := w.Get[components.Camera](ref); ok && !camera.IsElsewhere() {
		shape := camera.Shape()
		return w.Bounds().Clamp(shape.Center()), !shape.IsEmpty()
	}
	return point, false
}
