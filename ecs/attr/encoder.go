package attr

import (
	"sync"
	"unsafe"

	"github.com/throng-go/throng/internal/pack"
)

// An encoder writes nodes in the one form that copies and changes share: an
// array of key and value pairs, led by nil if the node is to be emptied first.
type encoder struct {
	pack.Writer
	filter         Filter
	previousFilter Filter // the previous filter, for writeRevealed
	consumer       Consumer
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func newEncoder(dst []byte, filter Filter) *encoder {
	e := encoders.Get().(*encoder)
	e.Buf, e.filter = dst, filter
	return e
}

func (e *encoder) finish() []byte {
	out := e.Buf
	e.Buf = nil
	encoders.Put(e)
	return out
}

// writeSnapshot writes all of n, omitting fields that have their zero value.
func (e *encoder) writeSnapshot(n *node, reset bool) {
	start, items := e.BeginArray(), 0
	if reset {
		e.Nil()
		items++
	}
	if t := n.typ; t.Kind == KindStruct {
		items += 2 * (e.writeSnapshotFields(n, t.Fields) + n.unknownFor(e.filter).write(&e.Writer))
	} else {
		items += e.writeSnapshotElements(t, n.columns())
	}
	e.EndArray(start, items)
}

func (e *encoder) writeSnapshotFields(n *node, fields []Field) (written int) {
	for i := range fields {
		f := &fields[i]
		if !e.filter.passes(f) {
			continue
		}
		if t, p := f.Type, n.field(f); t.Kind.isNode() {
			written += e.writeSnapshotChild(n.fieldNode(f), f)
		} else if !isZeroScalar(t, p) && !e.filter.hides(t, p) {
			e.writeFieldNumber(f)
			writeScalar(&e.Writer, t.Kind, p)
			written++
		}
	}
	return written
}

func (e *encoder) writeSnapshotChild(child *node, f *Field) (written int) {
	if child == nil {
		return 0
	}
	start := len(e.Buf)
	e.writeFieldNumber(f)
	body := len(e.Buf)
	e.writeSnapshot(child, false)
	if empty := len(e.Buf) == body+1; e.keepIf(f.Optional || !empty, start) {
		written = 1
	}
	return written
}

func (e *encoder) writeFieldNumber(f *Field) {
	if f.Number < 128 { // a small integer is its own encoding
		e.Buf = append(e.Buf, byte(f.Number))
	} else {
		e.Uint(uint64(f.Number))
	}
}

func (e *encoder) writeSnapshotElements(t *Type, c columns) (items int) {
	if t.Kind != KindList {
		for index := range c.count {
			if e.filter.hidesKey(t, c, index) {
				continue
			}
			items += 2
			writeScalar(&e.Writer, t.Key.Kind, c.key(t, index))
			if t.Kind == KindSet {
				e.Bool(true)
			} else {
				e.writeSnapshotElement(t.Elem, c.value(t, index))
			}
		}
		return items
	}
	if c.count == 0 {
		return 0
	}
	e.Int(0)
	e.Array(c.count)
	for index := range c.count {
		e.writeSnapshotElement(t.Elem, c.value(t, index))
	}
	return 2
}

func (e *encoder) writeSnapshotElement(t *Type, p unsafe.Pointer) {
	if t.Kind.isNode() {
		e.writeSnapshot(*(**node)(p), false)
	} else {
		e.writeMaskedScalar(t, p)
	}
}

func (e *encoder) writeMaskedScalar(t *Type, p unsafe.Pointer) {
	if e.filter.hides(t, p) {
		e.Uint(0)
	} else {
		writeScalar(&e.Writer, t.Kind, p)
	}
}

// writeDelta writes the changes to n that the consumer has not collected. If the filter passes
// none of them, nothing is written: not even the fact of a change may leak.
func (e *encoder) writeDelta(n *node) (wrote bool) {
	if !n.hasBaselineFor(e.consumer) || e.filter.hidesRemoval(n, e.consumer) {
		e.writeSnapshot(n, true)
		return true
	}
	t, start, pairs := n.typ, e.BeginArray(), 0
	var c columns
	if t.Kind != KindStruct {
		all := t.asCollection(n)
		c, pairs = all.columns(), all.writeJournal(&e.Writer, e.consumer)
	}
	for index := range n.dirtyIndexes(e.consumer) {
		if t.Kind == KindStruct && e.writeFieldDelta(n, &t.Fields[index]) ||
			index < c.count && e.writeElementDelta(t, c, index) {
			pairs++
		}
	}
	e.EndArray(start, 2*pairs)
	return e.keepIf(pairs > 0, start)
}

func (e *encoder) writeFieldDelta(n *node, f *Field) (wrote bool) {
	if !e.filter.passes(f) {
		return false
	}
	start := len(e.Buf)
	e.writeFieldNumber(f)
	if !f.Type.Kind.isNode() {
		e.writeMaskedScalar(f.Type, n.field(f))
	} else if child := n.fieldNode(f); child == nil {
		e.Nil()
	} else {
		return e.keepIf(e.writeDelta(child), start)
	}
	return true
}

func (e *encoder) writeElementDelta(t *Type, c columns, index int) (wrote bool) {
	if e.filter.hidesKey(t, c, index) {
		return false
	}
	start := len(e.Buf)
	e.writeElementKey(t, c, index)
	if t.Elem.Kind.isNode() {
		return e.keepIf(e.writeDelta(*(**node)(c.value(t, index))), start)
	}
	e.writeMaskedScalar(t.Elem, c.value(t, index))
	return true
}

// writeRevealed writes the parts of n that pass e.filter but not e.previousFilter.
func (e *encoder) writeRevealed(n *node) (wrote bool) {
	t := n.typ
	if !t.subtreeTags.intersects(e.previousFilter.blocked.without(e.filter.blocked)) {
		return false
	}
	start, pairs := e.BeginArray(), 0
	for i := range t.Fields {
		if f := &t.Fields[i]; !e.previousFilter.passes(f) {
			pairs += e.writeSnapshotFields(n, t.Fields[i:i+1])
		} else if e.filter.passes(f) && e.writeRevealedField(n, f) {
			pairs++
		}
	}
	if t.Kind != KindStruct {
		c := n.columns()
		for index := range c.count {
			pair := len(e.Buf)
			e.writeElementKey(t, c, index)
			if e.keepIf(!e.filter.hidesKey(t, c, index) && e.writeRevealed(*(**node)(c.value(t, index))), pair) {
				pairs++
			}
		}
	}
	e.EndArray(start, 2*pairs)
	return e.keepIf(pairs > 0, start)
}

func (e *encoder) writeRevealedField(n *node, f *Field) (wrote bool) {
	if !f.Type.Kind.isNode() || n.fieldNode(f) == nil {
		return false
	}
	start := len(e.Buf)
	e.writeFieldNumber(f)
	return e.keepIf(e.writeRevealed(n.fieldNode(f)), start)
}

// writeElementKey writes the map key or list index that precedes an element's value.
func (e *encoder) writeElementKey(t *Type, c columns, index int) {
	if t.Kind == KindList {
		e.Int(int64(index))
		e.Array(1)
	} else {
		writeScalar(&e.Writer, t.Key.Kind, c.key(t, index))
	}
}

// keepIf truncates the output to start unless keep is true, and returns keep.
func (e *encoder) keepIf(keep bool, start int) bool {
	if !keep {
		e.Buf = e.Buf[:start]
	}
	return keep
}
