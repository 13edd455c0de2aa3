package ecs

import (
	"reflect"
	"slices"
	"unsafe"
)

// A hook is a gameplay callback for the addition or removal of a component.
type hook struct {
	call      componentHook
	owner     any // the system's name, or the resource
	isRemoval bool
	isFirst   bool // of its owner's hooks for this component type and direction
	// isPaired says that its owner also hooks the opposite direction. A rollback then calls
	// those hooks, so that an index which the two maintain stays correct.
	isPaired bool
}

// engineHooks are the built-in systems' hooks, which run once a change is committed.
type engineHooks []componentHook

func (hooks engineHooks) run(ref Ref, component unsafe.Pointer) {
	for _, call := range hooks {
		call(ref, component)
	}
}

// OnAdd calls hook whenever an entity gains a T, and now for those that have one.
// A system that was off gets the calls that it missed when it is turned on.
func (w *World) OnAdd[T any](hook func(Ref, *T)) {
	k := w.ensureComponentType(reflect.TypeFor[T]())
	call := func(ref Ref, c unsafe.Pointer) { hook(ref, w.accessComponent[T](k, c)) }
	k.addHook(w.hookOwner(), false, w.Switch().guardAdded(k, call))
	for ref, c := range w.Each[T]() {
		w.Engine().WithRunRand(func() { w.runHooksForExisting(ref, func() { hook(ref, c) }) })
	}
}

// OnRemove calls hook just before an entity loses its T, including when it is destroyed. So
// that a system can release its state for the entity, hook runs even while the system is
// disabled, unless the T was also added in that time.
func (w *World) OnRemove[T any](hook func(Ref, *T)) {
	k := w.ensureComponentType(reflect.TypeFor[T]())
	call := func(ref Ref, c unsafe.Pointer) { hook(ref, w.accessComponent[T](k, c)) }
	k.addHook(w.hookOwner(), true, w.Switch().guardRemoved(k, call))
}

// OnAdd is [World.OnAdd] for state that a rollback could not restore: it calls hook once
// the addition is committed.
func (w Engine) OnAdd[T any](hook func(Ref, *T)) {
	k := w.ensureComponentType(reflect.TypeFor[T]())
	k.engineAddHooks = append(k.engineAddHooks, func(ref Ref, c unsafe.Pointer) { hook(ref, (*T)(c)) })
	for ref, c := range w.Each[T]() {
		hook(ref, c)
	}
}

// OnRemove is [Engine.OnAdd] for removals. The entity still has its slot, and must not be changed.
func (w Engine) OnRemove[T any](hook func(Ref, *T)) {
	w.ensureComponentType(reflect.TypeFor[T]()).addEngineRemovalHook(hook)
}

func (k *componentType) addEngineRemovalHook[T any](hook func(Ref, *T)) {
	k.engineRemoveHooks = append(k.engineRemoveHooks, func(ref Ref, c unsafe.Pointer) { hook(ref, (*T)(c)) })
}

func (w *World) hookOwner() any {
	if w.initializing != nil {
		return w.initializing
	}
	return w.running
}

func (k *componentType) hooks(isRemoval bool) *[]*hook {
	if isRemoval {
		return &k.removeHooks
	}
	return &k.addHooks
}

func (k *componentType) addHook(owner any, isRemoval bool, call componentHook) {
	hooks := k.hooks(isRemoval)
	added := &hook{call: call, owner: owner, isRemoval: isRemoval}
	added.isFirst = !slices.ContainsFunc(*hooks, func(other *hook) bool { return other.owner == owner })
	for _, opposite := range *k.hooks(!isRemoval) {
		if opposite.owner == owner {
			opposite.isPaired, added.isPaired = true, true
		}
	}
	*hooks = append(*hooks, added)
}

// runHook makes a hook part of the running transaction, or else a transaction of its own.
func (w *World) runHook(h *hook, ref Ref, k *componentType, component unsafe.Pointer) {
	t := &w.transaction
	switch {
	case t.isCompensating:
	case !t.isActive && h.isRemoval:
		w.Engine().RunTransaction("an OnRemove hook", func() { h.call(ref, component) })
	case !t.isActive:
		w.Engine().RunTransaction("an OnAdd hook", func() { h.call(ref, component) })
	case !h.isPaired:
		h.call(ref, component)
	default:
		w.runPairedHook(h, ref, k, component)
	}
}

func (w *World) runPairedHook(h *hook, ref Ref, k *componentType, component unsafe.Pointer) {
	t := &w.transaction
	// Logged first, so that the compensation follows the undoing of the hook's own changes.
	index := len(t.operations)
	w.logOperation(operation{kind: opHookStarted, ref: ref, componentType: k, component: component, pointer: unsafe.Pointer(h)})
	defer func(wasSuspended bool) { t.snapshots.isSuspended = wasSuspended }(t.snapshots.isSuspended)
	t.snapshots.isSuspended = true
	h.call(ref, component)
	if h.isFirst {
		t.operations[index].kind = opHookReturned
	}
}

// compensateHook runs the same owner's opposite hooks for a hook call that is being rolled
// back.
func (w *World) compensateHook(op *operation) {
	undone := (*hook)(op.pointer)
	for _, opposite := range *op.componentType.hooks(!undone.isRemoval) {
		if opposite.owner == undone.owner {
			w.compensate("a hook that a rollback called", func() { opposite.call(op.ref, op.component) })
		}
	}
}

func (w *World) runAddHooks(ref Ref, slot Slot, k *componentType, component unsafe.Pointer) {
	isPresent := func() bool { return w.RefAt(slot) == ref && w.store.get(slot, k) == component } // an earlier hook may have undone it
	if len(k.engineAddHooks) > 0 && isPresent() {
		if w.transaction.isActive {
			w.logOperation(operation{kind: opNotifyAdd, ref: ref, componentType: k, component: component})
		} else {
			k.engineAddHooks.run(ref, component)
		}
	}
	for _, h := range k.addHooks {
		if isPresent() {
			w.runHook(h, ref, k, component)
		}
	}
}

type componentKey struct {
	slot          Slot
	componentType *componentType
}

// runRemovalHooks runs each of a component's removal hooks exactly once, even if one of them
// destroys the entity and so re-enters this function. w.removalProgress counts the hooks that
// have started, until the caller deletes the entry.
func (w *World) runRemovalHooks(ref Ref, slot Slot, k *componentType) {
	key, component := componentKey{slot, k}, w.store.get(slot, k)
	for w.removalProgress[key] < len(k.removeHooks) && w.RefAt(slot) == ref {
		w.removalProgress[key]++
		w.runHook(k.removeHooks[w.removalProgress[key]-1], ref, k, component)
	}
}
