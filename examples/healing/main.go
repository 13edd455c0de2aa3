// Command healing is the smallest useful game: one component, one command, one
// event and one system. docs/systems.md walks through it.
package main

import (
	"errors"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

//go:generate go tool attrgen

// Health is sent to everyone near enough to see it.
//
//attr:component 40
type Health struct {
	attr.Node
	hp  int32 `attr:"1,layer1"`
	max int32 `attr:"2,layer1"`
}

// A Cast names who is to be healed, or who was.
type Cast struct {
	Target ecs.Ref `json:"target"`
}

var (
	heal   = ecs.NewCommand[Cast]("heal", ecs.PerSecond(2))
	healed = ecs.NewEvent[Cast]("healed", ecs.Normal)
)

// Healing is the system. Its tagged fields are [systems.healing] in the config.
type Healing struct {
	Amount int32 `toml:"amount" min:"1" max:"1000" doc:"Health restored per cast."`
}

// Setup runs once. A system with work for every tick also has Update.
func (h *Healing) Setup(w *ecs.World) {
	components.Equip(w, func(ecs.Ref, *components.Player) *Health { return &Health{hp: 50, max: 100} })
	heal.Handle(w, func(from ecs.Ref, cast Cast) error {
		health, ok := w.Get[Health](cast.Target)
		if !ok || !components.Sees(w, from, cast.Target) {
			return errors.New("you see nobody there to heal") // the sender gets this
		}
		health.SetHP(min(health.HP()+h.Amount, health.Max())) // synced and saved with no more code
		healed.Emit(w, ecs.Around(cast.Target), cast)
		return nil
	})
}

func main() { throng.Main(throng.Use("healing", &Healing{Amount: 25})) }
