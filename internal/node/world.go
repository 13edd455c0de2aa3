package node

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/mirror"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/cluster"
	"github.com/throng-go/throng/systems/instance"
)

// World is the world's side of a cluster. As a system it runs just before broadcast.
type World struct {
	log         *slog.Logger
	world       *ecs.World
	instances   *instance.System // nil if that is off
	bus         *cluster.Bus
	hub         *net.Hub
	done        chan struct{}
	readerGroup sync.WaitGroup

	source     *mirror.Source
	snapshots  snapshotSender
	update     []byte
	settings   []string
	gateways   []*gatewayConn
	handover   handover
	isRefuting bool // a write is under way that would refute a challenger

	mutex    sync.Mutex
	joined   []cluster.Peer
	returned []returnedView
	readable []*gatewayConn
}

// NewWorld returns a World that is not connected yet. Views are handed to gateways only while
// usesBuiltinViews returns true.
func NewWorld(instances *instance.System, usesBuiltinViews func() bool, log *slog.Logger) *World {
	return &World{log: log, instances: instances, done: make(chan struct{}), handover: handover{usesBuiltinViews: usesBuiltinViews}}
}

// Setup implements ecs.System.
func (n *World) Setup(w *ecs.World) {
	n.world, n.source = w, mirror.NewSource(w)
	n.snapshots.source = n.source
	n.handover.init(w)
}

// Connect makes this the cluster's world, and lets nodes join. If another world later
// overtakes it, it halts.
func (n *World) Connect(ctx context.Context, config cluster.Config, game string, hub *net.Hub) (err error) {
	if n.bus, err = cluster.Connect(config, n.log); err != nil {
		return err
	}
	n.hub = hub
	n.readerGroup.Go(n.readGateways)
	identity := n.world.Resource[components.Saves]().Identity()
	err = n.bus.ClaimLeadership(ctx, cluster.WorldOptions{
		Game: game, Schema: componentSchema(), Store: identity.ID, Epoch: identity.Epoch, Overtaken: n.world.Engine().Halt,
		Joined: func(peer cluster.Peer) {
			n.mutex.Lock()
			defer n.mutex.Unlock()
			n.joined = append(n.joined, peer)
		},
	})
	n.KeepAlive(n.world.Interval())
	return err
}

// KeepAlive says that the current or next tick may take until interval from now. Nodes
// treat the world as gone if it takes cluster.timeout longer.
func (n *World) KeepAlive(interval time.Duration) {
	if n.bus != nil {
		n.bus.KeepAlive(interval)
	}
}

// refuteChallenger tests a starting world's claim to have taken the store. Writes are
// fenced, so if the claim is true this one halts the world instead of succeeding.
func (n *World) refuteChallenger() {
	if n.bus == nil || n.isRefuting {
		return
	}
	if challenger := n.bus.Challenger(); challenger != "" {
		n.isRefuting = true
		n.world.Resource[components.Saves]().Commit(func() {
			n.isRefuting = false
			n.bus.Refute(challenger)
		})
	}
}

// Configure gives every gateway the settings of the map and the view systems.
func (n *World) Configure(settings []string) {
	if !slices.Equal(settings, n.settings) {
		n.settings = settings
		for _, g := range n.gateways {
			g.configure(settings)
		}
	}
}

// InView returns the total number of entities in the views that gateways own.
func (n *World) InView() (total int64) {
	for _, g := range n.gateways {
		total += g.inView.Load()
	}
	return total
}

// Update implements ecs.Updater.
func (n *World) Update(*ecs.World) {
	n.drainQueues()
	n.refuteChallenger()
	n.gateways = slices.DeleteFunc(n.gateways, func(g *gatewayConn) bool { return g.gone.Load() })
	for _, g := range n.gateways {
		g.keepingUp = g.IsKeepingUp()
	}
	n.handover.update()
	n.update = n.update[:0]
	if len(n.gateways) > 0 {
		n.update = n.source.Update(n.update)
		n.snapshots.sendChunks(n.gateways, n.world.Tick(), n.world.TickRate())
	} else {
		n.source.Skip()
	}
}

// drainQueues handles the returned views and joined nodes that other goroutines have queued.
func (n *World) drainQueues() {
	n.mutex.Lock()
	joined, returned := n.joined, n.returned
	n.joined, n.returned = nil, nil
	n.mutex.Unlock()
	for _, view := range returned {
		n.handover.restoreSettings(view)
	}
	for _, peer := range joined {
		n.log.Info("a node has joined", "node", peer.Name, "role", peer.Role)
		switch {
		case peer.Role == cluster.Gateway:
			g := newGatewayConn(peer, n)
			g.configure(n.settings)
			n.gateways = append(n.gateways, g)
			n.mutex.Lock()
			n.readable = append(n.readable, g)
			n.mutex.Unlock()
		case n.instances == nil:
			peer.Close(`the world's "instances" system is off`)
		default:
			n.instances.AddHost(&remoteHost{peer, n.log})
		}
	}
}

// Flush sends this tick's batches and mirror update. It is the tick's last step. A halted
// world's tick may be incomplete, so none of it is sent.
func (n *World) Flush() {
	if n.bus == nil || n.world.Engine().HaltErr() != nil {
		return
	}
	n.KeepAlive(n.world.Interval())
	healthErr := ""
	if a := n.hub.Health(); a != nil {
		healthErr = a.Summary
	}
	for _, g := range n.gateways {
		g.Send(g.endTick(n.world.Tick(), healthErr))
	}
	if len(n.update) > 0 {
		n.bus.Broadcast(n.update)
	}
	n.bus.Flush()
}

// readGateways runs on its own goroutine, like a socket's reader, so that verifying the tokens
// of gateways' clients takes no tick time.
func (n *World) readGateways() {
	for {
		select {
		case <-n.bus.Readable():
		case <-n.done:
			return
		}
		n.mutex.Lock()
		n.readable = slices.DeleteFunc(n.readable, func(g *gatewayConn) bool { return g.gone.Load() })
		gateways := slices.Clone(n.readable)
		n.mutex.Unlock()
		for _, g := range gateways {
			g.read()
		}
	}
}

// Close tells every node that the world has stopped.
func (n *World) Close() {
	if n.bus == nil {
		return
	}
	n.Flush()
	close(n.done)
	n.readerGroup.Wait()
	n.bus.Close("the world has stopped")
}
