package plaza

import (
	"cmp"
	"errors"
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

const maxTeamSize = 5

// The commands for teams. Anyone may join a captain who is recruiting.
var (
	FormTeam  = ecs.NewCommand[None]("form_team", ecs.PerSecond(2))
	JoinTeam  = ecs.NewCommand[Target]("join_team", ecs.PerSecond(2))
	LeaveTeam = ecs.NewCommand[None]("leave_team", ecs.PerSecond(2))
)

// Recruiting marks a captain whose team has room.
//
//attr:component 18
type Recruiting struct{ attr.Node }

// Seniority is the order in which members joined their team. The most senior who is
// logged in is its captain.
//
//attr:component 30
type Seniority struct {
	attr.Node `attr:"server"`
	place     int64 `attr:"1"`
}

type member struct {
	ref       ecs.Ref
	joinOrder int64
}

// Teams lets players form, join and leave teams. A team is saved only as its members'
// components, so none outlives its players. A member who logs out is still in it on
// returning, unless it has filled up meanwhile.
type Teams struct {
	Size int32 `toml:"size" min:"2" max:"100" restart:"false" doc:"The most members that a team may have."`

	world   *ecs.World
	rosters map[ecs.Ref][]member // the logged-in members by team ID, captain first
}

var errInTeam = errors.New("leave your team first")

// Setup implements ecs.System.
func (t *Teams) Setup(w *ecs.World) {
	t.world, t.rosters = w, map[ecs.Ref][]member{}
	FormTeam.Handle(w, t.formTeam)
	JoinTeam.Handle(w, t.joinTeam)
	LeaveTeam.Handle(w, func(from ecs.Ref, _ None) error {
		if !w.Remove[components.Team](from) {
			return errors.New("you are in no team")
		}
		return nil
	})
	w.OnAdd(func(ref ecs.Ref, _ *components.Player) { t.restoreMember(ref) })
	w.OnRemove(t.removeMember) // also when a member logs out
}

func (t *Teams) formTeam(from ecs.Ref, _ None) error {
	if t.world.Has[components.Team](from) {
		return errInTeam
	}
	id := t.world.Spawn() // spawned only to allocate a unique team ID
	t.world.Destroy(id)
	return t.addMember(from, id)
}

func (t *Teams) joinTeam(from ecs.Ref, captain Target) error {
	if t.world.Has[components.Team](from) {
		return errInTeam
	}
	team, ok := t.world.Get[components.Team](captain.Ref)
	if !ok || !t.world.Has[Recruiting](captain.Ref) {
		return errors.New("that player is not recruiting")
	}
	return t.addMember(from, team.ID())
}

func (t *Teams) addMember(ref, id ecs.Ref) error {
	seniority := &Seniority{place: 1}
	if roster := t.rosters[id]; len(roster) > 0 {
		seniority.SetPlace(roster[len(roster)-1].joinOrder + 1)
	}
	err := errors.Join(t.world.Add(ref, components.MemberOf(id)), t.world.Add(ref, seniority))
	t.setRoster(id, append(slices.Clone(t.rosters[id]), member{ref, seniority.place}))
	return err
}

func (t *Teams) restoreMember(ref ecs.Ref) {
	team, isMember := t.world.Get[components.Team](ref)
	seniority, hasSeniority := t.world.Get[Seniority](ref)
	if !isMember || !hasSeniority {
		return
	}
	if roster := t.rosters[team.ID()]; len(roster) < int(t.Size) {
		t.setRoster(team.ID(), append(slices.Clone(roster), member{ref, seniority.place}))
	} else {
		t.world.Remove[components.Team](ref)
	}
}

// removeMember runs when ref loses its Team. A player who is logging out keeps the saved
// Seniority, since Remove has no effect on an entity that is being destroyed.
func (t *Teams) removeMember(ref ecs.Ref, team *components.Team) {
	if t.world.Has[Seniority](ref) { // otherwise another system manages this team
		t.world.Remove[Recruiting](ref)
		t.world.Remove[Seniority](ref)
		t.setRoster(team.ID(), slices.DeleteFunc(slices.Clone(t.rosters[team.ID()]), func(m member) bool { return m.ref == ref }))
	}
}

// setRoster stores roster in order of seniority, and makes its first member the captain.
func (t *Teams) setRoster(id ecs.Ref, roster []member) {
	slices.SortStableFunc(roster, func(a, b member) int { return cmp.Compare(a.joinOrder, b.joinOrder) })
	setList(t.world, t.rosters, id, roster)
	for i, m := range roster {
		capacity := int32(0)
		if i == 0 {
			capacity = t.Size
		}
		if team, ok := t.world.Get[components.Team](m.ref); ok {
			team.SetCapacity(capacity)
		}
		if len(roster) >= int(capacity) {
			t.world.Remove[Recruiting](m.ref)
		} else if !t.world.Has[Recruiting](m.ref) {
			_ = t.world.Add(m.ref, new(Recruiting)) // fails only if the captain is leaving too
		}
	}
}
