package camera

import (
	"cmp"
	"math/bits"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// A cameraState holds the per-camera data that a refresh needs.
type cameraState struct {
	slot      ecs.Slot
	layer     int // 0 while the shape is empty
	maxLinks  int // the budget minus one for the camera's own entity
	view      *components.ViewSet
	component *components.Camera
	margin    float64
	center    space.Point
	// Every point within the squared distance innerRadiusSq of center is inside shape, and no
	// point beyond outerRadiusSq is.
	innerRadiusSq, outerRadiusSq int64
	searchRadiusSq               int64   // an estimate of the squared distance that contains enough entities to fill the budget
	cutoff                       sortKey // the last refresh's cutoff: greater keys were left out of the view
	shift                        uint8   // right shift that makes squared distances fit in distanceBits
	// needsRecheck is set when the layer or the camera's affiliation changed, so that any link may
	// have become invalid.
	needsRecheck bool
	shape        space.Trapezoid
}

// prefetch reads from each of cam's cache lines. The caller must store the result, so that the reads
// are not optimized away.
func (cam *cameraState) prefetch() links.Link {
	return links.Link(cam.shift) + links.Link(cam.shape.Corners()[3].X)
}

// ensureCamera returns the index of slot's cameraState, creating it if necessary. It returns false
// unless the entity has both a ViewSet and a Camera that is not remote.
func (s *System) ensureCamera(slot ecs.Slot) (index int, ok bool) {
	if index := s.indexes.Get(slot); index != 0 {
		return int(index - 1), true
	}
	camera, isCamera := s.world.Get[components.Camera](s.world.RefAt(slot))
	view, views := s.world.Get[components.ViewSet](s.world.RefAt(slot))
	if !isCamera || !views || camera.IsElsewhere() {
		return 0, false
	}
	index = len(s.cameras)
	*s.indexes.At(slot), s.cameras = int32(index+1), append(s.cameras, cameraState{slot: slot, view: view, component: camera})
	s.scheduler.add()
	s.syncBudget(index)
	return index, true
}

// syncShape copies the shape from the Camera component, shrinking it to RealmSize, and schedules a
// refresh if it changed.
func (s *System) syncShape(index int) {
	cam := &s.cameras[index]
	shape := cam.component.Shape()
	if maxSize := float64(s.RealmSize); shape.Size() > maxSize {
		shape = shrinkShape(shape, maxSize)
		cam.component.Clamp(shape)
	}
	if shape.Corners() != cam.shape.Corners() {
		s.setShape(cam, shape)
		s.scheduler.scheduleNow(index)
		cam.component.SetLayerAndBudget(cam.layer, cam.maxLinks+1)
	}
}

// syncBudget recomputes maxLinks from the ViewSet's limit, and schedules a refresh.
func (s *System) syncBudget(index int) {
	cam := &s.cameras[index]
	cam.maxLinks = min(cmp.Or(cam.view.Limit(), s.Budget), s.MaxBudget) - 1
	cam.component.SetLayerAndBudget(cam.layer, cam.maxLinks+1)
	s.scheduler.scheduleNow(index)
}

// shrinkShape scales shape down to at most size. Corners are rounded to whole units, so the first
// attempt may be slightly too large.
func shrinkShape(shape space.Trapezoid, size float64) space.Trapezoid {
	for factor := size / shape.Size(); ; factor *= 0.99 {
		if scaled := shape.Scaled(factor); scaled.Size() <= size {
			return scaled
		}
	}
}

// setShape stores shape in cam, with the layer and the distances derived from it.
func (s *System) setShape(cam *cameraState, shape space.Trapezoid) {
	size, layer := shape.Size(), 0
	cam.shape, cam.center, cam.margin, cam.innerRadiusSq, cam.outerRadiusSq = shape, shape.Center(), s.Margin*size, -1, 0
	if !shape.IsEmpty() {
		layer = s.rules.Layer(size, cam.layer)
	}
	if shape.Contains(cam.center) { // in a very thin shape, rounding may put the center outside
		radius := int64(shape.EdgeDistance(cam.center))
		cam.innerRadiusSq = radius*radius - 1
	}
	for _, corner := range shape.Corners() {
		cam.outerRadiusSq = max(cam.outerRadiusSq, cam.center.DistanceSquared(corner))
	}
	const marginBits = 3 // an entity in the margin is less than twice as far as the farthest corner
	cam.shift = uint8(max(0, bits.Len64(uint64(cam.outerRadiusSq))+marginBits-distanceBits))
	if layer != cam.layer {
		cam.layer, cam.needsRecheck, cam.searchRadiusSq = layer, true, cam.outerRadiusSq
		s.views.LayerChanges = append(s.views.LayerChanges, links.LayerChange{Slot: cam.slot, Layer: max(layer, 1)})
	}
}

func (s *System) removeCamera(slot ecs.Slot) {
	index, last := int(s.indexes.Get(slot))-1, len(s.cameras)-1
	if index < 0 {
		return
	}
	s.cameras[index], s.indexes[s.cameras[last].slot] = s.cameras[last], int32(index+1)
	s.cameras[last], s.cameras, s.indexes[slot] = cameraState{}, s.cameras[:last], 0
	s.scheduler.remove(index)
}

func (s *System) handleAffiliationChange(slot ecs.Slot) {
	if index := int(s.indexes.Get(slot)) - 1; index >= 0 {
		s.cameras[index].needsRecheck = true
		s.scheduler.scheduleNow(index)
	}
}
