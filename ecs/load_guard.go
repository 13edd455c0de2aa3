package ecs

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"
)

// ErrKept is returned by Add when a hook tries to replace a component that has just been
// loaded from the store. The saved component stays.
var ErrKept = errors.New("the saved one was kept: use components.Equip for those who have none, or Remove it first")

// A loadGuard protects the saved components of one entity while its hooks run.
type loadGuard struct {
	ref           Ref
	protected     []unsafe.Pointer
	beforeDestroy func()
}

// WithLoadGuard runs do while protecting the saved state of ref from code that treats it as a
// new entity: Add does not replace the attribute components that it has now, and Destroy first
// calls beforeDestroy. Login hooks run under this guard.
func (w Engine) WithLoadGuard(ref Ref, beforeDestroy, do func()) {
	defer w.popLoadGuard(w.pushLoadGuard(ref, beforeDestroy))
	do()
}

// pushLoadGuard installs a guard for ref, and returns the previous one for popLoadGuard. The
// two share one backing array, so that loading a world does not allocate here.
func (w *World) pushLoadGuard(ref Ref, beforeDestroy func()) (outer loadGuard) {
	outer = w.loadGuard
	protected := outer.protected
	if slot := w.Slot(ref); slot != 0 {
		for _, k := range w.store.records[slot].archetype.types {
			if k.attrType != nil {
				protected = append(protected, w.store.get(slot, k))
			}
		}
	}
	w.loadGuard = loadGuard{ref, protected, beforeDestroy}
	return outer
}

func (w *World) popLoadGuard(outer loadGuard) {
	outer.protected = w.loadGuard.protected[:len(outer.protected)]
	w.loadGuard = outer
}

// runBeforeDestroy calls beforeDestroy, at most once, if ref is the guarded entity.
func (s *loadGuard) runBeforeDestroy(ref Ref) {
	if before := s.beforeDestroy; before != nil && ref == s.ref {
		s.beforeDestroy = nil
		before()
	}
}

// checkReplace returns ErrKept if the load guard protects ref's component of type k. It also
// logs that once per type, since hooks seldom check Add's error.
func (w *World) checkReplace(ref Ref, k *componentType) error {
	s := &w.loadGuard
	if ref != s.ref || !slices.Contains(s.protected, w.store.get(w.Slot(ref), k)) {
		return nil
	}
	err := fmt.Errorf("a hook tried to replace a loaded entity's %v, and %w", k.goType, ErrKept)
	if warned := w.Resource[replaceWarnings](); !slices.Contains(*warned, k) {
		*warned = append(*warned, k)
		w.log.Warn(err.Error())
	}
	return err
}

// replaceWarnings are the types that checkReplace has logged.
type replaceWarnings []*componentType
