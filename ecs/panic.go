package ecs

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"sync"
)

// maxPanicLogsPerSecond keeps a callback that fails for every entity from flooding the log.
const maxPanicLogsPerSecond = 100

// A panicCounter may be used by several workers at once.
type panicCounter struct {
	mutex       sync.Mutex
	total       int
	second      int64 // of game time
	secondCount int
}

// RunOrHalt runs code that cannot be rolled back. A panic in it is logged under the
// description, and halts the world.
func (w Engine) RunOrHalt(description string, do func()) {
	defer w.haltOnPanic(description)
	do()
}

// RecoverReadOnly is deferred to log and count a panic in code that changes nothing.
// It may be used in a parallel task.
func (w Engine) RecoverReadOnly(description string) {
	if cause := recover(); cause != nil {
		w.reportPanic(description, cause)
	}
}

func (w *World) reportPanic(description string, cause any, details ...any) {
	c := &w.panics
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if second := w.tick / int64(w.TickRate()); second != c.second {
		c.second, c.secondCount = second, 0
	}
	c.total++
	c.secondCount++
	if c.secondCount > maxPanicLogsPerSecond {
		return
	}
	attributes := []any{"system", cmp.Or(w.panickedSystem, w.running), "tick", w.tick}
	if w.forwarding.call.Name != "" {
		attributes = append(attributes, "command", w.forwarding.call.Name)
	}
	w.log.Error(description+" panicked", append(append(attributes, details...), "panic", cause, "stack", string(debug.Stack()))...)
}

// A PanicError is the cause of a halt by a panic that could not be rolled back.
type PanicError struct {
	System string
	Tick   int64
	Cause  any
}

func (e *PanicError) Error() string {
	return fmt.Sprintf("tick %d panicked in system %q, and is neither saved nor sent: %v", e.Tick, e.System, e.Cause)
}

// haltOnPanic is deferred around code that cannot be rolled back.
func (w *World) haltOnPanic(description string) {
	if cause := recover(); cause != nil {
		w.haltForPanic(description, cause)
	}
}

func (w *World) haltForPanic(description string, cause any, details ...any) {
	w.panics.secondCount = 0 // this one is always logged
	w.reportPanic(description, cause, details...)
	w.halt(&PanicError{cmp.Or(w.panickedSystem, w.running, Sessions), w.tick, cause})
}

// CountPanics adds count to the total of Panics. It is for panics that an instance of this
// world has recovered from.
func (w Engine) CountPanics(count int) { w.panics.total += count }

// Panics returns how many panics have been logged and counted.
func (w Engine) Panics() int { return w.panics.total }
