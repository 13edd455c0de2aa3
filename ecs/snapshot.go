package ecs

import (
	"reflect"
	"sync"
	"unsafe"
)

// A non-attribute component, and a field with no attr tag, is written without a setter. A
// transaction therefore takes a shallow copy of such a component on first access, and a
// rollback assigns those fields back.

// A snapshotCache finds the operation that has already copied a component.
type snapshotCache struct {
	firstIndex  int // of the operations since the last savepoint
	recent      [64]int32
	isSuspended bool // in a hook that a rollback compensates instead
}

// SkipSnapshots declares that all of T's fields are written through package attr, so that
// transactions need not copy it.
func (w Engine) SkipSnapshots[T any]() {
	w.ensureComponentType(reflect.TypeFor[T]()).untrackedFields = nil
}

// accessComponent returns component, which may be nil, as a *T for gameplay code. In a
// transaction it first takes a snapshot of any untracked fields.
func (w *World) accessComponent[T any](k *componentType, component unsafe.Pointer) *T {
	if w.transaction.isActive && component != nil && k.untrackedFields != nil {
		w.takeSnapshot(k, (*T)(component))
	}
	return (*T)(component)
}

func (w *World) takeSnapshot[T any](k *componentType, component *T) {
	t, address := &w.transaction, unsafe.Pointer(component)
	if w.parallel || t.isCompensating || t.snapshots.isSuspended {
		return
	}
	cached := &t.snapshots.recent[uintptr(address)>>4%uintptr(len(t.snapshots.recent))]
	if i := int(*cached); i >= t.snapshots.firstIndex && i < len(t.operations) &&
		t.operations[i].kind == opSnapshot && t.operations[i].component == address {
		return
	}
	*cached = int32(len(t.operations))
	var snapshot *T
	if last := len(k.freeSnapshots) - 1; last >= 0 {
		snapshot, k.freeSnapshots = (*T)(k.freeSnapshots[last]), k.freeSnapshots[:last]
	} else {
		snapshot = new(T)
	}
	*snapshot = *component
	w.logOperation(operation{kind: opSnapshot, componentType: k, component: address, pointer: unsafe.Pointer(snapshot)})
}

func (k *componentType) recycleSnapshot(snapshot unsafe.Pointer) {
	const maxFreeSnapshots = 4096
	if len(k.freeSnapshots) < maxFreeSnapshots {
		k.freeSnapshots = append(k.freeSnapshots, snapshot)
	}
}

func (k *componentType) restoreSnapshot(component, snapshot unsafe.Pointer) {
	for _, field := range k.untrackedFields {
		at := func(base unsafe.Pointer) reflect.Value {
			return reflect.NewAt(field.Type, unsafe.Add(base, field.Offset)).Elem()
		}
		at(component).Set(at(snapshot))
	}
}

// findUntrackedFields returns none for a struct that must not be copied, such as one with a mutex.
func findUntrackedFields(goType reflect.Type, hasAttributes bool) (fields []reflect.StructField) {
	for field := range goType.Fields() {
		if _, tagged := field.Tag.Lookup("attr"); hasAttributes && (tagged || field.Index[0] == 0) {
			continue
		}
		if !isCopyable(field.Type) {
			return nil
		}
		fields = append(fields, field)
	}
	return fields
}

func isCopyable(t reflect.Type) bool {
	switch {
	case t.Kind() == reflect.Array:
		return isCopyable(t.Elem())
	case t.Kind() != reflect.Struct:
		return true
	case t.PkgPath() == "sync/atomic" || reflect.PointerTo(t).Implements(reflect.TypeFor[sync.Locker]()):
		return false
	}
	for field := range t.Fields() {
		if !isCopyable(field.Type) {
			return false
		}
	}
	return true
}
