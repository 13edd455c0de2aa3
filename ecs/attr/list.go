package attr

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"unsafe"

	"github.com/throng-go/throng/internal/pack"
)

// A List is a sequence whose changes are tracked by element. V is a scalar type,
// or a pointer to a struct, List, Map or Set. The zero value is empty.
type List[V any] struct {
	self    node
	values  []V
	journal journal[listShift]
}

type listShift struct {
	at     int32
	insert bool
}

// Len returns the number of elements.
func (l *List[V]) Len() int { return len(l.values) }

// At returns element i.
func (l *List[V]) At(i int) V { return cloneIfBytes(l.values[i]) }

// All yields the indexes and elements in order.
func (l *List[V]) All() iter.Seq2[int, V] {
	return func(yield func(int, V) bool) {
		for i := 0; i < len(l.values); i++ {
			if !yield(i, l.At(i)) {
				return
			}
		}
	}
}

// Set replaces element i.
func (l *List[V]) Set(i int, v V) { replace(&l.self, &l.values, i, v) }

// Append adds elements at the end.
func (l *List[V]) Append(values ...V) {
	for _, v := range values {
		l.Insert(len(l.values), v)
	}
}

// Insert adds v at index i, from 0 to Len.
func (l *List[V]) Insert(i int, v V) {
	if i < 0 || i > len(l.values) {
		panic(fmt.Errorf("attr: cannot insert at %d in a list of %d", i, len(l.values)))
	}
	l.insert(i, prepareValue(&l.self, i, v))
}

// insert inserts v, which must already be adopted by the list.
func (l *List[V]) insert(i int, v V) {
	root, log := l.self.beginEdit()
	if log.isRecording() {
		log.pushFunc(root, &l.self, func() { l.Remove(i) })
	}
	l.values = slices.Insert(l.values, i, v)
	l.journal.record(&l.self, listShift{int32(i), true}, len(l.values))
	l.shiftIndexes(i, +1)
	l.self.mark(i)
}

// Remove takes out element i and returns it, free to be attached elsewhere.
func (l *List[V]) Remove(i int) V {
	v := l.values[i]
	root, log := l.self.beginEdit()
	if log.isRecording() {
		old := cloneIfBytes(v)
		log.pushFunc(root, &l.self, func() {
			l.self.adoptElement(elementNode(old), i)
			l.insert(i, old)
		})
	}
	l.self.detach(elementNode(v), log)
	l.values = slices.Delete(l.values, i, i+1)
	l.journal.record(&l.self, listShift{int32(i), false}, len(l.values))
	l.shiftIndexes(i+1, -1)
	l.self.mark(structuralIndex)
	return v
}

// Clear removes every element.
func (l *List[V]) Clear() {
	if len(l.values) == 0 {
		return
	}
	root, log := l.self.beginEdit()
	if log.isRecording() {
		values := l.values
		log.pushFunc(root, &l.self, func() {
			l.values = values
			reattachAll(&l.self, values)
		})
	}
	l.values = detachAll(&l.self, l.values, log)
	l.self.markNeedsSnapshot()
}

// shiftIndexes updates the indexes and dirty flags of the elements that were at from and
// above, and have moved by step.
func (l *List[V]) shiftIndexes(from, step int) {
	if from+step >= len(l.values) {
		return
	}
	if elementNode(l.values[0]) != nil {
		for i := from + step; i < len(l.values); i++ {
			elementNode(l.values[i]).index = int32(i)
		}
	}
	n := &l.self
	for c := range consumerCount {
		if !n.hasBaselineFor(c) {
			continue
		}
		indexes := make([]int, 0, inlineIndexCount)
		for index := range n.dirtyIndexes(c) {
			if index >= from {
				indexes = append(indexes, index+step)
			} else if index < from+step {
				indexes = append(indexes, index)
			}
		}
		n.clearDirty(c)
		for _, index := range indexes {
			n.markFor(c, index)
		}
	}
}

func (l *List[V]) asNode() *node    { return &l.self }
func (l *List[V]) columns() columns { return columnsOf([]int(nil), l.values) }
func (l *List[V]) find(key any) int { return key.(int) }

func (*List[V]) describe() (Kind, reflect.Type, reflect.Type, func(*node) collection) {
	return KindList, nil, reflect.TypeFor[V](), func(n *node) collection { return (*List[V])(unsafe.Pointer(n)) }
}

func (l *List[V]) dropJournal(c Consumer) { l.journal.drop(c) }

func (*List[V]) removedKeys(Consumer) columns { return columns{} }

func (l *List[V]) writeJournal(w *pack.Writer, c Consumer) int {
	for _, s := range l.journal.entriesFor(c) {
		w.Int(int64(s.at))
		if s.insert {
			w.Bool(true)
		} else {
			w.Nil()
		}
	}
	return len(l.journal.entriesFor(c))
}

func (l *List[V]) apply(edit Edit) *node {
	i := edit.Key.(int)
	_, nested := edit.Value.(*Change)
	switch {
	case edit.Value == nil:
		l.Remove(i)
	case edit.Value == Blank, i == len(l.values):
		l.Insert(i, fromParsed[V](edit.Value))
	case !nested:
		l.Set(i, fromParsed[V](edit.Value))
	}
	if !nested {
		return nil
	}
	return elementNode(l.values[i])
}
