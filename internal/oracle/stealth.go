package oracle

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// hasBuiltInStealth reports whether the built-in stealth system alone determines visibility, and
// no game code runs after it in a tick.
func hasBuiltInStealth(w *ecs.World) bool {
	const builtInPrefix = "github.com/throng-go/throng/systems/"
	hasRun := false
	for name, system := range w.Engine().Systems() {
		hasRun = hasRun || name == "stealth"
		systemType := reflect.TypeOf(system)
		if hasRun && (systemType.Kind() != reflect.Pointer || !strings.HasPrefix(systemType.Elem().PkgPath(), builtInPrefix)) {
			return false
		}
	}
	return hasRun && len(w.Resource[components.VisibilityIndex]().Rules) == 0 && !w.Resource[components.Views]().Logging
}

// checkStealth compares the stealth system's results, which the other checks rely on, with those
// of Hides.
func (o *Oracle) checkStealth(viewer ecs.Ref, view *components.ViewSet, observer components.Observer) error {
	if !o.hasBuiltInStealth {
		return nil
	}
	for ref := range view.All() {
		if !o.world.Alive(ref) { // mirrored: the source world computes its visibility
			continue
		}
		if got, want := o.visibility.IsHiddenFrom(ref, observer), Hides(o.world, ref, viewer, TeamOf(o.world, viewer)); got != want {
			return fmt.Errorf("the stealth system says that %d is hidden from it: %t, want %t", ref, got, want)
		}
	}
	return nil
}

// Sides returns an entity's team, its owner, and itself if it is a viewer.
func Sides(w *ecs.World, ref ecs.Ref) (sides [3]ecs.Ref) {
	sides[0], sides[1] = TeamOf(w, ref), OwnerOf(w, ref)
	if w.Has[components.ViewSet](ref) {
		sides[2] = ref
	}
	return sides
}

// Hides reports whether the built-in stealth rule hides ref, an entity of w, from viewer, whose
// team is team. It reads only components. viewer may belong to another world.
func Hides(w *ecs.World, ref, viewer, team ecs.Ref) bool {
	stealth, canHide := w.Get[components.Stealth](ref)
	if !canHide || w.IsOff("stealth") {
		return false
	}
	if sides := Sides(w, ref); slices.Contains(sides[:], viewer) || team != 0 && sides[0] == team {
		return false
	}
	position, isOnMap := w.Get[components.Position](ref)
	if !isOnMap {
		return stealth.Cloaked()
	}
	terrain := w.Resource[components.Terrain]()
	bush := terrain.Bush(position.Point())
	if bush == 0 && !stealth.Cloaked() {
		return false
	}
	return !slices.ContainsFunc(listSide(w, viewer, team), func(other ecs.Ref) bool {
		otherPosition, isOnMap := w.Get[components.Position](other)
		detector, detects := w.Get[components.Detector](other)
		return isOnMap && (!stealth.Cloaked() && terrain.Bush(otherPosition.Point()) == bush ||
			detects && (space.Circle{Center: otherPosition.Point(), Radius: detector.Radius()}).Contains(position.Point()))
	})
}

// listSide returns the entities that see on behalf of viewer, whose team is team. It does
// not visit scenery, of which a world may have millions.
func listSide(w *ecs.World, viewer, team ecs.Ref) (members []ecs.Ref) {
	if w.Has[components.ViewSet](viewer) {
		members = append(members, viewer)
	}
	for ref, membership := range w.Each[components.Team]() {
		if id := membership.ID(); id == viewer || team != 0 && id == team {
			members = append(members, ref)
		}
	}
	for ref, owner := range w.Each[components.Owner]() {
		if owner.Avatar() == viewer {
			members = append(members, ref)
		}
	}
	return members
}
