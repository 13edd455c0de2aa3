// This is a small Throng game: players walk about, and the server counts their walks.
package main

import (
	"errors"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
)

//go:generate go tool attrgen

// Walker is a component. It is saved, and sent to everyone who sees its entity.
// Run "go generate" after changing its fields.
//
//attr:component 16
type Walker struct {
	attr.Node
	name  string `attr:"1"`
	walks int32  `attr:"2,layer1"` // only to those who are near
}

// walk is a command, which each player may send ten times a second.
var walk = ecs.NewCommand[space.Point]("walk", ecs.PerSecond(10))

// Walking is a system. Its tagged fields are [systems.walking] in the config.
type Walking struct {
	Speed int32 `toml:"speed" min:"1" max:"10000" doc:"Walking speed, in units per second."`
}

// Setup runs once. A system with work for every tick also has Update(*ecs.World).
func (s *Walking) Setup(w *ecs.World) {
	components.Equip(w, func(_ ecs.Ref, player *components.Player) *Walker {
		return &Walker{name: player.Name} // a returning player keeps their own
	})
	walk.Handle(w, func(from ecs.Ref, goal space.Point) error {
		if !w.Bounds().Contains(goal) {
			return errors.New("that is off the map") // the sender gets this
		}
		position, _ := w.Get[components.Position](from)
		position.Walk(goal, s.Speed)
		walker, _ := w.Get[Walker](from)
		walker.SetWalks(walker.Walks() + 1) // synced and saved with no more code
		return nil
	})
}

func game() throng.Option {
	return throng.Game("starter", // its saved world goes under this name
		throng.Use("walking", &Walking{Speed: 150}),
		throng.Bots(wanderers),
	)
}

func main() { throng.Main(game()) }
