package net

import (
	"errors"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/wire"
)

// A reply is a queued response to a command. It is sent in order, with the frame that shows
// the command's effect. A durable command's reply also waits for the store's commit, and
// that of a command forwarded to an instance waits for the outcome.
type reply struct {
	wire.Reply
	requiredCommit int // the value that Session.commitsDone must reach first

	pending *ecs.Pending
	command string
}

var errStoreUnavailable = errors.New("the server cannot save just now: try again shortly")

// MaxReplies is the maximum number of queued replies for one client. A client that exceeds
// it is sending without reading, and is disconnected.
const MaxReplies = 4096

// NewRefusal converts a command's error to the refusal that its client receives.
func NewRefusal(command string, err error) *wire.Refusal {
	const maxNameBytes = 64
	return &wire.Refusal{Command: truncateUTF8(command, maxNameBytes), Reason: err.Error()}
}

func (h *Hub) execute(s *Session, request wire.Request) {
	response, durable := reply{ID: request.ID}, h.durableCommands[string(request.Name)]
	err := errStoreUnavailable
	if !durable || h.host.SavingErr() == nil {
		err = h.world.Engine().Execute(&s.player.sender, request.Name, request.Payload)
	}
	switch pending, forwarded := errors.AsType[*ecs.Pending](err); {
	case forwarded:
		response.pending, response.command = pending, string(request.Name)
	case err != nil:
		response.Refusal = NewRefusal(string(request.Name), err)
	case request.ID == 0:
		return
	case durable:
		s.commitsRequested++
		commit := s.commitsRequested
		response.requiredCommit = commit
		h.host.Commit(func() { s.commitsDone = max(s.commitsDone, commit) })
	}
	if !s.hasPendingReplies {
		s.hasPendingReplies, h.awaitingReplies = true, append(h.awaitingReplies, s)
	}
	s.replies = append(s.replies, response)
	if len(s.replies) > MaxReplies {
		h.disconnect(s, wire.Closef(wire.CloseTooSlow, "%d replies are waiting for you to read them, or for the store", MaxReplies), h.config.ResumeGrace)
	}
}

// addReplies moves the replies that are ready into frame, and stops at the first that is
// not.
func (s *Session) addReplies(frame *wire.FrameBuilder) {
	readyCount := 0
	for ; readyCount < len(s.replies) && s.replies[readyCount].requiredCommit <= s.commitsDone; readyCount++ {
		response := &s.replies[readyCount]
		if response.pending != nil {
			done, err := response.pending.Outcome()
			if !done {
				break
			} else if err != nil {
				response.Refusal = NewRefusal(response.command, err)
			}
		}
		if response.ID != 0 || response.Refusal != nil {
			frame.Reply(response.Reply)
		}
	}
	if readyCount > 0 {
		s.replies = append(s.replies[:0], s.replies[readyCount:]...)
	}
}

// Flush sends frames with only replies to the sessions that no system polled in this tick,
// as when broadcast is disabled. Other replies wait for the frame that shows their effect.
// It is the last step of a tick.
func (h *Hub) Flush() {
	sessions := h.awaitingReplies
	h.awaitingReplies = h.awaitingReplies[:0]
	for _, s := range sessions {
		if s.state == statePlaying && len(s.replies) > 0 && s.lastPolledTick != h.world.Tick() && s.Ready() {
			h.frame.Start(h.world.Tick())
			s.Send(&h.frame)
		}
		s.hasPendingReplies = s.state == statePlaying && len(s.replies) > 0
		if s.hasPendingReplies {
			h.awaitingReplies = append(h.awaitingReplies, s)
		}
	}
	clear(sessions[len(h.awaitingReplies):])
}
