package ecs

import "context"

// Halt marks the world as unable to continue, because its state is inconsistent or can no
// longer be saved. The server then closes its clients and exits with cause, without
// another tick or save. Any goroutine may call it, and only the first cause is kept.
func (w Engine) Halt(cause error) { w.halt(cause) }

// HaltErr returns the cause given to [Engine.Halt], or nil. Any goroutine may call it.
func (w Engine) HaltErr() error { return context.Cause(w.lifetime) }

// Halted returns a channel that [Engine.Halt] closes.
func (w Engine) Halted() <-chan struct{} { return w.lifetime.Done() }
