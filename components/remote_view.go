package components

import (
	"fmt"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// The world has no copy of a view that a gateway computes. Every method that would read it
// panics, since any answer could differ from the one that a single process gives.

// IsElsewhere reports whether a gateway computes the view, as cluster.gateway_views allows
// for a camera. Only SetLimit and the methods for pins may then be called.
func (v *ViewSet) IsElsewhere() bool { return v.table != nil && v.table.remote.Has(v.slot) }

func (v *ViewSet) requireLocal() {
	if v.IsElsewhere() {
		panicRemoteView("the ViewSet", v.table.World.RefAt(v.slot))
	}
}

func (c *Camera) requireLocal() {
	if c.isRemote {
		panicRemoteView("the Camera", c.world.RefAt(c.slot))
	}
}

func panicRemoteView(subject string, viewer ecs.Ref) {
	panic(fmt.Errorf("cannot read %s of player %d, as a gateway keeps that view: set cluster.gateway_views to false, or check IsElsewhere first", subject, viewer))
}

// seesRemotely implements Sees for a view that another world or a gateway computes, and for
// a target that the running command does not list as visible.
func seesRemotely(w *ecs.World, viewer, target ecs.Ref) bool {
	switch {
	case viewer == target:
		return true
	case w.Slot(target) == 0 || w.Engine().IsInCallPayload(viewer, target):
		return false
	case w.Engine().HasRemotePlayers():
		panic(fmt.Errorf("cannot tell in an instance whether player %d sees %d: call components.Sees only for the sender of the running command and a ref in its payload, or use components.IsHidden", viewer, target))
	}
	panicRemoteView(fmt.Sprintf("whether %d is in the view", target), viewer)
	return false
}

// RequestedShape returns the shape of this world's last [Camera.Look], even if a gateway
// computes the view and the client has looked elsewhere since.
func (*Views) RequestedShape(camera *Camera) space.Trapezoid { return camera.currentShape() }

// RequestedLimit is like RequestedShape, for [ViewSet.SetLimit].
func (*Views) RequestedLimit(view *ViewSet) int { return int(view.limit) }
