package siege

import (
	"slices"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/systems/instance"
)

const (
	battlefieldCount = 27
	battlefieldSide  = 100 * Metre
)

// Battlefield is on the marker entity at a battlefield's centre, while a round is in
// progress there.
//
//attr:component 24
type Battlefield struct {
	attr.Node
	number uint8 `attr:"1"` // from 1
	width  int32 `attr:"2"`
	height int32 `attr:"3"`
	endsAt int64 `attr:"4"` // a tick
}

// Battlefields keeps timed battles going around the siege. Each is an instance, to
// which its 80 lords' armies are lent for one round after another.
type Battlefields struct {
	Count int           `toml:"count" min:"0" max:"32" restart:"true" doc:"How many there are, as far as the map has room."`
	Round time.Duration `toml:"round" min:"1s" max:"24h" restart:"false" doc:"The length of a round. First rounds are shorter, so that they do not all end together."`

	*seatRegistry
	idle        []uint8 // the battlefields that are waiting for their next round
	rounds      map[ecs.Ref]uint8
	lentArmies  map[ecs.Ref]*seat
	openedCount int
}

// frontArea returns the siege's field for 0, and otherwise a battlefield, in a
// grid around that.
func frontArea(world space.Rect, front uint8) space.Rect {
	const columnCount, pitch = 6, 160 * Metre
	if front == 0 {
		return Field(world)
	}
	cell, remaining := int32(0), front
	for ; ; cell++ {
		if x, y := cell%columnCount, cell/columnCount; x/2 != 1 || y/2 != 1 {
			remaining--
			if remaining == 0 {
				break
			}
		}
	}
	const first = -(columnCount-1)*pitch/2 - battlefieldSide/2
	corner := world.Center().Plus(space.Point{X: first + cell%columnCount*pitch, Y: first + cell/columnCount*pitch})
	return space.Rect{Min: corner, Max: corner.Plus(space.Point{X: battlefieldSide - 1, Y: battlefieldSide - 1})}
}

// Setup implements ecs.System.
func (b *Battlefields) Setup(w *ecs.World) {
	b.seatRegistry, b.rounds, b.lentArmies = w.Resource[seatRegistry](), map[ecs.Ref]uint8{}, map[ecs.Ref]*seat{}
	for front := uint8(1); int(front) <= b.Count; front++ {
		if area := frontArea(w.Bounds(), front); w.Bounds().Contains(area.Min) && w.Bounds().Contains(area.Max) {
			for i := range allianceCount {
				b.front(front)[i].ensureSeat(battlefieldLordsPerAlliance - 1)
			}
			b.idle = append(b.idle, front)
		}
	}
	handleSurveys(w)
	b.onSeatAdded = b.joinRound
	instance.OnLost(w, func(fallen, field ecs.Ref) {
		s := b.lentArmies[fallen]
		delete(b.lentArmies, fallen)
		number := uint8(slices.Index(s.armies, fallen))
		s.replaceFallen(w, number)
		b.lendArmy(s, number, field)
	})
	instance.OnEnd(w, func(field ecs.Ref, _ error) {
		if front, isBattlefield := b.rounds[field]; isBattlefield {
			delete(b.rounds, field)
			b.idle = append(b.idle, front)
		}
	})
	w.OnAdd(func(ref ecs.Ref, _ *Army) { delete(b.lentArmies, ref) })
}

// Update starts at most four rounds a second, since each moves 160 armies.
func (b *Battlefields) Update(w *ecs.World) {
	if len(b.idle) == 0 || w.Tick()%int64(w.Ticks(time.Second/4)) != 0 {
		return
	}
	b.openedCount++
	front, duration := b.idle[0], b.Round-b.Round/2*time.Duration(max(0, b.Count-b.openedCount))/time.Duration(b.Count)
	area := frontArea(w.Bounds(), front)
	field, err := instance.Open(w, instance.Plan{Kind: "battlefield", Area: area, Projected: true, Lasts: duration, NoTransfers: true})
	if err != nil { // there are too many, or the server is stopping
		return
	}
	b.idle, b.rounds[field] = b.idle[1:], front
	marker := &Battlefield{number: front, width: battlefieldSide, height: battlefieldSide, endsAt: w.Tick() + int64(w.Ticks(duration))}
	_, _ = w.Add(field, marker), w.Add(field, components.At(area.Center())) // it was spawned just now
	for i := range allianceCount {
		for _, s := range b.front(front)[i].seats {
			b.deployArmies(s, field)
		}
	}
}

// joinRound deploys a new seat's armies if its battlefield is in a round.
func (b *Battlefields) joinRound(s *seat) {
	for field, front := range b.rounds {
		if front == s.alliance.front {
			b.deployArmies(s, field)
		}
	}
}

func (b *Battlefields) deployArmies(s *seat, field ecs.Ref) {
	for number := range uint8(battlefieldArmiesPerLord) {
		if s.armies[number] == 0 {
			s.spawnArmy(b.world, number, randomTroopCount(b.world))
		}
		b.lendArmy(s, number, field)
	}
}

// lendArmy lends the seat's army at index number to the instance field. If the round is
// ending, the army stays in the main world until the next one.
func (b *Battlefields) lendArmy(s *seat, number uint8, field ecs.Ref) {
	ref := s.armies[number]
	army, _ := b.world.Get[Army](ref)
	army.SetOrder(AtWill)
	if instance.Lend(b.world, ref, field, randomPoint(b.world.Rand(), s.alliance.area)) == nil {
		b.lentArmies[ref] = s
	}
}
