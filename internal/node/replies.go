package node

import (
	"math"
	"slices"

	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/wire"
)

// A replyQueue merges the gateway's and the world's replies to one client in command order.
//
// A forwarded command with an id gets a placeholder, which blocks later replies until the
// world's reply replaces it. A command without an id is answered only if it fails, so it cannot
// have one. Before a local reply that follows such a command, the gateway sends a fence and adds
// a placeholder for that. The queue persists when the view returns to the world.
type replyQueue struct {
	pending []reply
	// needsFence is true if the world may still answer a command that has no placeholder: one
	// without an id, or one sent before the gateway owned the view.
	needsFence bool
}

// A reply is sent after all earlier ones, and not before the frame of tick, which shows its
// effect.
type reply struct {
	wire.Reply
	tick          int64
	isPlaceholder bool // the world has yet to reply; an ID of 0 marks a fence
}

// fenceName is a command that no world defines. Its refusal arrives after every earlier reply.
const fenceName = "(fence)"

var fence, _ = new(wire.RequestCodec).Encode(fenceName, struct{}{}, 0)

// addLocalReply queues the gateway's reply to request, if one is needed, and reports whether the
// caller must send a fence to the world.
func (q *replyQueue) addLocalReply(request wire.Request, err error) (fenced bool) {
	answer := wire.Reply{ID: request.ID}
	if err != nil {
		answer.Refusal = net.NewRefusal(string(request.Name), err)
	}
	if answer == (wire.Reply{}) {
		return false
	}
	fenced = q.needsFence
	if fenced {
		q.addPlaceholder(0)
	}
	q.pending = append(q.pending, reply{Reply: answer})
	return fenced
}

// expectWorldReply records that the request with this id was forwarded to the world.
func (q *replyQueue) expectWorldReply(id uint32) {
	q.needsFence = true
	if id != 0 {
		q.addPlaceholder(id)
	}
}

func (q *replyQueue) addPlaceholder(id uint32) {
	q.pending, q.needsFence = append(q.pending, reply{wire.Reply{ID: id}, math.MaxInt64, true}), false
}

// addWorldReply resolves the first placeholder if answer matches it, and otherwise inserts
// answer before it.
func (q *replyQueue) addWorldReply(answer wire.Reply, tick int64) {
	index := slices.IndexFunc(q.pending, func(r reply) bool { return r.isPlaceholder })
	switch received := (reply{Reply: answer, tick: tick}); {
	case index < 0:
		q.pending = append(q.pending, received)
	case q.pending[index].ID == answer.ID && answer.ID != 0:
		q.pending[index] = received
	case q.pending[index].ID == answer.ID && answer.Refusal != nil && answer.Refusal.Command == fenceName:
		q.pending = slices.Delete(q.pending, index, index+1)
	default:
		q.pending = slices.Insert(q.pending, index, received)
	}
}

// addDue moves the replies that are due at a tick into its frame.
func (q *replyQueue) addDue(frame *wire.FrameBuilder, tick int64) {
	due := 0
	for ; due < len(q.pending) && q.pending[due].tick <= tick; due++ {
		frame.Reply(q.pending[due].Reply)
	}
	if due > 0 {
		q.pending = slices.Delete(q.pending, 0, due)
	}
}
