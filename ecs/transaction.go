package ecs

import (
	"fmt"
	"unsafe"

	"github.com/throng-go/throng/ecs/attr"
)

// A transaction makes one callback atomic: a command handler, a timer, a job's
// callback or a hook, together with the hooks that it triggers.
//
// Gameplay sees its own changes at once. Each is logged: edits to attributes in an
// [attr.UndoLog], and the rest as operations. The built-in systems' reactions to a change,
// such as removing a destroyed entity's links or deleting its record, cannot be reverted, so
// they wait for the commit. Until then a destroyed entity is only hidden.
//
// If the callback panics, both logs are undone together, newest first.
type transaction struct {
	attributes *attr.UndoLog
	operations []operation
	isActive   bool
	// isRollingBack mutes change notifications while attributes are restored.
	isRollingBack bool
	// isCompensating mutes hooks while code runs whose changes are to be discarded.
	isCompensating bool
	removalCount   int // of entities and components whose removal awaits the commit
	snapshots      snapshotCache
}

// An operation is one logged change. Its kind says which fields it uses.
type operation struct {
	kind           operationKind
	slot           Slot
	attributeIndex int // the attribute log's savepoint just before it
	ref            Ref
	componentType  *componentType
	component      unsafe.Pointer
	pointer        unsafe.Pointer // to a timer, a queue, a hook or a snapshot
	callback       func()
}

type operationKind uint8

const (
	opSpawn operationKind = iota
	opDestroy
	opAdd
	opRemove
	opNotifyAdd // an engine hook waits for the commit
	opStartTimer
	opCancelTimer
	opEnqueue
	opSnapshot
	opHookStarted
	opHookReturned
	opOnRollback
	opAfterCommit
)

// A savepoint is a position in a transaction's logs.
type savepoint struct {
	operationCount int
	attributeIndex int
	events         eventQueueSize
}

// OnRollback calls undo if the running handler, timer, job callback or hook panics
// later on. Use it for state that the world cannot restore: your own variables, and
// the contents of maps and slices. Changes that undo makes to the world are discarded.
// In Setup and Update, which are never rolled back, it does nothing.
//
//	s.bids[item] = price
//	w.OnRollback(func() { delete(s.bids, item) })
func (w *World) OnRollback(undo func()) {
	w.mustBeSerial("register a rollback")
	if w.transaction.isActive {
		w.logOperation(operation{kind: opOnRollback, callback: undo})
	}
}

// AfterCommit calls do once the running transaction has committed, or at once if there
// is none. An entity that the transaction goes on to destroy can still be read in do.
func (w Engine) AfterCommit(do func()) {
	w.mustBeSerial("defer work")
	if w.transaction.isActive {
		w.logOperation(operation{kind: opAfterCommit, callback: do})
	} else {
		do()
	}
}

// Enqueue is [Queue.Push], and is reverted by a rollback.
func (w Engine) Enqueue(queue *Queue, slot Slot) {
	if queue.queued.Get(slot) {
		return
	}
	if w.transaction.isActive {
		w.logOperation(operation{kind: opEnqueue, slot: slot, pointer: unsafe.Pointer(queue)})
	}
	queue.Push(slot)
}

// InTransaction reports whether a change made now may yet be rolled back.
func (w Engine) InTransaction() bool { return w.transaction.isActive }

// HasPendingRemovals reports whether the running transaction has destroyed an entity or
// removed a component, which the built-in systems' tables do not reflect yet.
func (w Engine) HasPendingRemovals() bool { return w.transaction.removalCount > 0 }

// RunTransaction runs do, and reports whether it returned. A panic in it is logged under
// the description, counted and rolled back. Inside another transaction, do is part of
// that one, and its panic is passed on. A halted world runs nothing.
func (w Engine) RunTransaction(description string, do func()) (committed bool) {
	t := &w.transaction
	if t.isActive || w.isInstalling {
		do()
		return true
	}
	if w.HaltErr() != nil {
		return false
	}
	w.mustBeSerial("run a hook")
	start := w.savepoint()
	t.isActive = true
	t.attributes.SetMode(attr.LogRecording)
	defer func() {
		if cause := recover(); cause != nil {
			w.reportPanic(description, cause)
		}
		w.endTransaction(start, committed)
	}()
	do()
	return true
}

// CallbackRunner returns a function that runs callbacks as transactions of the system that
// is running now, whether or not it is on by then.
func (w Engine) CallbackRunner(description string) func(callback func()) {
	if system := w.switches[w.running]; system != nil {
		return func(callback func()) { system.runTransaction(description, callback) }
	}
	return func(callback func()) { w.RunTransaction(description, callback) }
}

func (w *World) savepoint() savepoint {
	t := &w.transaction
	t.snapshots.firstIndex = len(t.operations)
	return savepoint{len(t.operations), t.attributes.Savepoint(), w.events.size()}
}

func (w *World) logOperation(op operation) {
	t := &w.transaction
	op.attributeIndex = t.attributes.Len()
	if op.kind != opEnqueue && op.kind != opSnapshot { // these two observe no attribute when undone
		t.attributes.Savepoint()
	}
	t.operations = append(t.operations, op)
}

func (w *World) endTransaction(start savepoint, committed bool) {
	t := &w.transaction
	defer w.haltOnPanic("a commit or rollback")
	if !committed {
		w.rollBack(start)
	}
	t.isActive = false
	t.attributes.SetMode(attr.LogOff)
	t.attributes.Commit(start.attributeIndex)
	w.panickedSystem = ""
	if len(t.operations) > start.operationCount {
		w.commit(start.operationCount)
	}
}

// commit finishes the operations from an index on. Their hooks may run transactions of
// their own, which log past the end.
func (w *World) commit(firstIndex int) {
	const maxRetainedOperations = 1 << 16
	t := &w.transaction
	end := len(t.operations)
	for i := firstIndex; i < end && t.removalCount > 0; i++ {
		if op := &t.operations[i]; op.kind == opDestroy {
			w.store.unhide(op.slot, op.ref)
			t.removalCount--
		} else if op.kind == opRemove {
			t.removalCount--
		}
	}
	for i := firstIndex; i < end; i++ {
		w.commitOperation(&t.operations[i])
	}
	clear(t.operations[firstIndex:])
	t.operations = t.operations[:firstIndex]
	if firstIndex == 0 && cap(t.operations) > maxRetainedOperations {
		t.operations = nil
	}
}

func (w *World) commitOperation(op *operation) {
	switch op.kind {
	case opDestroy:
		w.finishDestroy(op.ref, op.slot)
	case opRemove:
		w.finishRemove(op.ref, op.slot, op.componentType, op.component)
	case opNotifyAdd:
		op.componentType.engineAddHooks.run(op.ref, op.component)
	case opCancelTimer:
		w.timers.releaseCanceled((*timerNode)(op.pointer))
	case opSnapshot:
		op.componentType.recycleSnapshot(op.pointer)
	case opAfterCommit:
		op.callback()
	}
}

func (w *World) rollBack(start savepoint) {
	t := &w.transaction
	for len(t.operations) > start.operationCount {
		last := len(t.operations) - 1
		op := t.operations[last]
		t.operations[last] = operation{}
		t.operations = t.operations[:last]
		w.rollBackAttributes(op.attributeIndex)
		w.undoOperation(&op)
	}
	w.rollBackAttributes(start.attributeIndex)
	w.events.truncate(start.events)
}

func (w *World) rollBackAttributes(savepoint int) {
	t := &w.transaction
	t.isRollingBack = true
	err := t.attributes.Rollback(savepoint)
	t.isRollingBack = false
	if err != nil {
		w.halt(fmt.Errorf("a panic in tick %d could not be rolled back, so that tick is not saved: %w", w.tick, err))
	}
	for _, notify := range t.attributes.TakeListenerCalls() {
		if !t.isCompensating {
			w.compensate("an OnChange listener", notify)
		}
	}
}

func (w *World) undoOperation(op *operation) {
	switch t := &w.transaction; op.kind {
	case opSpawn:
		w.undoSpawn(op.slot)
	case opDestroy:
		w.store.unhide(op.slot, op.ref)
		w.store.records[op.slot].phase = live
		t.removalCount--
	case opAdd:
		w.undoAdd(op.slot, op.componentType)
	case opRemove:
		w.store.add(op.slot, op.componentType)
		w.store.set(op.slot, op.componentType, op.component)
		t.removalCount--
	case opStartTimer:
		w.timers.release((*timerNode)(op.pointer))
	case opCancelTimer:
		(*timerNode)(op.pointer).isCanceled = false
	case opEnqueue:
		(*Queue)(op.pointer).undoPush(op.slot)
	case opSnapshot:
		op.componentType.restoreSnapshot(op.component, op.pointer)
	case opHookReturned:
		w.compensateHook(op)
	case opOnRollback:
		if !w.compensate("an OnRollback function", op.callback) {
			w.halt(fmt.Errorf("an OnRollback function panicked in tick %d, so that tick is not saved", w.tick))
		}
	}
}

// compensate runs code that brings state outside the world in line with a rollback, and
// discards what it does to the world. It reports whether do returned.
func (w *World) compensate(description string, do func()) (returned bool) {
	t := &w.transaction
	start, wasCompensating := w.savepoint(), t.isCompensating
	t.isCompensating = true
	defer func() {
		if cause := recover(); cause != nil {
			w.reportPanic(description, cause)
		}
		w.rollBack(start)
		t.isCompensating = wasCompensating
	}()
	do()
	return true
}

// outsideTransaction runs do, whose changes stay even if the running transaction is rolled back.
func (w *World) outsideTransaction(do func()) {
	t := &w.transaction
	isActive, isCompensating, mode := t.isActive, t.isCompensating, t.attributes.SetMode(attr.LogOff)
	t.isActive, t.isCompensating = false, false
	defer func() {
		t.isActive, t.isCompensating = isActive, isCompensating
		t.attributes.SetMode(mode)
	}()
	do()
}
