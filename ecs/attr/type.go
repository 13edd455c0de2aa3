package attr

import (
	"reflect"
	"slices"
)

// A Kind is the sort of value that a Type describes.
type Kind uint8

// The kinds. Go's int and uint count as the kinds of their size.
const (
	KindBool Kind = iota
	KindInt8
	KindInt16
	KindInt32
	KindInt64
	KindUint8
	KindUint16
	KindUint32
	KindUint64
	KindFloat32
	KindFloat64
	KindString
	KindBytes
	KindRef
	KindStruct
	KindList
	KindMap
	KindSet
)

var kindNames = []string{
	"bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
	"float32", "float64", "string", "bytes", "ref", "struct", "list", "map", "set",
}

func (k Kind) String() string { return kindNames[k] }

func (k Kind) isNode() bool { return k >= KindStruct }

func (k Kind) isKey() bool { return k <= KindUint64 || k == KindString || k == KindRef }

// A Type describes a value in a tree. It comes from Go source through [TypeOf], or from a
// server's welcome message through [Schema.Entity]. Treat it as read-only.
type Type struct {
	Kind      Kind
	Name      string  // of a struct
	Component int     // a struct's component number, or 0
	Fields    []Field // of a struct
	Key       *Type   // of a map or set
	Elem      *Type   // of a list or map; bool for a set

	goType        reflect.Type
	size          uintptr // as a scalar or as a collection's element
	asCollection  func(*node) collection
	subtreeTags   tagSet // every tag in or under this type
	containsRefs  bool   // in or under this type
	maxHeight     int    // the maximum depth of a value, in nodes; over MaxDepth if the type is recursive
	isEntity      bool   // its fields are components, so it adds nothing to their depth
	indexByNumber map[int]int
}

// A Field is one field of a struct.
type Field struct {
	Number   int
	Name     string
	Type     *Type
	Tags     []Tag
	Optional bool // held by pointer, so it may be absent

	tags   tagSet
	offset uintptr
}

// TypeOf returns the type of v, which may be a nil pointer.
func TypeOf(v Value) *Type { return typeFor(reflect.TypeOf(v).Elem()) }

// FieldIndex returns the index in Fields of the field called name, or -1.
func (t *Type) FieldIndex(name string) int {
	return slices.IndexFunc(t.Fields, func(f Field) bool { return f.Name == name })
}

// String formats the type, such as "map<int32,Hero>".
func (t *Type) String() string {
	switch t.Kind {
	case KindStruct:
		return t.Name
	case KindList:
		return "list<" + t.Elem.String() + ">"
	case KindMap:
		return "map<" + t.Key.String() + "," + t.Elem.String() + ">"
	case KindSet:
		return "set<" + t.Key.String() + ">"
	default:
		return t.Kind.String()
	}
}

// childType returns the type of the field or element at index.
func (t *Type) childType(index int) *Type {
	if t.Kind == KindStruct {
		return t.Fields[index].Type
	}
	return t.Elem
}

func (t *Type) addField(f Field) {
	if t.indexByNumber == nil {
		t.indexByNumber = make(map[int]int)
	}
	t.indexByNumber[f.Number] = len(t.Fields)
	t.Fields = append(t.Fields, f)
}
