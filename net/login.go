package net

import (
	"math"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/auth"
	"github.com/throng-go/throng/net/wire"
)

const (
	// loginTimeout bounds the time that a client spends in the login queue and waiting for
	// the store.
	loginTimeout = 30 * time.Second
	// maxLoads is the maximum number of concurrent player loads.
	maxLoads = 512
)

// A Host is the game's side of logging in and out. The hub calls it on the world's
// goroutine.
type Host interface {
	// Load restores a stored player's avatar to the world, and calls done immediately or in
	// a later tick. avatar is 0 if the player is not stored.
	Load(identity auth.Identity, done func(avatar ecs.Ref, err error))
	// PrepareAvatar makes stored, the result of Load, ready for play, or spawns an avatar if
	// it is 0. If it returns a refusal, it leaves no avatar in the world.
	PrepareAvatar(identity auth.Identity, name string, stored ecs.Ref) (avatar ecs.Ref, refusal *wire.CloseError)
	// SetConnected reports that avatar's client has disconnected or reconnected.
	SetConnected(avatar ecs.Ref, connected bool)
	// Unload removes avatar from the world and stores it for the next login.
	Unload(avatar ecs.Ref)
	// KickReason returns the close reason for the client of an avatar that the game is
	// removing.
	KickReason(avatar ecs.Ref) *wire.CloseError
	// Commit calls done once everything up to the end of this tick is durable.
	Commit(done func())
	// SavingErr returns an error while the store cannot commit. Any goroutine may call it.
	SavingErr() error
}

// A player is the state that lasts from a login until the avatar leaves the world, across
// any number of sessions. Once the avatar exists, it is a component of the avatar.
type player struct {
	id           string
	sender       ecs.Sender // kept here so that reconnecting does not reset the command rate limits
	session      *Session   // nil while disconnected
	graceTimer   ecs.Timer
	logoutQueued bool // queued for unloading; a new session cancels that
}

func (p *player) isLoading() bool { return p.sender.Ref == 0 }

// UpdateLoginRate sets the limit on logins and logouts per tick from lastTick, the duration
// of the previous tick. Before the first call there is no limit.
func (h *Hub) UpdateLoginRate(lastTick time.Duration) {
	// A login costs far more than a connected player. Above loadThreshold, the rate
	// therefore falls in inverse proportion to the load, down to minShare of
	// login.per_second.
	const loadThreshold, minShare = 0.2, 0.4
	load := float64(lastTick) / float64(h.world.Interval())
	share := max(minShare, loadThreshold/max(load, loadThreshold))
	h.loginsPerTick = max(1, int(share*float64(h.config.PerSecond))/h.world.TickRate())
}

const unlimitedLogins = math.MaxInt

var (
	errLoginTimeout = wire.Closef(wire.CloseTryLater, "the server could not log you in within %v: try again", loginTimeout)
	errNormalClose  = wire.Closef(wire.CloseNormal, "goodbye")
)

func (h *Hub) queueLogin(s *Session) {
	h.loginQueue = append(h.loginQueue, s)
	h.startLogins()
	if s.state == stateLoggingIn {
		s.loginTimer = h.world.After(loginTimeout, func() { h.disconnect(s, errLoginTimeout, 0) })
	}
}

// startLogins starts the queued logins in order, until this tick's limit or maxLoads is
// reached.
func (h *Hub) startLogins() {
	for ; len(h.loginQueue) > 0; h.loginQueue[0], h.loginQueue = nil, h.loginQueue[1:] {
		if s := h.loginQueue[0]; s.state == stateLoggingIn {
			if h.loginsRemaining <= 0 || h.pendingLoads >= maxLoads {
				return
			}
			h.loginsRemaining--
			h.startLogin(s)
		}
	}
}

// startLogin loads the player of s, or takes it over from its previous session.
func (h *Hub) startLogin(s *Session) {
	p := h.players[s.identity.ID]
	if p == nil {
		p = &player{id: s.identity.ID, session: s, sender: h.takeRateLimits(s.identity.ID)}
		s.player, h.players[p.id] = p, p
		h.pendingLoads++
		h.host.Load(s.identity, func(avatar ecs.Ref, err error) { h.finishLoad(p, avatar, err) })
		return
	}
	if p.session != nil {
		h.closeSession(p.session, wire.Closef(wire.CloseReplaced, "you logged in somewhere else"))
	}
	p.graceTimer.Cancel()
	s.player, p.session, p.logoutQueued = p, s, false
	if !p.isLoading() {
		h.host.SetConnected(p.sender.Ref, true)
		h.completeLogin(s)
	}
}

// finishLoad completes the login of p's current session, which need not be the one that
// started the load. With no session, it unloads the avatar.
func (h *Hub) finishLoad(p *player, stored ecs.Ref, err error) {
	h.pendingLoads--
	s, refusal := p.session, errNormalClose
	switch {
	case err != nil:
		h.log.Error("cannot load a player", "player", p.id, "error", err)
		refusal = wire.Closef(wire.CloseTryLater, "the server could not load your player: try again later")
	case s == nil:
		h.host.Unload(stored)
	default:
		p.sender.Ref, refusal = h.host.PrepareAvatar(s.identity, s.name, stored)
	}
	if refusal != nil {
		h.removePlayer(p, refusal)
		return
	}
	_ = h.world.Add(p.sender.Ref, p) // PrepareAvatar returned a live avatar
	h.completeLogin(s)
}

// completeLogin sends the welcome message, and executes the commands that arrived before it.
func (h *Hub) completeLogin(s *Session) {
	s.avatar = s.player.sender.Ref
	_ = h.world.Add(s.avatar, &wire.Recipient{Outbox: s}) // the player has an avatar
	if s.state != stateLoggingIn {                        // a hook removed the avatar
		return
	}
	s.loginTimer.Cancel()
	s.state = statePlaying
	h.playerCount++
	s.transport.Send(h.welcomeEncoder.Encode(wire.You{Ref: s.avatar, Token: s.identity.Token, Tick: h.world.Tick()}))
	buffered := s.preLoginInputs.Items
	s.identity.Token, s.preLoginInputs = "", inbox{}
	for i := range buffered {
		h.handleCommand(&buffered[i])
	}
}

// closeSession ends s, and leaves its player in the world.
func (h *Hub) closeSession(s *Session, reason *wire.CloseError) {
	if s.state == stateEnded {
		return
	}
	if s.state == statePlaying {
		h.playerCount--
		h.endedTraffic.add(s.traffic)
	}
	if s.player != nil {
		s.player.session = nil
	}
	s.loginTimer.Cancel()
	s.state, s.preLoginInputs = stateEnded, inbox{}
	s.transport.Close(reason)
}

// disconnect ends s, and queues its avatar for unloading unless the player reconnects within
// grace.
func (h *Hub) disconnect(s *Session, reason *wire.CloseError, grace time.Duration) {
	if s.state == stateEnded {
		return
	}
	p := s.player
	h.closeSession(s, reason)
	if p == nil || p.isLoading() {
		return
	}
	h.host.SetConnected(p.sender.Ref, false)
	h.world.Remove[wire.Recipient](p.sender.Ref)
	queueLogout := func() { p.logoutQueued, h.logoutQueue = true, append(h.logoutQueue, p) }
	if grace == 0 {
		queueLogout()
	} else {
		p.graceTimer = h.world.After(grace, queueLogout)
	}
}

// finishLogouts unloads up to limit avatars from the logout queue.
func (h *Hub) finishLogouts(limit int) {
	for ; len(h.logoutQueue) > 0 && limit > 0; h.logoutQueue[0], h.logoutQueue = nil, h.logoutQueue[1:] {
		if p := h.logoutQueue[0]; p.logoutQueued {
			limit--
			h.host.Unload(p.sender.Ref)
		}
	}
}

// removePlayer closes p's session and deletes p. Its avatar must be absent or being removed.
func (h *Hub) removePlayer(p *player, reason *wire.CloseError) {
	if p.session != nil {
		h.closeSession(p.session, reason)
	}
	p.graceTimer.Cancel()
	p.logoutQueued = false
	delete(h.players, p.id)
	h.retainRateLimits(p)
}

// Close ends every session, unloads every avatar and rejects later logins. Call it within a
// tick.
func (h *Hub) Close() {
	h.CloseSessions()
	for avatar := range h.world.Each[player]() {
		h.host.Unload(avatar)
	}
}

// CloseSessions is Close for a halted world. It leaves the avatars as they are.
func (h *Hub) CloseSessions() {
	h.closed = true
	for _, s := range h.loginQueue {
		h.closeSession(s, errShuttingDown)
	}
	for _, p := range h.players {
		if p.session != nil {
			h.closeSession(p.session, errShuttingDown)
		}
	}
}
