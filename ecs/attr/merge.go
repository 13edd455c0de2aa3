package attr

import (
	"fmt"
	"reflect"
	"slices"
)

// Build makes v equal to the tree that data was copied from.
func Build(v Value, data []byte) error {
	return linkedNode(v).typ.Parse(data, func(change *Change) error {
		change.Reset = true
		return Apply(v, change)
	})
}

// Merge applies a collected change to v. The empty change does nothing. A change
// that is damaged, or does not fit v, is an error and leaves v as it was. Merged
// edits count as changes to v, so a replica can feed further replicas.
func Merge(v Value, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return linkedNode(v).typ.Parse(data, func(change *Change) error { return Apply(v, change) })
}

// Apply is Merge for a change that v's type has parsed.
func Apply(v Value, change *Change) error {
	n := linkedNode(v)
	if err := validateChange(n.typ, n, change); err != nil {
		return fmt.Errorf("attr: cannot merge into %v: %w", n.typ, err)
	}
	n.apply(change)
	return nil
}

// validateChange checks every list index in change against n, without editing. A nil n stands
// for an empty node.
func validateChange(t *Type, n *node, change *Change) error {
	if change.Reset {
		n = nil
	}
	if t.Kind == KindList {
		return validateListChange(t, n, change)
	}
	var visited visitedKeys
	for _, edit := range change.Edits {
		nested, isNested := edit.Value.(*Change)
		if !isNested && edit.Value != nil {
			continue
		}
		childType, child := t.Elem, (*node)(nil)
		if t.Kind == KindStruct {
			childType = t.childType(edit.Key.(int))
		}
		if n != nil {
			child = n.childAt(edit.Key)
		}
		if err := visited.check(edit.Key, childType, child, nested); err != nil {
			return err
		}
	}
	return nil
}

// visitedKeys records which keys of a node were removed (false) or edited (true). Each edit is
// validated against the unmodified tree, so no key may be edited twice.
type visitedKeys map[any]bool

func (v *visitedKeys) check(key any, t *Type, n *node, change *Change) error {
	if *v == nil {
		*v = make(visitedKeys)
	}
	edited, seen := (*v)[key]
	(*v)[key] = change != nil
	switch {
	case change == nil:
		return nil
	case edited:
		return fmt.Errorf("%v is edited twice", key)
	case seen:
		n = nil
	}
	return validateChange(t, n, change)
}

func validateListChange(t *Type, n *node, change *Change) (err error) {
	length := 0
	if n != nil {
		length = n.columns().count
	}
	mapping := indexMapping{first: length}
	var visited visitedKeys
	for _, edit := range change.Edits {
		if length, err = edit.Fits(length); err != nil {
			return err
		}
		index := edit.Key.(int)
		switch nested, isNested := edit.Value.(*Change); {
		case isNested:
			var child *node
			if oldIndex := mapping.originalIndex(index); oldIndex >= 0 {
				child = n.child(oldIndex)
			}
			err = visited.check(index, t.Elem, child, nested)
		case visited != nil:
			err = fmt.Errorf("the list shifts at %d after its elements were edited", index)
		case t.Elem.Kind.isNode():
			mapping.shift(index, edit.Value == Blank)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// An indexMapping maps each list index to the index that its element had before a series of
// insertions and removals.
type indexMapping struct {
	first int   // the elements before this one have not moved
	rest  []int // -1 for one that was inserted
}

func (o *indexMapping) shift(index int, insert bool) {
	if index < o.first {
		moved := make([]int, o.first-index, o.first-index+len(o.rest))
		for i := range moved {
			moved[i] = index + i
		}
		o.first, o.rest = index, append(moved, o.rest...)
	}
	i := index - o.first
	if insert {
		o.rest = slices.Insert(o.rest, i, -1)
	} else {
		o.rest = slices.Delete(o.rest, i, i+1)
	}
}

func (o *indexMapping) originalIndex(index int) int {
	switch {
	case index < o.first:
		return index
	case index-o.first < len(o.rest):
		return o.rest[index-o.first]
	default:
		return -1
	}
}

func (n *node) childAt(key any) *node {
	if n.typ.Kind == KindStruct {
		return n.child(key.(int))
	}
	if index := n.typ.asCollection(n).find(key); index >= 0 {
		return n.child(index)
	}
	return nil
}

func (n *node) apply(change *Change) {
	if change.Reset {
		n.reset()
	}
	for _, edit := range change.Edits {
		var child *node
		if n.typ.Kind == KindStruct {
			child = n.applyField(edit.Key.(int), edit.Value)
		} else {
			child = n.typ.asCollection(n).apply(edit)
		}
		if child != nil {
			child.apply(edit.Value.(*Change))
		}
	}
}

func (n *node) reset() {
	if n.extra != nil && n.extra.unknown != nil {
		root, log := n.beginEdit()
		if unknown := n.extra.unknown; log.isRecording() {
			log.pushFunc(root, n, func() { n.extra.unknown = unknown })
		}
		n.extra.unknown = nil
	}
	if n.typ.Kind != KindStruct {
		n.typ.asCollection(n).Clear()
	}
	for index := range n.typ.Fields {
		if child := n.applyField(index, nil); child != nil {
			child.reset()
		}
	}
}

// applyField sets a scalar, or makes an optional node present or absent. It
// returns the node that the field then holds, if any.
func (n *node) applyField(index int, value any) *node {
	f := &n.typ.Fields[index]
	if !f.Type.Kind.isNode() {
		if value != nil || !isZeroScalar(f.Type, n.field(f)) {
			n.logScalarField(index)
			setScalar(n.fieldValue(f), value)
			n.mark(index)
		}
		return nil
	}
	switch child := n.fieldNode(f); {
	case child == nil && value != nil:
		n.beginEdit()
		child = (*node)(reflect.New(f.Type.goType).UnsafePointer())
		n.adopt(child, index)
		n.replaceChild(index, (**node)(n.field(f)), child)
	case child != nil && value == nil && f.Optional:
		n.replaceChild(index, (**node)(n.field(f)), nil)
	}
	return n.fieldNode(f)
}

// logScalarField precedes a write by reflection to the field at an index.
func (n *node) logScalarField(index int) {
	root, log := n.beginEdit()
	if !log.isRecording() {
		return
	}
	field := n.fieldValue(&n.typ.Fields[index])
	old := reflect.New(field.Type()).Elem()
	old.Set(field)
	log.pushFunc(root, n, func() {
		field.Set(old)
		n.mark(index)
	})
}
