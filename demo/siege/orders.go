package siege

import (
	"errors"
	"fmt"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// A lord's commands. Each names an army by its index in Lord's list.
var (
	March   = ecs.NewCommand[MarchOrder]("march", orderRate)
	Attack  = ecs.NewCommand[AttackOrder]("attack", orderRate)
	Retreat = ecs.NewCommand[RetreatOrder]("retreat", orderRate)
)

// orderRate allows ten clicks a second, since a click sends an order for each chosen army.
var orderRate = ecs.PerSecond(10 * armiesPerLord)

// A MarchOrder sends an army to a point. It attacks the enemies that it passes.
type MarchOrder struct {
	Army uint8       `json:"army"`
	To   space.Point `json:"to"`
	// Approach stops the army short of a point that is unreachable or off its map, where the
	// order would otherwise be refused. The page sets it, since clients are not sent the walls.
	Approach bool `json:"approach"`
}

// An AttackOrder sends an army after an enemy in view, until one falls or hides.
type AttackOrder struct {
	Army   uint8   `json:"army"`
	Target ecs.Ref `json:"target"`
}

// A RetreatOrder sends an army to its alliance's camp, where its troops are restored.
type RetreatOrder struct {
	Army uint8 `json:"army"`
}

// Orders lets lords command their armies, in the siege or in a battlefield.
type Orders struct{ world *ecs.World }

// Setup implements ecs.System.
func (o *Orders) Setup(w *ecs.World) {
	o.world = w
	w.Resource[armyInitializer]()
	March.HandleAt(w, findArmy[MarchOrder](w), func(_, self ecs.Ref, order MarchOrder) error {
		if order.Approach {
			order.To = o.findApproach(self, order.To)
		}
		return o.applyOrder(self, Marching, 0, order.To, marchSpeed)
	})
	Retreat.HandleAt(w, findArmy[RetreatOrder](w), func(_, self ecs.Ref, _ RetreatOrder) error {
		army, _ := w.Get[Army](self)
		return o.applyOrder(self, Retreating, 0, o.findApproach(self, campPositions(w.Bounds())[army.alliance-1]), retreatSpeed)
	})
	Attack.HandleAt(w, findArmy[AttackOrder](w), func(from, self ecs.Ref, order AttackOrder) error {
		army, _ := w.Get[Army](self)
		enemy, ok := army.getEnemy(w, self, order.Target)
		if !ok || !components.Sees(w, from, order.Target) {
			return errors.New("you see no such enemy")
		}
		return o.applyOrder(self, Attacking, order.Target, o.findApproach(self, enemy.position.Point()), marchSpeed)
	})
	components.OnMarchEnd(w, func(ref ecs.Ref, err error) {
		army, ok := w.Get[Army](ref)
		if !ok || army.order == Attacking {
			return
		}
		if army.order == Retreating && err == nil {
			army.SetTroops(fullTroops)
		}
		army.SetOrder(AtWill)
	})
}

func (o MarchOrder) army() uint8   { return o.Army }
func (o AttackOrder) army() uint8  { return o.Army }
func (o RetreatOrder) army() uint8 { return o.Army }

func findArmy[T interface{ army() uint8 }](w *ecs.World) func(ecs.Ref, T) (ecs.Ref, error) {
	return func(player ecs.Ref, order T) (ecs.Ref, error) {
		lord, enlisted := w.Get[Lord](player)
		if !enlisted {
			return 0, errors.New("enlist first")
		}
		if int(order.army()) >= lord.armies.Len() {
			return 0, fmt.Errorf("your armies are 0 to %d", lord.armies.Len()-1)
		}
		return lord.armies.At(int(order.army())), nil
	}
}

// findApproach returns the first point that the army can reach on the line from goal to
// itself. That is usually goal.
func (o *Orders) findApproach(self ecs.Ref, goal space.Point) space.Point {
	const maxSteps = 256
	army, _ := o.world.Get[Army](self)
	ground, from := o.world.Resource[components.Terrain](), army.position.Point()
	goal = o.world.Bounds().Clamp(goal)
	dx, dy := int64(from.X-goal.X), int64(from.Y-goal.Y)
	stepCount := min(max(dx, -dx, dy, -dy)/Metre+1, maxSteps)
	for step := range stepCount + 1 {
		point := goal.Plus(space.Point{X: int32(dx * step / stepCount), Y: int32(dy * step / stepCount)})
		if ground.Reachable(from, point) {
			return point
		}
	}
	return goal
}

func (o *Orders) applyOrder(self ecs.Ref, order Order, target ecs.Ref, to space.Point, speed int32) error {
	if world := o.world.Bounds(); !world.Contains(to) {
		return fmt.Errorf("that is off the map, which runs from %d,%d to %d,%d", world.Min.X, world.Min.Y, world.Max.X, world.Max.Y)
	}
	army, _ := o.world.Get[Army](self)
	if !o.world.Resource[components.Terrain]().Reachable(army.position.Point(), to) {
		return components.ErrUnreachable
	}
	army.SetOrder(order)
	army.combat.SetTarget(target)
	army.position.March(to, speed)
	return nil
}
