package attr

import (
	"fmt"
	"path"
	"slices"
)

// A Schema describes components as plain data, for programs that lack their Go
// types.
type Schema struct {
	Structs []StructSchema `json:"structs"`
}

// A StructSchema describes one struct. Its name is unique in the Schema.
type StructSchema struct {
	Name      string        `json:"name"`
	Component int           `json:"component,omitempty"`
	Fields    []FieldSchema `json:"fields"`
}

// A FieldSchema describes one field.
type FieldSchema struct {
	Number   int        `json:"number"`
	Name     string     `json:"name"`
	Type     TypeSchema `json:"type"`
	Tags     []Tag      `json:"tags,omitempty"`
	Optional bool       `json:"optional,omitempty"`
}

// A TypeSchema describes a field's type.
type TypeSchema struct {
	Kind   string      `json:"kind"`
	Struct string      `json:"struct,omitempty"`
	Key    *TypeSchema `json:"key,omitempty"`
	Elem   *TypeSchema `json:"elem,omitempty"`
}

// Describe returns the schema of the components, as far as the filter shows them.
func Describe(components []*Type, filter Filter) Schema {
	d := schemaWriter{filter: filter, names: map[*Type]string{}, taken: map[string]bool{}}
	for _, t := range components {
		if filter.Shows(t) {
			d.assignName(t)
		}
	}
	schema := Schema{Structs: []StructSchema{}}
	for i := 0; i < len(d.queue); i++ {
		t := d.queue[i]
		s := StructSchema{Name: d.names[t], Component: t.Component, Fields: []FieldSchema{}}
		for _, f := range t.Fields {
			if filter.passes(&f) {
				s.Fields = append(s.Fields, FieldSchema{f.Number, f.Name, *d.describe(f.Type), f.Tags, f.Optional})
			}
		}
		schema.Structs = append(schema.Structs, s)
	}
	return schema
}

type schemaWriter struct {
	filter Filter
	queue  []*Type
	names  map[*Type]string
	taken  map[string]bool
}

// assignName returns t's unique name, and queues t if it is new. If another package's struct
// has the name, it is qualified with the package name or else the import path.
func (d *schemaWriter) assignName(t *Type) string {
	if d.names[t] == "" {
		pkg := t.goType.PkgPath()
		choices := []string{t.Name, path.Base(pkg) + "." + t.Name, pkg + "." + t.Name}
		name := choices[slices.IndexFunc(choices, func(name string) bool { return !d.taken[name] })]
		d.names[t], d.taken[name], d.queue = name, true, append(d.queue, t)
	}
	return d.names[t]
}

func (d *schemaWriter) describe(t *Type) *TypeSchema {
	s := &TypeSchema{Kind: t.Kind.String()}
	if t.Kind == KindStruct {
		s.Struct = d.assignName(t)
	}
	if t.Key != nil {
		s.Key = d.describe(t.Key)
	}
	if t.Elem != nil && t.Kind != KindSet {
		s.Elem = d.describe(t.Elem)
	}
	return s
}

// Entity returns a struct type with an optional field for each component, under
// the component's number and name. Entities travel as values of this type.
func (s Schema) Entity() (*Type, error) {
	structs := make(map[string]*Type, len(s.Structs))
	for _, st := range s.Structs {
		structs[st.Name] = &Type{Kind: KindStruct, Name: st.Name, Component: st.Component}
	}
	entity := &Type{Kind: KindStruct, Name: "entity", isEntity: true}
	for _, st := range s.Structs {
		t := structs[st.Name]
		for _, f := range st.Fields {
			fieldType, err := f.Type.resolve(structs)
			if err != nil {
				return nil, fmt.Errorf("attr: bad schema for %s.%s: %w", st.Name, f.Name, err)
			}
			t.addField(Field{Number: f.Number, Name: f.Name, Type: fieldType, Tags: f.Tags, Optional: f.Optional})
		}
		if st.Component != 0 {
			entity.addField(Field{Number: st.Component, Name: st.Name, Type: t, Optional: true})
		}
	}
	for _, t := range structs {
		if err := t.checkFinite(map[*Type]bool{}); err != nil {
			return nil, err
		}
	}
	return entity, nil
}

// checkFinite rejects a struct that contains itself through non-optional fields, which Go
// cannot declare but a corrupt schema can. done[t] is false while t is being checked.
func (t *Type) checkFinite(done map[*Type]bool) error {
	if finished, seen := done[t]; seen && !finished {
		return fmt.Errorf("attr: bad schema: %s holds itself in a field that is not optional", t.Name)
	} else if seen {
		return nil
	}
	done[t] = false
	for _, f := range t.Fields {
		if !f.Optional {
			if err := f.Type.checkFinite(done); err != nil {
				return err
			}
		}
	}
	done[t] = true
	return nil
}

func (s *TypeSchema) resolve(structs map[string]*Type) (t *Type, err error) {
	if s == nil {
		return nil, fmt.Errorf("a key or element type is missing")
	}
	index := slices.Index(kindNames, s.Kind)
	if index < 0 {
		return nil, fmt.Errorf("kind %q is unknown: update this client", s.Kind)
	}
	t = &Type{Kind: Kind(index)}
	switch t.Kind {
	case KindStruct:
		t = structs[s.Struct]
		if t == nil {
			return nil, fmt.Errorf("struct %q is not described", s.Struct)
		}
		return t, nil
	case KindSet:
		t.Elem = &Type{Kind: KindBool}
	case KindList, KindMap:
		t.Elem, err = s.Elem.resolve(structs)
	}
	if err == nil && (t.Kind == KindMap || t.Kind == KindSet) {
		if t.Key, err = s.Key.resolve(structs); err == nil && !t.Key.Kind.isKey() {
			err = fmt.Errorf("%v cannot be a key", t.Key)
		}
	}
	return t, err
}

// A TypeError says where two versions of a type differ.
type TypeError struct {
	Where        string
	Ours, Theirs *Type
}

func (e *TypeError) Error() string {
	return fmt.Sprintf("%s is %v here but %v on the other side: build both from the same source", e.Where, e.Ours, e.Theirs)
}

// Reconcile returns a [TypeError] that names the first field whose type differs
// between two versions of a type. Added, removed and renamed fields are fine.
func Reconcile(ours, theirs *Type) error {
	return reconcile(ours, theirs, ours.String(), map[[2]*Type]bool{})
}

func reconcile(ours, theirs *Type, where string, seen map[[2]*Type]bool) error {
	if seen[[2]*Type{ours, theirs}] {
		return nil
	}
	seen[[2]*Type{ours, theirs}] = true
	if ours.Kind != theirs.Kind || ours.Key != nil && ours.Key.Kind != theirs.Key.Kind {
		return &TypeError{where, ours, theirs}
	}
	if ours.Elem != nil {
		return reconcile(ours.Elem, theirs.Elem, "an element of "+where, seen)
	}
	for _, f := range ours.Fields {
		if index, shared := theirs.indexByNumber[f.Number]; shared {
			if err := reconcile(f.Type, theirs.Fields[index].Type, ours.Name+"."+f.Name, seen); err != nil {
				return err
			}
		}
	}
	return nil
}
