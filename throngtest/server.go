// Package throngtest runs a game and its clients in memory, on a manual clock.
//
//	server := throngtest.NewServer(t, plaza.Game())
//	ada, bob := server.Join("Ada"), server.Join("Bob")
//	err := ada.Do(plaza.Say, plaza.Words{Text: "hello"})
//	events := bob.Events(plaza.Said)
//
// Clients use the real sessions and frames. After every tick each replica is compared with the
// world, so any test also tests replication.
package throngtest

import (
	"errors"
	"io"
	"log/slog"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/oracle"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
)

// T is the part of [testing.T] that a Server needs.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A Server is a game under test. Between ticks, a test may change World freely.
type Server struct {
	World   *ecs.World
	Clients []*Client // every client that has connected, including those that have left
	// Unchecked skips comparing replicas with the world. Set it for a game that changes the
	// world after broadcast, or to save time with many clients.
	Unchecked bool

	t      T
	server *throng.Server
}

// NewServer sets up a game, or fails the test.
func NewServer(t T, options ...throng.Option) *Server {
	t.Helper()
	if tb, ok := t.(interface{ Output() io.Writer }); ok {
		options = append([]throng.Option{throng.Logger(slog.New(slog.NewTextHandler(tb.Output(), nil)))}, options...)
	}
	server, err := throng.NewServer(append([]throng.Option{throng.Repeatable()}, options...)...)
	if err == nil {
		err = server.World().Resource[components.Saves]().Start()
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	s := &Server{World: server.World(), t: t, server: server}
	if tb, ok := t.(interface{ Cleanup(func()) }); ok {
		tb.Cleanup(s.Stop)
	}
	return s
}

// Data gives a server a store in a temporary directory. To test a restart, Stop the server and
// pass the same option to NewServer, with new systems.
func Data(t testing.TB) throng.Option { return throng.Set("data.dir=" + t.TempDir()) }

// Stop logs everyone out and saves, as an interrupt does. It also runs when the test ends.
func (s *Server) Stop() {
	s.t.Helper()
	_, hasPanicked := errors.AsType[*ecs.PanicError](s.World.Engine().HaltErr()) // Step has already propagated that panic
	if err := s.server.Close(); err != nil && !hasPanicked {
		s.t.Fatalf("%v", err)
	}
}

// Reload reads the config files again and applies overrides, each key=value, as
// [throng.Server.Reload] does. The overrides stay for later reloads.
func (s *Server) Reload(overrides ...string) (throng.Reloaded, error) {
	return s.server.Reload(overrides...)
}

// Set changes settings before the next tick. It fails the test if one is refused, or
// needs a restart.
func (s *Server) Set(overrides ...string) {
	s.t.Helper()
	if result, err := s.Reload(overrides...); err != nil {
		s.t.Fatalf("%v", err)
	} else if len(result.NeedRestart) > 0 {
		s.t.Fatalf("only a restart can apply %v", result.NeedRestart)
	}
}

// Step runs one tick.
func (s *Server) Step() {
	s.t.Helper()
	s.server.Step()
	checker := oracle.New(s.World)
	for _, c := range s.Clients {
		err := c.applyMessages()
		if err == nil && !s.Unchecked && c.Replica != nil && c.Closed == nil && !c.Stalled {
			err = checker.Check(c.Replica)
		}
		if errors.Is(err, oracle.ErrNoBroadcast) {
			err = c.checkOnlyReplies()
		}
		if err != nil {
			s.t.Fatalf("%v", err)
		}
	}
}

// Run runs as many ticks as fit in gameTime.
func (s *Server) Run(gameTime time.Duration) {
	s.t.Helper()
	for range s.World.Ticks(gameTime) {
		s.Step()
	}
}

// Connect opens a session, which the next tick logs in.
func (s *Server) Connect(options client.Options) *Client {
	s.t.Helper()
	c := &Client{server: s}
	c.session = s.server.Hub().Open((*transport)(c))
	s.Clients = append(s.Clients, c)
	c.write(wire.HelloName, wire.Hello{Version: wire.Version, Name: options.Name, Token: options.Token}, 0)
	return c
}

// Login is Connect, and then runs ticks until the client is welcomed or closed.
// That takes one tick, or more for a player who is loaded from a store. It fails the
// test if there is no answer.
func (s *Server) Login(options client.Options) *Client {
	s.t.Helper()
	c := s.Connect(options)
	s.stepUntil(func() bool { return c.Replica != nil || c.Closed != nil })
	if c.Replica == nil && c.Closed == nil {
		s.t.Fatalf("the login was neither welcomed nor refused within %v of game time", replyTimeout)
	}
	return c
}

// Join logs in a new guest.
func (s *Server) Join(name string) *Client {
	s.t.Helper()
	return s.Login(client.Options{Name: name})
}

// Rejoin logs in the player of earlier again, which may be a client of another Server. It
// fails the test if the login is refused.
func (s *Server) Rejoin(earlier *Client) *Client {
	s.t.Helper()
	c := s.Login(client.Options{Token: earlier.Welcome.You.Token})
	if c.Replica == nil {
		s.t.Fatalf("player %d could not log in again (closed: %v)", earlier.Ref(), c.Closed)
	}
	return c
}

const replyTimeout = 5 * time.Second

// stepUntil runs at least one tick, and returns after replyTimeout of game time at the latest.
func (s *Server) stepUntil(done func() bool) {
	s.t.Helper()
	for range s.World.Ticks(replyTimeout) {
		s.Step()
		if done() {
			return
		}
	}
}

// JoinAt logs in a guest at each point, all in one tick.
func (s *Server) JoinAt(points ...space.Point) []*Client {
	s.t.Helper()
	clients := make([]*Client, len(points))
	for i := range clients {
		clients[i] = s.Connect(client.Options{})
	}
	s.server.Hub().ProcessInputs()
	for i, c := range clients {
		if position, ok := s.World.Get[components.Position](c.Ref()); ok {
			position.Teleport(points[i])
		}
	}
	s.Step()
	return clients
}

// Get returns an entity's component in the world, or fails the test.
func (s *Server) Get[C any](ref ecs.Ref) *C {
	s.t.Helper()
	component, ok := s.World.Get[C](ref)
	if !ok {
		s.t.Fatalf("entity %d has no %T", ref, component)
	}
	return component
}

// Add gives an entity a component, or fails the test.
func (s *Server) Add[C any](ref ecs.Ref, component *C) *C {
	s.t.Helper()
	if err := s.World.Add(ref, component); err != nil {
		s.t.Fatalf("%v", err)
	}
	return component
}
