package components

import (
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// Stealth lets an entity hide: while it is cloaked, and while it stands in a bush.
// A hidden entity is absent from all that is sent to those who may not see it.
// Its owner and its team see it, and so does any side with a Detector in range
// or, unless it is cloaked, with a unit in the same bush.
//
//attr:component 8
type Stealth struct {
	attr.Node `attr:"team"`
	cloaked   bool `attr:"1"`
}

// Cloaked returns the Stealth of an entity that is hidden from the start.
func Cloaked() *Stealth { return &Stealth{cloaked: true} }

// Detector reveals the hidden entities within a radius to the detecting entity's side.
//
//attr:component 9
type Detector struct {
	attr.Node `attr:"team"`
	radius    int32 `attr:"1"`
}

// Detecting returns a Detector.
func Detecting(radius int32) *Detector { return &Detector{radius: radius} }

// A Veil is an entity's visibility state: whether it is hidden, and the exceptions.
type Veil struct {
	Hidden bool
	// Seers is the allowlist: the team ids and viewers that see the entity while it is
	// hidden.
	Seers []ecs.Ref
	// Bush, unless it is 0, also reveals the entity to each side with a unit in that bush.
	Bush int32
}

// HideBy adds a game's own stealth rule. In every tick, rule receives the Veil that the
// built-in rule computed for each entity with a Stealth, and may modify it.
func HideBy(w *ecs.World, rule func(ref ecs.Ref, veil *Veil)) {
	visibility, system := w.Resource[VisibilityIndex](), w.Switch()
	visibility.Rules = append(visibility.Rules, func(ref ecs.Ref, veil *Veil) {
		original := *veil
		if !runHook(w, system, func() { rule(ref, veil) }) {
			*veil = original
		}
	})
}
