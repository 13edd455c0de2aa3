package components

import (
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
)

// Views is the resource that holds every ViewSet's links. Games need it only to
// replace a built-in system.
type Views struct {
	links.Table
	// LookQueue holds the cameras that are new, or on which Look has been called.
	LookQueue ecs.Queue
	// RemoteLookQueue is LookQueue for the cameras whose views a gateway computes.
	RemoteLookQueue ecs.Queue
	// ReleaseCamera frees the camera system's state for a camera whose view moves to a
	// gateway. That system sets it.
	ReleaseCamera func(camera ecs.Slot)

	visibility             *VisibilityIndex
	remote                 ecs.Bits // the viewers whose views a gateway computes
	enterHooks, leaveHooks []func(viewer, seen ecs.Ref)
}

// Init is called by World.Resource.
func (v *Views) Init(w *ecs.World) {
	v.World, v.visibility = w, w.Resource[VisibilityIndex]()
	engine := w.Engine()
	engine.SkipSnapshots[ViewSet]()
	engine.SkipSnapshots[Camera]()
	w.OnAdd(v.openView)
	engine.OnRemove(func(ref ecs.Ref, view *ViewSet) { v.closeView(w.Slot(ref), view) })
	w.OnRemoveShown(func(ref ecs.Ref, _ *Position) { v.RemoveFromViews(w.Slot(ref)) })
	w.OnAdd(func(ref ecs.Ref, _ *Position) { w.Remove[Camera](ref) })
	w.OnAdd(func(ref ecs.Ref, camera *Camera) {
		w.Remove[Position](ref)
		if w.Has[Camera](ref) { // a hook may have destroyed it
			engine.AfterCommit(func() {
				camera.world, camera.slot = w, w.Slot(ref)
				v.SetRemote(camera, false)
			})
		}
	})
	engine.OnRemove(func(ref ecs.Ref, camera *Camera) {
		camera.lookQueue, camera.isRemote = nil, false
		v.remote.Remove(w.Slot(ref))
		v.SetOneWay(w.Slot(ref), false)
	})
}

// openView attaches view to the table at once, so that login hooks can use it. If that would
// remove links, which a rollback cannot restore, it waits for the commit.
func (v *Views) openView(ref ecs.Ref, view *ViewSet) {
	slot := v.World.Slot(ref)
	open := func() {
		view.table, view.slot = v, slot
		v.AddViewer(slot)
	}
	if set := v.Sets.Get(slot); set.Viewer || set.Count > 0 || view.table != nil {
		v.World.Engine().AfterCommit(open)
		return
	}
	open()
	v.World.OnRollback(func() { v.closeView(slot, view) })
}

func (v *Views) closeView(slot ecs.Slot, view *ViewSet) {
	v.RemoveViewer(slot)
	view.table = nil
}

// SetRemote moves a camera's view to a gateway, or back if isRemote is false. It removes the
// camera's links.
func (v *Views) SetRemote(camera *Camera, isRemote bool) {
	v.SetOneWay(camera.slot, !isRemote)
	camera.isRemote, camera.lookQueue = isRemote, &v.RemoteLookQueue
	if !isRemote {
		v.remote.Remove(camera.slot)
		camera.lookQueue = &v.LookQueue
		v.LookQueue.Push(camera.slot)
		return
	}
	v.remote.Add(camera.slot)
	if v.ReleaseCamera != nil {
		v.ReleaseCamera(camera.slot)
	}
}

// AppendSentRefs appends to dst the entities that viewer's client has: those that it has
// been sent an entry for, and no leave yet.
func (v *Views) AppendSentRefs(dst []ecs.Ref, viewer ecs.Slot) []ecs.Ref {
	v.FlushInvalidations()
	dst = append(dst, v.DirtyLinks[viewer].Leaves...)
	if v.Sets[viewer].Self.SentMask() != 0 {
		dst = append(dst, v.World.RefAt(viewer))
	}
	for link := range v.All(viewer) {
		if link.SentMask() != 0 {
			dst = append(dst, v.World.RefAt(link.Peer()))
		}
	}
	return dst
}

// OnEnter calls hook, during viewcommit, whenever an entity of this world has entered a
// view. Hooks may change the world freely, so either entity may already be destroyed.
func OnEnter(w *ecs.World, hook func(viewer, seen ecs.Ref)) {
	v := w.Resource[Views]()
	v.Logging, v.enterHooks = true, append(v.enterHooks, wrapHook(w, hook))
}

// OnLeave is like OnEnter, for an entity that has left a view.
func OnLeave(w *ecs.World, hook func(viewer, seen ecs.Ref)) {
	v := w.Resource[Views]()
	v.Logging, v.leaveHooks = true, append(v.leaveHooks, wrapHook(w, hook))
}

// wrapHook returns a function that runs hook in a transaction, and skips it while the system
// that registered it is disabled.
func wrapHook[A, B any](w *ecs.World, hook func(A, B)) func(A, B) {
	system := w.Switch()
	return func(a A, b B) { runHook(w, system, func() { hook(a, b) }) }
}

// runHook runs hook in a transaction, unless system is disabled, and returns false if it
// panicked. system is nil for a hook that is never disabled.
func runHook(w *ecs.World, system *ecs.Switch, hook func()) (returned bool) {
	return !system.On() || w.Engine().RunTransaction("a hook", func() { system.Run(hook) })
}

// RunViewHooks calls the OnEnter and OnLeave hooks for each event in Log, including the
// events that those hooks cause, and empties Log.
func (v *Views) RunViewHooks() {
	for i := 0; v.Logging; i++ {
		if i == len(v.Log) {
			v.FlushInvalidations()
			if i == len(v.Log) {
				break
			}
		}
		entry, hooks := v.Log[i], v.leaveHooks
		if entry.Entered {
			hooks = v.enterHooks
		}
		for _, hook := range hooks {
			hook(entry.Viewer, entry.Seen)
		}
	}
	v.Log = v.Log[:0]
}
