package client

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"

	"github.com/throng-go/throng/internal/quick"
	"github.com/throng-go/throng/net/wire"
)

// MaxMessageBytes is the largest message that a client accepts.
const MaxMessageBytes = 256 << 20

// Options configure a connection and its login.
type Options struct {
	Name  string
	Token string      // from the login service, or from an earlier welcome to be the same guest
	TLS   *tls.Config // for wss://; nil uses the system's roots
	// Dial, if set, opens the connection in place of a plain TCP dial.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// SharedPoller is for a process with thousands of connections that each call
	// [Conn.Listen]. On Linux and without TLS, a few goroutines then read them all, which
	// saves CPU and adds up to 2 ms of latency. Data that arrives outside Listen and Read is
	// buffered in memory.
	SharedPoller bool
}

// A Conn carries messages and keeps no replica. One goroutine may read while
// others write.
type Conn struct {
	socket  io.ReadWriteCloser
	buffer  *bufio.Reader
	frames  wsutil.Reader
	message bytes.Buffer

	mutex  sync.Mutex
	out    bytes.Buffer
	codec  wire.RequestCodec
	lastID uint32
}

// Connect dials a server and logs in. ctx applies only until it returns.
func Connect(ctx context.Context, url string, options Options) (*Conn, *wire.Welcome, error) {
	var errorBody string
	dialer := ws.Dialer{
		NetDial: options.Dial, TLSConfig: options.TLS,
		OnStatusError: func(_ int, _ []byte, reply io.Reader) { errorBody = readErrorBody(reply) },
	}
	socket, buffered, _, err := dialer.Dial(ctx, url)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot connect to %s: %w%s", url, err, errorBody)
	}
	c := &Conn{socket: socket}
	if options.SharedPoller && buffered == nil {
		c.socket = quick.AddToPoller(socket)
	}
	source := io.Reader(c.socket)
	if buffered != nil {
		source = io.MultiReader(io.LimitReader(buffered, int64(buffered.Buffered())), source)
	}
	const typicalFrameBytes = 1024
	c.buffer = bufio.NewReaderSize(source, typicalFrameBytes)
	c.frames = wsutil.Reader{Source: c.buffer, State: ws.StateClientSide, MaxMessageSize: MaxMessageBytes, OnIntermediate: c.handleControlFrame}

	stop := context.AfterFunc(ctx, c.Drop)
	welcome, err := c.logIn(options)
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		c.Drop()
		return nil, nil, fmt.Errorf("cannot log in to %s: %w", url, err)
	}
	return c, welcome, nil
}

// readErrorBody returns the start of the response body of a rejected handshake.
func readErrorBody(reply io.Reader) string {
	const maxBodyBytes = 200
	response, err := http.ReadResponse(bufio.NewReader(reply), nil)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, min(maxBodyBytes, max(response.ContentLength, 0))))
	return fmt.Sprintf(" %q", strings.TrimSpace(string(body)))
}

func (c *Conn) logIn(options Options) (*wire.Welcome, error) {
	hello, err := c.codec.Encode(wire.HelloName, wire.Hello{Version: wire.Version, Token: options.Token, Name: options.Name}, 0)
	if err == nil {
		err = c.Write(hello)
	}
	if err != nil {
		return nil, err
	}
	message, err := c.Read()
	if err != nil {
		return nil, err
	}
	return wire.DecodeWelcome(message)
}

// Read returns the next message, which is valid until the next call.
func (c *Conn) Read() ([]byte, error) {
	for {
		header, err := c.frames.NextFrame()
		if err == nil && header.OpCode.IsData() {
			c.message.Reset()
			_, err = c.message.ReadFrom(&c.frames)
			return c.message.Bytes(), err
		}
		if err == nil {
			err = c.handleControlFrame(header, &c.frames)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (c *Conn) handleControlFrame(header ws.Header, source io.Reader) error {
	payload, err := io.ReadAll(source)
	if err != nil {
		return err
	}
	switch header.OpCode {
	case ws.OpPing:
		_ = c.writeFrame(ws.OpPong, payload) // if the server has closed, its close frame is still to be read
	case ws.OpClose:
		code, reason := ws.ParseCloseFrameData(payload)
		c.Close()
		return &wire.CloseError{Code: int(code), Reason: reason}
	}
	return nil
}

// Request sends a command by name, with any payload that encodes as a map, and
// returns the id that its reply will carry.
func (c *Conn) Request(name string, payload any) (id uint32, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.lastID = max(c.lastID+1, 1)
	message, err := c.codec.Encode(name, payload, c.lastID)
	if err != nil {
		return 0, err
	}
	return c.lastID, c.writeLocked(ws.OpBinary, message)
}

// Write sends a message that is already encoded.
func (c *Conn) Write(message []byte) error { return c.writeFrame(ws.OpBinary, message) }

func (c *Conn) writeFrame(op ws.OpCode, payload []byte) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.writeLocked(op, payload)
}

// writeLocked sends a frame in one write, whereas the library's helpers use two.
func (c *Conn) writeLocked(op ws.OpCode, payload []byte) error {
	c.out.Reset()
	_ = ws.WriteFrame(&c.out, ws.MaskFrame(ws.NewFrame(op, true, payload))) // a buffer cannot fail
	_, err := c.socket.Write(c.out.Bytes())
	return err
}

// Drop closes the connection without a close frame, so the avatar stays in the world for
// login.resume_grace.
func (c *Conn) Drop() { _ = c.socket.Close() }

// Close sends a normal close frame, which logs the player out, and closes the connection.
func (c *Conn) Close() {
	defer time.AfterFunc(time.Second, c.Drop).Stop() // in case the server has stopped reading
	_ = c.writeFrame(ws.OpClose, ws.NewCloseFrameBody(ws.StatusNormalClosure, ""))
	c.Drop()
}
