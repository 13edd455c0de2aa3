package ecs

import (
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/pack"
)

// A mirrored entity is a read-only replica of an entity in another world, kept so that cameras
// can see it. It has a slot and change trackers encode it, but queries, hooks, Get and Alive
// ignore it. Only the functions in this file access it.

// IsMirrored reports whether the entity in a slot belongs to another world.
func (w *World) IsMirrored(slot Slot) bool { return w.store.mirrors.Has(slot) }

// Mirrored returns the number of mirrored entities.
func (w Engine) Mirrored() int { return w.store.mirroredCount }

// Shown is like Get, but also finds components of entities that are mirrored from an instance,
// and so covers all that a camera can see. A mirrored component lacks its server fields, and
// must not be changed.
func (w *World) Shown[T any](ref Ref) (*T, bool) {
	slot, k := w.Slot(ref), w.store.types[reflect.TypeFor[T]()]
	c := w.store.get(slot, k)
	if c == nil && k != nil {
		c = w.store.get(slot, k.replicaType)
	}
	return (*T)(c), c != nil
}

// OnRemoveShown is [Engine.OnRemove] for mirrored entities as well.
func (w *World) OnRemoveShown[T any](hook func(Ref, *T)) {
	k := w.ensureComponentType(reflect.TypeFor[T]())
	k.addEngineRemovalHook(hook)
	w.ensureReplicaType(k).addEngineRemovalHook(hook)
}

// ChangedShown is like [World.Changed], but includes mirrored entities.
func (w *World) ChangedShown[T any, P interface {
	*T
	attr.Value
}]() iter.Seq2[Ref, *T] {
	k := w.ensureComponentType(reflect.TypeFor[T]())
	own, mirrored := w.changed[T](k), w.changed[T](w.ensureReplicaType(k))
	var (
		body           func(Ref, *T) bool
		shouldContinue bool
	)
	forward := func(ref Ref, c *T) bool { // created once, since a closure per run would allocate
		shouldContinue = body(ref, c)
		return shouldContinue
	}
	return func(yield func(Ref, *T) bool) {
		body, shouldContinue = yield, true
		own(forward)
		if shouldContinue {
			mirrored(forward)
		}
	}
}

func (w *World) ensureReplicaType(k *componentType) *componentType {
	if k.replicaType == nil {
		k.replicaType = w.newComponentType(k.goType, true)
	}
	return k.replicaType
}

// A ReplicaSet creates and updates a world's mirrored entities from the snapshots and deltas
// that a [ChangeTracker] encodes.
type ReplicaSet struct {
	world        *World
	isReplicated func(*attr.Type) bool
	replicaTypes map[int]*componentType // by component number; nil if not replicated or not yet used
	reader       pack.Reader
	components   []any
}

// NewReplicaSet returns a ReplicaSet for w. Snapshots and deltas affect only the component
// types for which isReplicated returns true.
func NewReplicaSet(w *World, isReplicated func(*attr.Type) bool) *ReplicaSet {
	c := &ReplicaSet{world: w, isReplicated: isReplicated, replicaTypes: map[int]*componentType{}}
	for _, t := range attr.Components() {
		c.replicaTypes[t.Component] = nil
	}
	return c
}

// Create creates a mirrored entity from snapshot and the additional components in more.
func (c *ReplicaSet) Create(ref Ref, snapshot []byte, more ...any) (Slot, error) {
	w := c.world
	if ref == 0 || w.Slot(ref) != 0 {
		return 0, fmt.Errorf("ref %d is in use", ref)
	}
	c.components = append(c.components[:0], more...)
	defer func() { clear(c.components) }()
	err := c.decode(snapshot, func(k *componentType, fields []byte) error {
		if slices.ContainsFunc(c.components, func(component any) bool { return reflect.TypeOf(component).Elem() == k.goType }) {
			return fmt.Errorf("component %v occurs twice", k.goType)
		}
		component := k.attrType.New()
		c.components = append(c.components, component)
		return attr.Load(component, fields)
	})
	if err != nil {
		return 0, err
	}
	return w.create(ref, w.buildLayout(w.store.base.replicaType, c.components), c.components), nil
}

// Replace sets the replicated components of the entity in slot to those in snapshot.
func (c *ReplicaSet) Replace(slot Slot, snapshot []byte) error {
	w := c.world
	var kept []*componentType
	err := c.decode(snapshot, func(k *componentType, fields []byte) error {
		if old := w.store.get(slot, k); old != nil {
			attr.Empty((*attr.Node)(old))
		}
		kept = append(kept, k)
		return c.applyFields(slot, k, fields)
	})
	for _, k := range w.store.records[slot].archetype.types {
		if k.isReplica && c.isReplicated(k.attrType) && !slices.Contains(kept, k) {
			w.remove(w.RefAt(slot), k, live)
		}
	}
	return err
}

// Edit applies the delta change to the entity in slot.
func (c *ReplicaSet) Edit(slot Slot, change []byte) error {
	return c.decode(change, func(k *componentType, fields []byte) error { return c.applyFields(slot, k, fields) })
}

func (c *ReplicaSet) applyFields(slot Slot, k *componentType, fields []byte) error {
	w := c.world
	if fields == nil {
		w.remove(w.RefAt(slot), k, live)
		return nil
	}
	if component := w.store.get(slot, k); component != nil {
		return attr.Load((*attr.Node)(component), fields)
	}
	component := k.attrType.New()
	if err := attr.Load(component, fields); err != nil {
		return err
	}
	return w.add(w.RefAt(slot), slot, k, component)
}

// decode calls use with each replicated component's encoded fields, or with nil if the
// component was removed.
func (c *ReplicaSet) decode(encoded []byte, use func(k *componentType, fields []byte) error) error {
	r := &c.reader
	r.Reset(encoded)
	for pairs := r.Array() / 2; pairs > 0 && r.Err() == nil; pairs-- {
		var fields []byte
		k := c.resolveReplicaType(int(r.Uint(16)))
		if !r.Nil() {
			fields = r.Skip(2 * attr.MaxDepth)
		}
		if k != nil && r.Err() == nil {
			if err := use(k, fields); err != nil {
				return err
			}
		}
	}
	return r.Finish()
}

func (c *ReplicaSet) resolveReplicaType(number int) *componentType {
	k, known := c.replicaTypes[number]
	if !known {
		c.reader.Failf("there is no component %d", number)
	} else if k == nil {
		if t := attr.Component(number); c.isReplicated(t) {
			k = c.world.ensureReplicaType(c.world.ensureComponentType(reflect.TypeOf(t.New()).Elem()))
			c.replicaTypes[number] = k
		}
	}
	return k
}

// Add gives the entity in slot a mirrored component of a type that is not replicated.
func (c *ReplicaSet) Add(slot Slot, component attr.Value) error {
	w := c.world
	return w.add(w.RefAt(slot), slot, w.ensureReplicaType(w.ensureComponentType(reflect.TypeOf(component).Elem())), component)
}

// Remove undoes Add.
func (c *ReplicaSet) Remove(slot Slot, component attr.Value) {
	w := c.world
	w.remove(w.RefAt(slot), w.ensureComponentType(reflect.TypeOf(component).Elem()).replicaType, live)
}

// Attach gives a mirrored entity an ordinary local component, which Get and hooks do see. A
// gateway uses it to give a player a view.
func (c *ReplicaSet) Attach(slot Slot, component any) error {
	k, err := c.world.validateComponent(component)
	if err != nil {
		return err
	}
	return c.world.add(c.world.RefAt(slot), slot, k, component)
}

// Destroy destroys the mirrored entity in slot.
func (c *ReplicaSet) Destroy(slot Slot) {
	c.world.destroy(c.world.RefAt(slot), slot, destroying, nil, nil)
}
