package siege

import (
	"fmt"
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/systems/instance"
)

const (
	allianceCount                                         = 4
	lordsPerAlliance, armiesPerLord                       = 180, 5
	battlefieldLordsPerAlliance, battlefieldArmiesPerLord = 20, 2 // the same, in a battlefield
)

// armiesPerLordOn returns how many armies a lord has on front, which is 0 for the siege
// itself, or a battlefield's number.
func armiesPerLordOn(front uint8) int {
	if front == 0 {
		return armiesPerLord
	}
	return battlefieldArmiesPerLord
}

// A seatRegistry is the resource that holds the seats of every front.
type seatRegistry struct {
	world  *ecs.World
	teams  [allianceCount]team
	fronts map[uint8]*[allianceCount]alliance
	// onSeatAdded, unless it is nil, is called when an extra seat's armies have been raised.
	onSeatAdded func(*seat)
}

// A team is the entity that an alliance's sides share on every front.
type team struct {
	id     ecs.Ref
	banner *Banner
}

// An alliance is one side of one front.
type alliance struct {
	front, number uint8
	team          *team
	area          space.Rect
	seats         []*seat
}

// A seat is one lord's slot in an alliance. Its armies keep fighting while no player holds
// it.
type seat struct {
	alliance *alliance
	index    int32
	name     string
	armies   []ecs.Ref
	claimant ecs.Ref // the player whose Claim reserves it, or 0
	player   ecs.Ref // the logged-in player who commands it, or 0
	lord     *Lord   // that player's
}

func (r *seatRegistry) Init(w *ecs.World) {
	r.world, r.fronts = w, map[uint8]*[allianceCount]alliance{}
}

// front returns a front's alliances, which have no seats at first.
func (r *seatRegistry) front(front uint8) *[allianceCount]alliance {
	if r.fronts[front] == nil {
		r.fronts[front] = new([allianceCount]alliance)
		for i := range allianceCount {
			r.fronts[front][i] = alliance{front: front, number: uint8(1 + i), team: &r.teams[i], area: frontArea(r.world.Bounds(), front)}
		}
	}
	return r.fronts[front]
}

func (r *seatRegistry) seatOf(army *Army) *seat {
	return r.front(army.front)[army.alliance-1].ensureSeat(army.place)
}

// ensureSeat returns the seat at index, first appending vacant seats up to it.
func (a *alliance) ensureSeat(index int32) *seat {
	for int32(len(a.seats)) <= index {
		s := &seat{alliance: a, index: int32(len(a.seats)), armies: make([]ecs.Ref, armiesPerLordOn(a.front))}
		s.name = fmt.Sprintf("%c%d", 'A'+a.number-1, s.index+1)
		if a.front != 0 {
			s.name = fmt.Sprintf("%s/%d", s.name, a.front)
		}
		a.seats = append(a.seats, s)
	}
	return a.seats[index]
}

// restoreOnRollback undoes the seat's coming changes if the running callback panics, as
// the world does for components.
func (s *seat) restoreOnRollback(w *ecs.World) {
	before := *s
	before.armies = slices.Clone(s.armies)
	w.OnRollback(func() {
		*s = before
		if s.lord != nil {
			s.lord.seat = s
		}
	})
}

// assign gives a lord command of the seat, which nobody else may hold.
func (s *seat) assign(w *ecs.World, player ecs.Ref, lord *Lord) {
	s.restoreOnRollback(w)
	w.OnRollback(func() { lord.seat = nil })
	lord.seat = s
	lord.SetPlace(s.index)
	lord.SetName("Lord " + s.name)
	lord.armies.Clear()
	lord.armies.Append(s.armies...)
	lord.reports.Clear()
	for _, army := range s.armies {
		report := new(ArmyReport)
		report.setState(readArmyState(w, army))
		lord.reports.Append(report)
	}
	if !lord.temporary {
		s.addClaim(player)
	}
	s.setOwner(w, player, lord)
}

// vacate ends the current lord's command, and keeps any claim.
func (s *seat) vacate(w *ecs.World) {
	s.restoreOnRollback(w)
	s.lord.seat = nil
	s.setOwner(w, 0, nil)
}

// ownerChanged tells a battlefield instance that an army has a new owner.
var ownerChanged = instance.NewMessage[newOwner]("handover")

type newOwner struct{ Army, Player ecs.Ref }

func (n newOwner) apply(w *ecs.World) {
	if owner, ok := w.Get[components.Owner](n.Army); ok {
		owner.SetAvatar(n.Player)
	}
}

func handleOwnerChanges(w *ecs.World) {
	ownerChanged.Handle(w, func(_ ecs.Ref, change newOwner) { change.apply(w) })
}

func (s *seat) setOwner(w *ecs.World, player ecs.Ref, lord *Lord) {
	s.player, s.lord = player, lord
	for _, army := range s.armies {
		if field := instance.Holding(w, army); field != 0 {
			_ = ownerChanged.Send(w, field, newOwner{army, player}) // if the instance is closing, registerArmy sets the owner on return
		} else {
			newOwner{army, player}.apply(w)
		}
	}
}

// registerArmy records an army that was spawned, loaded from the store, or returned from a
// battlefield.
func (s *seat) registerArmy(w *ecs.World, ref ecs.Ref, number uint8) {
	s.restoreOnRollback(w)
	newOwner{ref, s.player}.apply(w)
	s.armies[number] = ref
	if s.lord != nil {
		s.lord.armies.Set(int(number), ref)
		s.lord.reports.At(int(number)).setState(readArmyState(w, ref))
	}
}

// replaceFallen raises a new army at a fallen one's index, and reports the loss.
func (s *seat) replaceFallen(w *ecs.World, number uint8) {
	s.spawnArmy(w, number, fullTroops)
	if s.lord != nil {
		report := s.lord.reports.At(int(number))
		report.SetLosses(report.losses + 1)
	}
}
