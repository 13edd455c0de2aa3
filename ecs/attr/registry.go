package attr

import (
	"fmt"
	"maps"
	"math/bits"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/throng-go/throng/internal/attrtag"
)

type registration struct {
	component int
	fields    []string
}

var registry = struct {
	sync.Mutex
	structs    map[reflect.Type]registration
	components map[int]reflect.Type
	types      sync.Map // reflect.Type to *Type, read without the lock
}{structs: map[reflect.Type]registration{}, components: map[int]reflect.Type{}}

// Register records a struct type, its component number or 0, and the fields that its accessors
// were generated for. Generated code calls it.
func Register(v Value, component int, fields ...string) {
	t := reflect.TypeOf(v).Elem()
	registry.Lock()
	defer registry.Unlock()
	if other, taken := registry.components[component]; taken {
		panic(fmt.Sprintf("attr: %v and %v are both component %d: renumber one and run go generate", other, t, component))
	}
	if component != 0 {
		registry.components[component] = t
	}
	registry.structs[t] = registration{component, fields}
}

// Components returns every component type in the program, in ascending order of number.
func Components() []*Type {
	registry.Lock()
	byNumber := maps.Clone(registry.components)
	registry.Unlock()
	var types []*Type
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		types = append(types, typeFor(byNumber[number]))
	}
	return types
}

// Component returns the component type with a number, or nil.
func Component(number int) *Type {
	registry.Lock()
	goType := registry.components[number]
	registry.Unlock()
	if goType == nil {
		return nil
	}
	return typeFor(goType)
}

func typeFor(goType reflect.Type) *Type {
	if t, ok := registry.types.Load(goType); ok {
		return t.(*Type)
	}
	registry.Lock()
	defer registry.Unlock()
	found := resolver{}
	t := found.resolve(goType)
	found.propagateSummaries()
	for _, t := range found {
		t.measureHeight()
	}
	for goType, t := range found {
		registry.types.Store(goType, t)
	}
	return t
}

// A resolver holds the types that one lookup has newly described. Types may refer to each
// other, so none is published until all are complete.
type resolver map[reflect.Type]*Type

func (r resolver) resolve(goType reflect.Type) *Type {
	if t, ok := registry.types.Load(goType); ok {
		return t.(*Type)
	}
	if t, ok := r[goType]; ok {
		return t
	}
	t := &Type{goType: goType, size: unsafe.Sizeof(uintptr(0))}
	r[goType] = t
	if goType.Kind() != reflect.Struct {
		t.Kind, t.size = scalarKind(goType), goType.Size()
	} else if d, ok := reflect.New(goType).Interface().(describer); ok {
		r.resolveCollection(t, d)
	} else {
		r.resolveStruct(t)
	}
	return t
}

func (r resolver) resolveCollection(t *Type, d describer) {
	var key, elem reflect.Type
	t.Kind, key, elem, t.asCollection = d.describe()
	if key != nil {
		t.Key = r.resolve(key)
		if !t.Key.Kind.isKey() {
			panic(fmt.Sprintf("attr: %v cannot be a key: use a boolean, integer, string or ref", key))
		}
	}
	var byPointer bool
	t.Elem, byPointer = r.resolveMember(elem)
	if t.Elem.Kind.isNode() && !byPointer {
		panic(fmt.Sprintf("attr: a collection cannot hold %v by value: use *%v", elem, elem))
	}
}

func (r resolver) resolveMember(goType reflect.Type) (t *Type, byPointer bool) {
	if goType.Kind() == reflect.Pointer && goType.Elem().Kind() == reflect.Struct {
		return r.resolve(goType.Elem()), true
	}
	return r.resolve(goType), false
}

// resolveStruct reads tags from the struct itself and not from generated code,
// so that forgetting to run attrgen cannot leave a field more public than its
// source says.
func (r resolver) resolveStruct(t *Type) {
	goType := t.goType
	stale := fmt.Sprintf("attr: the generated code for %v is missing or out of date: run go generate in its package", goType)
	registered, ok := registry.structs[goType]
	if !ok || goType.Field(0).Type != reflect.TypeFor[Node]() {
		panic(stale)
	}
	t.Kind, t.Name, t.Component = KindStruct, goType.Name(), registered.component
	inherited := attrtag.List(goType.Field(0).Tag.Get("attr"))
	for i := 1; i < goType.NumField(); i++ {
		source := goType.Field(i)
		text, tagged := source.Tag.Lookup("attr")
		if !tagged {
			continue
		}
		number, names, err := attrtag.Field(text)
		if _, repeated := t.indexByNumber[number]; err != nil || repeated {
			panic(stale)
		}
		field := Field{Number: number, Name: source.Name, offset: source.Offset}
		for _, name := range slices.Concat(inherited, names) {
			field.Tags = append(field.Tags, Tag(name))
		}
		field.tags = newTagSet(field.Tags)
		field.Type, field.Optional = r.resolveMember(source.Type)
		t.addField(field)
	}
	if !slices.EqualFunc(t.Fields, registered.fields, func(f Field, name string) bool { return f.Name == name }) {
		panic(stale)
	}
}

// propagateSummaries computes each type's subtreeTags and containsRefs. Types may be
// recursive, so it iterates to a fixed point.
func (r resolver) propagateSummaries() {
	for changed := true; changed; {
		changed = false
		for _, t := range r {
			below, containsRefs := t.subtreeTags, t.Kind == KindRef
			for _, field := range t.Fields {
				below, containsRefs = below.union(field.tags).union(field.Type.subtreeTags), containsRefs || field.Type.containsRefs
			}
			if t.Elem != nil {
				below, containsRefs = below.union(t.Elem.subtreeTags), t.Elem.containsRefs || t.Key != nil && t.Key.containsRefs
			}
			changed = changed || below != t.subtreeTags || containsRefs != t.containsRefs
			t.subtreeTags, t.containsRefs = below, containsRefs
		}
	}
}

// measureHeight sets maxHeight. A type that is reached while it is being measured is recursive.
func (t *Type) measureHeight() int {
	if t.maxHeight != 0 || !t.Kind.isNode() {
		return t.maxHeight
	}
	t.maxHeight = MaxDepth + 1
	below := 0
	for _, field := range t.Fields {
		below = max(below, field.Type.measureHeight())
	}
	if t.Elem != nil {
		below = t.Elem.measureHeight()
	}
	t.maxHeight = min(below, MaxDepth) + 1
	return t.maxHeight
}

func scalarKind(t reflect.Type) Kind {
	bySize := Kind(bits.TrailingZeros(uint(t.Size())))
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[Ref]():
		return KindRef
	case kind == reflect.Bool:
		return KindBool
	case reflect.Int <= kind && kind <= reflect.Int64:
		return KindInt8 + bySize
	case reflect.Uint <= kind && kind <= reflect.Uint64:
		return KindUint8 + bySize
	case kind == reflect.Float32:
		return KindFloat32
	case kind == reflect.Float64:
		return KindFloat64
	case kind == reflect.String:
		return KindString
	case kind == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		return KindBytes
	}
	panic(fmt.Sprintf("attr: %v is not supported: use a number, boolean, string, []byte, ref, struct, List, Map or Set", t))
}
