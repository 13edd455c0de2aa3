package throng

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/systems/persist/store"
)

// Serve accepts players and ticks until the context ends or the world halts, and then tells
// every client why it is closing. listening, if not nil, gets the URL to dial.
//
// If a tick is stuck by then, Serve returns an error without a last save. Exit the process,
// since that tick keeps its goroutine and the store.
func (s *Server) Serve(ctx context.Context, listening func(url string)) error {
	engine := s.world.Engine()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-engine.Halted():
			cancel()
		case <-ctx.Done():
		}
	}()

	var openListener atomic.Pointer[net.Listener]
	abandoned, err := s.watchdog.Run(ctx, func() error {
		return errors.Join(s.listenAndTick(ctx, &openListener, listening), s.Close())
	})
	if abandoned {
		err = errors.Join(engine.HaltErr(), fmt.Errorf("stopped without a last save, because %w", err))
		engine.Halt(err)
		s.closeListener(&openListener)
	}
	return err
}

func (s *Server) listenAndTick(ctx context.Context, openListener *atomic.Pointer[net.Listener], listening func(url string)) error {
	saves := s.world.Resource[components.Saves]()
	saves.DeferStart() // so that a port in use leaves the store unchanged
	if !s.runFirstTick() {
		return nil // Close reports the cause
	}
	listener, err := s.config.listenForPlayers(watchedHub{s.hub, s})
	if err != nil {
		return err
	}
	openListener.Store(listener)
	defer s.closeListener(openListener)
	s.world.Engine().RunInRealTime()
	s.hub.UpdateLoginRate(0)
	stopAdmin, err := s.listenForAdmin()
	if err != nil {
		return err
	}
	defer stopAdmin()
	if err := s.startRun(ctx, saves); err != nil {
		return err
	}
	s.hasStarted.Store(true)
	defer s.config.credentials.authenticator.WatchKeys()()
	defer s.watchConfig()()
	if listening != nil {
		listening(listener.URL())
	}

	ticker := time.NewTicker(s.world.Interval())
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.serveTick(listener)
		case <-ctx.Done():
			s.stopTicking(listener)
			return nil
		}
	}
}

// stopTicking locks tickMutex so that the watchdog detects a stuck reload. A server that has
// lost its store disconnects its players at once, and fails its health check for a second before
// it stops listening, so that a monitor can record the cause.
func (s *Server) stopTicking(listener *net.Listener) {
	const failingHealthDuration = time.Second
	s.lockWatched()
	hasLostStore := errors.Is(s.world.Engine().HaltErr(), store.ErrFatal)
	if hasLostStore {
		listener.DiscardUnsent()
		s.hub.CloseSessions()
	}
	s.unlockWatched()
	if hasLostStore {
		time.Sleep(failingHealthDuration)
	}
}

// closeListener may be called twice, from two goroutines.
func (s *Server) closeListener(openListener *atomic.Pointer[net.Listener]) {
	listener := openListener.Swap(nil)
	if listener == nil {
		return
	}
	if s.world.Engine().HaltErr() != nil {
		listener.DiscardUnsent()
	}
	listener.Close()
}

// lockWatched locks tickMutex, and arms the watchdog until unlockWatched.
func (s *Server) lockWatched() {
	s.watchdog.Begin()
	s.tickMutex.Lock()
}

func (s *Server) unlockWatched() {
	s.tickMutex.Unlock()
	s.watchdog.End()
}

// runFirstTick processes the entities created by Setup before any client connects. On a large
// map that would make a served tick late.
func (s *Server) runFirstTick() (completed bool) {
	s.lockWatched()
	defer s.unlockWatched()
	return s.step()
}

// startRun joins the cluster only once this run's epoch is durable.
func (s *Server) startRun(ctx context.Context, saves *components.Saves) error {
	s.tickMutex.Lock()
	defer s.tickMutex.Unlock()
	if err := saves.Start(); err != nil {
		return err
	}
	return s.connectCluster(ctx)
}

func (s *Server) serveTick(listener *net.Listener) {
	s.lockWatched()
	defer s.unlockWatched()
	start := time.Now()
	if !s.step() {
		return
	}
	listener.Flush()
	elapsed := time.Since(start)
	s.stats.recordTick(elapsed)
	s.hub.UpdateLoginRate(elapsed)
}

// A watchedHub adds the state of the tick to a hub's health.
type watchedHub struct {
	*net.Hub
	server *Server
}

func (h watchedHub) Health() *net.HealthError {
	if !h.server.hasStarted.Load() {
		return &net.HealthError{Summary: "the server is starting", Cause: errors.New("it is waiting for its store or its cluster")}
	}
	if err := h.server.watchdog.Err(); err != nil {
		return &net.HealthError{Summary: "a tick is stuck", Cause: err}
	}
	if err := h.server.world.Engine().HaltErr(); errors.Is(err, store.ErrFatal) {
		return &net.HealthError{Summary: "the server has lost its store", Cause: err}
	} else if err != nil {
		return &net.HealthError{Summary: "the world has halted", Cause: err}
	}
	return h.Hub.Health()
}
