package node

import (
	"log/slog"
	"slices"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/mirror"
	"github.com/throng-go/throng/internal/pack"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/cluster"
	"github.com/throng-go/throng/net/wire"
)

// A Pair is a gateway and the world's side of it, with no NATS between them.
type Pair struct {
	gatewayConn *gatewayConn
	session     *worldSession
}

func NewPair(world *World, hub *net.Hub, replica *ecs.World) *Pair {
	world.hub = hub
	gateway := &Gateway{Log: slog.New(slog.DiscardHandler), NewReplicaWorld: func(string, []string) (*ecs.World, func([]string) error, error) {
		return replica, func([]string) error { return nil }, nil
	}}
	p := &Pair{newGatewayConn(cluster.Peer{}, world), &worldSession{Gateway: gateway, world: new(cluster.Membership), reportProgress: func() {}, clients: map[uint64]*clientSession{}, keepingUp: true}}
	p.gatewayConn.keepingUp, p.gatewayConn.snapshot = true, &snapshotFlow{ratio: 1}
	p.gatewayConn.configure(nil)
	return p
}

// TakeBatch ends the world's tick, and returns its batch.
func (p *Pair) TakeBatch() []byte {
	n := p.gatewayConn.node
	batch := slices.Clone(p.gatewayConn.endTick(n.world.Tick(), ""))
	return batch
}

// FeedUpdate queues one tick's mirror update on the gateway.
func (p *Pair) FeedUpdate(source *mirror.Source) {
	p.session.updates = append(p.session.updates, cluster.Broadcast{Data: source.Update(nil)})
	if !p.gatewayConn.snapshot.IsComplete() {
		(&snapshotSender{source: source}).sendChunk(p.gatewayConn, minChunkBudget)
	}
}

// TakeUpstream returns and clears the gateway's records for the world.
func (p *Pair) TakeUpstream() []byte {
	message := p.session.upstream.Buf
	p.session.upstream = pack.Writer{}
	return message
}

func (p *Pair) DeliverToWorld(message []byte) error { return p.gatewayConn.readRecords(message) }

func (p *Pair) Disconnect() { p.gatewayConn.dropAll() }

func (p *Pair) DeliverToGateway(batch []byte) error {
	err := p.session.readBatch(batch)
	if err == nil && p.session.hasDueUpdate() {
		p.session.step()
	}
	return err
}

// NewClient returns a function that sends as a new client. The first message is its hello.
func (p *Pair) NewClient() func(message []byte) {
	v, kind := &clientSession{transport: discardTransport{}}, inputHello
	return func(message []byte) {
		p.session.handleInput(input{v, kind, message})
		kind = inputMessage
	}
}

// CountCameras returns the gateway's cameraCount, and the actual number of views that it owns.
func (p *Pair) CountCameras() (counted, kept int) {
	for _, v := range p.session.clients {
		if v.viewer != nil {
			kept++
		}
	}
	return p.session.cameraCount, kept
}

type discardTransport struct{}

func (discardTransport) Ready() bool            { return true }
func (discardTransport) Send([]byte)            {}
func (discardTransport) Close(*wire.CloseError) {}
