package node

import (
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/wire"
)

// A viewer is the state of a view that the gateway owns. It is the client's wire.Outbox.
type viewer struct {
	transport     net.Transport
	replica       *replicaWorld
	replies       *replyQueue
	pendingLeaves []ecs.Ref // entities sent by the previous owner, which the next frame removes

	sender       ecs.Sender
	view         *components.ViewSet
	camera       *components.Camera
	handoverTick int64 // the tick in which the world handed it over
	isAttached   bool
	inView       int // number of entities in the client's replica
}

func newViewer(v *clientSession, s *replicaWorld, ref ecs.Ref) *viewer {
	return &viewer{
		transport: v.transport, replica: s, replies: &v.replies,
		sender: ecs.Sender{Ref: ref}, view: new(components.ViewSet), camera: new(components.Camera),
	}
}

func (v *viewer) setPins(refs []ecs.Ref) {
	for _, old := range slices.Collect(v.view.Pins()) {
		if !slices.Contains(refs, old) {
			v.view.Unpin(old)
		}
	}
	for _, ref := range refs {
		v.view.Pin(ref)
	}
}

// Ready implements wire.Outbox. Nothing is sent from a stale mirror, which may have missed that
// an entity became hidden.
func (v *viewer) Ready() bool { return v.replica.mirror.IsCurrent() && v.transport.Ready() }

// Send implements wire.Outbox.
func (v *viewer) Send(frame *wire.FrameBuilder) { v.send(frame, v.replica.w.Tick()) }

func (v *viewer) send(frame *wire.FrameBuilder, tick int64) {
	for _, ref := range v.pendingLeaves {
		frame.Leave(ref)
	}
	v.inView += frame.Entries() - frame.Leaves()
	v.pendingLeaves = nil
	v.replies.addDue(frame, tick)
	if message := frame.Message(); message != nil {
		v.transport.Send(message)
	}
}
