package plaza

import (
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// FriendList holds a player's open friend requests. The friendships themselves are in
// [components.Relations]. It names all of those players, since they may be out of view.
//
//attr:component 38
type FriendList struct {
	attr.Node `attr:"owner"`
	names     attr.Map[ecs.Ref, string] `attr:"1"`
	sent      attr.Set[ecs.Ref]         `attr:"2"`
	received  attr.Set[ecs.Ref]         `attr:"3"`
}

// FriendUpdates holds what changed for a player who is logged out, and whose components
// therefore cannot be edited. It is on an entity of its own until the next login.
//
//attr:component 39
type FriendUpdates struct {
	attr.Node `attr:"server"`
	player    ecs.Ref                 `attr:"1"`
	isFriend  attr.Map[ecs.Ref, bool] `attr:"2"`
}

// contacts is one logged-in player's side of all its friendships and requests.
type contacts struct {
	*FriendList
	relations *components.Relations
	ownName   string
}

// getContacts returns false unless ref is a player who is logged in.
func getContacts(w *ecs.World, ref ecs.Ref) (contacts, bool) {
	list, hasList := w.Get[FriendList](ref)
	relations, hasRelations := w.Get[components.Relations](ref)
	return contacts{list, relations, getName(w, ref)}, hasList && hasRelations
}

func (c contacts) isFriend(other ecs.Ref) bool {
	return c.relations.With(other)&components.Friend != 0
}

// listRefs returns the friends, and the players in open requests.
func (c contacts) listRefs() (refs []ecs.Ref) {
	for other := range c.names.All() {
		refs = append(refs, other)
	}
	for other := range c.relations.All() {
		if c.isFriend(other) && !c.names.Has(other) {
			refs = append(refs, other)
		}
	}
	return refs
}
