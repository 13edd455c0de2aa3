package attr

import (
	"bytes"
	"fmt"
	"iter"
	"reflect"
	"unsafe"
)

// linkedNode returns v's node, after linking all its descendants to their parents. Literals
// and zero values start unlinked, which is harmless until a consumer or listener depends on
// their dirty flags.
func linkedNode(v Value) *node {
	n := v.asNode()
	if n.typ == nil {
		n.link(typeFor(reflect.TypeOf(v).Elem()))
	}
	return n
}

func (n *node) link(t *Type) {
	if n.typ != nil {
		return
	}
	n.typ = t
	for index, child := range n.children() {
		if child.parent != n || int(child.index) != index {
			n.mustAccept(child, t.childType(index).goType)
		}
		n.adopt(child, index)
	}
}

// mustAccept panics if child cannot be attached to n. A node with two parents could propagate
// its changes to only one of them.
func (n *node) mustAccept(child *node, t reflect.Type) {
	if child.isAttached() {
		panic(newAlreadyAttachedError(t))
	}
	for ancestor := n; ancestor != nil; ancestor = ancestor.parent {
		if ancestor == child {
			panic(fmt.Errorf("attr: this %v cannot be put inside itself", t))
		}
	}
}

func (n *node) isAttached() bool { return n.parent != nil && n.parent.index != detachedHolderIndex }

// checkDepth returns an error if the linked node n would nest too deep to be decoded
// again, given how many ancestors it is to have.
func (n *node) checkDepth(ancestorCount int) error {
	if !n.fitsInDepth(MaxDepth - ancestorCount) {
		return fmt.Errorf("attr: this %v would nest more than %d deep: flatten the tree, as with a Map of nodes by id", n.typ, MaxDepth)
	}
	return nil
}

func (n *node) fitsInDepth(depth int) bool {
	if n.typ.maxHeight <= depth {
		return true
	}
	for _, child := range n.children() {
		if !child.fitsInDepth(depth - 1) {
			return false
		}
	}
	return depth > 0
}

// depth counts n and its ancestors, without a Holder.
func (n *node) depth() (depth int) {
	for ; n != nil && n.index >= 0; n = n.parent {
		depth++
	}
	return depth
}

func newAlreadyAttachedError(t reflect.Type) error {
	return fmt.Errorf("attr: this %v is already attached elsewhere: remove it from there first, or attach an attr.Clone", t)
}

func (n *node) adopt(child *node, index int) {
	if child.parent != nil && child.parent.index == detachedHolderIndex && n.index >= 0 {
		// A rollback may reattach child to its old tree, so edits to its new tree are logged
		// too.
		if root, log := n.findRoot(); log == nil {
			_, log = child.findRoot()
			log.holdDetached(root)
		}
	}
	child.parent, child.index, child.hasBaseline = n, int32(index), 0
	if n.typ != nil {
		child.link(n.typ.childType(index))
	}
}

// adoptElement is adopt for a child that is nil if the element is a scalar.
func (n *node) adoptElement(child *node, index int) {
	if child != nil {
		n.adopt(child, index)
	}
}

// children yields the nodes directly below a linked node.
func (n *node) children() iter.Seq2[int, *node] {
	return func(yield func(int, *node) bool) {
		childCount := len(n.typ.Fields)
		if n.typ.Kind != KindStruct && n.typ.Elem.Kind.isNode() {
			childCount = n.columns().count
		}
		for index := range childCount {
			if child := n.child(index); child != nil && !yield(index, child) {
				return
			}
		}
	}
}

// elementNode returns the node that a value points to, if any.
func elementNode[V any](v V) *node {
	if reflect.TypeFor[V]().Kind() != reflect.Pointer {
		return nil
	}
	return *(**node)(unsafe.Pointer(&v))
}

// prepareValue returns v ready to be stored at index in n: a node is validated and adopted,
// and a byte slice is copied.
func prepareValue[V any](n *node, index int, v V) V {
	if t := reflect.TypeFor[V](); t.Kind() == reflect.Pointer {
		if _, ok := any(*new(V)).(Value); !ok {
			panic(fmt.Errorf("attr: a collection cannot hold %v: embed attr.Node in it", t))
		}
		child := elementNode(v)
		if child == nil {
			panic(fmt.Errorf("attr: a collection cannot hold a nil %v: remove the element instead", t))
		}
		n.beginEdit()
		n.mustAccept(child, t.Elem())
		if n.typ != nil {
			child.link(n.typ.childType(index))
			if err := child.checkDepth(n.depth()); err != nil {
				panic(err)
			}
		}
		n.adopt(child, index)
	}
	return cloneIfBytes(v)
}

// detach unlinks child, which may be nil, from n. log is the result of beginEdit.
func (n *node) detach(child *node, log *UndoLog) {
	if child == nil || child.parent != n {
		return
	}
	child.parent = nil
	if log != nil {
		log.holdDetached(child)
	}
}

// cloneIfBytes copies a byte slice, which could otherwise be modified without change tracking.
func cloneIfBytes[V any](v V) V {
	if reflect.TypeFor[V]().Kind() == reflect.Slice {
		data := (*[]byte)(unsafe.Pointer(&v))
		*data = bytes.Clone(*data)
	}
	return v
}

func isEqual[V any](a, b V) bool {
	if reflect.TypeFor[V]().Kind() == reflect.Slice {
		return bytes.Equal(*(*[]byte)(unsafe.Pointer(&a)), *(*[]byte)(unsafe.Pointer(&b)))
	}
	return any(a) == any(b) || any(a) != any(a) && any(b) != any(b) //nolint:gocritic // one NaN replaces another
}
