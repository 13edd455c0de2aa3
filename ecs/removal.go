package ecs

import (
	"reflect"
	"unsafe"

	"github.com/throng-go/throng/ecs/attr"
)

// A lifePhase says which changes an entity accepts while its removal hooks run.
type lifePhase uint8

const (
	live       lifePhase = iota
	loggingOut           // Add and Remove
	unloading            // Add
	destroying           // neither
)

// Destroy destroys an entity immediately, and reports whether it was alive.
func (w *World) Destroy(ref Ref) bool {
	w.mustBeSerial("destroy")
	w.loadGuard.runBeforeDestroy(ref)
	return w.destroy(ref, w.ownSlot(ref), destroying, nil, nil)
}

// Unload is like Destroy, for an entity that is stored elsewhere, so its removal hooks may
// still add components. The hooks for T run first, and may remove components too. Once the
// removal is committed, keep is called while the entity can still be read.
func (w Engine) Unload[T any](ref Ref, keep func()) {
	w.mustBeSerial("unload")
	w.destroy(ref, w.ownSlot(ref), unloading, w.store.types[reflect.TypeFor[T]()], keep)
}

func (w *World) destroy(ref Ref, slot Slot, phase lifePhase, first *componentType, keep func()) bool {
	if slot == 0 || w.store.records[slot].phase != live {
		return false
	}
	// Deferred, so that the destruction completes even if the caller recovers from a hook's
	// panic.
	defer w.markDestroyed(ref, slot, keep)
	if len(w.removalProgress) > 0 {
		w.restoreProgressOnRollback(slot)
	}
	if w.store.get(slot, first) != nil {
		w.store.records[slot].phase = loggingOut
		w.runRemovalHooks(ref, slot, first)
	}
	w.store.records[slot].phase = phase
	for visited := (*archetype)(nil); visited != w.store.records[slot].archetype; { // hooks may add components
		visited = w.store.records[slot].archetype
		for _, k := range visited.types {
			if len(k.removeHooks) > 0 && w.store.get(slot, k) != nil {
				w.runRemovalHooks(ref, slot, k)
			}
		}
	}
	return true
}

// restoreProgressOnRollback handles an entity that is destroyed by one of its own removal
// hooks. If that hook is rolled back, the outer removal resumes at the next hook.
func (w *World) restoreProgressOnRollback(slot Slot) {
	for _, k := range w.store.records[slot].archetype.types {
		key := componentKey{slot, k}
		if count, isInProgress := w.removalProgress[key]; isInProgress {
			w.OnRollback(func() { w.removalProgress[key] = count })
		}
	}
}

// markDestroyed makes an entity whose removal hooks have run invisible to gameplay. In a
// transaction, finishDestroy is deferred to the commit.
func (w *World) markDestroyed(ref Ref, slot Slot, keep func()) {
	w.store.records[slot].phase = destroying
	for _, k := range w.store.records[slot].archetype.types {
		if len(k.removeHooks) > 0 {
			delete(w.removalProgress, componentKey{slot, k})
		}
		k.release(w.store.get(slot, k))
	}
	if keep != nil {
		w.Engine().AfterCommit(keep)
	}
	if !w.transaction.isActive {
		w.finishDestroy(ref, slot)
		return
	}
	w.store.hide(slot)
	w.transaction.removalCount++
	w.logOperation(operation{kind: opDestroy, ref: ref, slot: slot})
}

func (w *World) finishDestroy(ref Ref, slot Slot) {
	for _, k := range w.store.records[slot].archetype.types {
		k.engineRemoveHooks.run(ref, w.store.get(slot, k))
	}
	for _, hook := range w.destroyedHooks {
		hook(slot)
	}
	w.timers.releaseEntity(slot)
	w.store.destroy(slot)
}

// Remove takes a component from an entity, and reports whether it had one.
func (w *World) Remove[T any](ref Ref) bool {
	w.mustBeSerial("remove a component")
	return w.remove(ref, w.store.types[reflect.TypeFor[T]()], loggingOut)
}

// remove does nothing to an entity that is past lastPhase.
func (w *World) remove(ref Ref, k *componentType, lastPhase lifePhase) bool {
	slot := w.Slot(ref)
	component := w.store.get(slot, k)
	if component == nil || w.store.records[slot].phase > lastPhase || w.removalProgress[componentKey{slot, k}] > 0 {
		return false
	}
	defer w.detach(ref, slot, k, component)
	w.runRemovalHooks(ref, slot, k)
	return true
}

// detach removes a component whose removal hooks have run.
func (w *World) detach(ref Ref, slot Slot, k *componentType, component unsafe.Pointer) {
	delete(w.removalProgress, componentKey{slot, k})
	if w.RefAt(slot) != ref { // a hook has destroyed the entity
		return
	}
	k.release(component)
	w.store.remove(slot, k)
	if !w.transaction.isActive {
		w.finishRemove(ref, slot, k, component)
		return
	}
	w.transaction.removalCount++
	w.logOperation(operation{kind: opRemove, ref: ref, slot: slot, componentType: k, component: component})
}

func (w *World) finishRemove(ref Ref, slot Slot, k *componentType, component unsafe.Pointer) {
	k.engineRemoveHooks.run(ref, component)
	for _, tracker := range w.trackers {
		tracker.recordRemoval(slot, k)
	}
}

func (k *componentType) release(component unsafe.Pointer) {
	if k.holder != nil {
		k.holder.Release((*attr.Node)(component))
	}
}

func (w *World) undoSpawn(slot Slot) {
	for _, k := range w.store.records[slot].archetype.types {
		k.forget(w.store.get(slot, k))
	}
	w.store.destroy(slot)
}

func (w *World) undoAdd(slot Slot, k *componentType) {
	k.forget(w.store.get(slot, k))
	w.store.remove(slot, k)
}

func (k *componentType) forget(component unsafe.Pointer) {
	if k.holder != nil {
		k.holder.Forget((*attr.Node)(component))
	}
}
