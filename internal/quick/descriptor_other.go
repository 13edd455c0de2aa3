//go:build !unix

package quick

import (
	"errors"
	"net"
)

// Descriptor returns NoDescriptor, because this system has no non-blocking writes.
func Descriptor(net.Conn) int { return NoDescriptor }

// Write is never called, because no socket has a descriptor.
func Write(int, []byte) (int, error) { return 0, errors.ErrUnsupported }
