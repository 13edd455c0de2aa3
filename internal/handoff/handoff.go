// Package handoff passes work to a goroutine without making the sender wait for it.
package handoff

// A Signal is a channel of capacity 1 that wakes a goroutine. Notifications between two
// receives coalesce.
type Signal chan struct{}

// NewSignal returns a Signal with no pending notification.
func NewSignal() Signal { return make(Signal, 1) }

// Notify makes the next receive succeed. It never blocks.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// An Inbox is a queue of items, with one buffer for the bytes that they point to. The caller
// provides the locking.
type Inbox[T any] struct {
	Items []T
	bytes []byte
}

// CopyBytes copies data into the inbox's buffer and returns the copy, for an item to point
// to.
func (in *Inbox[T]) CopyBytes(data []byte) []byte {
	in.bytes = append(in.bytes, data...)
	return in.bytes[len(in.bytes)-len(data):]
}

// ByteCount returns the number of bytes in the inbox's buffer.
func (in *Inbox[T]) ByteCount() int { return len(in.bytes) }

// MoveTo replaces the contents of target with those of in. It leaves in empty, reusing
// target's memory.
func (in *Inbox[T]) MoveTo(target *Inbox[T]) {
	*in, *target = Inbox[T]{target.Items[:0], target.bytes[:0]}, *in
}
