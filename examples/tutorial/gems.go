// Package tutorial is the code that docs/tutorial.md adds to a new game.
package tutorial

import (
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
)

//go:generate go tool attrgen

// Gem is on an entity that players collect.
//
//attr:component 40
type Gem struct {
	attr.Node
	value int32 `attr:"1"`
}

// Score is on each player's avatar.
//
//attr:component 41
type Score struct {
	attr.Node
	points int32 `attr:"1"`
}

// A Pickup tells those nearby who has collected a gem.
type Pickup struct {
	Player ecs.Ref `json:"player"`
	Value  int32   `json:"value"`
}

var pickedUp = ecs.NewEvent[Pickup]("picked_up", ecs.Normal)

// Gems is the system that scatters gems and awards them.
type Gems struct {
	Reach int32 `toml:"reach" min:"1" max:"500" restart:"false" doc:"Distance from which a player collects a gem."`
}

// Setup runs at every start.
func (g *Gems) Setup(w *ecs.World) {
	components.Equip(w, func(ecs.Ref, *components.Player) *Score { return new(Score) })
	w.Resource[components.Saves]().Once("gems", func() {
		for range 100 {
			spawnGem(w)
		}
	})
}

func spawnGem(w *ecs.World) {
	random, corner := w.Rand(), w.Bounds().Max
	point := space.Point{X: random.Int32N(corner.X), Y: random.Int32N(corner.Y)}
	w.Spawn(components.At(point), &Gem{value: 1 + random.Int32N(9)})
}

// Update runs in every tick.
func (g *Gems) Update(w *ecs.World) {
	for ref, gem := range w.Each2[Gem, components.Position]() {
		for nearby := range w.Within(space.Circle{Center: gem.B.Point(), Radius: g.Reach}) {
			if score, isPlayer := w.Get[Score](nearby); isPlayer {
				score.SetPoints(score.Points() + gem.A.Value())
				pickedUp.Emit(w, ecs.Around(nearby), Pickup{Player: nearby, Value: gem.A.Value()})
				w.Destroy(ref)
				spawnGem(w)
				break
			}
		}
	}
}
