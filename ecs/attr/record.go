package attr

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/throng-go/throng/internal/pack"
)

// Saved passes the fields that a store keeps.
var Saved = Deny(Transient)

// A Record is an entity rebuilt from a store. Unlike [Merge], it keeps the fields
// and components that this program does not know. Such a field stays in its node,
// wherever that moves, and is copied as if it were tagged server.
type Record struct {
	Components []Value
	// Live keeps transient fields too, for an entity that migrates from another world.
	Live bool

	unknown unknownFields
}

// Load applies encoded entities, whole or as changes, that follow each other in
// data. After an error the record is of no use.
func (rec *Record) Load(data []byte) error {
	r := readers.Get().(*pack.Reader)
	defer readers.Put(r)
	r.Reset(data)
	for r.Peek() == pack.Array {
		pairs, reset := readHeader(r)
		if reset {
			*rec = Record{Live: rec.Live}
		}
		for ; pairs > 0 && r.Err() == nil; pairs-- {
			rec.loadComponent(r, int(r.Uint(16)))
		}
	}
	return r.Finish()
}

// Unknown returns the components that this program does not know, as a change
// that Load accepts, or nil if there are none.
func (rec *Record) Unknown() []byte {
	if len(rec.unknown) == 0 {
		return nil
	}
	var w pack.Writer
	w.Array(2 * len(rec.unknown))
	rec.unknown.write(&w)
	return w.Buf
}

func (rec *Record) loadComponent(r *pack.Reader, number int) {
	t, filter := Component(number), Saved
	if rec.Live {
		filter = Everything
	}
	if t == nil || !filter.Shows(t) {
		rec.unknown.read(r, number)
		return
	}
	index := slices.IndexFunc(rec.Components, func(c Value) bool { return c.asNode().typ == t })
	if r.Nil() {
		if index >= 0 {
			rec.Components = slices.Delete(rec.Components, index, index+1)
		}
		return
	}
	if index < 0 {
		index, rec.Components = len(rec.Components), append(rec.Components, t.New())
	}
	rec.Components[index].asNode().load(r, filter, 1)
	r.AddErrorContext(t.Name)
}

// New returns an empty struct of a type that comes from Go source.
func (t *Type) New() Value {
	v := reflect.New(t.goType).Interface().(Value)
	v.asNode().link(t)
	return v
}

// Load is a quicker [Merge] for changes from this same program. After an error, v
// may hold a part of the change.
func Load(v Value, data []byte) error {
	r := readers.Get().(*pack.Reader)
	defer readers.Put(r)
	r.Reset(data)
	n := linkedNode(v)
	n.load(r, Everything, 1)
	if err := r.Finish(); err != nil {
		return fmt.Errorf("attr: cannot load %v: %w", n.typ, err)
	}
	return nil
}

// Empty sets all of v's attribute fields to their zero values.
func Empty(v Value) { linkedNode(v).reset() }

// unreadChange is an Edit's placeholder value for a nested change that is still to be read.
var unreadChange = new(Change)

// load applies each edit as it is read. A key may therefore come twice, as it
// does when another program has kept a field's changes without knowing its type.
func (n *node) load(r *pack.Reader, filter Filter, depth int) {
	if depth > MaxDepth {
		r.Failf("nodes nest more than %d deep", MaxDepth)
	}
	pairs, reset := readHeader(r)
	if reset {
		n.reset()
	}
	for ; pairs > 0 && r.Err() == nil; pairs-- {
		switch t := n.typ; t.Kind {
		case KindStruct:
			n.loadField(r, filter, depth)
		case KindList:
			readListEdit(r, func(index int, value any) { n.loadElement(r, Edit{index, value}, filter, depth) }, t.Elem.peekValue)
		default:
			edit := Edit{Key: t.Key.parseScalar(r)}
			if !r.Nil() {
				edit.Value = t.Elem.peekValue(r)
			}
			n.loadElement(r, edit, filter, depth)
		}
	}
}

// peekValue reads a scalar, and leaves a node to be loaded in place.
func (t *Type) peekValue(r *pack.Reader) any {
	if t.Kind.isNode() {
		return unreadChange
	}
	return t.parseScalar(r)
}

func (n *node) loadField(r *pack.Reader, filter Filter, depth int) {
	number := int(r.Uint(16))
	index, known := n.typ.indexByNumber[number]
	if !known {
		n.ensureExtra().unknown.read(r, number)
		return
	}
	f := &n.typ.Fields[index]
	switch {
	case !filter.passes(f):
		r.Skip(skipDepth)
	case f.Type.Kind.isNode() && r.Nil():
		if child := n.applyField(index, nil); child != nil { // it was optional when this was written
			child.reset()
		}
	default:
		if child := n.applyField(index, f.Type.peekValue(r)); child != nil {
			child.load(r, filter, depth+1)
		}
	}
	r.AddErrorContext(f.Name)
}

func (n *node) loadElement(r *pack.Reader, edit Edit, filter Filter, depth int) {
	if n.typ.Kind == KindList {
		if _, err := edit.Fits(n.columns().count); err != nil {
			r.Failf("%w", err)
		}
	}
	if r.Err() != nil {
		return
	}
	if child := n.typ.asCollection(n).apply(edit); child != nil {
		child.load(r, filter, depth+1)
	}
}

// unknownFields are the edits to fields or components that this program does not have.
type unknownFields []unknownField

type unknownField struct {
	number int
	value  []byte
}

func (u *unknownFields) read(r *pack.Reader, number int) {
	value := bytes.Clone(r.Skip(skipDepth))
	var head pack.Reader
	head.Reset(value)
	if head.Peek() != pack.Array || head.Array()%2 == 1 { // a scalar, nil or reset supersedes the earlier edits
		*u = slices.DeleteFunc(*u, func(old unknownField) bool { return old.number == number })
	}
	*u = append(*u, unknownField{number, value})
}

func (u unknownFields) write(w *pack.Writer) (pairs int) {
	for _, field := range u {
		w.Int(int64(field.number))
		w.Raw(field.value)
	}
	return len(u)
}
