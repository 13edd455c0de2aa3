package siege

import (
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
)

// Army is one army. Layer 3 shows only its alliance, layer 2 adds its lord and troops, and
// layer 1 its heroes.
//
//attr:component 21
type Army struct {
	attr.Node
	alliance uint8            `attr:"1"` // from 1
	lord     string           `attr:"2,layer2"`
	troops   int32            `attr:"3,layer2"`
	heroes   attr.List[*Hero] `attr:"4,layer1"`
	order    Order            `attr:"5,team"`
	place    int32            `attr:"6,server"` // the index of its lord's seat in the alliance
	number   uint8            `attr:"7,server"` // its index among its lord's armies
	front    uint8            `attr:"8,server"` // its lord's battlefield, or 0 for the siege itself

	// The army's other components, which it never loses.
	position *components.Position
	combat   *components.Combat
	stealth  *components.Stealth

	cloakTimer ecs.Timer
}

// A Hero leads an army, and now and then uses a skill.
type Hero struct {
	attr.Node
	portrait uint8 `attr:"1"`
	level    uint8 `attr:"2"`
	skill    Skill `attr:"3"`
}

// An Order is what an army has been told to do.
type Order uint8

// The orders.
const (
	AtWill Order = iota // it follows its own tactics
	Marching
	Attacking
	Retreating
)

const (
	fullTroops   = 10_000
	marchSpeed   = 3 * Metre
	retreatSpeed = 5 * Metre
	attackRange  = 4 * Metre
)

// spawnArmy spawns an army with troops at the seat's army index number.
func (s *seat) spawnArmy(w *ecs.World, number uint8, troops int32) {
	random := w.Rand()
	army := &Army{alliance: s.alliance.number, lord: s.name, troops: troops, place: s.index, number: number, front: s.alliance.front}
	position := components.At(findOpenPoint(w, s.alliance.area))
	const portraitCount, maxLevel, scoutProbability, detectionRadius = 100, 60, 0.03, 8 * Metre
	for range 2 {
		army.heroes.Append(&Hero{
			portrait: uint8(1 + random.IntN(portraitCount)), level: uint8(1 + random.IntN(maxLevel)), skill: Skill(1 + random.IntN(skillCount)),
		})
	}
	parts := []any{army, position, new(components.Combat), new(components.Stealth), components.MemberOf(s.alliance.team.id), components.OwnedBy(s.player)}
	if random.Float64() < scoutProbability {
		parts = append(parts, components.Detecting(detectionRadius))
	}
	w.Spawn(parts...)
}

// armyInitializer is a resource that restores each Army's cached component pointers and
// cloak timer, which are neither saved nor migrated between worlds. Every system that uses
// those fields requests it.
type armyInitializer struct{}

func (*armyInitializer) Init(w *ecs.World) {
	w.OnAdd(func(self ecs.Ref, a *Army) {
		a.position, _ = w.Get[components.Position](self)
		a.combat, _ = w.Get[components.Combat](self)
		a.stealth, _ = w.Get[components.Stealth](self)
		if a.stealth.Cloaked() {
			a.startAmbush(w)
		}
	})
}

// startAmbush cloaks the army for 5 seconds.
func (a *Army) startAmbush(w *ecs.World) {
	a.stealth.SetCloaked(true)
	a.cloakTimer.Cancel()
	a.cloakTimer = w.After(5*time.Second, func() { a.stealth.SetCloaked(false) })
}

// findOpenPoint returns a random point of area that is not in a wall. After maxAttempts it
// returns the last point tried.
func findOpenPoint(w *ecs.World, area space.Rect) (p space.Point) {
	const maxAttempts = 20
	for range maxAttempts {
		p = randomPoint(w.Rand(), area)
		if w.Resource[components.Terrain]().At(p) != terrain.Wall {
			break
		}
	}
	return p
}

// getEnemy returns other's Army, and whether it is an enemy that is not hidden from self.
func (a *Army) getEnemy(w *ecs.World, self, other ecs.Ref) (*Army, bool) {
	enemy, ok := w.Get[Army](other)
	return enemy, ok && enemy.alliance != a.alliance && !components.IsHidden(w, other, self)
}

// findEnemy returns a visible enemy in area, or 0.
func (a *Army) findEnemy(w *ecs.World, self ecs.Ref, area space.Circle) ecs.Ref {
	for other := range w.Within(area) {
		if _, ok := a.getEnemy(w, self, other); ok {
			return other
		}
	}
	return 0
}

func (a *Army) circleAround(radius int32) space.Circle {
	return space.Circle{Center: a.position.Point(), Radius: radius}
}
