package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/handoff"
	"github.com/throng-go/throng/internal/pack"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/cluster"
	"github.com/throng-go/throng/net/wire"
)

// relayInterval is how long client messages are batched, so that the world wakes once for many.
const relayInterval = 20 * time.Millisecond

// A Gateway terminates client connections on behalf of a world.
type Gateway struct {
	// NewReplicaWorld returns an empty world with only the view systems, and a function that
	// changes their settings.
	NewReplicaWorld func(game string, settings []string) (w *ecs.World, reconfigure func(settings []string) error, err error)
	// Flush starts writing what has been sent to clients.
	Flush func()
	Log   *slog.Logger

	healthErr atomic.Pointer[net.HealthError]
	serving   atomic.Bool
	status    atomic.Pointer[Status]
	resyncs   int

	mutex        sync.Mutex
	inbox, taken handoff.Inbox[input]
}

// A worldSession is a gateway's state for as long as it is joined to one world. Only the
// goroutine that runs Serve accesses it.
type worldSession struct {
	*Gateway
	bus            *cluster.Bus
	world          *cluster.Membership
	reportProgress func()
	replicaWorld

	clients          map[uint64]*clientSession
	lastID           uint64
	congestedClients []*clientSession // clients reported to the world as congested
	deferredClients  []*clientSession // clients whose messages wait for the welcome or for their view to attach

	upstream    pack.Writer
	reader      pack.Reader
	codec       wire.RequestCodec
	frame       wire.Frame
	refs        []ecs.Ref
	batchTick   int64 // the tick of the last batch read
	worldHealth string
	keepingUp   bool
}

var errWorldGone = wire.Closef(wire.CloseTryLater, "this gateway has lost the world: connect again")

// Serve implements [Node].
func (g *Gateway) Serve(ctx context.Context, bus *cluster.Bus, world *cluster.Membership, reportProgress func()) error {
	stream := bus.Subscribe(world)
	defer stream.Close()
	t := &worldSession{Gateway: g, bus: bus, world: world, reportProgress: reportProgress, clients: map[uint64]*clientSession{}}
	defer t.closeClients(ctx)
	relay := time.NewTicker(relayInterval)
	defer relay.Stop()
	for {
		reportProgress()
		select {
		case <-bus.Readable():
			t.updates = append(t.updates, stream.Receive()...)
			if err := t.receiveFromWorld(); err != nil {
				return err
			}
		case <-relay.C:
			t.relayInputs()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (t *worldSession) receiveFromWorld() error {
	batches, linkErr := t.world.Receive()
	for _, batch := range batches {
		if err := t.readBatch(batch); err != nil {
			return fmt.Errorf("bad message from the world: %w", err)
		}
	}
	if len(batches) > 0 {
		t.Flush() // relayed frames need not wait for the replica world's step
	}
	if t.hasDueUpdate() {
		t.relayInputs()
		t.step()
		if err := t.w.Engine().HaltErr(); err != nil {
			return fmt.Errorf("the mirror has failed: %w", err)
		}
		t.Flush()
	}
	t.routeDeferred()
	return linkErr
}

// relayInputs handles the queued client inputs, and sends the resulting records to the world.
func (t *worldSession) relayInputs() {
	t.keepingUp = t.world.IsKeepingUp()
	t.updateHealth()
	for _, in := range t.takeInbox() {
		t.handleInput(in)
	}
	t.updateCongestion()
	if len(t.upstream.Buf) > 0 {
		t.world.Send(t.upstream.Buf)
		t.upstream.Reset()
		t.bus.Flush()
	}
}

func (t *worldSession) updateHealth() {
	var healthErr *net.HealthError
	switch {
	case !t.keepingUp && !t.bus.IsNATSReachable():
		healthErr = &net.HealthError{Summary: "this gateway is not ready", Cause: errors.New("NATS does not answer")}
	case !t.keepingUp:
		healthErr = &net.HealthError{Summary: "this gateway is not ready", Cause: errors.New("its link to the world is silent or congested")}
	case !t.isCurrent():
		healthErr = &net.HealthError{Summary: "this gateway is not ready", Cause: errors.New("its mirror is not current")}
	case t.worldHealth != "":
		healthErr = &net.HealthError{Summary: "the world is unhealthy", Cause: errors.New(t.worldHealth)}
	}
	t.healthErr.Store(healthErr)
	t.serving.Store(true)
	status := Status{Role: cluster.Gateway, Clients: len(t.clients), Cameras: t.cameraCount, Resyncs: t.resyncs}
	if t.w != nil {
		status.Tick, status.Entities = t.w.Tick(), t.w.Engine().Mirrored()
	}
	t.status.Store(&status)
}

// closeClients closes every client. The world keeps their avatars for the grace period.
func (t *worldSession) closeClients(ctx context.Context) {
	t.serving.Store(false)
	t.status.Store(nil)
	reason := errWorldGone
	if ctx.Err() != nil {
		reason = wire.Closef(wire.CloseShuttingDown, "this gateway is shutting down")
	}
	for _, in := range t.takeInbox() {
		in.from.transport.Close(reason)
	}
	for _, v := range t.clients {
		v.transport.Close(reason)
	}
}

// Health implements net.Acceptor.
func (g *Gateway) Health() *net.HealthError {
	if !g.serving.Load() {
		return errNoWorld
	}
	return g.healthErr.Load()
}

// Status implements [Node].
func (g *Gateway) Status() Status {
	if status := g.status.Load(); status != nil {
		return *status
	}
	return Status{Role: cluster.Gateway}
}
