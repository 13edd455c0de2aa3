package attr

import (
	"reflect"
	"unsafe"

	"github.com/throng-go/throng/internal/pack"
)

// This file accesses user types by offset, so that one encoder serves them all at the speed of
// generated code. A Node is always the first field of its struct or collection, so a *node
// also points to the enclosing value.

// A collection is a List, Map or Set, seen without its type parameters.
type collection interface {
	columns() columns
	// writeJournal encodes the removals and insertions that c has yet to
	// collect, and returns how many pairs that took.
	writeJournal(w *pack.Writer, c Consumer) int
	dropJournal(c Consumer)
	// removedKeys returns the keys of the removals that c has yet to collect.
	removedKeys(c Consumer) columns
	// find returns the index of the element with a parsed key, or -1.
	find(key any) int
	// apply carries out a parsed edit. If it is to a nested node, apply only
	// makes sure that the node exists, and returns it.
	apply(edit Edit) *node
	Clear()
}

// A describer returns a collection's kind, its key and element types, and a function that
// converts its node to the collection.
type describer interface {
	describe() (kind Kind, key, elem reflect.Type, open func(*node) collection)
}

// columns locates the keys and values of a collection.
type columns struct {
	keys, values unsafe.Pointer
	count        int
}

func columnsOf[K, V any](keys []K, values []V) columns {
	return columns{unsafe.Pointer(unsafe.SliceData(keys)), unsafe.Pointer(unsafe.SliceData(values)), len(values)}
}

func (n *node) columns() columns { return n.typ.asCollection(n).columns() }

func (c columns) key(t *Type, index int) unsafe.Pointer {
	return unsafe.Add(c.keys, uintptr(index)*t.Key.size)
}

func (c columns) value(t *Type, index int) unsafe.Pointer {
	return unsafe.Add(c.values, uintptr(index)*t.Elem.size)
}

func (n *node) field(f *Field) unsafe.Pointer { return unsafe.Add(unsafe.Pointer(n), f.offset) }

// child returns the node at index in n, or nil if there is none.
func (n *node) child(index int) *node {
	t := n.typ
	if !t.childType(index).Kind.isNode() {
		return nil
	}
	if t.Kind == KindStruct {
		return n.fieldNode(&t.Fields[index])
	}
	if c := n.columns(); index < c.count {
		return *(**node)(c.value(t, index))
	}
	return nil
}

func (n *node) fieldNode(f *Field) *node {
	if f.Optional {
		return *(**node)(n.field(f))
	}
	return (*node)(n.field(f))
}

// fieldValue returns field f of n as a settable reflect.Value.
func (n *node) fieldValue(f *Field) reflect.Value {
	t := f.Type.goType
	if f.Optional {
		t = reflect.PointerTo(t)
	}
	return reflect.NewAt(t, n.field(f)).Elem()
}

func isZeroScalar(t *Type, p unsafe.Pointer) bool {
	switch {
	case t.Kind == KindString:
		return *(*string)(p) == ""
	case t.Kind == KindBytes:
		return len(*(*[]byte)(p)) == 0
	case t.size == 4:
		return *(*uint32)(p) == 0
	case t.size == 8:
		return *(*uint64)(p) == 0
	case t.size == 2:
		return *(*uint16)(p) == 0
	default:
		return *(*uint8)(p) == 0
	}
}

func writeScalar(w *pack.Writer, kind Kind, p unsafe.Pointer) {
	switch kind {
	case KindBool:
		w.Bool(*(*bool)(p))
	case KindInt8:
		w.Int(int64(*(*int8)(p)))
	case KindInt16:
		w.Int(int64(*(*int16)(p)))
	case KindInt32:
		w.Int(int64(*(*int32)(p)))
	case KindInt64:
		w.Int(*(*int64)(p))
	case KindUint8:
		w.Uint(uint64(*(*uint8)(p)))
	case KindUint16:
		w.Uint(uint64(*(*uint16)(p)))
	case KindUint32:
		w.Uint(uint64(*(*uint32)(p)))
	case KindUint64, KindRef:
		w.Uint(*(*uint64)(p))
	case KindFloat32:
		w.Float32(*(*float32)(p))
	case KindFloat64:
		w.Float64(*(*float64)(p))
	case KindString:
		w.String(*(*string)(p))
	default:
		w.Bytes(*(*[]byte)(p))
	}
}

// fromParsed converts a parsed value to V. A nested node comes back empty.
func fromParsed[V any](parsed any) V {
	var v V
	switch target := reflect.ValueOf(&v).Elem(); {
	case target.Kind() == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
	case parsed != Blank:
		setScalar(target, parsed)
	}
	return v
}

func setScalar(target reflect.Value, parsed any) {
	switch v := parsed.(type) {
	case nil:
		target.SetZero()
	case int64:
		target.SetInt(v)
	case uint64:
		target.SetUint(v)
	case Ref:
		target.SetUint(uint64(v))
	case float64:
		target.SetFloat(v)
	case bool:
		target.SetBool(v)
	case string:
		target.SetString(v)
	case []byte:
		target.SetBytes(v)
	}
}
