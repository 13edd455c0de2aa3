package attr

import (
	"bytes"
	"unsafe"
)

// A Scalar is a type that a field holds by value, other than []byte.
type Scalar interface {
	~bool | ~string | ~float32 | ~float64 |
		~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// SetScalar stores value in the field at an index of n, and tracks the change if it is
// one. Generated setters call it.
func SetScalar[T Scalar](n *Node, index int, field *T, value T) {
	old := *field
	if old == value || old != old && value != value { //nolint:gocritic // one NaN replaces another
		return
	}
	state := &n.state
	if state.parent == nil && state.extra == nil && index < inlineIndexCount { // a root with no Holder and no listeners
		*field = value
		state.markInline(index)
		return
	}
	switch root, log := state.findRoot(); {
	case !log.isOn():
		*field = value
		state.mark(index)
	case log.isLogged(unsafe.Pointer(field), index):
		*field = value
	default:
		logScalar(log, root, state, index, field)
		*field = value
		state.mark(index)
	}
}

func logScalar[T Scalar](log *UndoLog, root, n *node, index int, field *T) {
	switch log.mode {
	case LogRecording:
		pushValue(log, root, n, unsafe.Pointer(field), index, 0, *field)
	case LogReadOnly:
		log.rejectEdit()
	}
}

// SetUntracked stores value in a field of n that has no attr tag. No dirty flag is set, but a
// rollback restores the field.
func SetUntracked[T Scalar](n *Node, field *T, value T) {
	if *field == value {
		return
	}
	if root, log := n.state.findRoot(); log.isOn() && !log.isLogged(unsafe.Pointer(field), untrackedIndex) {
		logScalar(log, root, &n.state, untrackedIndex, field)
	}
	*field = value
}

// SetBytes copies data into the field at an index of n. Generated setters call it.
func SetBytes[B ~[]byte](n *Node, index int, field *B, data B) {
	if bytes.Equal(*field, data) {
		return
	}
	root, log := n.state.beginEdit()
	if log.isRecording() && !log.isLogged(unsafe.Pointer(field), index) {
		pushValue(log, root, &n.state, unsafe.Pointer(field), index, 0, *field)
	}
	*field = bytes.Clone(data)
	n.state.mark(index)
}

// Attach points the field at an index of parent to child, which may be nil.
// Generated setters call it.
func Attach[P any](parent *Node, index int, field *P, child P) {
	if elementNode(child) == elementNode(*field) {
		return
	}
	if elementNode(child) != nil {
		prepareValue(&parent.state, index, child)
	}
	parent.state.replaceChild(index, (**node)(unsafe.Pointer(field)), elementNode(child))
}

// replaceChild stores a child that n has adopted, or nil, in one of n's fields.
func (n *node) replaceChild(index int, field **node, child *node) {
	root, log := n.beginEdit()
	if log.isRecording() {
		pushValue(log, root, n, unsafe.Pointer(field), index, 0, *field)
	}
	n.detach(*field, log)
	*field = child
	n.mark(index)
}

// Touch counts the field at an index of n as changed, although its value is the same.
func Touch(n *Node, index int) {
	root, log := n.state.beginEdit()
	if log.isRecording() {
		log.push(root, &n.state, entryFunc).revert = func() {}
	}
	n.state.mark(index)
}

// Mark tracks a write that the caller has made to the field at an index of n. It lacks the
// old value, so a panic later in the same callback halts the world.
func Mark(n *Node, index int) {
	root, log := n.state.beginEdit()
	if log.isRecording() && !log.isLogged(unsafe.Pointer(n), 0) {
		log.pushAt(root, &n.state, entryIrreversible, unsafe.Pointer(n), 0)
	}
	n.state.mark(index)
}
