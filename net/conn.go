package net

import (
	"bytes"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gobwas/ws"

	"github.com/throng-go/throng/internal/quick"
	"github.com/throng-go/throng/net/wire"
)

const (
	// lingerTime is how long a client has to read the close frame before its socket is
	// closed.
	lingerTime = 2 * time.Second
	// maxPendingBytes is how much may wait for a late shared writer before the conn counts
	// as congested.
	maxPendingBytes = 32 << 10
	// drainChunkSize is how many bytes a client must read within each net.stall_timeout.
	drainChunkSize = 4 << 10
)

// A conn is the sending side of one WebSocket, and a session's Transport.
//
// During a tick, send appends messages to pending, which points into a shared slab, and
// queues the conn in the writer pool. After the tick a shared writer sends pending with one
// non-blocking write. If that write is short, or the socket uses TLS, the rest moves to
// backlog and a goroutine of the conn's own drains it with blocking writes. Until it is done
// the conn is congested: Ready returns false, so no new frames are built for it.
type conn struct {
	// The fields that every tick accesses fill the first cache line.
	congested      atomic.Bool  // another frame would only grow the backlog
	priorityFrames atomic.Int32 // how many more frames go to the high-priority queue
	queued         bool         // the conn is in a queue of the writer pool
	closing        bool
	draining       bool
	mutex          sync.Mutex
	fd             int32           // for quick.Write; not used once closing is set
	pending        []byte          // encoded frames to send after the backlog
	slab           *slab           // the slab that pending points into
	json           *wire.JSONCodec // nil for MessagePack

	listener       *Listener
	backlog        *bytes.Buffer // nil unless draining
	socket         net.Conn
	closedByServer bool
	drainer        sync.WaitGroup
}

func newConn(l *Listener, socket net.Conn, useJSON bool) *conn {
	c := &conn{listener: l, socket: socket, fd: int32(quick.Descriptor(socket))}
	if useJSON {
		c.json = new(wire.JSONCodec)
	}
	c.setSendBuffer(l.config.SendBufferBytes)
	return c
}

func (c *conn) setSendBuffer(size int) {
	socket := c.socket
	if tlsConn, ok := socket.(*tls.Conn); ok {
		socket = tlsConn.NetConn()
	}
	_ = socket.(*net.TCPConn).SetWriteBuffer(size) // fails only on a dead socket, which the reader notices
}

// Ready implements Transport.
func (c *conn) Ready() bool { return !c.congested.Load() }

// Send implements Transport.
func (c *conn) Send(message []byte) {
	if c.json == nil {
		c.send(ws.OpBinary, message)
	} else if err := c.json.ToClient(message, func(text []byte) { c.send(ws.OpText, text) }); err != nil {
		c.Close(wire.Closef(wire.CloseServerError, "cannot encode the message as JSON: %v", err))
	}
}

func (c *conn) send(op ws.OpCode, message []byte) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.closing {
		return
	}
	if len(c.pending) > maxPendingBytes {
		c.congested.Store(true)
	}
	c.appendFrame(op, message)
	if highPriority := c.priorityFrames.Load() > 0 && c.priorityFrames.Add(-1) >= 0; highPriority || !c.queued {
		c.queued = true
		c.listener.writers.add(c, highPriority)
	}
}

func (c *conn) appendFrame(op ws.OpCode, payload []byte) {
	s := takeSlab(len(c.pending) + ws.MaxHeaderSize + len(payload))
	start := s.Len()
	s.Write(c.pending)
	_ = ws.WriteHeaderBuffer(s, ws.Header{Fin: true, OpCode: op, Length: int64(len(payload))}, s.header[:]) // a buffer cannot fail
	s.Write(payload)
	c.slab.release()
	c.pending, c.slab = s.Bytes()[start:], s
	openSlabs.Put(s)
}

// sendControl sends a ping or pong immediately, unless over maxPendingBytes are already
// waiting.
func (c *conn) sendControl(op ws.OpCode, payload []byte) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.closing && len(c.pending) <= maxPendingBytes && (!c.draining || c.backlog.Len() <= maxPendingBytes) {
		c.appendFrame(op, payload)
		c.flushLocked()
	}
}

// Close implements Transport. The reader closes the socket, once the client has
// answered or lingerTime has passed.
func (c *conn) Close(reason *wire.CloseError) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.closing {
		return
	}
	c.closing, c.closedByServer = true, true
	const maxReasonBytes = ws.MaxControlFramePayloadSize - 2
	c.appendFrame(ws.OpClose, ws.NewCloseFrameBody(ws.StatusCode(reason.Code), truncateUTF8(reason.Reason, maxReasonBytes)))
	_ = c.socket.SetDeadline(time.Now().Add(lingerTime))
	c.flushLocked()
}

// setReadTimeout sets the read deadline to timeout from now, and reports whether the conn is
// open. It leaves the deadline of a closing conn unchanged.
func (c *conn) setReadTimeout(timeout time.Duration) (open bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return !c.closing && c.socket.SetReadDeadline(time.Now().Add(timeout)) == nil
}

// isClosedByServer reports whether the server sent its close frame first, in which case a
// close frame from the client is only the acknowledgement.
func (c *conn) isClosedByServer() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.closedByServer
}

// flush writes the pending frames. A shared writer calls it.
func (c *conn) flush() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.queued = false
	c.flushLocked()
}

func (c *conn) flushLocked() {
	if len(c.pending) == 0 {
		return
	}
	written := 0
	if c.fd != quick.NoDescriptor && !c.draining && !c.closing {
		written, _ = quick.Write(int(c.fd), c.pending) // the blocking write that follows reports an error
	}
	if written < len(c.pending) {
		c.startDraining()
		c.backlog.Write(c.pending[written:])
	} else if c.congested.Load() {
		c.congested.Store(false)
	}
	c.releasePending()
}

func (c *conn) releasePending() {
	c.slab.release()
	c.pending, c.slab = nil, nil
}

func (c *conn) startDraining() {
	if !c.draining {
		c.draining, c.backlog = true, backlogPool.Get().(*bytes.Buffer)
		c.congested.Store(true)
		c.drainer.Go(c.drain)
	}
}

// These are pooled because, with TLS, every frame needs a backlog and a chunk.
var (
	backlogPool = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	chunkPool   = sync.Pool{New: func() any { return new([drainChunkSize]byte) }}
)

// drain writes the backlog with blocking writes, until it is empty or the socket fails.
func (c *conn) drain() {
	chunk := chunkPool.Get().(*[drainChunkSize]byte)
	defer chunkPool.Put(chunk)
	// Use a timer, not a write deadline: a TLS connection is unusable after a write times
	// out.
	stallTimer := time.AfterFunc(c.listener.config.StallTimeout, c.closeStalled)
	defer stallTimer.Stop()
	for size := c.takeChunk(chunk[:]); size > 0; size = c.takeChunk(chunk[:]) {
		if _, err := c.socket.Write(chunk[:size]); err != nil {
			c.abort()
			return
		}
		stallTimer.Reset(c.listener.config.StallTimeout)
	}
}

func (c *conn) closeStalled() {
	config := &c.listener.config
	c.listener.log.Warn("closing a client that has stopped reading", "address", c.socket.RemoteAddr())
	c.Close(wire.Closef(wire.CloseTooSlow, "you read nothing for %v", config.StallTimeout))
	// Let the kernel buffer the remaining data, so that the client gets the close reason if
	// it resumes reading.
	c.setSendBuffer(4*config.SendBufferBytes + 4*maxPendingBytes)
}

// takeChunk moves the start of the backlog to chunk and returns its size. It returns 0 when
// the backlog is empty, which ends draining.
func (c *conn) takeChunk(chunk []byte) (size int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if size = copy(chunk, c.backlog.Next(len(chunk))); size > 0 || c.closing {
		return size
	}
	if c.backlog.Cap() <= drainChunkSize {
		backlogPool.Put(c.backlog)
	}
	c.draining, c.backlog = false, nil
	c.congested.Store(false)
	return 0
}

// abort stops writing to a failed socket. The reader gets lingerTime more, because the
// client may have sent a close frame before it disconnected.
func (c *conn) abort() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.closing {
		_ = c.socket.SetReadDeadline(time.Now().Add(lingerTime))
	}
	c.closing = true
	c.releasePending()
	_ = c.socket.SetWriteDeadline(time.Now())
}
