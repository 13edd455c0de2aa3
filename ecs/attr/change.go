package attr

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/throng-go/throng/internal/pack"
)

// MaxDepth is how deeply the nodes of a tree may nest, counting its root.
const MaxDepth = 1000

const skipDepth = 2 * MaxDepth // a list level takes two arrays

// A Change is a decoded copy or change of one node.
type Change struct {
	Reset bool // empty the node before the edits
	Edits []Edit
}

// An Edit is one step of a Change.
type Edit struct {
	// Key is an int for a struct (the index in Fields) and for a list, and
	// otherwise a scalar.
	Key any
	// Value is a scalar, a *Change to a nested node, nil to remove what is at
	// Key, or Blank. A value at the end of a list is appended.
	//
	// A scalar is a bool, int64, uint64, float64, string, []byte or Ref.
	Value any
}

type blank struct{}

// Blank is the value of an Edit that inserts a zero element in a list.
var Blank any = blank{}

// A parser is a reader with pooled memory for the Change and Edit values that it decodes.
type parser struct {
	pack.Reader
	changes []Change
	edits   []Edit
}

var (
	readers = sync.Pool{New: func() any { return new(pack.Reader) }}
	parsers = sync.Pool{New: func() any { return new(parser) }}
)

func (p *parser) newChange(reset bool, edits int) *Change {
	const chunk = 64
	if len(p.changes) == cap(p.changes) {
		p.changes = make([]Change, 0, chunk)
	}
	if len(p.edits)+edits > cap(p.edits) {
		p.edits = make([]Edit, 0, 4*chunk)
	}
	first := len(p.edits)
	p.edits = p.edits[:first+edits]
	p.changes = append(p.changes, Change{reset, p.edits[first : first : first+edits]})
	return &p.changes[len(p.changes)-1]
}

// Parse decodes a copy or change of a struct or collection of type t, and passes it to use.
// The Change is pooled, so use may retain only its scalars. Fields that t does not have are
// skipped.
func (t *Type) Parse(data []byte, use func(*Change) error) error {
	p := parsers.Get().(*parser)
	defer func() {
		clear(p.changes)
		clear(p.edits)
		p.changes, p.edits = p.changes[:0], p.edits[:0]
		parsers.Put(p)
	}()
	p.Reset(data)
	depth := 1
	if t.isEntity {
		depth = 0
	}
	change := t.parseNode(p, depth)
	if err := p.Finish(); err != nil {
		return fmt.Errorf("attr: malformed change to %v: %w", t, err)
	}
	return use(change)
}

func (t *Type) parseNode(r *parser, depth int) *Change {
	if depth > MaxDepth {
		r.Failf("nodes nest more than %d deep", MaxDepth)
	}
	pairs, reset := readHeader(&r.Reader)
	// The declared length is untrusted at every level, so it is only a capacity hint.
	const maxCapacityHint = 16
	change := r.newChange(reset, min(pairs, maxCapacityHint))
	for ; pairs > 0 && r.Err() == nil; pairs-- {
		switch t.Kind {
		case KindStruct:
			change.Edits = t.parseField(r, change.Edits, depth)
		case KindList:
			readListEdit(&r.Reader,
				func(index int, value any) { change.Edits = append(change.Edits, Edit{index, value}) },
				func(*pack.Reader) any { return t.Elem.parseValue(r, depth) })
		default:
			edit := Edit{Key: t.Key.parseValue(r, depth)}
			if !r.Nil() {
				edit.Value = t.Elem.parseValue(r, depth)
			}
			if t.Kind == KindSet && edit.Value == false {
				r.Failf("a set's member must be true or nil")
			}
			change.Edits = append(change.Edits, edit)
		}
	}
	return change
}

func (t *Type) parseField(r *parser, edits []Edit, depth int) []Edit {
	index, known := t.indexByNumber[int(r.Uint(16))]
	if !known {
		r.Skip(skipDepth)
		return edits
	}
	edit, field := Edit{Key: index}, &t.Fields[index]
	if !field.Optional || !r.Nil() {
		edit.Value = field.Type.parseValue(r, depth)
	}
	r.AddErrorContext(field.Name)
	return append(edits, edit)
}

// readHeader reads the array header of a node's change, and the nil that marks a reset.
func readHeader(r *pack.Reader) (pairs int, reset bool) {
	items := r.Array()
	if reset = items%2 == 1; reset && !r.Nil() {
		r.Failf("a key has no value")
	}
	return items / 2, reset
}

// readListEdit reads one pair of a list's change, which may hold many edits.
func readListEdit(r *pack.Reader, edit func(index int, value any), element func(*pack.Reader) any) {
	switch index := int(r.Uint(31)); {
	case r.Nil():
		edit(index, nil)
	case r.Peek() == pack.Bool:
		if !r.Bool() {
			r.Failf("a list edit must be true, nil or an array")
		}
		edit(index, Blank)
	default:
		for end := index + r.Array(); index < end && r.Err() == nil; index++ {
			edit(index, element(r))
		}
	}
}

func (t *Type) parseValue(r *parser, depth int) any {
	if t.Kind.isNode() {
		return t.parseNode(r, depth+1)
	}
	return t.parseScalar(&r.Reader)
}

func (t *Type) parseScalar(r *pack.Reader) any {
	switch k := t.Kind; k {
	case KindBool:
		return r.Bool()
	case KindInt8, KindInt16, KindInt32, KindInt64:
		return r.Int(8 << (k - KindInt8))
	case KindUint8, KindUint16, KindUint32, KindUint64:
		return r.Uint(8 << (k - KindUint8))
	case KindFloat32, KindFloat64:
		return r.Float()
	case KindString:
		return string(r.String())
	case KindBytes:
		return bytes.Clone(r.Binary())
	default:
		return Ref(r.Uint(64))
	}
}

// Fits returns an error unless the edit's index is valid in a list of the given
// length, and otherwise the length after it.
func (e Edit) Fits(length int) (after int, err error) {
	switch index := e.Key.(int); {
	case index > length, index == length && e.Value == nil:
		return 0, fmt.Errorf("index %d is outside a list of %d: the change was made for another state", index, length)
	case e.Value == nil:
		return length - 1, nil
	case e.Value == Blank, index == length:
		return length + 1, nil
	default:
		return length, nil
	}
}
