// Package wire encodes and decodes the messages between server and client. It does no I/O.
// docs/protocol.md specifies the format byte by byte.
package wire

import "fmt"

// Version is the protocol's version. Client and server must agree on it.
const Version = 1

// The WebSocket subprotocols. With none, messages are MessagePack.
const (
	ProtocolMessagePack = "msgpack"
	ProtocolJSON        = "json"
)

// MaxRequestDepth is how deeply a client's message may nest.
const MaxRequestDepth = 16

// The codes with which a server closes a connection. Those below 4000 are RFC 6455's.
const (
	CloseNormal       = 1000
	CloseShuttingDown = 1001
	CloseBadFraming   = 1002
	CloseMalformed    = 1007
	CloseTooFrequent  = 1008
	CloseTooLarge     = 1009
	CloseServerError  = 1011
	CloseBadVersion   = 4000
	CloseBadToken     = 4001
	CloseReplaced     = 4002
	CloseTooSlow      = 4003
	CloseSilent       = 4004
	CloseRemoved      = 4005
	CloseTryLater     = 4006
)

// A CloseError is why a connection ended.
type CloseError struct {
	Code   int
	Reason string
}

// Closef returns a CloseError with a formatted reason.
func Closef(code int, format string, args ...any) *CloseError {
	return &CloseError{code, fmt.Sprintf(format, args...)}
}

func (e *CloseError) Error() string { return fmt.Sprintf("%s (close code %d)", e.Reason, e.Code) }

// An Outbox accepts the frames for one client. Outboxes of different clients may be used
// concurrently.
type Outbox interface {
	// Ready reports whether the client can accept a frame. A congested client gets the
	// current state later, instead of a backlog. Call it once in every tick.
	Ready() bool
	// Send sends this tick's frame unless it is empty, and does not retain it.
	Send(frame *FrameBuilder)
}

// Recipient is the component that connects a viewer entity to its client's Outbox.
type Recipient struct{ Outbox }
