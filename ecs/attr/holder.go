package attr

import (
	"reflect"
	"unsafe"
)

// A Holder is the common parent of many trees, and reports their edits to one callback. A
// world has one for each component type.
type Holder struct {
	top      node // the parent of every tree's root
	onChange func(id int)
	log      *UndoLog
}

// The index of a Holder's top node is negative, which distinguishes it from tree nodes.
const (
	holderIndex         = -1
	detachedHolderIndex = -2
)

func (n *node) asHolder() *Holder { return (*Holder)(unsafe.Pointer(n)) }

// NewHolder returns a Holder that calls changed with a tree's id after each edit, and
// records edits in log.
func NewHolder(changed func(id int), log *UndoLog) *Holder {
	return &Holder{top: node{index: holderIndex}, onChange: changed, log: log}
}

// CanHold returns an error if v is already held, is part of another tree, or nests more
// than MaxDepth deep.
func CanHold(v Value) error {
	n := linkedNode(v)
	if n.isAttached() {
		return newAlreadyAttachedError(reflect.TypeOf(v).Elem())
	}
	return n.checkDepth(0)
}

// Hold attaches v, which CanHold must accept, to h under id. To roll that back, call Forget.
func (h *Holder) Hold(v Value, id int) { h.top.adopt(linkedNode(v), id) }

// Release detaches v from h. A rollback reattaches it.
func (h *Holder) Release(v Value) {
	n, log := v.asNode(), h.log
	if log.isRecording() {
		id := int(n.index)
		log.pushFunc(n, n, func() { h.top.adopt(n, id) })
	}
	if !log.isOn() {
		log = nil
	}
	h.top.detach(n, log)
}

// Forget is Release for undoing Hold. It is not logged.
func (h *Holder) Forget(v Value) { h.top.detach(v.asNode(), h.log) }
