package throngtest

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
)

// A Client is an in-memory client, connected without a socket.
type Client struct {
	*client.Replica                  // nil until the client is logged in
	Frames          []Frame          // every frame received; a test may clear them
	Closed          *wire.CloseError // why the server closed it, if it has
	// Stalled simulates a client that has stopped reading.
	Stalled bool

	server  *Server
	session *net.Session
	codec   wire.RequestCodec
	lastID  uint32
	unread  [][]byte
}

// A Frame is a decoded frame with its encoded bytes.
type Frame struct {
	*wire.Frame
	Bytes []byte
}

// checkOnlyReplies returns an error if this tick's frame has any state, which no system may
// send while broadcast is off.
func (c *Client) checkOnlyReplies() error {
	if len(c.Frames) == 0 {
		return nil
	}
	f := c.Frames[len(c.Frames)-1]
	recordCount := len(f.Leaves) + len(f.Entries) + len(f.Retags) + len(f.Turns) + len(f.Changes) + len(f.Paths) + len(f.Events)
	if f.Tick == c.server.World.Tick() && c.server.World.IsOff("broadcast") && recordCount > 0 {
		return fmt.Errorf("tick %d: client %d got %d records while broadcast is off", f.Tick, c.Ref(), recordCount)
	}
	return nil
}

// transport is the Client as the server sees it.
type transport Client

func (t *transport) Ready() bool         { return !t.Stalled }
func (t *transport) Send(message []byte) { t.unread = append(t.unread, bytes.Clone(message)) }

func (t *transport) Close(reason *wire.CloseError) {
	if t.Closed == nil {
		t.Closed = reason
	}
}

func (c *Client) applyMessages() error {
	messages := c.unread
	c.unread = nil
	for _, message := range messages {
		if err := c.applyMessage(message); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) applyMessage(message []byte) error {
	if c.Replica == nil {
		welcome, err := wire.DecodeWelcome(message)
		if err == nil {
			c.Replica, err = client.NewReplica(welcome)
		}
		return err
	}
	frame := new(wire.Frame)
	if err := frame.Decode(message); err != nil {
		return err
	}
	if frame.Tick <= c.Tick && len(c.Frames) > 0 {
		return errors.New("a client got two frames in one tick")
	}
	c.Frames = append(c.Frames, Frame{frame, message})
	return c.Apply(frame)
}

// Ref returns the player's avatar.
func (c *Client) Ref() ecs.Ref { return c.session.Ref() }

// Sees reports whether an entity is in the client's replica.
func (c *Client) Sees(ref ecs.Ref) bool { return c.Entities[ref] != nil }

// Leave disconnects cleanly. The next tick logs the player out.
func (c *Client) Leave() { c.session.Leave() }

// Drop simulates a lost connection. The avatar stays for the grace period, within which
// [Server.Rejoin] resumes it.
func (c *Client) Drop() { c.session.Drop() }

// Request queues a command by name for the next tick, and returns its reply's id.
func (c *Client) Request(name string, payload any) (id uint32) {
	c.server.t.Helper()
	c.lastID++
	c.write(name, payload, c.lastID)
	return c.lastID
}

func (c *Client) write(name string, payload any, id uint32) {
	c.server.t.Helper()
	message, err := c.codec.Encode(name, payload, id)
	if err != nil {
		c.server.t.Fatalf("cannot encode %s: %v", name, err)
	}
	if reason, refused := errors.AsType[*wire.CloseError](c.session.Receive(message)); refused {
		(*transport)(c).Close(reason)
		c.Drop()
	}
}

// Reply returns the refusal of a request, or nil if it succeeded. It fails the
// test if there has been no reply.
func (c *Client) Reply(id uint32) error {
	c.server.t.Helper()
	reply := c.findReply(id)
	if reply == nil {
		c.server.t.Fatalf("request %d has had no reply (closed: %v)", id, c.Closed)
	} else if reply.Refusal != nil {
		return reply.Refusal
	}
	return nil
}

// Answered reports whether a request has had its reply.
func (c *Client) Answered(id uint32) bool { return c.findReply(id) != nil }

func (c *Client) findReply(id uint32) *wire.Reply {
	for _, frame := range c.Frames {
		for i, reply := range frame.Replies {
			if reply.ID == id {
				return &frame.Replies[i]
			}
		}
	}
	return nil
}

// Send queues a command for the next tick, and returns its reply's id.
func (c *Client) Send[P any](command *ecs.Command[P], request P) (id uint32) {
	c.server.t.Helper()
	return c.Request(command.Name(), request)
}

// Do sends a command, runs ticks until its reply, and returns the refusal if there
// is one. That takes one tick, or more for a durable command.
func (c *Client) Do[P any](command *ecs.Command[P], request P) error {
	c.server.t.Helper()
	id := c.Send(command, request)
	c.server.stepUntil(func() bool { return c.Answered(id) || c.Closed != nil })
	return c.Reply(id)
}

// Events returns the payloads of the events of one kind in the client's Frames.
func (c *Client) Events[P any](event *ecs.Event[P]) (payloads []P) {
	c.server.t.Helper()
	for _, frame := range c.Frames {
		for _, received := range frame.Events {
			if received.Name != event.Name() {
				continue
			}
			var payload P
			if err := received.Decode(&payload); err != nil {
				c.server.t.Fatalf("event %s: %v", received.Name, err)
			}
			payloads = append(payloads, payload)
		}
	}
	return payloads
}
