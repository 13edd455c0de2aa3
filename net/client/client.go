// Package client is the Go client. It decodes any game from the schema in the
// welcome, with no generated code; [Entity.Component] gives a game's own types where the
// program has them.
//
//	c, err := client.Dial(ctx, "ws://127.0.0.1:7777/ws", client.Options{Name: "Ada"})
//	...
//	for {
//		frame, err := c.Next()
//		...
//		for _, entity := range c.Entities { fmt.Println(entity.Get("Avatar", "name")) }
//	}
package client

import (
	"context"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/wire"
)

// A Client is a connection with a replica of its view. One goroutine may send
// while another calls Next and reads the replica.
type Client struct {
	*Conn
	*Replica
	frame wire.Frame
}

// Dial connects and logs in. It fails, naming the field, if a component that this
// program shares with the server has another type there.
func Dial(ctx context.Context, url string, options Options) (*Client, error) {
	conn, welcome, err := Connect(ctx, url, options)
	if err != nil {
		return nil, err
	}
	replica, err := NewReplica(welcome)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &Client{Conn: conn, Replica: replica}, nil
}

// Next waits for a frame and applies it to the replica. The frame is valid until
// the next call. If the server closed the connection, the error is a
// *wire.CloseError with its reason.
func (c *Client) Next() (*wire.Frame, error) {
	message, err := c.Read()
	if err == nil {
		err = c.frame.Decode(message)
	}
	if err == nil {
		err = c.Apply(&c.frame)
	}
	if err != nil {
		return nil, err
	}
	return &c.frame, nil
}

// Send sends a command, and returns the id that its reply will carry.
func (c *Client) Send[T any](command *ecs.Command[T], request T) (id uint32, err error) {
	return c.Request(command.Name(), request)
}
