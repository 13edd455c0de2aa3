package components

import (
	"errors"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// Player is on the avatar of each player who is in the world. It stays on the
// server and is not saved, so a World.OnAdd hook for it runs at every login, and a
// World.OnRemove hook at every logout. Neither runs when a client resumes.
type Player struct {
	ID      string // the same whenever this player logs in
	Account string // the subject of the login service's token; empty for a guest
	Name    string // the display name that the client requested; may be empty, and is not verified
	New     bool   // the player had no saved record before this login
	Away    bool   // the client has disconnected, and may still resume

	isLoggingIn bool // the login hooks are running
	kickReason  string
}

// Equip adds the result of create to each player who logs in without a T. A player with a
// saved T keeps it. Call it from Setup.
func Equip[T any](w *ecs.World, create func(avatar ecs.Ref, player *Player) *T) {
	w.OnAdd(func(avatar ecs.Ref, player *Player) {
		if w.Has[T](avatar) {
			return
		}
		if err := w.Add(avatar, create(avatar, player)); err != nil && !errors.Is(err, ecs.ErrNoEntity) {
			panic(err)
		}
	})
}

// Kick logs a player out, or rejects the login if called from a login hook, and sends reason
// to the client. The player's progress is saved.
func Kick(w *ecs.World, avatar ecs.Ref, reason string) {
	player, ok := w.Get[Player](avatar)
	if !ok {
		return
	}
	player.kickReason = reason
	if player.New && player.isLoggingIn {
		w.Destroy(avatar) // a partly initialized player must not be saved
	} else {
		w.Resource[Saves]().UnloadPlayer(avatar)
	}
}

// KickReason returns the reason that was passed to Kick, if any.
func (p *Player) KickReason() string { return p.kickReason }

// AddToAvatar adds a ViewSet and p to avatar, which runs the login hooks. If a hook destroys
// the avatar, it is only unloaded, unless p.New is set. The server calls this.
func (p *Player) AddToAvatar(w *ecs.World, avatar ecs.Ref) {
	p.isLoggingIn = true
	add := func() { // these calls fail only if a hook has rejected the login
		if !w.Has[ViewSet](avatar) {
			_ = w.Add(avatar, new(ViewSet))
		}
		_ = w.Add(avatar, p)
	}
	if p.New {
		add()
	} else {
		w.Engine().WithLoadGuard(avatar, func() { w.Resource[Saves]().UnloadPlayer(avatar) }, add)
	}
	p.isLoggingIn = false
}

// Owner assigns an entity, such as a pet, to a player's avatar. That player sees it as a
// relation, and receives its owner and team fields.
//
//attr:component 5
type Owner struct {
	attr.Node
	avatar ecs.Ref `attr:"1"`
}

// OwnedBy returns the Owner for an avatar.
func OwnedBy(avatar ecs.Ref) *Owner { return &Owner{avatar: avatar} }
