package attr

import "unsafe"

// A Mask hides some refs from the encoding. A hidden ref is encoded as zero, and a map or set
// omits the element that has it as its key.
type Mask struct{ Hides func(Ref) bool }

// Masking returns f with a mask, or with none for nil. When what a mask hides
// changes, [Resend] brings replicas up to date.
func (f Filter) Masking(mask *Mask) Filter { return Filter{f.blocked, mask} }

// hides reports whether the scalar at p is a ref that the filter masks.
func (f Filter) hides(t *Type, p unsafe.Pointer) bool {
	return t.Kind == KindRef && f.mask != nil && *(*Ref)(p) != 0 && f.mask.Hides(*(*Ref)(p))
}

// hidesKey is hides for the key of a collection's element.
func (f Filter) hidesKey(t *Type, c columns, index int) bool {
	return t.Key != nil && f.hides(t.Key, c.key(t, index))
}

// hidesRemoval reports whether a key that was removed from n, and that c has not collected, is
// a hidden ref.
func (f Filter) hidesRemoval(n *node, c Consumer) bool {
	if t := n.typ; f.mask != nil && t.Key != nil {
		removed := t.asCollection(n).removedKeys(c)
		for index := range removed.count {
			if f.hidesKey(t, removed, index) {
				return true
			}
		}
	}
	return false
}

// Refs calls found for each ref in the part of v that the filter passes.
func Refs(v Value, filter Filter, found func(Ref)) {
	search := refSearch{filter: filter, onFound: func(ref Ref, _ *node, _ int) { found(ref) }}
	search.searchNode(linkedNode(v), true)
}

// ChangedRefs is Refs for just what c has yet to collect.
func ChangedRefs(v Value, c Consumer, filter Filter, found func(Ref)) {
	search := refSearch{filter, c, func(ref Ref, _ *node, _ int) { found(ref) }}
	search.searchNode(linkedNode(v), false)
}

// Resend marks as dirty for c every field, element and key in v that contains ref, and reports
// whether there is one. Listeners and other consumers are not notified.
func Resend(v Value, c Consumer, filter Filter, ref Ref) (held bool) {
	search := refSearch{filter: filter, onFound: func(found Ref, n *node, index int) {
		if found != ref {
			return
		}
		held = true
		if index == structuralIndex {
			n.hasBaseline &^= c.bit()
		}
		for ; n != nil && n.typ != nil; n, index = n.parent, int(n.index) {
			if n.hasBaselineFor(c) {
				n.markFor(c, index)
			}
		}
	}}
	search.searchNode(linkedNode(v), true)
	return held
}

// A refSearch finds refs, with the node and index that contain each. A ref that is a key is
// reported with structuralIndex.
type refSearch struct {
	filter   Filter
	consumer Consumer
	onFound  func(ref Ref, n *node, index int)
}

func (s *refSearch) searchNode(n *node, includeClean bool) {
	t := n.typ
	if !t.containsRefs {
		return
	}
	childCount, c := len(t.Fields), columns{}
	if t.Kind != KindStruct {
		c = n.columns()
		childCount = c.count
	}
	if includeClean || !n.hasBaselineFor(s.consumer) {
		for index := range childCount {
			s.searchIndex(n, c, index, true)
		}
		return
	}
	for index := range n.dirtyIndexes(s.consumer) {
		if index < childCount {
			s.searchIndex(n, c, index, false)
		}
	}
}

func (s *refSearch) searchIndex(n *node, c columns, index int, includeClean bool) {
	report := func(p unsafe.Pointer, index int) {
		if ref := *(*Ref)(p); ref != 0 {
			s.onFound(ref, n, index)
		}
	}
	t := n.typ
	if t.Key != nil && t.Key.Kind == KindRef {
		report(c.key(t, index), structuralIndex)
	}
	switch held := t.childType(index); {
	case t.Kind == KindStruct && !s.filter.passes(&t.Fields[index]):
	case held.Kind == KindRef && t.Kind == KindStruct:
		report(n.field(&t.Fields[index]), index)
	case held.Kind == KindRef:
		report(c.value(t, index), index)
	case held.containsRefs && n.child(index) != nil:
		s.searchNode(n.child(index), includeClean)
	}
}
