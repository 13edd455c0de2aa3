// Package oracle is a test oracle: it compares client replicas and views with the world's state,
// using simple brute-force algorithms.
package oracle

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
)

// An Oracle checks client replicas against a world. It caches expected entities, so the world must
// not change while it is in use.
type Oracle struct {
	world      *ecs.World
	visibility *components.VisibilityIndex
	expected   map[expectedKey]*client.Entity
	// hasBuiltInStealth is set if visibility can be derived from the components alone.
	hasBuiltInStealth bool
}

// ErrNoBroadcast is returned by Check while no system sends state, so that replicas are stale.
var ErrNoBroadcast = errors.New("replicas cannot be checked while the broadcast system is off")

// An expectedKey holds everything that determines an entity's expected replica.
type expectedKey struct {
	ref      ecs.Ref
	tags     attr.Filter
	observer components.Observer
}

// New returns an oracle for the world as it is now.
func New(w *ecs.World) *Oracle {
	return &Oracle{w, w.Resource[components.VisibilityIndex](), map[expectedKey]*client.Entity{}, hasBuiltInStealth(w)}
}

// Check returns an error for the first difference between replica and the world, or the first view
// invariant that is violated. The replica must have applied every frame.
func (o *Oracle) Check(replica *client.Replica) error {
	viewer := replica.Welcome.You.Ref
	if err := o.check(viewer, replica); err != nil {
		return fmt.Errorf("tick %d, client %d: %w", o.world.Tick(), viewer, err)
	}
	return nil
}

func (o *Oracle) check(viewer ecs.Ref, replica *client.Replica) error {
	if !o.world.Runs("broadcast") {
		return ErrNoBroadcast
	}
	view, ok := o.world.Get[components.ViewSet](viewer)
	if !ok {
		return checkEmptyView(viewer, replica)
	}
	observer := o.visibility.Observer(o.world.Slot(viewer))
	if !observer.MaySeeHidden {
		observer = components.Observer{} // so that all such viewers share cache entries
	}
	if err := o.checkStealth(viewer, view, observer); err != nil {
		return err
	}
	checkView := o.checkAvatar
	if o.world.Has[components.Camera](viewer) {
		checkView = o.checkCamera
	}
	if replica.Self() == nil {
		return errors.New("the replica lacks the client's own entity")
	}
	for _, ref := range slices.Sorted(maps.Keys(replica.Entities)) {
		got := replica.Entities[ref]
		if !view.Has(ref) || o.visibility.IsHiddenFrom(ref, observer) {
			return fmt.Errorf("the replica has entity %d, which is hidden or not in its view", ref)
		}
		want, err := o.buildExpected(replica, ref, o.computeAccess(viewer, view, ref), observer)
		switch {
		case err != nil:
			return err
		case !got.Access.Equal(want.Access):
			return fmt.Errorf("the replica has entity %d with access %v, want %v", ref, got.Access, want.Access)
		case got.OnMap != want.OnMap || got.Path != want.Path:
			return fmt.Errorf("the replica has entity %d on path %+v, want %+v", ref, got.Path, want.Path)
		case !equalValues(&got.Object, &want.Object):
			return fmt.Errorf("it has %d as %v, want %v", ref, got, want)
		}
	}
	return checkView(replica, view, observer)
}

func checkEmptyView(viewer ecs.Ref, replica *client.Replica) error {
	for _, ref := range slices.Sorted(maps.Keys(replica.Entities)) {
		if ref != viewer {
			return fmt.Errorf("the client has entity %d, although it has no ViewSet", ref)
		}
	}
	return nil
}

// equalValues compares two values of one field. reflect.DeepEqual is several times slower, and
// treats NaN as unequal to itself.
func equalValues(a, b any) bool {
	switch a := a.(type) {
	case *client.Object:
		b, ok := b.(*client.Object)
		return ok && slices.EqualFunc(a.Values, b.Values, equalValues)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equalValues)
	case map[any]any:
		b, ok := b.(map[any]any)
		return ok && maps.EqualFunc(a, b, equalValues)
	case []byte:
		b, ok := b.([]byte)
		return ok && bytes.Equal(a, b)
	case float64:
		b, ok := b.(float64)
		return ok && cmp.Compare(a, b) == 0
	}
	return a == b
}

func (o *Oracle) checkAvatar(replica *client.Replica, view *components.ViewSet, observer components.Observer) error {
	visible, hardCap := 1, max(o.world.Resource[wire.ViewRules]().HardCap, 1)
	for seen := range view.All() {
		if err := checkSymmetric(o.world, replica.Self().Ref, seen); err != nil {
			return err
		}
		if !o.visibility.IsHiddenFrom(seen, observer) {
			visible++
		}
	}
	if want := min(visible, cmp.Or(view.Limit(), hardCap), hardCap); len(replica.Entities) != want {
		return fmt.Errorf("the replica has %d entities, want %d", len(replica.Entities), want)
	}
	return nil
}

// checkCamera checks a camera's budget and layer. Entities whose entry is delayed by the rate
// limit may be missing from replica.
func (o *Oracle) checkCamera(replica *client.Replica, view *components.ViewSet, _ components.Observer) error {
	camera, _ := o.world.Get[components.Camera](replica.Self().Ref)
	if view.Len() >= max(camera.Budget(), 1) {
		return fmt.Errorf("the camera sees %d other entities, with a budget of %d", view.Len(), camera.Budget())
	}
	delayedCount := 0
	for link := range o.world.Resource[components.Views]().All(o.world.Slot(replica.Self().Ref)) {
		if link.SentMask() == 0 && link.WaitTicks() > 0 {
			delayedCount++
		}
		position, isOnMap := o.world.Shown[components.Position](o.world.RefAt(link.Peer()))
		if !isOnMap || !position.Layers().Has(camera.Layer()) {
			return fmt.Errorf("the camera sees entity %d, which is not on layer %d", o.world.RefAt(link.Peer()), camera.Layer())
		}
	}
	if want := 1 + view.Len() - delayedCount; len(replica.Entities) != want {
		return fmt.Errorf("the replica has %d entities, want %d", len(replica.Entities), want)
	}
	return nil
}

func (o *Oracle) computeAccess(viewer ecs.Ref, view *components.ViewSet, ref ecs.Ref) wire.Access {
	access := wire.Access{Mask: wire.AccessMask(view.Layer(ref)), Subscriptions: view.Subscriptions(ref)}
	if ref == viewer || OwnerOf(o.world, ref) == viewer {
		access.Mask |= wire.AccessOwner | wire.AccessTeam
	}
	if team := TeamOf(o.world, ref); team != 0 && team == TeamOf(o.world, viewer) {
		access.Mask |= wire.AccessTeam
	}
	return access
}

// buildExpected returns the expected replica of ref. It encodes every field that any client may
// see and lets the client's code filter them by access, so that the result does not depend on the
// server's filtering, which is under test.
func (o *Oracle) buildExpected(replica *client.Replica, ref ecs.Ref, access wire.Access, observer components.Observer) (*client.Entity, error) {
	key := expectedKey{ref, access.Filter(), observer}
	if e, ok := o.expected[key]; ok {
		return e, nil
	}
	visible := wire.ClientFilter.Masking(&attr.Mask{Hides: func(ref ecs.Ref) bool { return o.visibility.IsHiddenFrom(ref, observer) }})
	entry := wire.Entry{Ref: ref, Fields: o.world.Engine().Copy(nil, o.world.Slot(ref), visible, false)}
	entry.Access = wire.Access{Mask: 1 | wire.AccessTeam | wire.AccessOwner, Subscriptions: attr.Declared()}
	if position, ok := o.world.Shown[components.Position](ref); ok {
		entry.OnMap, entry.Segment = true, position.Path()
	}
	scratch := replica.Fork(wire.You{})
	err := scratch.Apply(&wire.Frame{Entries: []wire.Entry{entry}, Retags: []wire.Retag{{Ref: ref, Access: access}}})
	o.expected[key] = scratch.Entities[ref]
	return o.expected[key], err
}
