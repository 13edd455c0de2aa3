package attr

// Copy appends to dst a snapshot of the fields of v that pass filter.
func Copy(dst []byte, v Value, filter Filter) []byte {
	e := newEncoder(dst, filter)
	e.writeSnapshot(linkedNode(v), false)
	return e.finish()
}

// Collect appends to dst what has changed in v since c last collected, or
// nothing if the filter passes none of it. A consumer's first change holds the
// whole tree, unless it starts from a [Copy] followed by [Clear].
func Collect(dst []byte, v Value, c Consumer, filter Filter) []byte {
	dst = Peek(dst, v, c, filter)
	Clear(v, c)
	return dst
}

// Peek is Collect without the Clear, for encoding one change under several filters.
func Peek(dst []byte, v Value, c Consumer, filter Filter) []byte {
	if !Changed(v, c) {
		return dst
	}
	e := newEncoder(dst, filter)
	e.consumer = c
	e.writeDelta(linkedNode(v))
	return e.finish()
}

// Reveal appends to dst a change with the current values of the fields that pass the filter
// has but not the filter had, or nothing if there are none. It applies to a replica that is
// otherwise up to date.
func Reveal(dst []byte, v Value, had, has Filter) []byte {
	e := newEncoder(dst, has)
	e.previousFilter = had
	e.writeRevealed(linkedNode(v))
	return e.finish()
}

// Clear marks every change to v so far as collected by c.
func Clear(v Value, c Consumer) {
	if Changed(v, c) {
		n := linkedNode(v)
		n.clear(c, false)
		_, log := n.findRoot()
		log.setBarrier()
	}
}

func (n *node) clear(c Consumer, includeClean bool) {
	if includeClean || !n.hasBaselineFor(c) {
		for _, child := range n.children() {
			child.clear(c, true)
		}
	} else {
		for index := range n.dirtyIndexes(c) {
			if child := n.child(index); child != nil {
				child.clear(c, false)
			}
		}
	}
	if n.typ.Kind != KindStruct {
		n.typ.asCollection(n).dropJournal(c)
	}
	n.clearDirty(c)
	n.hasBaseline |= c.bit()
}

// Clone returns a deep copy of v's attribute fields, attached to nothing.
func Clone[T any, P interface {
	*T
	Value
}](v P) P {
	clone := P(new(T))
	if err := Load(clone, Copy(nil, v, Everything)); err != nil {
		panic(err) // only a tree past MaxDepth fails to build from its own copy
	}
	return clone
}
