package siege

import (
	"math/rand/v2"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// Tactics is the armies' AI, which runs in parallel, every two seconds for each army. An
// army follows its target or, if it has no order, picks a new one nearby.
type Tactics struct{ world *ecs.World }

// A decision is the result of planMove.
type decision struct {
	army   *Army // nil if nothing changes
	target ecs.Ref
	goal   space.Point
}

// Setup implements ecs.System.
func (t *Tactics) Setup(w *ecs.World) {
	const period = 2 * time.Second
	t.world = w
	w.Resource[armyInitializer]()
	phase := ecs.NewPhase(w, t.planMove, t.applyMove)
	w.OnAdd(func(ref ecs.Ref, _ *Army) { phase.Every(ref, randomDelay(w, period), period) })
}

func (t *Tactics) planMove(self ecs.Ref, random *rand.Rand) decision {
	const retargetProbability, searchRadius = 0.25, 20 * Metre
	w := t.world
	army, _ := w.Get[Army](self)
	if army.order == Marching || army.order == Retreating {
		return decision{}
	}
	here, target := army.position.Point(), army.combat.Target()
	enemy, ok := army.getEnemy(w, self, target)
	switch {
	case !ok || army.order == AtWill && random.Float64() < retargetProbability:
		// Choosing a random point, instead of an enemy, keeps the armies from clustering.
		around, field := army.circleAround(searchRadius).Bounds(), Field(w.Bounds())
		goal := randomPoint(random, space.Rect{Min: field.Clamp(around.Min), Max: field.Clamp(around.Max)})
		return decision{army, army.findEnemy(w, self, space.Circle{Center: goal, Radius: attackRange}), goal}
	case army.circleAround(attackRange).Contains(enemy.position.Point()):
		return decision{army, target, here}
	case army.order == AtWill && army.position.Marching():
		return decision{}
	default:
		return decision{army, target, enemy.position.Point()}
	}
}

func (t *Tactics) applyMove(_ ecs.Ref, d decision) {
	if d.army == nil {
		return
	}
	if d.target != d.army.combat.Target() {
		d.army.SetOrder(AtWill)
		d.army.combat.SetTarget(d.target)
	}
	switch position := d.army.position; {
	case d.goal != position.Point() && t.world.Resource[components.Terrain]().Reachable(position.Point(), d.goal):
		position.March(d.goal, marchSpeed)
	case position.Marching():
		position.Stop()
	}
}
