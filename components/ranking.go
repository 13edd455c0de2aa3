package components

import (
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// Combat holds an entity's target. Within its budget, a camera keeps its own units first,
// and then the entities that fight them.
//
//attr:component 10
type Combat struct {
	attr.Node
	target ecs.Ref `attr:"1,layer2"`
}

// A Sighting describes one object in a camera's trapezoid, for [RankBy].
type Sighting struct {
	Camera, Object ecs.Ref
	Standing       Standing
	// Distance is measured from the middle of the screen, in world units. It is reduced by
	// 10% for an object already in view, so that objects at the budget's limit do not
	// flicker.
	Distance float64
}

// A Standing is an object's relationship to a camera's player.
type Standing uint8

// The standings, in the default order of importance.
const (
	Own      Standing = iota // its Owner is the camera
	Foe                      // it targets an Own object, is the target of one in view, or is pinned
	Ally                     // it is in the camera's Team
	Stranger                 // none of those
)

// Ranking is the resource that holds the function passed to RankBy.
type Ranking struct{ Importance func(Sighting) float32 }

// RankBy replaces the order in which cameras fill their budgets: the highest
// importance first. The function runs in parallel, for everything in a trapezoid
// at each refresh, and must only read the world. World.Shown reads an instance's units too.
func RankBy(w *ecs.World, importance func(Sighting) float32) {
	ranking, system := w.Resource[Ranking](), w.Switch()
	guarded := func(sighting Sighting) float32 {
		defer w.Engine().RecoverReadOnly("a RankBy function")
		return importance(sighting)
	}
	ranking.Importance = guarded
	system.OnChange(func() {
		ranking.Importance = nil
		if system.On() {
			ranking.Importance = guarded
		}
	})
}
