package net

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
	"golang.org/x/time/rate"

	"github.com/throng-go/throng/net/wire"
)

// A reader is the receiving side of one WebSocket.
type reader struct {
	*conn
	frames         wsutil.Reader
	limiter        *rate.Limiter
	prefix         []byte // bytes that were read along with the handshake
	message        []byte
	helloReceived  bool
	closedNormally bool // the client closed normally, which logs out; a page reload does not count
	idleIntervals  int  // consecutive read timeouts, each a third of net.idle_timeout
}

// errClosedByClient ends reading when the client sends a close frame.
var errClosedByClient = wire.Closef(wire.CloseNormal, "goodbye")

func newReader(c *conn, prefix []byte) *reader {
	const bufferSize = 256 // commands are small, and there is a buffer for each client
	config := &c.listener.config
	r := &reader{conn: c, prefix: bytes.Clone(prefix), limiter: rate.NewLimiter(rate.Limit(config.MessagesPerSecond), 2*config.MessagesPerSecond)}
	r.frames = wsutil.Reader{
		Source:         bufio.NewReaderSize(r, bufferSize),
		State:          ws.StateServerSide,
		CheckUTF8:      true,
		MaxMessageSize: int64(config.MaxMessageBytes),
		// Empty fragments and pings add nothing to a message's size, so each counts against the rate.
		OnContinuation: func(ws.Header, io.Reader) error { return r.countFrame() },
		OnIntermediate: func(header ws.Header, payload io.Reader) error {
			return errors.Join(r.countFrame(), r.handleControlFrame(header, payload))
		},
	}
	return r
}

// serve reads until the connection ends, and then closes it.
func (r *reader) serve(session SessionHandler) {
	r.setReadTimeout(r.listener.config.HelloTimeout)
	err := r.readMessages(session)
	if r.closedNormally {
		session.Leave()
	} else {
		session.Drop()
	}

	reason := r.toCloseError(err)
	r.listener.log.Debug("closing a connection", "address", r.socket.RemoteAddr(), "cause", err)
	if reason == nil {
		r.abort()
	} else {
		r.Close(reason)
	}
	r.drainer.Wait()
	if reason != nil && reason != errClosedByClient {
		// Closing a socket with unread input resets the connection, and the client would
		// lose the close reason.
		const maxDiscardBytes = 16 << 20
		_ = r.socket.(interface{ CloseWrite() error }).CloseWrite()
		_, _ = io.CopyN(io.Discard, r.socket, maxDiscardBytes)
	}
	_ = r.socket.Close()
}

// toCloseError returns the close reason to send for err, or nil if the socket itself failed.
func (r *reader) toCloseError(err error) *wire.CloseError {
	if reason, ok := errors.AsType[*wire.CloseError](err); ok {
		return reason
	}
	_, badFraming := errors.AsType[ws.ProtocolError](err)
	switch {
	case errors.Is(err, wsutil.ErrMessageTooLarge):
		return wire.Closef(wire.CloseTooLarge, "a message may have at most %d bytes", r.listener.config.MaxMessageBytes)
	case errors.Is(err, wsutil.ErrInvalidUTF8), errors.Is(err, ws.ErrProtocolInvalidUTF8):
		return wire.Closef(wire.CloseMalformed, "text must be valid UTF-8")
	case badFraming, errors.Is(err, ws.ErrHeaderLengthMSB):
		return wire.Closef(wire.CloseBadFraming, "%v", err)
	default:
		return nil
	}
}

func (r *reader) readMessages(session SessionHandler) error {
	for {
		message, err := r.readMessage()
		if err == nil && r.json != nil {
			message, err = r.json.FromClient(message)
		}
		if err == nil {
			r.priorityFrames.Store(2) // two, because the next frame may have been built already
			err = session.Receive(message)
		}
		if err != nil {
			return err
		}
		if !r.helloReceived {
			r.helloReceived = true
			r.setReadTimeout(r.listener.config.IdleTimeout / 3)
		}
	}
}

func (r *reader) readMessage() ([]byte, error) {
	for {
		header, err := r.frames.NextFrame()
		if err == nil {
			err = r.countFrame()
		}
		switch {
		case err != nil:
			return nil, err
		case header.OpCode == ws.OpText && r.json == nil:
			return nil, wire.Closef(wire.CloseMalformed, "send binary messages, or ask for the subprotocol %q", wire.ProtocolJSON)
		case header.OpCode.IsData():
			return r.readPayload()
		}
		if err := r.handleControlFrame(header, &r.frames); err != nil {
			return nil, err
		}
	}
}

// readPayload is io.ReadAll into a reused buffer.
func (r *reader) readPayload() ([]byte, error) {
	for r.message = r.message[:0]; ; {
		if len(r.message) == cap(r.message) {
			r.message = append(r.message, make([]byte, 64)...)[:len(r.message)]
		}
		size, err := r.frames.Read(r.message[len(r.message):cap(r.message)])
		r.message = r.message[:len(r.message)+size]
		if errors.Is(err, io.EOF) {
			return r.message, nil
		} else if err != nil {
			return nil, err
		}
	}
}

func (r *reader) countFrame() error {
	if r.limiter.AllowN(time.Now(), 1) {
		return nil
	}
	return wire.Closef(wire.CloseTooFrequent, "send at most %d frames a second", r.listener.config.MessagesPerSecond)
}

func (r *reader) handleControlFrame(header ws.Header, source io.Reader) error {
	payload, err := io.ReadAll(source) // the header check limits a control frame's size
	switch {
	case err != nil:
		return err
	case header.OpCode == ws.OpPing:
		r.sendControl(ws.OpPong, payload)
	case header.OpCode == ws.OpClose:
		code, reason := ws.ParseCloseFrameData(payload)
		if err := ws.CheckCloseFrameData(code, reason); err != nil && len(payload) > 0 {
			return err
		}
		r.closedNormally = !r.isClosedByServer() && (code == ws.StatusNormalClosure || len(payload) == 0)
		return errClosedByClient
	}
	return nil
}

// Read reads from the socket and enforces the hello and idle timeouts. To avoid setting a
// deadline for each read, it renews one only when it expires, every third of
// net.idle_timeout. Data resets the count of expiries. The second and third consecutive
// expiries send a ping, and the fourth closes the connection.
func (r *reader) Read(buffer []byte) (int, error) {
	if size := copy(buffer, r.prefix); size > 0 {
		r.prefix = r.prefix[size:]
		return size, nil
	}
	for config := &r.listener.config; ; {
		size, err := r.socket.Read(buffer)
		if size > 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			r.idleIntervals = 0
			return size, err
		}
		r.idleIntervals++
		switch {
		case !r.helloReceived:
			return 0, wire.Closef(wire.CloseSilent, "no hello came within %v", config.HelloTimeout)
		case r.idleIntervals > 3:
			return 0, wire.Closef(wire.CloseSilent, "nothing came for %v, not even a pong", config.IdleTimeout)
		case !r.setReadTimeout(config.IdleTimeout / 3):
			return 0, err
		case r.idleIntervals > 1:
			r.sendControl(ws.OpPing, nil)
		}
	}
}
