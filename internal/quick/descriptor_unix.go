//go:build unix

package quick

import "net"

// Descriptor returns socket's file descriptor for Write, valid until the socket is closed.
// It returns NoDescriptor for TLS, which cannot resume a partial write.
func Descriptor(socket net.Conn) (fd int) {
	fd = NoDescriptor
	if tcp, ok := socket.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(handle uintptr) { fd = int(handle) }) // fails only on a closed socket
		}
	}
	return fd
}
