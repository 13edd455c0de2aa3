package ecs

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/yohamta/donburi/component"

	"github.com/throng-go/throng/ecs/attr"
)

// A Ref is an entity's permanent ID. It is never reused, so a stale or forged one matches no
// entity. Zero refers to nothing.
type Ref = attr.Ref

// ErrNoEntity is returned for a ref that names no living entity.
var ErrNoEntity = errors.New("there is no such entity")

// Spawn creates an entity. Each component is a pointer to a struct, which the
// world keeps: an attribute struct is sent to clients, and any other stays on
// the server. Spawn panics on what can only be a bug, such as two components of
// one type.
func (w *World) Spawn(components ...any) Ref { return w.spawn(0, components, nil) }

// spawn allocates a new ref if ref is 0. A non-nil beforeHooks marks the entity as loaded from
// a store or another world, and is called before its OnAdd hooks.
func (w *World) spawn(ref Ref, components []any, beforeHooks func(Slot)) Ref {
	layout := w.buildLayout(w.store.base, components)
	if ref == 0 {
		ref = w.refs.allocate()
	}
	if beforeHooks != nil && w.transaction.isActive {
		w.OnRollback(func() {
			w.halt(fmt.Errorf("a panic in tick %d could not be rolled back, since entity %d had been loaded", w.tick, ref))
		})
	}
	slot := w.create(ref, layout, components)
	if beforeHooks != nil {
		beforeHooks(slot)
		for _, hook := range w.loadedHooks {
			hook(slot)
		}
		w.lastLoaded = max(w.lastLoaded, ref)
		defer w.popLoadGuard(w.pushLoadGuard(ref, nil)) // the hooks may treat it as a new entity
	}
	for i, c := range components {
		w.runAddHooks(ref, slot, layout[1+i].(*componentType), reflect.ValueOf(c).UnsafePointer())
	}
	return ref
}

// buildLayout validates components, and returns base followed by their types. If base is the
// replica base type, those are replica types too.
func (w *World) buildLayout(base *componentType, components []any) []component.IComponentType {
	w.mustBeSerial("spawn")
	if w.store.world.Len() >= MaxEntities {
		panic(fmt.Errorf("ecs: a world holds at most %d entities", MaxEntities))
	}
	layout := append(make([]component.IComponentType, 0, 1+len(components)), base)
	for _, c := range components {
		k, err := w.validateComponent(c)
		if err == nil && base != w.store.base {
			k = w.ensureReplicaType(k)
		}
		if err == nil && slices.Contains(layout, component.IComponentType(k)) {
			err = fmt.Errorf("ecs: an entity can have only one %v", k.goType)
		}
		if err != nil {
			panic(err)
		}
		layout = append(layout, k)
	}
	return layout
}

func (w *World) create(ref Ref, layout []component.IComponentType, components []any) Slot {
	slot := w.store.create(ref, layout)
	if w.transaction.isActive {
		w.logOperation(operation{kind: opSpawn, slot: slot})
	}
	for i, c := range components {
		w.attach(slot, layout[1+i].(*componentType), c)
	}
	return slot
}

// Alive reports whether ref names an entity of this world.
func (w *World) Alive(ref Ref) bool { return w.ownSlot(ref) != 0 }

// ownSlot is like Slot, but returns 0 for a mirrored entity.
func (w *World) ownSlot(ref Ref) Slot {
	if slot := w.Slot(ref); !w.IsMirrored(slot) {
		return slot
	}
	return 0
}

// Len returns the number of entities.
func (w *World) Len() int { return len(w.store.slots) - w.store.mirroredCount }

// Get returns an entity's component of type T, if it has one. The pointer stays
// valid for as long as the entity keeps the component.
func (w *World) Get[T any](ref Ref) (*T, bool) {
	k := w.store.types[reflect.TypeFor[T]()]
	c := w.accessComponent[T](k, w.store.get(w.Slot(ref), k))
	return c, c != nil
}

// Has reports whether an entity has a component of type T.
func (w *World) Has[T any](ref Ref) bool {
	return w.store.get(w.Slot(ref), w.store.types[reflect.TypeFor[T]()]) != nil
}

// Add gives an entity a component, replacing any other of that type. In the OnAdd hooks of an
// entity that was loaded from the store, it does not replace a saved component, and returns
// [ErrKept].
func (w *World) Add[T any](ref Ref, c *T) error {
	w.mustBeSerial("add a component")
	if old, had := w.Get[T](ref); had && old == c {
		return nil
	}
	k, err := w.validateComponent(c)
	if err == nil {
		err = w.checkReplace(ref, k)
	}
	if err != nil {
		return err
	}
	w.remove(ref, k, unloading)
	return w.add(ref, w.ownSlot(ref), k, c)
}

func (w *World) add(ref Ref, slot Slot, k *componentType, c any) error {
	if slot == 0 || w.store.records[slot].phase == destroying {
		return fmt.Errorf("cannot add %v to %d: %w", k.goType, ref, ErrNoEntity)
	}
	if w.store.get(slot, k) != nil {
		return fmt.Errorf("cannot add %v to %d from the hook for its removal", k.goType, ref)
	}
	w.store.add(slot, k)
	if w.transaction.isActive {
		w.logOperation(operation{kind: opAdd, slot: slot, componentType: k})
	}
	w.attach(slot, k, c)
	w.runAddHooks(ref, slot, k, reflect.ValueOf(c).UnsafePointer())
	return nil
}

// validateComponent returns the type of c, and an error if c cannot be a component.
func (w *World) validateComponent(c any) (*componentType, error) {
	v := reflect.ValueOf(c)
	if v.Kind() != reflect.Pointer || v.Elem().Kind() != reflect.Struct {
		return nil, fmt.Errorf("ecs: a component is a non-nil pointer to a struct, and this %T is not", c)
	}
	k := w.ensureComponentType(v.Type().Elem())
	switch {
	case k.attrType == nil:
		return k, nil
	case k.attrType.Component == 0:
		return nil, fmt.Errorf("ecs: %v needs an //attr:component line with a number to be a component", k.goType)
	default:
		return k, attr.CanHold(c.(attr.Value))
	}
}

func (w *World) ensureComponentType(goType reflect.Type) *componentType {
	if k, ok := w.store.types[goType]; ok {
		return k
	}
	k := w.newComponentType(goType, false)
	w.store.types[goType] = k
	return k
}

func (w *World) newComponentType(goType reflect.Type, isReplica bool) *componentType {
	k := w.store.newComponentType(goType)
	k.isReplica = isReplica
	if v, ok := reflect.Zero(reflect.PointerTo(goType)).Interface().(attr.Value); ok {
		k.attrType = attr.TypeOf(v)
		k.holder = attr.NewHolder(func(slot int) { w.markDirty(Slot(slot), k) }, w.transaction.attributes)
		for _, tracker := range w.trackers {
			tracker.trackType(k)
		}
	}
	if !isReplica {
		k.untrackedFields = findUntrackedFields(goType, k.attrType != nil)
	}
	return k
}

func (w *World) markDirty(slot Slot, k *componentType) {
	if w.transaction.isRollingBack {
		return
	}
	for _, queue := range k.changeQueues {
		w.Engine().Enqueue(queue, slot)
	}
	for _, tracker := range k.trackers {
		tracker.markDirty(slot, k.bit())
	}
}

func (w *World) attach(slot Slot, k *componentType, c any) {
	w.store.set(slot, k, reflect.ValueOf(c).UnsafePointer())
	if k.holder != nil {
		k.holder.Hold(c.(attr.Value), int(slot))
		w.markDirty(slot, k)
	}
}
