package attr

import (
	"iter"
	"math/bits"
)

// A Ref is an entity's permanent ID. Zero refers to nothing.
type Ref uint64

// A Consumer is one reader of a tree's changes. Each collects independently, and one that
// never collects costs nothing.
type Consumer uint8

// The consumers. A world uses the first three, and Spare is free for the game.
const (
	Clients Consumer = iota
	Store
	Mirrors
	Spare
	consumerCount
)

func (c Consumer) bit() uint8 { return 1 << c }

// A Value is a pointer to a struct that embeds Node, or to a List, Map or Set.
type Value interface{ asNode() *node }

// Node makes a struct part of a tree. Embed it as the first field, and use the
// struct through pointers only: go vet reports copies.
type Node struct {
	// A named field, or the compiler would wrap each of node's methods for every struct.
	state node
}

// A node is the change-tracking state of one struct or collection.
//
// Each child has an index: that of its field in a struct, or of its element in a collection. A
// write sets the dirty flag of that index for each consumer, and then does the same in every
// ancestor, so that encoding a delta visits only dirty paths. A consumer whose bit is not in
// hasBaseline gets a snapshot of the node instead, and its dirty flags are ignored.
type node struct {
	_           noCopy
	parent      *node
	typ         *Type // set once the node and all its descendants are linked to their parents
	extra       *extra
	dirty       [consumerCount]uint64 // a bit for each index below inlineIndexCount, then overflowBit
	index       int32
	hasBaseline uint8 // a bit for each consumer that has collected this node
}

const (
	inlineIndexCount = 63
	overflowBit      = 1 << inlineIndexCount

	// structuralIndex is marked instead of an index when elements were added or removed.
	structuralIndex = -1
)

// extra holds rarely used state, to keep node small.
type extra struct {
	listeners    []func(index int)
	dirtyMasks   []uint8                // for each index from inlineIndexCount, the consumers for which it is dirty
	dirtyIndexes [consumerCount][]int32 // the same as lists of indexes, so that collecting does not scan
	unknown      unknownFields          // a struct's stored fields that this program lacks
}

type noCopy struct{}

func (*noCopy) Lock()   {}
func (*noCopy) Unlock() {}

func (n *Node) asNode() *node { return &n.state }

// mark sets the dirty flag of index in n and of the path to n in its ancestors, and notifies
// their listeners and the Holder.
func (n *node) mark(index int) {
	for ; n != nil; n, index = n.parent, int(n.index) {
		if n.index < 0 {
			n.asHolder().onChange(index)
			return
		}
		if uint(index) < inlineIndexCount && n.hasBaseline != 0 {
			n.markInline(index)
		} else {
			for known := n.hasBaseline; known != 0; known &= known - 1 {
				n.markFor(Consumer(bits.TrailingZeros8(known)), index)
			}
		}
		if n.extra != nil {
			for _, listener := range n.extra.listeners {
				listener(index)
			}
		}
	}
}

// markInline marks an index below inlineIndexCount as dirty for every consumer.
func (n *node) markInline(index int) {
	bit := uint64(1) << (index & inlineIndexCount)
	n.dirty[Clients] |= bit
	n.dirty[Store] |= bit
	n.dirty[Mirrors] |= bit
	n.dirty[Spare] |= bit
}

func (n *node) markFor(c Consumer, index int) {
	if uint(index) < inlineIndexCount {
		n.dirty[c] |= 1 << index
		return
	}
	n.dirty[c] |= overflowBit
	if index == structuralIndex {
		return
	}
	x, i := n.ensureExtra(), index-inlineIndexCount
	if i >= len(x.dirtyMasks) {
		x.dirtyMasks = append(x.dirtyMasks, make([]uint8, i+1-len(x.dirtyMasks))...)
	}
	if x.dirtyMasks[i]&c.bit() == 0 {
		x.dirtyMasks[i] |= c.bit()
		x.dirtyIndexes[c] = append(x.dirtyIndexes[c], int32(index))
	}
}

func (n *node) isDirty(c Consumer, index int) bool {
	if index < inlineIndexCount {
		return n.dirty[c]&(1<<index) != 0
	}
	i := index - inlineIndexCount
	return n.extra != nil && i < len(n.extra.dirtyMasks) && n.extra.dirtyMasks[i]&c.bit() != 0
}

// dirtyIndexes yields the indexes that c has not collected. In a collection that has shrunk,
// some may be out of range.
func (n *node) dirtyIndexes(c Consumer) iter.Seq[int] {
	return func(yield func(int) bool) {
		inline := n.dirty[c] &^ overflowBit
		var rest []int32
		if n.extra != nil {
			rest = n.extra.dirtyIndexes[c]
		}
		for inline != 0 || len(rest) > 0 {
			index := bits.TrailingZeros64(inline)
			if inline != 0 {
				inline &= inline - 1
			} else {
				index, rest = int(rest[0]), rest[1:]
			}
			if !yield(index) {
				return
			}
		}
	}
}

func (n *node) clearDirty(c Consumer) {
	n.dirty[c] = 0
	if x := n.extra; x != nil {
		for _, index := range x.dirtyIndexes[c] {
			x.dirtyMasks[index-inlineIndexCount] &^= c.bit()
		}
		x.dirtyIndexes[c] = x.dirtyIndexes[c][:0]
	}
}

func (n *node) hasBaselineFor(c Consumer) bool { return n.hasBaseline&c.bit() != 0 }

func (n *node) isPendingFor(c Consumer) bool { return !n.hasBaselineFor(c) || n.dirty[c] != 0 }

func (n *node) ensureExtra() *extra {
	if n.extra == nil {
		n.extra = new(extra)
	}
	return n.extra
}

// unknownFor returns n's unknown fields, unless the filter is a client's.
func (n *node) unknownFor(filter Filter) unknownFields {
	if n.extra == nil || filter.blocked.intersects(serverTag) {
		return nil
	}
	return n.extra.unknown
}

// WithoutNotify calls edit without notifying root's Holder of its writes. A consumer collects
// them along with the root's other changes.
func WithoutNotify(root *Node, edit func()) {
	n := &root.state
	holder := n.parent
	n.parent = nil
	edit()
	n.parent = holder
}

// Changed reports whether c has anything to collect from v.
func Changed(v Value, c Consumer) bool { return v.asNode().isPendingFor(c) }

// OnChange calls listener after every edit to v or to anything below it, with
// the name of v's field that leads to the edit. If v is a collection, the name
// is empty.
func OnChange(v Value, listener func(field string)) {
	n := linkedNode(v)
	_, log := n.findRoot()
	log.setBarrier()
	x := n.ensureExtra()
	x.listeners = append(x.listeners, func(index int) {
		field := ""
		if n.typ.Kind == KindStruct {
			field = n.typ.Fields[index].Name
		}
		_, log := n.findRoot()
		log.setBarrier() // so that the next write is marked too
		if log != nil && log.mode == logRollingBack {
			log.deferListenerCall(listener, field)
		} else {
			listener(field)
		}
	})
}
