package ecs

import (
	"fmt"

	"github.com/throng-go/throng/ecs/attr"
)

// A Restorer is a System, such as persist, that restores the state of an earlier run.
type Restorer interface {
	System
	// Restore runs before any system's Setup.
	Restore(w *World) error
	// CheckSetup runs after each system's Setup.
	CheckSetup(w *World, system string) error
}

// Resume sets the current tick, and makes new refs greater than lastRef. It is for a Restorer.
func (w Engine) Resume(tick int64, lastRef Ref) {
	w.tick, w.refs.last = tick, max(w.refs.last, lastRef)
	w.randomness.setTick(tick)
}

// LastRef returns the most recently allocated ref.
func (w Engine) LastRef() Ref { return w.refs.last }

// OnDestroyed calls hook as the last step of each Destroy, after all removal
// hooks. The entity can still be read, and must not be changed.
func (w Engine) OnDestroyed(hook func(Slot)) { w.destroyedHooks = append(w.destroyedHooks, hook) }

// OnLoaded calls hook for each entity that is loaded or migrated in under its existing ref,
// before its OnAdd hooks. hook must not change the entity.
func (w Engine) OnLoaded(hook func(Slot)) { w.loadedHooks = append(w.loadedHooks, hook) }

// SpawnStored is like Spawn, for an entity that the tracker's consumer already has under ref.
// Only later edits count as changes, including those by OnAdd hooks. beforeHooks runs just
// before those hooks.
func (f *ChangeTracker) SpawnStored(ref Ref, components []attr.Value, beforeHooks func(Slot)) error {
	w := f.w
	if ref == 0 || ref > w.refs.last || w.Slot(ref) != 0 {
		return fmt.Errorf("ref %d is in use, or was never allocated", ref)
	}
	values := make([]any, len(components))
	for i, c := range components {
		values[i] = c
	}
	w.spawn(ref, values, func(slot Slot) {
		delete(f.removed, slot) // left by the slot's previous entity
		for _, c := range components {
			attr.Clear(c, f.consumer)
		}
		beforeHooks(slot)
	})
	return nil
}

// SpawnMigrated is like Spawn, for an entity that migrates from another world and keeps its
// ref. OnAdd hooks cannot replace its components. beforeHooks runs just before them.
func (w Engine) SpawnMigrated(ref Ref, components []any, beforeHooks func(Slot)) error {
	if ref == 0 || w.Slot(ref) != 0 {
		return fmt.Errorf("ref %d is in use", ref)
	}
	w.spawn(ref, components, beforeHooks)
	return nil
}
