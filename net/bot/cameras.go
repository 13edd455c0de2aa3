package bot

import (
	"fmt"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
)

// A cameraState is a client's own camera, as the server replicated it.
type cameraState struct {
	shape         space.Trapezoid
	layer, budget int
}

// readCameraState returns nil if self has no Camera.
func readCameraState(self *client.Entity) *cameraState {
	camera, ok := self.Get("Camera").(*client.Object)
	if !ok {
		return nil
	}
	numbers, _ := camera.Get("corners").([]any)
	layer, _ := camera.Get("layer").(uint64)
	var corners [4]space.Point
	for i := range min(len(numbers)/2, len(corners)) {
		corners[i] = space.Point{X: int32(numbers[2*i].(int64)), Y: int32(numbers[2*i+1].(int64))}
	}
	shape, _ := space.NewTrapezoid(corners)
	budget, _ := readBudget(self)
	return &cameraState{shape, int(layer), budget}
}

func readBudget(self *client.Entity) (budget int, isCamera bool) {
	granted, isCamera := self.Get("Camera", "budget").(int64)
	return max(int(granted), 1), isCamera
}

// checkCameras checks each camera's view. A camera well below its budget must also receive
// every public entity that another camera on its layer has, if it is inside the trapezoid.
func (r *round) checkCameras() {
	var public [4]map[ecs.Ref]space.Point // by layer
	for _, c := range r.cameras {
		r.checkCamera(c)
		if len(c.visible)+1 >= c.camera.budget*3/4 { // may be at its budget: destroyed entities leave gaps until the next refresh
			continue
		}
		layer := c.camera.layer % len(public)
		if public[layer] == nil {
			public[layer] = r.collectPublicEntities(layer)
		}
		const entryPacingSeconds = 5 // long enough for paced entries to fill even a large view
		for ref, point := range public[layer] {
			if _, seen := c.visible[ref]; !seen && c.camera.shape.Contains(point) && c.camera.shape.EdgeDistance(point) > r.maxDrift() {
				r.flagMismatch("has room for %d, which is in its trapezoid, and is not sent it", c, ref, int64(r.camera.RefreshTicks)+entryPacingSeconds*r.tickRate)
			}
		}
	}
}

// collectPublicEntities returns the entities sent to cameras on layer that have no team and
// own nothing. Any camera may receive those.
func (r *round) collectPublicEntities(layer int) map[ecs.Ref]space.Point {
	public := map[ecs.Ref]space.Point{}
	for _, c := range r.cameras {
		if c.camera.layer != layer || c.team != 0 || c.owns || r.hasHiddenLinks {
			continue
		}
		for ref, seen := range c.visible {
			public[ref] = seen.point
		}
	}
	return public
}

// maxDrift returns how far an entity may move between refreshes, or between rounds.
func (r *round) maxDrift() float64 {
	return r.slack + r.maxSpeed*float64(r.camera.RefreshTicks)/float64(r.tickRate)
}

func (r *round) checkCamera(c *checker) {
	l, size := c.camera, c.camera.shape.Size()
	if l.shape.IsEmpty() { // it has sent no look command, or its corners are not echoed
		return
	}
	if l.layer != r.camera.Layer(size, l.layer) || size > wire.ViewMargin*float64(r.camera.Sizes[2]) {
		r.RecordViolation(fmt.Errorf("tick %d: %d is on layer %d with a trapezoid of size %.0f", r.tick, c.ref, l.layer, size))
	}
	allowed := r.camera.Margin*size + r.maxDrift()
	for ref, seen := range c.visible {
		if !l.shape.Within(seen.point, allowed) {
			r.flagMismatch("still sees %d, far outside its trapezoid", c, ref, int64(r.camera.RefreshTicks))
		}
		if int(seen.layer) != l.layer && r.rules.Layered {
			r.flagMismatch(wrongLayer[seen.layer], c, ref, 0)
		}
	}
}
