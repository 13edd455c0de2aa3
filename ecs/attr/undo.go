package attr

import (
	"fmt"
	"reflect"
	"unsafe"
)

// An UndoLog records the edits to the trees of some [Holder]s, so that they can be
// reverted. It is how a world rolls back a callback that panics.
//
// An edit finds its log by walking up to its tree's Holder. A subtree that is detached while
// the log records is therefore attached to the log's own Holder until the transaction ends: a
// rollback may reattach it, so its later edits must be logged too.
//
// A rollback restores values through the usual change tracking, so every consumer
// converges. If a consumer had nothing to collect from a tree before, it has nothing after.
type UndoLog struct {
	mode    LogMode
	entries []undoEntry
	// A field is logged once after index barrier. recent caches its entry's index.
	barrier int
	recent  [256]int32

	detached      Holder
	detachedNodes []*node
	listenerCalls []func() // OnChange listeners that a rollback has yet to notify
	rejectEdit    func()
}

// A LogMode says what an [UndoLog] does with an edit.
type LogMode uint8

// The modes.
const (
	LogOff       LogMode = iota // the edit is not recorded
	LogRecording                // the edit can be rolled back
	LogReadOnly                 // the edit panics before it writes
	logRollingBack
)

// An undoEntry holds the old value of one field or element, or a function that reverts
// a structural edit.
type undoEntry struct {
	node *node
	// address is that of a struct's field, or of a collection's slice of values.
	address unsafe.Pointer
	pointer unsafe.Pointer // the old string's or slice's data, or the old child
	word    uint64         // the old number, or the old length
	revert  func()
	index   int32
	kind    entryKind
	flags   uint8 // isElement, and a bit for each consumer that had nothing to collect
}

// An entryKind below entryString is the size of a number in bytes.
type entryKind uint8

const (
	entryString entryKind = 9 + iota
	entryBytes
	entryChild
	entryFunc
	entryIrreversible
)

const (
	isElement = 1 << 7
	// untrackedIndex is the index of a field that no consumer gets.
	untrackedIndex = -2
)

// NewUndoLog returns a log that is off. It calls rejectEdit, which must panic, for an
// edit in mode LogReadOnly.
func NewUndoLog(rejectEdit func()) *UndoLog {
	log := &UndoLog{rejectEdit: rejectEdit}
	log.detached.top.index, log.detached.onChange, log.detached.log = detachedHolderIndex, func(int) {}, log
	return log
}

// SetMode sets the mode and returns the previous one.
func (l *UndoLog) SetMode(mode LogMode) (previous LogMode) {
	previous, l.mode, l.barrier = l.mode, mode, len(l.entries)
	return previous
}

// Len returns the number of entries. Rolling back to it may leave a field that was
// edited both before and after at its later value, which a Savepoint prevents.
func (l *UndoLog) Len() int { return len(l.entries) }

// Savepoint returns a position to pass to Rollback or Commit.
func (l *UndoLog) Savepoint() int {
	l.barrier = len(l.entries)
	return l.barrier
}

// Commit discards the entries after a savepoint.
func (l *UndoLog) Commit(savepoint int) {
	const maxRetainedEntries = 1 << 16
	clear(l.entries[savepoint:])
	l.entries, l.barrier = l.entries[:savepoint], savepoint
	if savepoint > 0 {
		return
	}
	if cap(l.entries) > maxRetainedEntries {
		l.entries = nil
	}
	for _, n := range l.detachedNodes {
		if n.parent == &l.detached.top {
			n.parent = nil
		}
	}
	clear(l.detachedNodes)
	l.detachedNodes = l.detachedNodes[:0]
}

// Rollback reverts the edits after a savepoint. It returns an error if one of them was
// recorded by [Mark], without its old value.
func (l *UndoLog) Rollback(savepoint int) (err error) {
	defer l.SetMode(l.SetMode(logRollingBack))
	for last := len(l.entries) - 1; last >= savepoint; last-- {
		entry := &l.entries[last]
		if entry.kind == entryIrreversible {
			err = fmt.Errorf("attr: the setters of %v do not record old values: run go generate in its package", entry.node.typ)
		} else {
			entry.undo(l)
		}
	}
	clear(l.entries[savepoint:])
	l.entries, l.barrier = l.entries[:savepoint], savepoint
	return err
}

func (l *UndoLog) deferListenerCall(listener func(field string), field string) {
	l.listenerCalls = append(l.listenerCalls, func() { listener(field) })
}

// TakeListenerCalls returns and clears the calls to [OnChange] listeners that rollbacks have
// deferred.
func (l *UndoLog) TakeListenerCalls() []func() {
	calls := l.listenerCalls
	l.listenerCalls = nil
	return calls
}

func (e *undoEntry) undo(log *UndoLog) {
	if e.kind == entryFunc {
		e.revert()
	} else {
		e.restoreValue(log)
	}
	root, _ := e.node.findRoot()
	for c := range Spare { // the game may have collected for Spare in the meantime
		if e.flags&c.bit() != 0 && root.typ != nil {
			root.clear(c, false)
		}
	}
}

func (e *undoEntry) restoreValue(log *UndoLog) {
	switch e.kind {
	case 1:
		*locateTarget[uint8](e) = uint8(e.word)
	case 2:
		*locateTarget[uint16](e) = uint16(e.word)
	case 4:
		*locateTarget[uint32](e) = uint32(e.word)
	case 8:
		*locateTarget[uint64](e) = e.word
	case entryString:
		*locateTarget[string](e) = unsafe.String((*byte)(e.pointer), e.word)
	case entryBytes:
		*locateTarget[[]byte](e) = unsafe.Slice((*byte)(e.pointer), e.word)
	case entryChild:
		child := locateTarget[*node](e)
		e.node.detach(*child, log)
		*child = (*node)(e.pointer)
		e.node.adoptElement(*child, int(e.index))
	}
	if e.index != untrackedIndex {
		e.node.mark(int(e.index))
	}
}

// locateTarget finds an element by its index, since the slice may have been reallocated.
func locateTarget[T any](e *undoEntry) *T {
	if e.flags&isElement != 0 {
		return &(*(*[]T)(e.address))[e.index]
	}
	return (*T)(e.address)
}

// findRoot returns the top of n's tree, and the log of its Holder if it has one.
func (n *node) findRoot() (*node, *UndoLog) {
	for n.parent != nil {
		if n.parent.index < 0 {
			return n, n.parent.asHolder().log
		}
		n = n.parent
	}
	return n, nil
}

// beginEdit returns the log that takes an edit to n, or nil. Call it before writing.
func (n *node) beginEdit() (root *node, log *UndoLog) {
	root, log = n.findRoot()
	if !log.isOn() {
		return root, nil
	}
	if log.mode == LogReadOnly {
		log.rejectEdit()
	}
	return root, log
}

func (l *UndoLog) isOn() bool { return l != nil && l.mode != LogOff }

func (l *UndoLog) isRecording() bool { return l != nil && l.mode == LogRecording }

// push appends an entry for an edit to n, which is under root.
func (l *UndoLog) push(root, n *node, kind entryKind) *undoEntry {
	var cleanConsumers uint8
	if root.dirty[Clients] == 0 {
		cleanConsumers |= Clients.bit()
	}
	if root.dirty[Store] == 0 {
		cleanConsumers |= Store.bit()
	}
	if root.dirty[Mirrors] == 0 {
		cleanConsumers |= Mirrors.bit()
	}
	// Filled in place: appending a finished entry copies it through the stack, at twice the cost.
	l.entries = append(l.entries, undoEntry{})
	entry := &l.entries[len(l.entries)-1]
	entry.node, entry.kind, entry.flags = n, kind, cleanConsumers&root.hasBaseline
	return entry
}

// pushFunc logs an edit that moves elements, and so invalidates earlier indexes.
func (l *UndoLog) pushFunc(root, n *node, revert func()) {
	l.push(root, n, entryFunc).revert = revert
	l.setBarrier()
}

// isLogged reports whether a field or element has been written, and so logged and marked,
// since the last barrier.
func (l *UndoLog) isLogged(address unsafe.Pointer, index int) bool {
	i := int(l.recent[hashField(address, index)])
	return i >= l.barrier && i < len(l.entries) && l.entries[i].address == address && int(l.entries[i].index) == index
}

func hashField(address unsafe.Pointer, index int) uint8 {
	return uint8(uintptr(address)>>2 ^ uintptr(address)>>10 + uintptr(index))
}

// setBarrier has the next write to every field logged and marked again. l may be nil.
func (l *UndoLog) setBarrier() {
	if l.isRecording() {
		l.barrier = len(l.entries)
	}
}

// pushAt is push for an entry that isLogged finds.
func (l *UndoLog) pushAt(root, n *node, kind entryKind, address unsafe.Pointer, index int) *undoEntry {
	l.recent[hashField(address, index)] = int32(len(l.entries))
	entry := l.push(root, n, kind)
	entry.address, entry.index = address, int32(index)
	return entry
}

// pushValue logs the old value of a field or, with the flag isElement, of an element.
func pushValue[T any](l *UndoLog, root, n *node, address unsafe.Pointer, index int, flags uint8, old T) {
	entry := l.pushAt(root, n, entryKind(unsafe.Sizeof(old)), address, index)
	entry.flags |= flags
	switch value, kind := unsafe.Pointer(&old), reflect.TypeFor[T]().Kind(); {
	case kind == reflect.String:
		text := *(*string)(value)
		entry.kind, entry.pointer, entry.word = entryString, unsafe.Pointer(unsafe.StringData(text)), uint64(len(text))
	case kind == reflect.Slice:
		data := *(*[]byte)(value)
		entry.kind, entry.pointer, entry.word = entryBytes, unsafe.Pointer(unsafe.SliceData(data)), uint64(len(data))
	case kind == reflect.Pointer:
		entry.kind, entry.pointer = entryChild, *(*unsafe.Pointer)(value)
	case entry.kind == 1:
		entry.word = uint64(*(*uint8)(value))
	case entry.kind == 2:
		entry.word = uint64(*(*uint16)(value))
	case entry.kind == 4:
		entry.word = uint64(*(*uint32)(value))
	default:
		entry.word = *(*uint64)(value)
	}
}

// holdDetached attaches the parentless node n to the log's own Holder.
func (l *UndoLog) holdDetached(n *node) {
	n.parent, l.detachedNodes = &l.detached.top, append(l.detachedNodes, n)
}
