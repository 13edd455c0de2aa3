package plaza

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
)

// Two players are friends once each has sent Befriend for the other. The first to ask
// opens a request, which is saved in each one's FriendList and causes an Asked.
// AcceptFriend is a Befriend that never opens one. Unfriend ends a friendship, and
// withdraws or declines a request.
var (
	Befriend     = ecs.NewCommand[Target]("befriend", ecs.PerSecond(10))
	AcceptFriend = ecs.NewCommand[Target]("accept_friend", ecs.PerSecond(10))
	Unfriend     = ecs.NewCommand[Target]("unfriend", ecs.PerSecond(10))
	Asked        = ecs.NewEvent[Suitor]("asked", ecs.Normal)
)

// A Suitor has asked to be friends, from anywhere on the map.
type Suitor struct {
	Ref  ecs.FarRef `json:"ref"`
	Name string     `json:"name"`
}

const (
	maxReceivedRequests = 500
	pruneInterval       = 10 * time.Minute
)

// Friends lets players make friends, who then always see each other in range.
type Friends struct {
	Most int `toml:"most" min:"1" max:"500" restart:"false" doc:"The most friends that a player may have, counting open requests that they sent."`

	world *ecs.World
	// updateEntities has, for a logged-out player, the entity with its FriendUpdates.
	updateEntities map[ecs.Ref]ecs.Ref
	// pendingReconciles maps a logged-out player to the logged-in players who list it as a
	// friend.
	pendingReconciles map[ecs.Ref][]ecs.Ref
}

// Setup implements ecs.System.
func (f *Friends) Setup(w *ecs.World) {
	f.world, f.updateEntities, f.pendingReconciles = w, map[ecs.Ref]ecs.Ref{}, map[ecs.Ref][]ecs.Ref{}
	components.Equip(w, func(ecs.Ref, *components.Player) *FriendList { return new(FriendList) })
	components.Equip(w, func(ecs.Ref, *components.Player) *components.Relations { return new(components.Relations) })
	pruning := ecs.NewPhase(w, f.findOfflinePlayers, f.pruneDeletedPlayers)
	w.OnAdd(func(ref ecs.Ref, _ *components.Player) {
		f.applyUpdates(ref)
		f.reconcileFriends(ref)
		pruning.Every(ref, 0, pruneInterval)
	})
	w.OnAdd(func(ref ecs.Ref, updates *FriendUpdates) {
		f.updateEntities[updates.Player()] = ref
		pruning.Every(ref, pruneInterval, pruneInterval)
	})
	w.OnRemove(func(_ ecs.Ref, updates *FriendUpdates) { delete(f.updateEntities, updates.Player()) })
	w.OnRemove(func(ref ecs.Ref, relations *components.Relations) {
		for friend := range relations.All() {
			f.cancelReconcile(ref, friend)
		}
	})
	w.OnRemove(func(ref ecs.Ref, list *FriendList) {
		if w.Resource[components.Saves]().Unloading(ref) {
			return
		}
		for other := range list.Names().All() {
			if w.Alive(other) { // the others prune ref at their next login
				f.setFriend(other, ref, false)
			}
		}
	})
	Befriend.Handle(w, f.befriend)
	AcceptFriend.Handle(w, func(from ecs.Ref, other Target) error {
		if mine, ok := getContacts(w, from); ok && !mine.Received().Has(other.Ref) && !mine.isFriend(other.Ref) {
			return errors.New("you have no friend request from that player")
		}
		return f.befriend(from, other)
	})
	Unfriend.Handle(w, func(from ecs.Ref, other Target) error {
		if mine, ok := getContacts(w, from); ok && slices.Contains(mine.listRefs(), other.Ref) {
			f.setFriendship(from, other.Ref, false)
		}
		return nil
	})
}

func (f *Friends) befriend(from ecs.Ref, other Target) error {
	mine, canAsk := getContacts(f.world, from)
	theirs, isOnline := getContacts(f.world, other.Ref)
	switch {
	case !canAsk:
		return errUnavailable
	case mine.isFriend(other.Ref) || mine.Sent().Has(other.Ref):
		return nil
	case mine.relations.Len()+mine.Sent().Len() >= f.Most: // so a request can be accepted while its sender is logged out
		return fmt.Errorf("you have %d friends and open requests already", f.Most)
	case mine.Received().Has(other.Ref):
		f.setFriendship(from, other.Ref, true)
		return nil
	case !isOnline || other.Ref == from:
		return errors.New("there is no such other player")
	case theirs.relations.Len() >= f.Most:
		return fmt.Errorf("that player has %d friends already", f.Most)
	case theirs.Received().Len() >= maxReceivedRequests:
		return fmt.Errorf("that player has %d unanswered requests already", maxReceivedRequests)
	}
	mine.Sent().Add(other.Ref)
	mine.Names().Set(other.Ref, theirs.ownName)
	theirs.Received().Add(from)
	theirs.Names().Set(from, mine.ownName)
	Asked.Emit(f.world, ecs.To(other.Ref), Suitor{Ref: ecs.FarRef(from), Name: mine.ownName})
	return nil
}

// setFriendship closes any request between a and b, and makes them friends or strangers.
func (f *Friends) setFriendship(a, b ecs.Ref, areFriends bool) {
	f.setFriend(a, b, areFriends)
	f.setFriend(b, a, areFriends)
}

// setFriend changes player's side alone, at its next login if it is logged out.
func (f *Friends) setFriend(player, other ecs.Ref, isFriend bool) {
	mine, isOnline := getContacts(f.world, player)
	if !isOnline {
		f.deferUpdate(player, other, isFriend)
		return
	}
	mine.Sent().Delete(other)
	mine.Received().Delete(other)
	if isFriend {
		mine.relations.Add(other, components.Friend)
		return
	}
	mine.relations.Remove(other, components.Friend)
	mine.Names().Delete(other)
	f.cancelReconcile(player, other)
}

func (f *Friends) deferUpdate(player, other ecs.Ref, isFriend bool) {
	updates, ok := f.world.Get[FriendUpdates](f.updateEntities[player])
	if !ok {
		updates = &FriendUpdates{player: player}
		f.world.Spawn(updates)
	}
	updates.IsFriend().Set(other, isFriend)
}

func (f *Friends) applyUpdates(player ecs.Ref) {
	entity := f.updateEntities[player]
	updates, ok := f.world.Get[FriendUpdates](entity)
	if !ok {
		return
	}
	changes := maps.Collect(updates.IsFriend().All())
	f.world.Destroy(entity)
	for _, other := range slices.Sorted(maps.Keys(changes)) {
		f.setFriend(player, other, changes[other])
	}
}

// reconcileFriends compares player with each friend as soon as both are logged in. A
// world that was saved with no FriendList lacks the names, and may hold a friendship
// that only one side has ended.
func (f *Friends) reconcileFriends(player ecs.Ref) {
	mine, ok := getContacts(f.world, player)
	if !ok {
		return
	}
	friends := slices.DeleteFunc(mine.listRefs(), func(ref ecs.Ref) bool { return !mine.isFriend(ref) })
	others := slices.Concat(f.pendingReconciles[player], friends)
	setList(f.world, f.pendingReconciles, player, nil)
	for _, other := range others {
		switch theirs, isOnline := getContacts(f.world, other); {
		case !isOnline:
			setList(f.world, f.pendingReconciles, other, append(slices.Clone(f.pendingReconciles[other]), player))
		case mine.isFriend(other) && theirs.isFriend(player):
			mine.Names().Set(other, theirs.ownName)
			theirs.Names().Set(player, mine.ownName)
		default:
			f.setFriendship(player, other, false)
		}
	}
}

func (f *Friends) cancelReconcile(player, friend ecs.Ref) {
	others := slices.DeleteFunc(slices.Clone(f.pendingReconciles[friend]), func(ref ecs.Ref) bool { return ref == player })
	setList(f.world, f.pendingReconciles, friend, others)
}

// findAbsentPlayers returns the logged-out players that an avatar or a FriendUpdates refers to.
func (f *Friends) findOfflinePlayers(entity ecs.Ref, _ *rand.Rand) []ecs.Ref {
	if updates, ok := f.world.Get[FriendUpdates](entity); ok {
		return []ecs.Ref{updates.Player()}
	}
	if mine, ok := getContacts(f.world, entity); ok {
		return slices.DeleteFunc(mine.listRefs(), f.world.Alive)
	}
	return nil
}

func (f *Friends) pruneDeletedPlayers(entity ecs.Ref, offline []ecs.Ref) {
	if len(offline) == 0 {
		return
	}
	f.world.Resource[components.Saves]().FindDeleted(offline, func(deleted []ecs.Ref) {
		for _, player := range deleted {
			f.world.Destroy(f.updateEntities[player])
			if f.world.Alive(entity) {
				f.setFriend(entity, player, false)
			}
		}
	})
}
