package attr

import (
	"iter"
	"reflect"
	"slices"
	"unsafe"

	"github.com/throng-go/throng/internal/pack"
)

// A Map is a dictionary whose changes are tracked by key. K is a boolean,
// integer, string or ref type, and V is as for a List. The zero value is empty.
type Map[K comparable, V any] struct {
	self       node
	keys       []K
	values     []V
	indexByKey map[K]int32 // nil while a scan of keys is as fast
	journal    journal[K]
}

const scanLimit = 8

// Len returns the number of keys.
func (m *Map[K, V]) Len() int { return len(m.keys) }

// Get returns the value for a key, and whether there is one.
func (m *Map[K, V]) Get(key K) (v V, ok bool) {
	if index := m.indexOf(key); index >= 0 {
		return cloneIfBytes(m.values[index]), true
	}
	return v, false
}

// Has reports whether the key is present.
func (m *Map[K, V]) Has(key K) bool { return m.indexOf(key) >= 0 }

// All yields the keys and values, in an order that is the same after the same
// edits. The loop may delete the key that it is on, but no other.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for i := 0; i < len(m.keys); {
			key := m.keys[i]
			if !yield(key, cloneIfBytes(m.values[i])) {
				return
			}
			if i < len(m.keys) && m.keys[i] == key {
				i++
			}
		}
	}
}

// Set stores a value under a key.
func (m *Map[K, V]) Set(key K, v V) {
	if index := m.indexOf(key); index >= 0 {
		replace(&m.self, &m.values, index, v)
		return
	}
	m.push(key, prepareValue(&m.self, len(m.keys), v))
}

// push adds a new key, with a value that the map has adopted.
func (m *Map[K, V]) push(key K, v V) {
	index := len(m.keys)
	root, log := m.self.beginEdit()
	if log.isRecording() {
		log.pushFunc(root, &m.self, func() {
			m.removeAt(index, log)
			m.self.hasBaseline &^= Spare.bit() // only that consumer can have collected the key
			m.self.mark(structuralIndex)
		})
	}
	m.keys, m.values = append(m.keys, key), append(m.values, v)
	if m.indexByKey != nil {
		m.indexByKey[key] = int32(index)
	} else if index == scanLimit {
		m.indexByKey = make(map[K]int32)
		for i, key := range m.keys {
			m.indexByKey[key] = int32(i)
		}
	}
	m.self.mark(index)
}

// Delete removes a key. It returns the value, free to be attached elsewhere,
// and whether there was one.
func (m *Map[K, V]) Delete(key K) (v V, ok bool) {
	index := m.indexOf(key)
	if index < 0 {
		return v, false
	}
	root, log := m.self.beginEdit()
	if log.isRecording() {
		old := cloneIfBytes(m.values[index])
		log.pushFunc(root, &m.self, func() { m.reinsert(index, key, old) })
	}
	v = m.values[index]
	m.removeAt(index, log)
	m.journal.record(&m.self, key, len(m.keys))
	m.self.mark(structuralIndex)
	return v, true
}

// removeAt removes the entry at index by moving the last entry into its position.
func (m *Map[K, V]) removeAt(index int, log *UndoLog) {
	last := len(m.keys) - 1
	m.self.detach(elementNode(m.values[index]), log)
	delete(m.indexByKey, m.keys[index])
	if index != last {
		m.move(last, index)
	}
	m.keys, m.values = slices.Delete(m.keys, last, last+1), slices.Delete(m.values, last, last+1)
}

// reinsert reverts removeAt, and so restores the order of the keys.
func (m *Map[K, V]) reinsert(index int, key K, v V) {
	last := len(m.keys)
	m.self.adoptElement(elementNode(v), last)
	m.push(key, v)
	if index == last {
		return
	}
	m.move(index, last)
	m.keys[index], m.values[index] = key, v
	if m.indexByKey != nil {
		m.indexByKey[key] = int32(index)
	}
	m.self.adoptElement(elementNode(v), index)
	m.self.mark(index)
}

// Clear removes every key.
func (m *Map[K, V]) Clear() {
	if len(m.keys) == 0 {
		return
	}
	root, log := m.self.beginEdit()
	if log.isRecording() {
		keys, values, index := m.keys, m.values, m.indexByKey
		log.pushFunc(root, &m.self, func() {
			m.keys, m.values, m.indexByKey = keys, values, index
			reattachAll(&m.self, values)
		})
	}
	m.keys, m.values, m.indexByKey = detachAll(&m.self, m.keys, log), detachAll(&m.self, m.values, log), nil
	m.self.markNeedsSnapshot()
}

func (m *Map[K, V]) indexOf(key K) int {
	if m.indexByKey == nil {
		return slices.Index(m.keys, key)
	}
	if index, ok := m.indexByKey[key]; ok {
		return int(index)
	}
	return -1
}

func (m *Map[K, V]) move(from, to int) {
	m.keys[to], m.values[to] = m.keys[from], m.values[from]
	if m.indexByKey != nil {
		m.indexByKey[m.keys[to]] = int32(to)
	}
	if child := elementNode(m.values[to]); child != nil {
		child.index = int32(to)
	}
	for c := range consumerCount {
		if m.self.hasBaselineFor(c) && m.self.isDirty(c, from) {
			m.self.markFor(c, to)
		}
	}
}

func (m *Map[K, V]) asNode() *node    { return &m.self }
func (m *Map[K, V]) columns() columns { return columnsOf(m.keys, m.values) }
func (m *Map[K, V]) find(key any) int { return m.indexOf(fromParsed[K](key)) }

func (*Map[K, V]) describe() (Kind, reflect.Type, reflect.Type, func(*node) collection) {
	open := func(n *node) collection { return (*Map[K, V])(unsafe.Pointer(n)) }
	return KindMap, reflect.TypeFor[K](), reflect.TypeFor[V](), open
}

func (m *Map[K, V]) dropJournal(c Consumer) { m.journal.drop(c) }

func (m *Map[K, V]) removedKeys(c Consumer) columns {
	return columnsOf(m.journal.entriesFor(c), m.journal.entriesFor(c))
}

func (m *Map[K, V]) writeJournal(w *pack.Writer, c Consumer) int {
	deleted := m.journal.entriesFor(c)
	for i := range deleted {
		writeScalar(w, m.self.typ.Key.Kind, unsafe.Pointer(&deleted[i]))
		w.Nil()
	}
	return len(deleted)
}

func (m *Map[K, V]) apply(edit Edit) *node {
	key := fromParsed[K](edit.Key)
	if edit.Value == nil {
		m.Delete(key)
		return nil
	}
	if _, nested := edit.Value.(*Change); !nested || !m.Has(key) {
		m.Set(key, fromParsed[V](edit.Value))
	}
	return elementNode(m.values[m.indexOf(key)])
}
