package components

import (
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// Team makes an entity a member of a team. Members see each other as relations
// do, and get each other's team fields.
//
//attr:component 3
type Team struct {
	attr.Node `attr:"team"`
	// id is shared by the members, and is usually the ref of an entity that represents
	// the team. Zero is no team.
	id ecs.Ref `attr:"1"`
	// capacity is set on the captain alone. While the team has fewer members, the
	// captain is recruiting and has a larger view.
	capacity int32 `attr:"2"`
}

// MemberOf returns the Team of an ordinary member.
func MemberOf(id ecs.Ref) *Team { return &Team{id: id} }

// CaptainOf returns the Team of a captain who recruits up to capacity members.
func CaptainOf(id ecs.Ref, capacity int32) *Team { return &Team{id: id, capacity: capacity} }
