package siege

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// Enlist makes a spectator a lord, with five armies, or two in a battlefield. The seat
// stays theirs across logouts and restarts, until the player is deleted.
var Enlist = ecs.NewCommand[Enlistment]("enlist", ecs.PerSecond(5))

// An Enlistment names an alliance from 1 to 4, or with 0 the one that has fewest lords.
type Enlistment struct {
	Alliance uint8 `json:"alliance"`
	// Battlefield is a battlefield's number, or 0 for the siege itself.
	Battlefield uint8 `json:"battlefield"`
	// Temporary releases the seat at logout. Bots set it, since they never log in again.
	Temporary bool `json:"temporary"`
}

// Lord is on a player who has enlisted.
//
//attr:component 22
type Lord struct {
	attr.Node   `attr:"owner"`
	alliance    uint8                  `attr:"1"`
	armies      attr.List[ecs.Ref]     `attr:"2"`        // orders name an army by its index here
	place       int32                  `attr:"3,server"` // the seat's index in the alliance
	battlefield uint8                  `attr:"4"`
	reports     attr.List[*ArmyReport] `attr:"5,transient"` // in the order of armies
	name        string                 `attr:"6"`           // from the seat, such as "Lord B2"
	temporary   bool                   `attr:"7,server"`

	seat *seat
}

// Banner is on the entity that stands for an alliance's team.
//
//attr:component 23
type Banner struct {
	attr.Node    `attr:"server"`
	alliance     uint8                     `attr:"1"`
	claims       attr.Map[ecs.Ref, *Claim] `attr:"2"` // by player
	initialSeats int32                     `attr:"3"` // in the siege itself
	// predatesClaims is set in a world that was first saved with no claims. Any of its
	// initial seats may belong to a lord who has not logged in since.
	predatesClaims bool `attr:"4"`
}

// Alliances raises the armies and replaces those that fall. It gives each player a
// camera, lets them enlist, and reports their armies' state to them.
type Alliances struct {
	Lords      int `toml:"lords" min:"0" max:"10000" restart:"true" doc:"Lords in each of the four alliances of a new world. Each has five armies."`
	ExtraLords int `toml:"extra_lords" min:"0" max:"10000" restart:"false" doc:"The most seats, with new armies, that each alliance adds for players who find none vacant, in the siege and its battlefields together."`

	*seatRegistry
}

// Setup implements ecs.System.
func (a *Alliances) Setup(w *ecs.World) {
	a.seatRegistry = w.Resource[seatRegistry]()
	w.OnAdd(a.registerBanner)
	w.OnAdd(func(ref ecs.Ref, army *Army) { a.seatOf(army).registerArmy(w, ref, army.number) })
	saves, isNewWorld := w.Resource[components.Saves](), false
	saves.Once("alliances", func() {
		isNewWorld = true
		for i := range allianceCount {
			a.createAlliance(&a.front(0)[i])
		}
	})
	saves.Once("claims", func() {
		for i := range allianceCount {
			side := &a.front(0)[i]
			side.team.banner.SetInitialSeats(int32(len(side.seats)))
			side.team.banner.SetPredatesClaims(!isNewWorld)
		}
	})
	w.OnAdd(func(ref ecs.Ref, _ *components.Player) {
		_ = w.Add(ref, new(components.Camera)) // fails only if another system has rejected the player
		if lord, ok := w.Get[Lord](ref); ok {
			a.restoreSeat(ref, lord)
		}
	})
	w.OnRemove(func(ref ecs.Ref, fallen *Army) {
		if !saves.Unloading(ref) {
			a.seatOf(fallen).replaceFallen(w, fallen.number)
		}
	})
	w.OnRemove(func(_ ecs.Ref, lord *Lord) {
		if lord.seat != nil {
			lord.seat.vacate(w)
		}
	})
	a.releaseClaimsOfDeletedPlayers()
	scheduleReports(w)
	Enlist.Handle(w, a.enlist)
}

// IgnoredSettings tells the server when Lords has no effect.
func (a *Alliances) IgnoredSettings(*ecs.World) map[string]string {
	return reportIfIgnored("lords", a.Lords, a.front(0)[0].countInitialSeats())
}

func (a *Alliances) createAlliance(side *alliance) {
	a.world.Spawn(&Banner{alliance: side.number})
	for seatIndex := range int32(a.Lords) {
		for number := range uint8(armiesPerLord) {
			side.ensureSeat(seatIndex).spawnArmy(a.world, number, randomTroopCount(a.world))
		}
	}
}

// randomTroopCount returns a random army strength, as if the battle were already under
// way.
func randomTroopCount(w *ecs.World) int32 { return 1 + w.Rand().Int32N(fullTroops) }

// restoreSeat gives a returning lord their seat. Only a lord with no claim can find it
// taken.
func (a *Alliances) restoreSeat(player ecs.Ref, lord *Lord) {
	s := a.front(lord.battlefield)[lord.alliance-1].ensureSeat(lord.place)
	switch {
	case s.claimant == player || s.isVacant():
		s.assign(a.world, player, lord)
	case s.claimant == 0 && !lord.temporary:
		holder, holderLord := s.player, s.lord
		s.vacate(a.world)
		s.assign(a.world, player, lord)
		a.assignOtherSeat(holder, holderLord)
	default:
		a.assignOtherSeat(player, lord)
	}
}

// assignOtherSeat makes the lord a spectator if their alliance has no room.
func (a *Alliances) assignOtherSeat(player ecs.Ref, lord *Lord) {
	if side := &a.front(lord.battlefield)[lord.alliance-1]; a.hasRoom(side, lord.temporary) {
		a.allocateSeat(side, lord.temporary).assign(a.world, player, lord)
		return
	}
	a.world.Remove[Lord](player)
	a.world.Remove[components.Team](player)
}

func (a *Alliances) enlist(player ecs.Ref, request Enlistment) error {
	switch {
	case request.Alliance > allianceCount:
		return fmt.Errorf("the alliances are 1 to %d", allianceCount)
	case request.Battlefield != 0 && a.fronts[request.Battlefield] == nil:
		return fmt.Errorf("there is no battlefield %d", request.Battlefield)
	case a.world.Has[Lord](player):
		return errors.New("you have enlisted already")
	}
	var chosen *alliance
	for i := range allianceCount {
		side := &a.front(request.Battlefield)[i]
		if side.number != cmp.Or(request.Alliance, side.number) || !a.hasRoom(side, request.Temporary) {
			continue
		}
		if chosen == nil || side.countLords() < chosen.countLords() {
			chosen = side
		}
	}
	if chosen == nil {
		return errors.New("there is no room for another lord, but you may watch")
	}
	lord := &Lord{alliance: chosen.number, battlefield: request.Battlefield, temporary: request.Temporary}
	a.allocateSeat(chosen, request.Temporary).assign(a.world, player, lord)
	return errors.Join(a.world.Add(player, lord), a.world.Add(player, components.MemberOf(chosen.team.id)))
}
