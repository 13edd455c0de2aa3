package siege

import (
	"math/rand/v2"
	"time"

	"github.com/throng-go/throng/ecs"
)

// The events of a battle, from the most common.
var (
	Hit   = ecs.NewEvent[Strike]("hit", ecs.Low)
	Cast  = ecs.NewEvent[Feat]("cast", ecs.Normal)
	Storm = ecs.NewEvent[Feat]("storm", ecs.High)
	Fell  = ecs.NewEvent[Strike]("fell", ecs.Normal)
)

// A Strike is one army's attack on another. From is 0 for a client that does not see the
// attacker.
type Strike struct {
	From   ecs.Ref `json:"from"`
	To     ecs.Ref `json:"to"`
	Damage int32   `json:"damage"`
}

// A Feat is an army's use of a skill.
type Feat struct {
	Army  ecs.Ref `json:"army"`
	Skill Skill   `json:"skill"`
}

// A Skill is what a hero can do instead of an ordinary attack.
type Skill uint8

// The skills.
const (
	Charge    Skill = 1 + iota // double damage
	Rally                      // restores troops
	Ambush                     // the army is cloaked for a while
	Firestorm                  // rare: damages every enemy nearby, including hidden ones

	skillCount = 4
)

// skillProbabilities holds the probability that a hero uses each skill in a round.
var skillProbabilities = [1 + skillCount]float64{Charge: 0.1, Rally: 0.06, Ambush: 0.01, Firestorm: 0.005}

// Combat runs one round a second for every army. The rounds are computed in parallel.
type Combat struct {
	Damage int32 `toml:"damage" min:"1" max:"100000" restart:"false" doc:"Troops that a blow fells, on average."`

	world *ecs.World
}

// An attackPlan is the outcome of one army's round, before it is applied.
type attackPlan struct {
	army   *Army
	victim ecs.Ref
	damage int32
	skill  Skill
}

// Setup implements ecs.System.
func (c *Combat) Setup(w *ecs.World) {
	c.world = w
	w.Resource[armyInitializer]()
	rounds := ecs.NewPhase(w, c.planAttack, c.applyAttack)
	w.OnAdd(func(ref ecs.Ref, _ *Army) { rounds.Every(ref, randomDelay(w, time.Second), time.Second) })
}

// randomDelay returns a duration below period, to spread timers over the ticks.
func randomDelay(w *ecs.World, period time.Duration) time.Duration {
	return w.Rand().N(period)
}

// planAttack runs in parallel, and only reads the world. An army attacks its target if
// that is within attackRange, and otherwise any enemy that is.
func (c *Combat) planAttack(self ecs.Ref, random *rand.Rand) attackPlan {
	army, _ := c.world.Get[Army](self)
	if army.order == Retreating {
		return attackPlan{}
	}
	plan, near := attackPlan{army: army, victim: army.combat.Target()}, army.circleAround(attackRange)
	if enemy, ok := army.getEnemy(c.world, self, plan.victim); !ok || !near.Contains(enemy.position.Point()) {
		plan.victim = army.findEnemy(c.world, self, near)
	}
	hero := army.heroes.At(random.IntN(army.heroes.Len()))
	if random.Float64() < skillProbabilities[hero.skill] {
		plan.skill = hero.skill
	}
	plan.damage = max(1, int32(float64(c.Damage)*(0.2+float64(hero.level)/100+random.Float64())))
	return plan
}

func (c *Combat) applyAttack(self ecs.Ref, plan attackPlan) {
	w, army := c.world, plan.army
	if !w.Alive(plan.victim) { // there was none, or it fell earlier in this round
		return
	}
	switch plan.skill {
	case Charge:
		plan.damage *= 2
	case Rally:
		army.SetTroops(min(army.troops+2*plan.damage, fullTroops))
	case Ambush:
		army.startAmbush(w)
	case Firestorm:
		Storm.Emit(w, ecs.Around(self), Feat{self, plan.skill})
		for other := range w.Within(army.circleAround(2 * attackRange)) {
			c.applyDamage(self, army, other, plan.damage)
		}
		return
	}
	if plan.skill != 0 {
		Cast.Emit(w, ecs.Around(self), Feat{self, plan.skill})
	}
	c.applyDamage(self, army, plan.victim, plan.damage)
}

func (c *Combat) applyDamage(self ecs.Ref, army *Army, other ecs.Ref, damage int32) {
	victim, ok := c.world.Get[Army](other)
	switch {
	case !ok || victim.alliance == army.alliance:
	case damage < victim.troops:
		victim.SetTroops(victim.troops - damage)
		Hit.Emit(c.world, ecs.Around(other), Strike{self, other, damage})
	default:
		Fell.Emit(c.world, ecs.Around(other), Strike{self, other, victim.troops})
		c.world.Destroy(other)
	}
}
