// Package simulation is a deterministic simulation test. It runs a whole server in memory with
// random players and injected faults, and checks its invariants after every tick. The seed
// determines everything that happens.
package simulation

import (
	"bytes"
	"context"
	"fmt"
	"hash"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/faulty"
	"github.com/throng-go/throng/internal/oracle"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems/instance"
	"github.com/throng-go/throng/systems/persist/store"
	"github.com/throng-go/throng/throngtest"
)

// A runConfig holds a simulation's inputs other than its seed.
type runConfig struct {
	ticks   int
	workers int
	trace   io.Writer // if set, receives a line for each action, and the server's errors

	// Tests inject faults with these.
	injectFault func(*simulation) throng.Option
	wrapStore   func(*faulty.Disk) store.Store
}

// A simulation is one seed's run, which may span several server restarts.
type simulation struct {
	runConfig
	seed     int64
	random   *rand.Rand
	counters counterSet
	digest   hash.Hash64 // of every frame, and of the coins at every tick

	server     *throngtest.Server
	game       *game
	settings   map[string]any
	disk       *faulty.Disk
	log        bytes.Buffer
	players    []*player
	pawns      []ecs.Ref // sorted: those in or projected into the main world, and those offline or lent
	instances  []ecs.Ref
	issuedRefs sync.Map // see game
	history    balanceHistory
}

// A violation is the panic value that ends a run when an invariant fails.
type violation struct{ error }

// Helper implements throngtest.T.
func (*simulation) Helper() {}

// Fatalf implements throngtest.T.
func (*simulation) Fatalf(format string, args ...any) { panic(violation{fmt.Errorf(format, args...)}) }

func (s *simulation) must(err error) {
	if err != nil {
		panic(violation{err})
	}
}

func (s *simulation) tracef(format string, args ...any) {
	if s.trace != nil {
		fmt.Fprintf(s.trace, "after tick %d: %s\n", s.server.World.Tick(), fmt.Sprintf(format, args...))
	}
}

func newSimulation(seed int64, config runConfig) *simulation {
	return &simulation{runConfig: config, seed: seed, random: rand.New(rand.NewPCG(uint64(seed), 0)), digest: fnv.New64a(), disk: faulty.NewDisk()}
}

// run returns the first violated invariant, or the first panic.
func (s *simulation) run(ctx context.Context) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case violation:
			err = cause.error
		default:
			err = fmt.Errorf("panic: %v\n\n%s", cause, debug.Stack())
		}
	}()
	s.chooseSettings()
	s.start()
	s.step() // saves the treasury
	for range 4 + s.random.IntN(16) {
		s.players = append(s.players, new(player))
	}
	for range 5 + s.random.IntN(30) {
		s.spawnUnit()
	}
	for range s.ticks {
		s.must(ctx.Err())
		s.injectRandomEvents()
		s.step()
	}
	s.checkConvergence()
	return nil
}

// step runs one tick and every check. throngtest compares the replicas with the world.
func (s *simulation) step() {
	w := s.server.World
	s.server.Step()
	s.counters.increment("ticks")
	s.checkPanics()
	s.must(oracle.CheckLinks(w))
	s.checkPawns()
	s.checkCoins()
	for _, p := range s.players {
		s.checkClient(p)
	}
	w.Engine().AwaitJobs()
	s.checkStore()
}

func (s *simulation) checkPanics() {
	if err := s.game.injectorErr.Load(); err != nil {
		s.must(*err)
	}
	if s.game.failure != nil || s.server.World.Engine().Panics() != s.game.injectedFailures+int(s.game.injectedPanics.Load()) {
		s.Fatalf("a command, a hook or an instance failed; the server logged:\n%s", &s.log)
	}
	s.log.Reset()
}

// checkConvergence stops injecting faults, and checks the liveness properties: every player
// logs in again, every command is answered, and every view becomes correct.
func (s *simulation) checkConvergence() {
	const forcedLinkInterval = time.Second / 2
	w := s.server.World
	s.game.isConverging.Store(true)
	s.restoreStore()
	s.enableAllSystems()
	for _, ref := range s.instances {
		instance.Close(w, ref)
	}
	for range w.TickRate() {
		for _, p := range s.players {
			if p.client == nil {
				s.connect(p)
			}
			p.client.Stalled = false
		}
		s.step()
	}
	for _, position := range w.Each[components.Position]() {
		position.Stop()
	}
	for range 2*w.Resource[wire.ViewRules]().SearchTicks + w.Ticks(forcedLinkInterval) + 1 {
		s.step()
	}
	s.must(oracle.CheckSettled(w, false))
	for i, p := range s.players {
		if !p.isPlaying() || len(p.pendingRequests) > 0 {
			s.Fatalf("with the faults over, player %d is not logged in, or still waits for %d replies", i, len(p.pendingRequests))
		}
	}
	s.stop()
}
