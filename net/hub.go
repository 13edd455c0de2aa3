package net

import (
	"log/slog"
	"net/netip"
	"sync"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/handoff"
	"github.com/throng-go/throng/net/auth"
	"github.com/throng-go/throng/net/wire"
)

// A Transport carries messages to one client. Send and Ready are called by one
// goroutine at a time, and none of its methods may block.
type Transport interface {
	// Ready reports whether the client is keeping up.
	Ready() bool
	// Send queues message. It must not retain the slice.
	Send(message []byte)
	// Close ends the connection with a reason.
	Close(reason *wire.CloseError)
}

// A Hub connects sessions to a world. Open, OpenFrom, Accept and Health are safe to call
// from any goroutine, and the other methods only from the world's.
//
// Each transport's goroutine appends its session's logins, commands and logouts to a
// mutex-guarded inbox. At the start of a tick, ProcessInputs swaps the inbox out and applies
// the inputs in order. A command's reply is queued on the session and sent with its next
// frame. Logins and logouts are limited per tick, and the excess waits in two queues.
type Hub struct {
	world           *ecs.World
	log             *slog.Logger
	config          auth.Config
	authenticator   *auth.Authenticator
	host            Host
	durableCommands map[string]bool // by command name
	welcomeEncoder  *wire.WelcomeEncoder
	game            *wire.Game

	mutex             sync.Mutex
	inbox, processing inbox
	inboxGeneration   int // incremented each time the inbox is swapped out

	players                        map[string]*player
	throttled                      map[string]*throttledPlayer
	loginQueue                     []*Session // sessions waiting to log in
	logoutQueue                    []*player  // players waiting to be unloaded
	loginsPerTick, loginsRemaining int        // the limit per tick, and what remains of it in this tick
	pendingLoads                   int        // calls of Host.Load that have not completed
	playerCount                    int
	closed                         bool

	awaitingReplies []*Session // sessions with unsent replies
	frame           wire.FrameBuilder
	endedTraffic    Traffic // totals of the sessions that have ended
}

// An inbox holds the inputs that have arrived since the last tick.
type inbox = handoff.Inbox[input]

// inputSize is the approximate size of an input in bytes, excluding its request's name and
// payload.
const inputSize = 96

// addTo appends the input to box, with a copy of its request's bytes.
func (in input) addTo(box *inbox) {
	in.request.Name, in.request.Payload = box.CopyBytes(in.request.Name), box.CopyBytes(in.request.Payload)
	box.Items = append(box.Items, in)
}

type input struct {
	session *Session
	kind    inputKind
	request wire.Request
	seen    []ecs.Ref
}

type inputKind uint8

const (
	inputCommand inputKind = iota
	inputLogin
	inputLogout
	inputDrop
	inputReject
)

// Traffic counts what has been sent.
type Traffic struct {
	Frames, Bytes, Entries int64
	Events, Clipped        int64 // events sent, and events dropped for exceeding a client's budget
	InView                 int64 // entities replicated to connected clients, in the views that this process maintains
}

// NewHub returns a hub for a world whose systems are set up. Removing an avatar
// from the world closes its session.
func NewHub(w *ecs.World, host Host, config auth.Config, authenticator *auth.Authenticator, log *slog.Logger) *Hub {
	h := &Hub{world: w, log: log, config: config, authenticator: authenticator, host: host, durableCommands: map[string]bool{}, players: map[string]*player{}, throttled: map[string]*throttledPlayer{}, loginsPerTick: unlimitedLogins}
	h.RefreshWelcome()
	w.Engine().OnRemove(func(avatar ecs.Ref, p *player) { h.removePlayer(p, host.KickReason(avatar)) })
	w.Engine().OnRemove(func(_ ecs.Ref, r *wire.Recipient) {
		if s, ok := r.Outbox.(*Session); ok {
			s.traffic.InView = 0 // the gateway that takes over the view counts it
		}
	})
	return h
}

// RefreshWelcome rereads the world's commands and rules. Later logins get them in their
// welcome message.
func (h *Hub) RefreshWelcome() {
	h.welcomeEncoder, h.game = wire.NewWelcomeEncoder(h.world)
	clear(h.durableCommands)
	for _, command := range h.game.Commands {
		if command.Durable {
			h.durableCommands[command.Name] = true
		}
	}
}

// Game returns the description of the game that the welcome message contains.
func (h *Hub) Game() *wire.Game { return h.game }

// Players returns the number of players that are logged in and connected.
func (h *Hub) Players() int { return h.playerCount }

// Traffic returns the totals since the hub was created.
func (h *Hub) Traffic() Traffic {
	total := h.endedTraffic
	for _, p := range h.players {
		if s := p.session; s != nil {
			total.add(s.traffic)
			total.InView += s.traffic.InView
		}
	}
	return total
}

func (t *Traffic) add(other Traffic) {
	t.Frames, t.Bytes, t.Entries = t.Frames+other.Frames, t.Bytes+other.Bytes, t.Entries+other.Entries
	t.Events, t.Clipped = t.Events+other.Events, t.Clipped+other.Clipped
}

// Open starts a session for a client inside this process. Its first message must be a hello.
func (h *Hub) Open(transport Transport) *Session { return h.OpenFrom(netip.Addr{}, transport) }

// OpenFrom is Open for a remote client. Per-address limits apply to address.
func (h *Hub) OpenFrom(address netip.Addr, transport Transport) *Session {
	return &Session{hub: h, transport: transport, address: address}
}

// Accept implements [Acceptor].
func (h *Hub) Accept(address netip.Addr, transport Transport) SessionHandler {
	return h.OpenFrom(address, transport)
}

// Health implements [Acceptor].
func (h *Hub) Health() *HealthError {
	if err := h.host.SavingErr(); err != nil {
		return &HealthError{"the server cannot save", err}
	}
	return nil
}

// enqueueInput queues an input for the next tick, and returns how many bytes s now has
// queued.
func (h *Hub) enqueueInput(s *Session, kind inputKind, request wire.Request, seen []ecs.Ref) (queuedBytes int) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	input{s, kind, request, seen}.addTo(&h.inbox)
	if s.inboxGeneration != h.inboxGeneration {
		s.inboxGeneration, s.queuedBytes = h.inboxGeneration, 0
	}
	s.queuedBytes += inputSize + len(request.Name) + len(request.Payload)
	return s.queuedBytes
}

// ProcessInputs applies the logins, commands and logouts that were queued since the last
// call. It is the first step of a tick.
func (h *Hub) ProcessInputs() {
	h.mutex.Lock()
	h.inbox.MoveTo(&h.processing)
	h.inboxGeneration++
	h.mutex.Unlock()

	h.loginsRemaining = h.loginsPerTick - h.pendingLoads // the pending loads could all complete in this tick
	h.startLogins()
	for i := range h.processing.Items {
		switch in := &h.processing.Items[i]; {
		case h.closed:
			h.closeSession(in.session, errShuttingDown)
		case in.kind == inputCommand:
			h.handleCommand(in)
		case in.kind == inputLogin:
			h.queueLogin(in.session)
		case in.kind == inputReject:
			h.disconnect(in.session, in.session.authError, 0)
		case in.kind == inputLogout:
			h.disconnect(in.session, errNormalClose, 0)
		case in.kind == inputDrop:
			h.disconnect(in.session, errNormalClose, h.config.ResumeGrace)
		}
	}
	clear(h.processing.Items)
	h.finishLogouts(h.loginsPerTick)
}

// handleCommand executes a request, or buffers it until its session is logged in.
func (h *Hub) handleCommand(in *input) {
	switch s := in.session; s.state {
	case statePlaying:
		s.player.sender.Seen = in.seen
		h.execute(s, in.request)
	case stateLoggingIn:
		input{s, inputCommand, in.request, nil}.addTo(&s.preLoginInputs)
		if inputSize*len(s.preLoginInputs.Items)+s.preLoginInputs.ByteCount() > MaxPreLoginBytes {
			h.disconnect(s, ErrPreLoginOverflow, 0)
		}
	}
}
