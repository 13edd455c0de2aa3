// Package quick reads and writes thousands of sockets with non-blocking system calls,
// whereas package net would wake a goroutine for each.
package quick

// A PolledConn is a socket that [AddToPoller] has handed to a shared poller goroutine.
type PolledConn interface {
	// SetReadHandler makes the poller pass incoming data to handler instead of buffering it
	// for Read. It blocks until Read has a result, which is the bytes that handler returned
	// or an error, and then removes the handler.
	SetReadHandler(handler func(data []byte) (rest []byte))
}

// NoDescriptor is the [Descriptor] of a socket that only package net can write to.
const NoDescriptor = -1
