package node

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/mirror"
	"github.com/throng-go/throng/internal/pack"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/cluster"
	"github.com/throng-go/throng/net/wire"
)

// A gatewayConn is the world's end of the link to one gateway.
type gatewayConn struct {
	cluster.Peer
	node          *World
	keepingUp     bool          // as of this tick
	snapshot      *snapshotFlow // nil unless one is under way
	needsSnapshot atomic.Bool
	gone          atomic.Bool
	inView        atomic.Int64

	// Accessed only by the read goroutine.
	clients map[uint64]*remoteClient
	reader  pack.Reader

	shards [16]bufferShard
	batch  pack.Writer
}

// A bufferShard buffers the records of a subset of the clients, to reduce lock contention
// between workers.
type bufferShard struct {
	_     [64]byte // padding against false sharing
	mutex sync.Mutex
	pack.Writer
}

// A remoteClient is the world's proxy for a gateway's client, and its session's net.Transport.
type remoteClient struct {
	gatewayConn *gatewayConn
	id          uint64
	congested   atomic.Bool
	session     *net.Session

	// Accessed only by the world's goroutine.
	welcomed, closed bool
	owner            viewOwner
	limit            int // limit and shape are the values last sent to the gateway
	shape            space.Trapezoid
}

func newGatewayConn(peer cluster.Peer, n *World) *gatewayConn {
	return &gatewayConn{Peer: peer, node: n, clients: map[uint64]*remoteClient{}}
}

// writeRecord appends a record to this tick's batch. Records for one client stay in order.
func (g *gatewayConn) writeRecord(record, client uint64, writeBody func(*pack.Writer)) {
	const clientsPerShard = 128 // clients with adjacent ids tend to be served by the same worker
	bufferShard := &g.shards[client/clientsPerShard%uint64(len(g.shards))]
	bufferShard.mutex.Lock()
	defer bufferShard.mutex.Unlock()
	writeBody(beginRecord(&bufferShard.Writer, record, client))
}

func (g *gatewayConn) configure(settings []string) {
	g.writeRecord(downSettings, 0, func(w *pack.Writer) {
		w.Array(len(settings))
		for _, setting := range settings {
			w.String(setting)
		}
	})
}

// endTick returns the tick's batch, which is valid until the next.
func (g *gatewayConn) endTick(tick int64, healthErr string) []byte {
	g.batch.Reset()
	for i := range g.shards { // shard 0 holds the settings record, which must come first
		bufferShard := &g.shards[i]
		bufferShard.mutex.Lock()
		g.batch.Raw(bufferShard.Buf)
		bufferShard.Reset()
		bufferShard.mutex.Unlock()
	}
	beginRecord(&g.batch, downTick, 0).Int(tick)
	g.batch.String(healthErr)
	return g.batch.Buf
}

// Ready implements net.Transport. A congested gateway is treated as that many slow clients, so
// the world builds no backlog for it.
func (s *remoteClient) Ready() bool { return s.gatewayConn.keepingUp && !s.congested.Load() }

// Send implements net.Transport.
func (s *remoteClient) Send(message []byte) {
	if !s.welcomed { // the first message is the welcome, which is sent on the world's goroutine
		s.welcomed = true
		s.gatewayConn.node.handover.addClient(s)
	}
	s.gatewayConn.writeRecord(downSend, s.id, func(w *pack.Writer) { w.Bytes(message) })
}

// Close implements net.Transport.
func (s *remoteClient) Close(reason *wire.CloseError) {
	s.closed = true
	s.gatewayConn.node.handover.removeClient(s)
	s.writeClose(reason)
}

func (s *remoteClient) writeClose(reason *wire.CloseError) {
	s.gatewayConn.writeRecord(downClose, s.id, func(w *pack.Writer) {
		w.Int(int64(reason.Code))
		w.String(reason.Reason)
	})
}

// read handles the gateway's pending messages. If the link has ended, it drops all the gateway's
// clients, which may resume on another gateway.
func (g *gatewayConn) read() {
	messages, err := g.Receive()
	for _, message := range messages {
		if readErr := g.readRecords(message); readErr != nil {
			err = readErr
			g.Close("bad message from the gateway: " + readErr.Error())
			break
		}
	}
	if err == nil {
		return
	}
	g.node.log.Warn("a gateway has gone", "node", g.Name, "clients", len(g.clients), "cause", err)
	g.dropAll()
}

func (g *gatewayConn) dropAll() {
	for _, s := range g.clients {
		s.session.Drop()
	}
	g.gone.Store(true)
}

func (g *gatewayConn) readRecords(message []byte) error {
	r := &g.reader
	for r.Reset(message); r.More() && r.Err() == nil; {
		record, id := r.Uint(8), r.Uint(64)
		s := g.clients[id]
		switch record {
		case upOpen:
			address, _ := netip.AddrFromSlice(r.Binary()) // an invalid address is exempt from per-address limits
			if s != nil {
				return fmt.Errorf("client %d is open already", id)
			}
			s = &remoteClient{gatewayConn: g, id: id}
			g.clients[id], s.session = s, g.node.hub.OpenFrom(address, s)
		case upMessage:
			data, visibleRefs := r.Binary(), mirror.ReadRefs(r, nil)
			if s != nil {
				g.deliverMessage(s, data, visibleRefs)
			}
		case upLeave, upDrop:
			delete(g.clients, id)
			if s != nil && record == upLeave {
				s.session.Leave()
			} else if s != nil {
				s.session.Drop()
			}
		case upCongested:
			congested := r.Bool()
			if s != nil {
				s.congested.Store(congested)
			}
		case upView:
			returned := returnedView{s, readShape(r), int(r.Uint(31))}
			if s != nil {
				g.node.mutex.Lock()
				g.node.returned = append(g.node.returned, returned)
				g.node.mutex.Unlock()
			}
		case upInView:
			g.inView.Store(int64(r.Uint(48)))
		case upSnapshot:
			g.needsSnapshot.Store(true)
		default:
			r.Failf("unknown record type %d", record)
		}
	}
	return r.Err()
}

func (g *gatewayConn) deliverMessage(s *remoteClient, message []byte, visibleRefs []ecs.Ref) {
	if reason, refused := errors.AsType[*wire.CloseError](s.session.ReceiveWithSeen(message, visibleRefs)); refused {
		s.writeClose(reason)
		s.session.Drop()
		delete(g.clients, s.id)
	}
}
