// Package instance runs additional worlds beside the main one, each with its own systems and
// tick, in this process or on instance hosts.
package instance

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/suggest"
)

// A Plan holds the parameters of an instance to open.
type Plan struct {
	Kind string
	// Area is the instance's map, in the main map's units.
	Area space.Rect
	// Projected replicates the instance's entities to the cameras that view Area on the main
	// map.
	Projected bool
	// Lasts is the game time after which the instance closes, or 0 for no limit.
	Lasts time.Duration
	// NoTransfers declares that lent units never transfer anything, such as items, to other
	// entities. It skips the checkpoint of all lent units at each death or departure, so a
	// failure restores them to their state at [Lend].
	NoTransfers bool
}

// ErrClosed is returned for an instance that has ended, or is about to.
var ErrClosed = errors.New("there is no such instance, or it is closing")

// ErrStopping is returned by Open while the server shuts down.
var ErrStopping = errors.New("the server is stopping")

// Open starts an instance. It returns an unsaved entity that represents the instance until it
// ends, and to which the game may add components. Destroying that entity closes it.
func Open(w *ecs.World, plan Plan) (ecs.Ref, error) {
	mgr := w.Resource[manager]()
	area, size := plan.Area, plan.Area.Max.Minus(plan.Area.Min)
	switch _, known := mgr.kinds[plan.Kind]; {
	case mgr.kinds == nil:
		return 0, errors.New(`only the main world opens instances, with the "instances" system on`)
	case !known:
		return 0, fmt.Errorf("there is no kind of instance %q: declare it with throng.Instance%s", plan.Kind, suggest.Hint(plan.Kind, slices.Sorted(maps.Keys(mgr.kinds))))
	case size.X < 0 || size.Y < 0 || min(area.Min.X, area.Min.Y) < 0 || max(area.Max.X, area.Max.Y) >= space.MaxSide:
		return 0, fmt.Errorf("the area %v is empty, or is not within 0 to %d", area, space.MaxSide-1)
	case plan.Projected && (!w.Bounds().Contains(area.Min) || !w.Bounds().Contains(area.Max)):
		return 0, fmt.Errorf("the area %v cannot be projected, as the main map is %v", area, w.Bounds())
	case mgr.stopping:
		return 0, ErrStopping
	case len(mgr.instances) >= mgr.settings.Max:
		return 0, fmt.Errorf("%d instances are open: close some, or raise systems.instances.max", len(mgr.instances))
	}
	return mgr.openInstance(plan), nil
}

// Close ends an instance within a few ticks. Its lent units return with their final state, to
// the positions from which they were lent.
func Close(w *ecs.World, instance ecs.Ref) {
	if inst := w.Resource[manager]().byRef[instance]; inst != nil {
		inst.close()
	}
}

// Lend migrates unit to the point at in instance, with the same ref and its attribute
// components. It leaves the main world as it would for a restart: removal hooks run with
// Saves.Unloading true, and OnAdd hooks run in the world where it arrives.
//
// If the instance or the server fails, the unit is restored from its last checkpoint. One is
// taken now, and one whenever a lent unit dies in the instance or the instance sends a unit or a
// message to the main world.
func Lend(w *ecs.World, unit, instance ecs.Ref, at space.Point) error {
	mgr := w.Resource[manager]()
	switch inst := mgr.byRef[instance]; {
	case inst == nil || inst.closing:
		return ErrClosed
	case !w.Alive(unit) || w.Resource[components.Saves]().Unloading(unit):
		return fmt.Errorf("cannot lend %d: %w", unit, ecs.ErrNoEntity)
	case w.Has[components.Player](unit) || mgr.byRef[unit] != nil:
		return fmt.Errorf("cannot lend %d: players and instances stay in the main world, so lend the units that a player owns", unit)
	default:
		mgr.lendUnit(inst, unit, at)
		return nil
	}
}

// Holding returns the instance that has a lent or projected unit, or 0.
func Holding(w *ecs.World, unit ecs.Ref) ecs.Ref {
	if inst := w.Resource[manager]().findHolder(unit); inst != nil {
		return inst.ref
	}
	return 0
}

// OnLost calls hook when a lent unit has been destroyed in its instance.
func OnLost(w *ecs.World, hook func(unit, instance ecs.Ref)) {
	mgr := w.Resource[manager]()
	mgr.onLost = append(mgr.onLost, wrapHook(w, hook))
}

// OnEnd calls hook when an instance has ended and its lent units are back. The
// error says why it failed, if it did. Its entity is destroyed after the hooks.
func OnEnd(w *ecs.World, hook func(instance ecs.Ref, err error)) {
	mgr := w.Resource[manager]()
	mgr.onEnd = append(mgr.onEnd, wrapHook(w, hook))
}

// wrapHook makes each call of hook a transaction, timed as part of the system that is
// registering it. Like a removal hook, it also runs while that system is disabled.
func wrapHook[A, B any](w *ecs.World, hook func(A, B)) func(A, B) {
	run := w.Engine().CallbackRunner("an instance hook")
	return func(a A, b B) { run(func() { hook(a, b) }) }
}

var errNotInInstance = errors.New("this is the main world, and no instance")

// SendHome moves a unit from an instance to a point in the main world. The unit
// may have been lent, or spawned in the instance.
func SendHome(w *ecs.World, unit ecs.Ref, at space.Point) error {
	in := w.Resource[instanceRuntime]()
	switch {
	case in.ref == 0:
		return errNotInInstance
	case !w.Alive(unit) || w.Resource[components.Saves]().Unloading(unit):
		return fmt.Errorf("cannot send %d home: %w", unit, ecs.ErrNoEntity)
	}
	in.sendHome(unit, at)
	return nil
}

// End closes the instance w from one of its own systems, at the end of this tick.
func End(w *ecs.World) {
	in := w.Resource[instanceRuntime]()
	w.Engine().AfterCommit(func() { in.ending = true })
}

// OnClose calls hook in an instance after its last tick, before lent units return.
func OnClose(w *ecs.World, hook func()) {
	in, run := w.Resource[instanceRuntime](), w.Engine().CallbackRunner("an OnClose hook")
	in.onClose = append(in.onClose, func() { run(hook) })
}
