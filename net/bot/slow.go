package bot

import (
	"context"
	"net"
	"syscall"
	"time"
)

// A throttledConn limits the rate at which a connection is read.
type throttledConn struct {
	net.Conn
	bytesPerSecond int // 0 during the login
}

func (l *throttledConn) dial(ctx context.Context, network, address string) (_ net.Conn, err error) {
	dialer := net.Dialer{Control: func(_, _ string, socket syscall.RawConn) error {
		return socket.Control(func(fd uintptr) { shrinkBuffer(syscall.SetsockoptInt, fd) })
	}}
	if l.Conn, err = dialer.DialContext(ctx, network, address); err != nil {
		return nil, err
	}
	return l, nil
}

// shrinkBuffer sets a small receive buffer, since the kernel would otherwise absorb megabytes
// before the server sees backpressure. It must run before connecting, or packets within the
// initially advertised window would be lost. It is generic because a descriptor's type differs
// between operating systems.
func shrinkBuffer[Descriptor ~int | ~uintptr](set func(Descriptor, int, int, int) error, fd uintptr) {
	const bufferBytes = 8 << 10
	_ = set(Descriptor(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, bufferBytes) // any open socket has this option
}

func (l *throttledConn) Read(buffer []byte) (int, error) {
	const readsPerSecond = 10
	if l.bytesPerSecond == 0 {
		return l.Conn.Read(buffer)
	}
	size, err := l.Conn.Read(buffer[:min(len(buffer), l.bytesPerSecond/readsPerSecond)])
	time.Sleep(time.Duration(size) * time.Second / time.Duration(l.bytesPerSecond))
	return size, err
}
