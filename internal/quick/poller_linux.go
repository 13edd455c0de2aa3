//go:build amd64 || arm64

package quick

import (
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A poller reads many sockets on one goroutine, with edge-triggered epoll. Adding the first
// conn starts the goroutine, and removing the last one stops it.
type poller struct {
	mutex sync.Mutex
	epoll int
	conns map[int32]*polledConn // by descriptor

	prefetchSink int // stops the compiler from eliminating the reads that prefetch each conn
}

var (
	pollers    = make([]poller, runtime.GOMAXPROCS(0))
	nextPoller atomic.Uint32 // round-robin counter that picks the poller for a new conn
)

const (
	edgeTriggered = 1 << 31
	hangupEvents  = syscall.EPOLLRDHUP | syscall.EPOLLHUP | syscall.EPOLLERR
	// pollDelay lets incoming data accumulate. Waking for each message would cost more than
	// reading it.
	pollDelay = 2 * time.Millisecond
)

func (p *poller) add(c *polledConn) (err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.conns == nil {
		if p.epoll, err = syscall.EpollCreate1(syscall.EPOLL_CLOEXEC); err != nil {
			return err
		}
	}
	event := syscall.EpollEvent{Events: syscall.EPOLLIN | hangupEvents | edgeTriggered, Fd: int32(c.fd)}
	switch err = syscall.EpollCtl(p.epoll, syscall.EPOLL_CTL_ADD, c.fd, &event); {
	case err == nil && p.conns == nil:
		p.conns = map[int32]*polledConn{event.Fd: c}
		go p.run()
	case err == nil:
		p.conns[event.Fd] = c
	case p.conns == nil:
		_ = syscall.Close(p.epoll) // nothing uses it
	}
	return err
}

// remove closes c's descriptor, and reports whether the poller has stopped.
func (p *poller) remove(c *polledConn) (stopped bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	_ = syscall.EpollCtl(p.epoll, syscall.EPOLL_CTL_DEL, c.fd, nil) // it was added
	delete(p.conns, int32(c.fd))
	c.closeDescriptor()
	if len(p.conns) == 0 {
		p.conns = nil
		_ = syscall.Close(p.epoll) // nothing uses it
	}
	return p.conns == nil
}

func (p *poller) run() {
	var (
		events [32]syscall.EpollEvent // few enough that their sockets stay in the CPU cache until they are read
		ready  [len(events)]*polledConn
	)
	for buffer := make([]byte, 64<<10); ; {
		count, _ := syscall.EpollWait(p.epoll, events[:], -1) // the only possible error is EINTR
		p.mutex.Lock()
		for i := range count {
			ready[i] = p.conns[events[i].Fd]
			p.prefetchSink += ready[i].fd
		}
		p.mutex.Unlock()
		for i := range count {
			if open := ready[i].receive(buffer, events[i].Events&hangupEvents != 0); !open && p.remove(ready[i]) {
				return
			}
		}
		if count < len(events) {
			time.Sleep(pollDelay)
		}
	}
}
