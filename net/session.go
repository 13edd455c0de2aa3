package net

import (
	"errors"
	"net/netip"
	"reflect"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/pack"
	"github.com/throng-go/throng/net/auth"
	"github.com/throng-go/throng/net/wire"
)

const (
	// MaxNameLength is the maximum length of the name in a hello, in characters.
	MaxNameLength = 32
	// maxQueuedBytes bounds one session's queued input, which grows while a tick is late.
	maxQueuedBytes = 2 << 20
	// MaxPreLoginBytes bounds the commands that a session buffers until it is logged in.
	MaxPreLoginBytes = 64 << 10
)

// ErrPreLoginOverflow is the close reason for a client that exceeds MaxPreLoginBytes.
var ErrPreLoginOverflow = wire.Closef(wire.CloseTooFrequent, "send at most %d bytes of commands before the welcome", MaxPreLoginBytes)

// A Session is one client's connection to the hub. The transport's goroutine calls Receive,
// Leave and Drop. The world calls the other methods, as the client's [wire.Outbox].
type Session struct {
	hub       *Hub
	transport Transport

	// Accessed only by the world. Ready loads the two cache lines that Send then needs.
	replies                       []reply
	commitsRequested, commitsDone int
	traffic                       Traffic
	lastPolledTick                int64   // the last tick in which Ready was called
	player                        *player // nil until the session leaves the login queue
	avatar                        ecs.Ref
	preLoginInputs                inbox // commands that came before the welcome
	loginTimer                    ecs.Timer
	state                         sessionState
	hasPendingReplies             bool

	// Accessed only by the transport's goroutine until the login is queued.
	helloReceived bool
	address       netip.Addr
	identity      auth.Identity
	name          string
	authError     *wire.CloseError // the close reason of an inputReject

	// Guarded by Hub.mutex. queuedBytes counts this session's input in the inbox of
	// inboxGeneration.
	inboxGeneration, queuedBytes int
}

type sessionState uint8

const (
	stateLoggingIn sessionState = iota
	statePlaying
	stateEnded
)

var (
	codecPool     = sync.Pool{New: func() any { return new(wire.RequestCodec) }}
	helloCodec, _ = pack.CodecFor(reflect.TypeFor[wire.Hello]())
)

// Receive handles one message from the client, and does not retain it. An error is a
// *wire.CloseError, with which the transport must close the connection.
func (s *Session) Receive(message []byte) error { return s.ReceiveWithSeen(message, nil) }

// ReceiveWithSeen is Receive for a client whose view a gateway maintains. seen becomes the
// command's [ecs.Call.Seen].
func (s *Session) ReceiveWithSeen(message []byte, seen []ecs.Ref) error {
	codec := codecPool.Get().(*wire.RequestCodec)
	request, err := codec.Decode(message)
	codecPool.Put(codec)
	switch {
	case err != nil:
		return err
	case !s.helloReceived:
		return s.handleHello(request)
	case s.hub.enqueueInput(s, inputCommand, request, seen) > maxQueuedBytes:
		return wire.Closef(wire.CloseTooFrequent, "more than %d bytes of your commands are waiting", maxQueuedBytes)
	default:
		return nil
	}
}

func (s *Session) handleHello(request wire.Request) (err error) {
	if string(request.Name) != wire.HelloName {
		return wire.Closef(wire.CloseMalformed, `the first message must be ["hello", {"version": %d}]`, wire.Version)
	}
	var (
		hello  wire.Hello
		reader pack.Reader
	)
	reader.Reset(request.Payload)
	helloCodec.Read(&reader, reflect.ValueOf(&hello).Elem())
	switch err := reader.Finish(); {
	case hello.Version != wire.Version && (err == nil || hello.Version != 0):
		return wire.Closef(wire.CloseBadVersion, "this server speaks protocol version %d, not %d", wire.Version, hello.Version)
	case err != nil:
		return wire.Closef(wire.CloseMalformed, "hello: %v", err)
	case utf8.RuneCountInString(hello.Name) > MaxNameLength || strings.ContainsFunc(hello.Name, unicode.IsControl):
		return wire.Closef(wire.CloseMalformed, "hello: a name has at most %d characters, and no control characters", MaxNameLength)
	}
	s.name = hello.Name
	if s.hub.authenticator.NeedsFetch(hello.Token) {
		// The caller may serve all of a gateway's clients, so it must not wait for the login service.
		s.helloReceived = true
		go s.authenticateInBackground(hello.Token)
		return nil
	}
	err = s.authenticate(hello.Token)
	s.helloReceived = err == nil
	return err
}

func (s *Session) authenticate(token string) (err error) {
	s.identity, err = s.hub.authenticator.Authenticate(token, s.address)
	if err == nil {
		s.hub.enqueueInput(s, inputLogin, wire.Request{}, nil)
	}
	return err
}

// authenticateInBackground queues a failure for the hub, which closes the session. The hub
// buffers the commands that arrive meanwhile, as it does during any login.
func (s *Session) authenticateInBackground(token string) {
	if refusal, refused := errors.AsType[*wire.CloseError](s.authenticate(token)); refused {
		s.authError = refusal
		s.hub.enqueueInput(s, inputReject, wire.Request{}, nil)
	}
}

// Leave logs the player out, after the commands already queued have run.
func (s *Session) Leave() { s.enqueueClose(inputLogout) }

// Drop is Leave for a client that disconnected without a normal close. Its avatar stays in
// the world for login.resume_grace.
func (s *Session) Drop() { s.enqueueClose(inputDrop) }

func (s *Session) enqueueClose(kind inputKind) {
	if s.helloReceived {
		s.hub.enqueueInput(s, kind, wire.Request{}, nil)
	}
}

// Ref returns the player's avatar, or 0 until the tick that logs them in.
func (s *Session) Ref() ecs.Ref { return s.avatar }

// Ready implements wire.Outbox.
func (s *Session) Ready() bool {
	s.lastPolledTick = s.hub.world.Tick()
	return s.transport.Ready()
}

// Send implements wire.Outbox. It adds the replies that are ready to frame.
func (s *Session) Send(frame *wire.FrameBuilder) {
	s.addReplies(frame)
	events, clipped := frame.Events()
	s.traffic.add(Traffic{Events: int64(events), Clipped: int64(clipped)})
	message := frame.Message()
	if message == nil {
		return
	}
	s.traffic.add(Traffic{Frames: 1, Bytes: int64(len(message)), Entries: int64(frame.Entries())})
	s.traffic.InView += int64(frame.Entries() - frame.Leaves())
	s.transport.Send(message)
}

// truncateUTF8 returns at most limit bytes of text, as valid UTF-8.
func truncateUTF8(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
