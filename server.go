package throng

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/node"
	"github.com/throng-go/throng/internal/watchdog"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/systems/instance"
)

// A Server is a world with its systems and its players' sessions.
type Server struct {
	config     *serverConfig
	world      *ecs.World
	hub        *net.Hub
	closed     bool
	hasStarted atomic.Bool // serving

	instances *instance.System // nil if that system is disabled or replaced
	cluster   *node.World      // nil without a role

	// tickMutex is held during each tick, and for any access to the world between ticks.
	tickMutex sync.Mutex
	watchdog  *watchdog.Watchdog
	stats     *statsCollector
	reloader  reloader
	adminURL  string
}

// NewServer checks the config and sets up the systems. It opens no socket.
func NewServer(options ...Option) (*Server, error) {
	p, err := newServerConfig(options)
	if err != nil {
		return nil, err
	}
	if p.isNode() {
		return nil, fmt.Errorf("the role %q has no world of its own: run it with ServeNode", p.cluster.Role)
	}
	return newServer(p)
}

func newServer(p *serverConfig) (_ *Server, err error) {
	p.provideStore()
	s := &Server{config: p, world: ecs.NewWorld(p.world, p.log)}
	s.world.Resource[components.Views]() // so that ViewSet methods work from the first Setup on
	s.watchdog = watchdog.New(p.watchdog, p.log, s.world.Engine().CurrentSystem)
	s.provideInstances()
	if err := s.world.Engine().Install(s.withCluster(p.schedule)); err != nil {
		return nil, err
	}
	saves := s.world.Resource[components.Saves]()
	if s.hub, err = newHub(s.world, saves, p); err != nil {
		s.world.Engine().Halt(err) // so that Close saves nothing
		return nil, errors.Join(err, saves.Close())
	}
	s.stats = newStatsCollector(s.world, s.hub, s.cluster, p.log)
	s.reportSettings()
	return s, nil
}

// World returns the world. While Serve runs, only systems may touch it.
func (s *Server) World() *ecs.World { return s.world }

// Hub returns the sessions, for connecting clients by some other transport.
func (s *Server) Hub() *net.Hub { return s.hub }

// Step runs one tick. It panics if that ends in a panic that cannot be rolled back, as in
// an Update. The server then runs and saves nothing more.
func (s *Server) Step() {
	s.tickMutex.Lock()
	defer s.tickMutex.Unlock()
	engine := s.world.Engine()
	wasHalted := engine.HaltErr() != nil
	s.step()
	if cause, ok := errors.AsType[*ecs.PanicError](engine.HaltErr()); ok && !wasHalted {
		panic(cause)
	}
}

// step reports false, and flushes nothing, if the world has halted.
func (s *Server) step() (completed bool) {
	s.world.Engine().Step(s.hub.ProcessInputs)
	if s.world.Engine().HaltErr() != nil {
		return false
	}
	s.hub.Flush()
	if s.cluster != nil {
		s.cluster.Flush()
	}
	return true
}

// Close logs everyone out in a last tick, saves everything and closes the store.
// Serve does so itself when it ends. A halted world saves nothing, and Close returns why.
func (s *Server) Close() error {
	s.lockWatched()
	defer s.tickMutex.Unlock()
	if s.closed {
		s.watchdog.End()
		return nil
	}
	s.closed = true
	err := s.runLastTick()
	s.watchdog.End()
	if s.cluster != nil {
		s.cluster.Close()
	}
	return errors.Join(err, s.world.Resource[components.Saves]().Close())
}

func (s *Server) runLastTick() error {
	var stopErr error
	engine := s.world.Engine()
	engine.Step(func() {
		s.hub.ProcessInputs()
		s.watchdog.Extend(s.config.stopTimeout())
		stopErr = s.stopInstances()
		s.watchdog.End()
		s.watchdog.Begin() // logout hooks get the usual timeout
		s.hub.Close()
	})
	if engine.HaltErr() != nil {
		s.hub.CloseSessions()
	}
	return errors.Join(stopErr, engine.HaltErr())
}
