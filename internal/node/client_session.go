package node

import (
	"net/netip"
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/mirror"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/wire"
)

// maxUnackedBytes limits what one client may send while the link to the world is not keeping up.
const maxUnackedBytes = 256 << 10

// A clientSession is a gateway's state for one client connection.
type clientSession struct {
	gateway       *Gateway
	transport     net.Transport
	address       netip.Addr
	helloReceived bool // only the read goroutine accesses this; only the worldSession's, the fields below

	id           uint64 // 0 until upOpen is sent
	welcomed     bool
	congested    bool
	viewer       *viewer // nil while the world owns the view
	replies      replyQueue
	deferred     [][]byte
	pendingBytes int // bytes in deferred, or forwarded while the link was not keeping up
}

type inputKind uint8

const (
	inputHello inputKind = iota
	inputMessage
	inputLeave
	inputDrop
)

type input struct {
	from    *clientSession
	kind    inputKind
	message []byte
}

// Accept implements net.Acceptor.
func (g *Gateway) Accept(address netip.Addr, transport net.Transport) net.SessionHandler {
	return &clientSession{gateway: g, transport: transport, address: address}
}

// Receive implements net.SessionHandler. The world validates the hello.
func (v *clientSession) Receive(message []byte) error {
	kind := inputMessage
	if !v.helloReceived {
		kind, v.helloReceived = inputHello, true
	}
	if !v.postInput(kind, message) {
		return wire.Closef(wire.CloseTryLater, "this gateway has no world just now: try again later")
	}
	return nil
}

func (v *clientSession) Leave() { v.postInput(inputLeave, nil) }
func (v *clientSession) Drop()  { v.postInput(inputDrop, nil) }

func (v *clientSession) postInput(kind inputKind, message []byte) bool {
	g := v.gateway
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if !g.serving.Load() {
		return false
	}
	g.inbox.Items = append(g.inbox.Items, input{v, kind, g.inbox.CopyBytes(message)})
	return true
}

// takeInbox returns inputs that are valid until its next call.
func (g *Gateway) takeInbox() []input {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	clear(g.taken.Items)
	g.inbox.MoveTo(&g.taken)
	return g.taken.Items
}

func (t *worldSession) handleInput(in input) {
	switch v := in.from; {
	case in.kind == inputHello && (!t.keepingUp || !t.isCurrent()):
		v.transport.Close(wire.Closef(wire.CloseTryLater, "this gateway is not ready: try again shortly"))
	case in.kind == inputHello:
		t.lastID++
		v.id, t.clients[t.lastID] = t.lastID, v
		beginRecord(&t.upstream, upOpen, v.id).Bytes(v.address.AsSlice())
		t.forwardMessage(v, in.message, nil)
	case t.clients[v.id] != v: // it has been closed
	case in.kind == inputLeave:
		t.removeClient(v, upLeave)
	case in.kind == inputDrop:
		t.removeClient(v, upDrop)
	case v.mustWait() || len(v.deferred) > 0:
		t.deferMessage(v, in.message)
	default:
		t.routeMessage(v, in.message)
	}
}

// mustWait reports whether v's commands cannot be routed yet, because its welcome has not
// arrived or its view is not attached.
func (v *clientSession) mustWait() bool {
	return !v.welcomed || v.viewer != nil && !v.viewer.isAttached
}

func (t *worldSession) deferMessage(v *clientSession, message []byte) {
	const overhead = 32
	if len(v.deferred) == 0 {
		t.deferredClients, v.pendingBytes = append(t.deferredClients, v), 0
	}
	v.deferred, v.pendingBytes = append(v.deferred, slices.Clone(message)), v.pendingBytes+overhead+len(message)
	if v.pendingBytes > net.MaxPreLoginBytes {
		t.closeClient(v, net.ErrPreLoginOverflow)
	}
}

func (t *worldSession) routeDeferred() {
	t.deferredClients = slices.DeleteFunc(t.deferredClients, func(v *clientSession) bool {
		for ; len(v.deferred) > 0 && !v.mustWait() && t.clients[v.id] == v; v.deferred = v.deferred[1:] {
			t.routeMessage(v, v.deferred[0])
		}
		return len(v.deferred) == 0 || t.clients[v.id] != v
	})
}

// routeMessage executes a view command locally if the gateway owns v's view, and forwards any
// other message to the world.
func (t *worldSession) routeMessage(v *clientSession, message []byte) {
	if v.viewer == nil {
		v.replies.needsFence = true
		t.forwardMessage(v, message, nil)
		return
	}
	request, err := t.codec.Decode(message)
	switch {
	case err != nil: // the world reports the decoding error
		t.forwardMessage(v, message, nil)
	case t.w.Engine().HasCommand(request.Name):
		if fenced := v.replies.addLocalReply(request, t.w.Engine().Execute(&v.viewer.sender, request.Name, request.Payload)); fenced {
			t.forwardMessage(v, fence, nil)
		}
	default:
		v.replies.expectWorldReply(request.ID)
		t.refs = ecs.RefsIn(t.refs[:0], request.Payload, func(ref ecs.Ref) bool { return components.Sees(t.w, v.viewer.sender.Ref, ref) })
		t.forwardMessage(v, message, t.refs)
	}
	if v.viewer != nil && len(v.replies.pending) > net.MaxReplies {
		t.closeClient(v, wire.Closef(wire.CloseTooSlow, "%d replies are waiting for you to read them, or for the world", net.MaxReplies))
	}
}

func (t *worldSession) forwardMessage(v *clientSession, message []byte, seen []ecs.Ref) {
	beginRecord(&t.upstream, upMessage, v.id).Bytes(message)
	mirror.WriteRefs(&t.upstream, seen)
	v.pendingBytes += len(message)
	if t.keepingUp {
		v.pendingBytes = 0
	} else if v.pendingBytes > maxUnackedBytes {
		t.closeClient(v, errWorldGone)
	}
}

// sendToClient sends v a message that the world built. If v's connection is congested it
// notifies the world, which then stops building frames for v.
func (t *worldSession) sendToClient(v *clientSession, message []byte) {
	if !v.congested && !v.transport.Ready() {
		v.congested, t.congestedClients = true, append(t.congestedClients, v)
		beginRecord(&t.upstream, upCongested, v.id).Bool(true)
	}
	v.welcomed = true
	v.transport.Send(message)
}

func (t *worldSession) updateCongestion() {
	t.congestedClients = slices.DeleteFunc(t.congestedClients, func(v *clientSession) bool {
		v.congested = t.clients[v.id] == v && !v.transport.Ready()
		if !v.congested {
			beginRecord(&t.upstream, upCongested, v.id).Bool(false)
		}
		return !v.congested
	})
}

func (t *worldSession) closeClient(v *clientSession, reason *wire.CloseError) {
	v.transport.Close(reason)
	t.removeClient(v, upDrop)
}

func (t *worldSession) removeClient(v *clientSession, record uint64) {
	t.detachView(v)
	delete(t.clients, v.id)
	beginRecord(&t.upstream, record, v.id)
}
