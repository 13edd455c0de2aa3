package ecs

import (
	"cmp"
	"maps"
	"slices"
	"unsafe"
)

type componentHook = func(Ref, unsafe.Pointer)

// A hookBacklog keeps a system's OnAdd and OnRemove calls paired while the system is disabled.
// It records the components added in that time, and runMissedAddHooks replays their OnAdd
// hooks when the system is enabled again. A component that is added and removed while the
// system is disabled triggers neither hook.
type hookBacklog struct {
	addHooks     map[*componentType][]componentHook // has a key for every type with an OnAdd or OnRemove hook
	missed       map[componentKey]missedAdd         // keyed by slot, so that its size is bounded by the world's
	nextSequence int
}

type missedAdd struct {
	componentKey
	ref       Ref
	component unsafe.Pointer
	sequence  int
}

// guardAdded wraps an OnAdd hook so that it is postponed while its system is disabled.
func (s *Switch) guardAdded(k *componentType, hook componentHook) componentHook {
	if s == nil {
		return hook
	}
	s.trackMissedAdds(k)
	s.backlog.addHooks[k] = append(s.backlog.addHooks[k], hook)
	return func(ref Ref, c unsafe.Pointer) {
		// OnRemove hooks run while the system is disabled too, so a rollback must be able to
		// compensate for them with this hook.
		if s.isOn || s.world.transaction.isCompensating && s.hasSeenAdd(ref, k, c) {
			s.runAsSystem(func() { hook(ref, c) })
		}
	}
}

// guardRemoved wraps an OnRemove hook so that it is skipped for a component whose OnAdd hooks
// are still postponed. For other components it runs even while the system is disabled, because
// the entity could not be read by a later call.
func (s *Switch) guardRemoved(k *componentType, hook componentHook) componentHook {
	if s == nil {
		return hook
	}
	s.trackMissedAdds(k)
	return func(ref Ref, c unsafe.Pointer) {
		if s.hasSeenAdd(ref, k, c) {
			s.runAsSystem(func() { hook(ref, c) })
		}
	}
}

// hasSeenAdd reports whether component is absent from the backlog of postponed additions.
func (s *Switch) hasSeenAdd(ref Ref, k *componentType, component unsafe.Pointer) bool {
	return len(s.backlog.missed) == 0 || s.backlog.missed[componentKey{s.world.Slot(ref), k}].component != component
}

// trackMissedAdds registers, once per type, a hook that records additions of k while the
// system is disabled.
func (s *Switch) trackMissedAdds(k *componentType) {
	b := &s.backlog
	if b.addHooks == nil {
		b.addHooks, b.missed = map[*componentType][]componentHook{}, map[componentKey]missedAdd{}
	}
	if _, isTracked := b.addHooks[k]; isTracked {
		return
	}
	b.addHooks[k] = nil
	k.addHook(b, false, func(ref Ref, c unsafe.Pointer) {
		if s.isOn {
			return
		}
		key := componentKey{s.world.Slot(ref), k}
		replaced, wasMissed := b.missed[key]
		b.missed[key], b.nextSequence = missedAdd{key, ref, c, b.nextSequence}, b.nextSequence+1
		if wasMissed {
			s.world.OnRollback(func() { b.missed[key] = replaced })
		}
	})
}

// runMissedAddHooks runs the postponed OnAdd hooks, in the order of the additions.
func (s *Switch) runMissedAddHooks() {
	w, b := s.world, &s.backlog
	for _, a := range slices.SortedFunc(maps.Values(b.missed), func(a, b missedAdd) int { return cmp.Compare(a.sequence, b.sequence) }) {
		delete(b.missed, a.componentKey)
		s.runTransaction("an OnAdd hook", func() {
			w.runHooksForExisting(a.ref, func() {
				for _, hook := range b.addHooks[a.componentType] {
					if w.store.get(w.Slot(a.ref), a.componentType) == a.component {
						hook(a.ref, a.component)
					}
				}
			})
		})
	}
}

// SetBeforeHookDestroy sets a callback that runs before an existing entity is destroyed by an
// OnAdd hook of a system that has just been enabled. The server uses it to unload a player
// first, so that their stored record is not deleted.
func (w Engine) SetBeforeHookDestroy(beforeDestroy func(Ref)) { w.beforeHookDestroy = beforeDestroy }

// runHooksForExisting runs OnAdd hooks for an entity that existed before they were active. If
// the entity may have been loaded from a store, they run under a load guard.
func (w *World) runHooksForExisting(ref Ref, hooks func()) {
	var beforeDestroy func()
	if w.isEnablingSystem && w.beforeHookDestroy != nil {
		beforeDestroy = func() { w.beforeHookDestroy(ref) }
	}
	if ref <= w.lastLoaded {
		w.Engine().WithLoadGuard(ref, beforeDestroy, hooks)
		return
	}
	if beforeDestroy != nil {
		defer w.popLoadGuard(w.loadGuard)
		w.loadGuard.ref, w.loadGuard.beforeDestroy = ref, beforeDestroy
	}
	hooks()
}
