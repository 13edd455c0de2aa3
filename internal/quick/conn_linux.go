//go:build amd64 || arm64

package quick

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
	"time"
)

// AddToPoller hands a plain TCP socket to a shared poller, and returns the [PolledConn] that
// replaces it. It returns any other socket unchanged. Incoming data is buffered without
// limit until it is read.
func AddToPoller(socket net.Conn) io.ReadWriteCloser {
	originalFD := Descriptor(socket)
	if originalFD == NoDescriptor {
		return socket
	}
	// Closing socket is the only way to remove it from Go's own poller, so duplicate its
	// descriptor.
	fd, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(originalFD), syscall.F_DUPFD_CLOEXEC, 0)
	if errno != 0 {
		return socket
	}
	c := &polledConn{fd: int(fd)}
	c.changed.L = &c.mutex
	if pollers[nextPoller.Add(1)%uint32(len(pollers))].add(c) != nil {
		c.closeDescriptor()
		return socket
	}
	_ = socket.Close() // the duplicate keeps the connection open
	return c
}

// A polledConn is a socket that a poller reads. Only the poller closes its descriptor.
type polledConn struct {
	mutex   sync.Mutex
	handler func(data []byte) (rest []byte) // set during SetReadHandler
	fd      int
	err     error // the error that ended reading
	backlog bytes.Buffer
	changed sync.Cond
	fdMutex sync.Mutex // keeps fd open while another goroutine uses it
}

// receive reads all available data, and reports whether the connection is still open.
func (c *polledConn) receive(buffer []byte, isHangup bool) (open bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for c.err == nil {
		size, err := read(c.fd, buffer)
		data := buffer[:size]
		if size > 0 && c.handler != nil && c.backlog.Len() == 0 {
			data = c.handler(data)
		}
		if size == 0 && !errors.Is(err, syscall.EAGAIN) {
			c.err = cmp.Or(err, io.EOF)
		}
		if len(data) > 0 || c.err != nil {
			c.backlog.Write(data)
			c.changed.Signal()
		}
		if size == 0 || size < len(buffer) && !isHangup { // epoll does not report a hangup again if it came with data
			break
		}
	}
	return c.err == nil
}

// SetReadHandler implements PolledConn.
func (c *polledConn) SetReadHandler(handler func(data []byte) (rest []byte)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.handler = handler
	c.waitForData()
	c.handler = nil
}

func (c *polledConn) waitForData() {
	for c.backlog.Len() == 0 && c.err == nil {
		c.changed.Wait()
	}
}

func (c *polledConn) Read(buffer []byte) (int, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.waitForData()
	if c.backlog.Len() == 0 {
		return 0, c.err
	}
	return c.backlog.Read(buffer)
}

func (c *polledConn) Write(data []byte) (written int, err error) {
	for {
		size := 0
		err := c.withDescriptor(func() (err error) {
			size, err = Write(c.fd, data[written:])
			return err
		})
		written += size
		if written == len(data) || err != nil && !errors.Is(err, syscall.EAGAIN) {
			return written, err
		}
		time.Sleep(pollDelay) // the other end has stopped reading, which is rare
	}
}

// Close shuts the connection down, which makes the poller close its descriptor.
func (c *polledConn) Close() error {
	return c.withDescriptor(func() error { return syscall.Shutdown(c.fd, syscall.SHUT_RDWR) })
}

func (c *polledConn) closeDescriptor() {
	_ = c.withDescriptor(func() error { // the descriptor is free even after an error
		defer func() { c.fd = NoDescriptor }()
		return syscall.Close(c.fd)
	})
}

func (c *polledConn) withDescriptor(operation func() error) error {
	c.fdMutex.Lock()
	defer c.fdMutex.Unlock()
	if c.fd == NoDescriptor {
		return net.ErrClosed
	}
	return operation()
}
