package oracle

import (
	"fmt"
	"math"
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/wire"
)

// TeamOf returns the id of an entity's team, or 0.
func TeamOf(w *ecs.World, ref ecs.Ref) ecs.Ref {
	if team, ok := w.Shown[components.Team](ref); ok {
		return team.ID()
	}
	return 0
}

// OwnerOf returns the avatar that owns an entity, or 0.
func OwnerOf(w *ecs.World, ref ecs.Ref) ecs.Ref {
	if owner, ok := w.Shown[components.Owner](ref); ok {
		return owner.Avatar()
	}
	return 0
}

// CheckLinks returns an error for the first invariant that any avatar's view violates, whether or
// not the avatar has a client: links are symmetric, unique, between entities on the map, and
// within the caps.
func CheckLinks(w *ecs.World) error {
	rules := w.Resource[wire.ViewRules]()
	for viewer, view := range w.Each[components.ViewSet]() {
		if w.Has[components.Camera](viewer) {
			continue
		}
		all, proximityCount := slices.Sorted(view.All()), 0
		for _, seen := range all {
			if err := checkSymmetric(w, viewer, seen); err != nil {
				return err
			}
			if math.IsInf(measureDistance(w, viewer, seen), 1) {
				return fmt.Errorf("%d sees %d, and one is off the map", viewer, seen)
			}
			if !hasForcedLink(w, viewer, seen) && !isVendorPair(w, viewer, seen) {
				proximityCount++
			}
		}
		capacity := rules.Cap
		if isRecruitingCaptain(w, viewer) {
			capacity = rules.CaptainCap
		}
		capacity += rules.NearExtra
		if proximityCount > capacity {
			return fmt.Errorf("%d sees %d strangers with a capacity of %d", viewer, proximityCount, capacity)
		}
		if others := len(slices.Compact(all)); others != view.Len() {
			return fmt.Errorf("%d has %d links to %d others", viewer, view.Len(), others)
		}
	}
	return nil
}

func checkSymmetric(w *ecs.World, viewer, seen ecs.Ref) error {
	if other, views := w.Get[components.ViewSet](seen); views && !other.Has(viewer) {
		return fmt.Errorf("%d sees %d, who does not see it", viewer, seen)
	}
	return nil
}

// CheckSettled compares each avatar's view with the distance between every pair of entities. All
// entities must have been stationary for two search intervals, and for the half second that a
// forced link may take. Proximity links are required only if hasCapacityForAll is set.
func CheckSettled(w *ecs.World, hasCapacityForAll bool) error {
	radius := float64(w.Resource[wire.ViewRules]().Radius)
	for viewer, view := range w.Each[components.ViewSet]() {
		if w.Has[components.Camera](viewer) {
			continue
		}
		for other := range w.All() {
			distance, layer, isForced := measureDistance(w, viewer, other), view.Layer(other), hasForcedLink(w, viewer, other)
			isRequired := hasCapacityForAll || isForced || isVendorPair(w, viewer, other)
			minLayer, maxLayer := min(3, math.Ceil(3*distance/(1.1*radius+0.01))), max(1, math.Ceil(3*distance/radius))
			switch {
			case other == viewer, layer == 0 && (distance > radius || !isRequired):
			case layer == 0:
				return fmt.Errorf("%d does not see %d at %.1f", viewer, other, distance)
			case distance > 1.1*radius:
				return fmt.Errorf("%d still sees %d at %.1f", viewer, other, distance)
			case isForced && layer != 1:
				return fmt.Errorf("%d has its forced link to %d on layer %d", viewer, other, layer)
			case !isForced && (float64(layer) < minLayer || float64(layer) > maxLayer):
				return fmt.Errorf("%d has %d on layer %d at %.1f", viewer, other, layer, distance)
			}
		}
	}
	return nil
}

func measureDistance(w *ecs.World, a, b ecs.Ref) float64 {
	from, isAOnMap := w.Get[components.Position](a)
	to, isBOnMap := w.Get[components.Position](b)
	if !isAOnMap || !isBOnMap {
		return math.Inf(1)
	}
	return math.Sqrt(float64(from.Point().DistanceSquared(to.Point())))
}

func hasForcedLink(w *ecs.World, a, b ecs.Ref) bool {
	lists := func(a, b ecs.Ref) bool {
		relations, related := w.Get[components.Relations](a)
		view, views := w.Get[components.ViewSet](a)
		return related && relations.With(b) != 0 || views && slices.Contains(slices.Collect(view.Pins()), b) || OwnerOf(w, a) == b
	}
	team := TeamOf(w, a)
	return team != 0 && team == TeamOf(w, b) || lists(a, b) || lists(b, a)
}

func isVendorPair(w *ecs.World, viewer, seen ecs.Ref) bool {
	return w.Has[components.Vendor](seen) || w.Has[components.Vendor](viewer) && w.Has[components.ViewSet](seen)
}

func isRecruitingCaptain(w *ecs.World, ref ecs.Ref) bool {
	team, ok := w.Get[components.Team](ref)
	if !ok || team.ID() == 0 {
		return false
	}
	vacancies := team.Capacity()
	for _, other := range w.Each[components.Team]() {
		if other.ID() == team.ID() {
			vacancies--
		}
	}
	return vacancies > 0
}
