package ecs

import (
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/yohamta/donburi"
	"github.com/yohamta/donburi/component"

	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/hot"
)

// A store keeps entities in donburi. All workarounds for donburi are in this file.
//
// A slot is donburi's id for an entity. Destroyed entities stay in donburi until
// the tick ends, so a slot means one entity for a whole tick.
type store struct {
	world         donburi.World
	types         map[reflect.Type]*componentType
	typeList      []*componentType // by id, including replica types
	base          *componentType   // every entity has it or its replica type, since donburi cannot hold an empty entity
	records       Table[entityRecord]
	refs          Table[Ref]         // 0 once destroyed; separate from records, as hot loops need nothing else
	archetypes    map[any]*archetype // keyed by donburi's archetype
	slots         map[Ref]Slot
	slotCache     []Slot // direct-mapped cache of slots, indexed by the low bits of a ref
	mirrors       Bits   // the entities that are mirrored
	mirroredCount int    // the number of slots in mirrors
	destroyed     []entityRecord
	// freeEntities holds some destroyed entities by archetype hash, so that their slots go to
	// new entities with the same components. Similar entities then stay close together in
	// dense tables, which improves locality for cameras.
	freeEntities map[uint32][]donburi.Entity
}

// The slot cache starts small, to save memory in small instances.
const minSlotCacheSize, maxSlotCacheSize = 1 << 10, 1 << 16

type entityRecord struct {
	entry         *donburi.Entry // kept because World.Entry writes, and would race
	archetype     *archetype
	phase         lifePhase
	archetypeHash uint32 // of the component types that it was spawned with
}

// An archetype is a set of component types, in donburi's order.
type archetype struct{ types []*componentType }

// A componentType is a component type within one world. It replaces donburi's ComponentType,
// whose ids and queries are shared between worlds without locks.
type componentType struct {
	id             component.ComponentTypeId
	goType         reflect.Type
	columnCapacity int // how many archetypes donburi's storage for this type has capacity for
	cached         column
	changeQueues   []*Queue
	trackers       []*ChangeTracker

	addHooks, removeHooks             []*hook
	engineAddHooks, engineRemoveHooks engineHooks
	untrackedFields                   []reflect.StructField // which a transaction restores from a snapshot
	freeSnapshots                     []unsafe.Pointer

	// A mirrored entity's components have the replica type, which gameplay queries never
	// match.
	replicaType *componentType
	isReplica   bool
	// These are set for attribute structs only.
	attrType *attr.Type
	holder   *attr.Holder
}

// A column caches one type's components by slot, which saves the two cache misses of a lookup
// in donburi. Its pages are allocated on demand.
type column []*[columnPageSize]unsafe.Pointer

const columnPageSize = 256

func (c column) get(slot Slot) unsafe.Pointer {
	if page := Table[*[columnPageSize]unsafe.Pointer](c).Get(slot / columnPageSize); page != nil {
		return page[slot%columnPageSize]
	}
	return nil
}

func (c *column) set(slot Slot, component unsafe.Pointer) {
	page := (*Table[*[columnPageSize]unsafe.Pointer])(c).At(slot / columnPageSize)
	if *page == nil {
		*page = new([columnPageSize]unsafe.Pointer)
	}
	(*page)[slot%columnPageSize] = component
}

func (k *componentType) Id() component.ComponentTypeId { return k.id } //nolint:revive // donburi's interface
func (k *componentType) Typ() reflect.Type             { return k.goType }
func (k *componentType) Name() string                  { return k.goType.String() }

// bit returns k's bit in a mask of component types. Beyond 64 types, bits are shared.
func (k *componentType) bit() uint64 { return 1 << (uint(k.id) % 64) }

const allTypes = 1<<64 - 1

// New allocates nothing, since the caller's own pointer is stored right after.
func (k *componentType) New() unsafe.Pointer { return nil }

var worldCreation sync.Mutex // donburi numbers worlds with an unguarded global

func newStore() store {
	worldCreation.Lock()
	defer worldCreation.Unlock()
	s := store{
		world: donburi.NewWorld(), types: map[reflect.Type]*componentType{}, archetypes: map[any]*archetype{},
		freeEntities: map[uint32][]donburi.Entity{}, slots: map[Ref]Slot{}, slotCache: make([]Slot, minSlotCacheSize),
	}
	s.base = s.newComponentType(reflect.TypeFor[entityRecord]())
	s.base.replicaType = s.newComponentType(s.base.goType)
	return s
}

func (s *store) newComponentType(goType reflect.Type) *componentType {
	const initialColumns = 256
	k := &componentType{id: component.ComponentTypeId(len(s.typeList)), goType: goType, columnCapacity: initialColumns}
	s.typeList = append(s.typeList, k)
	return k
}

func (s *store) create(ref Ref, layout []component.IComponentType) Slot {
	s.growColumns(layout)
	archetypeHash := hashArchetype(layout)
	if free := s.freeEntities[archetypeHash]; len(free) > 0 {
		s.world.Remove(free[len(free)-1]) // donburi reuses the most recently freed id first
		s.freeEntities[archetypeHash] = free[:len(free)-1]
	}
	entity := s.world.Create(layout...)
	slot := Slot(entity.Id())
	*s.records.At(slot), *s.refs.At(slot), s.slots[ref] = entityRecord{entry: s.world.Entry(entity), archetypeHash: archetypeHash}, ref, slot
	if layout[0] != s.base {
		s.mirrors.Add(slot)
		s.mirroredCount++
	}
	s.updateArchetype(slot)
	*s.slotCacheEntry(ref) = slot
	if len(s.slotCache) < min(4*len(s.slots), maxSlotCacheSize) {
		s.slotCache = make([]Slot, 4*len(s.slotCache))
		for slot, ref := range s.refs {
			*s.slotCacheEntry(ref) = Slot(slot)
		}
	}
	return slot
}

func (s *store) slotCacheEntry(ref Ref) *Slot { return &s.slotCache[int(ref)&(len(s.slotCache)-1)] }

func hashArchetype(layout []component.IComponentType) uint32 {
	var types uint64
	for _, c := range layout {
		types |= c.(*componentType).bit()
	}
	return uint32(types ^ types>>32)
}

// growColumns ensures that each type in layout has capacity for one more archetype. donburi
// doubles a type's columns only once per push, so it would panic for a type that is more than
// one doubling behind.
func (s *store) growColumns(layout []component.IComponentType) {
	for _, c := range layout {
		for k := c.(*componentType); k.columnCapacity <= len(s.world.Archetypes()); k.columnCapacity *= 2 {
			columns := s.world.StorageAccessor().Components.Storage(k)
			columns.SwapRemove(pushAt(columns.PushComponent, k, k.columnCapacity), 0)
		}
	}
}

// pushAt exists because donburi's archetype index is an internal type.
func pushAt[I ~int](push func(component.IComponentType, I), k *componentType, archetype int) I {
	push(k, I(archetype))
	return I(archetype)
}

// ensureArchetype creates the archetype for layout before an entity moves into it. donburi
// miscounts the entities of an archetype that is first created by a move.
func (s *store) ensureArchetype(layout []component.IComponentType) {
	s.growColumns(layout)
	s.world.Remove(s.world.Create(layout...))
}

func (s *store) layout(slot Slot) []component.IComponentType {
	return s.records[slot].entry.Archetype().ComponentTypes()
}

func (s *store) add(slot Slot, k *componentType) {
	s.ensureArchetype(append(slices.Clone(s.layout(slot)), k))
	s.records[slot].entry.AddComponent(k)
	s.updateArchetype(slot)
}

func (s *store) remove(slot Slot, k *componentType) {
	s.ensureArchetype(slices.DeleteFunc(slices.Clone(s.layout(slot)), func(c component.IComponentType) bool { return c == k }))
	s.records[slot].entry.RemoveComponent(k)
	k.cached.set(slot, nil)
	s.updateArchetype(slot)
}

func (s *store) updateArchetype(slot Slot) {
	r := &s.records[slot]
	r.archetype = s.archetypes[r.entry.Archetype()]
	if r.archetype != nil {
		return
	}
	r.archetype = new(archetype)
	s.archetypes[r.entry.Archetype()] = r.archetype
	for _, c := range s.layout(slot) {
		r.archetype.types = append(r.archetype.types, c.(*componentType))
	}
}

func (s *store) set(slot Slot, k *componentType, c unsafe.Pointer) {
	s.records[slot].entry.SetComponent(k, c)
	k.cached.set(slot, c)
}

func (s *store) slot(ref Ref) Slot {
	if slot := *s.slotCacheEntry(ref); ref != 0 && s.refs.Get(slot) == ref {
		return slot
	}
	return s.slots[ref]
}

// get returns nil if k is nil, or the entity is gone or lacks the component.
func (s *store) get(slot Slot, k *componentType) unsafe.Pointer {
	if k == nil {
		return nil
	}
	return k.cached.get(slot)
}

// hide makes an entity look destroyed, and keeps its components.
func (s *store) hide(slot Slot) {
	delete(s.slots, s.refs[slot])
	s.refs[slot] = 0
}

func (s *store) unhide(slot Slot, ref Ref) {
	s.refs[slot], s.slots[ref], *s.slotCacheEntry(ref) = ref, slot, slot
}

func (s *store) destroy(slot Slot) {
	r := &s.records[slot]
	for _, k := range r.archetype.types {
		if k != s.base && k != s.base.replicaType {
			k.cached.set(slot, nil)
		}
	}
	delete(s.slots, s.refs[slot])
	s.mirroredCount -= hot.BoolToInt(s.mirrors.Has(slot))
	s.mirrors.Remove(slot)
	s.destroyed = append(s.destroyed, *r)
	*r, s.refs[slot] = entityRecord{}, 0
}

func (s *store) freeSlots() {
	const maxFreeEntities = 256
	for _, r := range s.destroyed {
		if free := s.freeEntities[r.archetypeHash]; len(free) < maxFreeEntities {
			s.freeEntities[r.archetypeHash] = append(free, r.entry.Entity())
		} else {
			s.world.Remove(r.entry.Entity())
		}
	}
	s.destroyed = s.destroyed[:0]
}

// appendMatching appends the live entities that have all of types. It reads the archetypes
// directly, because a donburi Query writes to its cache.
func (s *store) appendMatching(dst []Slot, types ...*componentType) []Slot {
	for _, archetype := range s.world.Archetypes() {
		if slices.ContainsFunc(types, func(k *componentType) bool { return !archetype.Layout().HasComponent(k) }) {
			continue
		}
		for _, entity := range archetype.Entities() {
			if slot := Slot(entity.Id()); s.refs[slot] != 0 {
				dst = hot.Append(dst, slot)
			}
		}
	}
	return dst
}
