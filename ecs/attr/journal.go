package attr

import "unsafe"

// A journal keeps, for each consumer, the removals and insertions in a collection that it has
// not collected. Dirty flags cannot express those.
type journal[T any] struct{ entries *[consumerCount][]T }

// record appends entry for the collection n, which has size elements. A consumer that falls
// far behind gets a snapshot of the collection instead, which is smaller and bounds the
// journal's memory.
func (j *journal[T]) record(n *node, entry T, size int) {
	const slack = 32
	for c := range consumerCount {
		if !n.hasBaselineFor(c) {
			continue
		}
		if j.entries == nil {
			j.entries = new([consumerCount][]T)
		}
		if len(j.entries[c]) > size/2+slack {
			n.hasBaseline &^= c.bit()
			j.entries[c] = nil
			continue
		}
		j.entries[c] = append(j.entries[c], entry)
	}
}

func (j *journal[T]) entriesFor(c Consumer) []T {
	if j.entries == nil {
		return nil
	}
	return j.entries[c]
}

func (j *journal[T]) drop(c Consumer) {
	if j.entries != nil {
		clear(j.entries[c])
		j.entries[c] = j.entries[c][:0]
	}
}

// detachAll detaches all values of the collection n, and returns an empty slice. If log is
// recording, values is left intact for a rollback.
func detachAll[V any](n *node, values []V, log *UndoLog) []V {
	for _, v := range values {
		n.detach(elementNode(v), log)
	}
	if log.isRecording() {
		return nil
	}
	clear(values)
	return values[:0]
}

// reattachAll reverts detachAll.
func reattachAll[V any](n *node, values []V) {
	for index, v := range values {
		n.adoptElement(elementNode(v), index)
	}
	n.markNeedsSnapshot()
}

// markNeedsSnapshot makes every consumer collect a snapshot of the collection n.
func (n *node) markNeedsSnapshot() {
	n.hasBaseline = 0
	n.mark(structuralIndex)
}

// replace stores v at index in the collection n, unless it equals the current value.
func replace[V any](n *node, values *[]V, index int, v V) {
	old := (*values)[index]
	if isEqual(old, v) {
		return
	}
	v = prepareValue(n, index, v)
	root, log := n.beginEdit()
	if log.isRecording() && (elementNode(old) != nil || !log.isLogged(unsafe.Pointer(values), index)) {
		pushValue(log, root, n, unsafe.Pointer(values), index, isElement, old)
	}
	n.detach(elementNode(old), log)
	(*values)[index] = v
	n.mark(index)
}
