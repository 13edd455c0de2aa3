package throng

import (
	"cmp"
	"fmt"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/auth"
	"github.com/throng-go/throng/net/wire"
)

// A host gives the hub access to the game's components and the store.
type host struct {
	world *ecs.World
	saves *components.Saves
}

func newHub(w *ecs.World, saves *components.Saves, p *serverConfig) (*net.Hub, error) {
	secret, err := saves.Secret("guest tokens")
	if err != nil {
		return nil, fmt.Errorf("cannot get the key for guests' tokens: %w", err)
	}
	guestLifetime := 30 * 24 * time.Hour
	if system := p.persistSystem(); system != nil { // a token must not expire before its guest does
		guestLifetime = max(guestLifetime, system.GuestExpiry)
	}
	authenticator, err := p.newAuthenticator(secret, guestLifetime)
	if err != nil {
		return nil, err
	}
	return net.NewHub(w, host{w, saves}, p.login, authenticator, p.log), nil
}

// Load loads a returning player's avatar from the store. A new identity has none.
func (h host) Load(identity auth.Identity, done func(ecs.Ref, error)) {
	if identity.IsNewGuest {
		done(0, nil)
	} else {
		h.saves.LoadPlayer(identity.ID, done)
	}
}

// PrepareAvatar runs the game's login hooks for a player, and ensures that the avatar has a Position or
// a Camera.
func (h host) PrepareAvatar(identity auth.Identity, name string, avatar ecs.Ref) (ecs.Ref, *wire.CloseError) {
	w, player := h.world, &components.Player{ID: identity.ID, Account: identity.Account, Name: name, New: avatar == 0}
	if player.New && h.saves.Err() != nil {
		return 0, wire.Closef(wire.CloseTryLater, "the server cannot save new players just now: try again later")
	}
	stored := avatar
	if !w.Engine().RunTransaction("a login hook", func() { avatar = h.runLoginHooks(player, stored) }) {
		h.saves.UnloadPlayer(stored)
		return 0, wire.Closef(wire.CloseServerError, "the server failed to log you in")
	}
	if !w.Alive(avatar) {
		return 0, wire.Closef(wire.CloseRemoved, "%s", cmp.Or(player.KickReason(), "the game turned you away"))
	}
	return avatar, nil
}

// runLoginHooks runs the login hooks on the stored avatar, or on a new entity if avatar is 0.
func (h host) runLoginHooks(player *components.Player, avatar ecs.Ref) ecs.Ref {
	w := h.world
	if player.New {
		avatar = w.Spawn()
	}
	h.saves.BindPlayer(player.ID, player.Account == "", avatar)
	moveOutOfWall(w, avatar)
	player.AddToAvatar(w, avatar)
	if !w.Has[components.Position](avatar) && !w.Has[components.Camera](avatar) {
		_ = w.Add(avatar, components.At(defaultSpawnPoint(w))) // fails only if a hook has destroyed the avatar
	}
	return avatar
}

// SetConnected records whether a client is connected to avatar.
func (h host) SetConnected(avatar ecs.Ref, present bool) {
	if player, ok := h.world.Get[components.Player](avatar); ok {
		player.Away = !present
	}
	if view, ok := h.world.Get[components.ViewSet](avatar); ok && present {
		view.SetLimit(0) // clears the limit that the previous client requested
	}
}

// Unload logs avatar's player out.
func (h host) Unload(avatar ecs.Ref) { h.saves.UnloadPlayer(avatar) }

// KickReason returns the close reason for a client whose avatar the game removed.
func (h host) KickReason(avatar ecs.Ref) *wire.CloseError {
	reason := "the game removed your avatar"
	if player, ok := h.world.Get[components.Player](avatar); ok {
		reason = cmp.Or(player.KickReason(), reason)
	}
	return wire.Closef(wire.CloseRemoved, "%s", reason)
}

func (h host) Commit(done func()) { h.saves.Commit(done) }
func (h host) SavingErr() error   { return h.saves.Err() }
