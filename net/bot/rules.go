package bot

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/wire"
)

// A round holds all clients' observations at one tick, and checks them against the view rules.
type round struct {
	*Audit
	tick         int64
	observations []observation // every avatar
	avatars      map[ecs.Ref]*checker
	cameras      []*checker

	nextPending map[pendingViolation]int64
	vendors     []*observation
	related     map[ecs.Ref]*observation   // the checkers' relations; nil for one that was not observed
	teams       map[ecs.Ref][]*observation // the members of the checkers' teams
	maxSpeed    float64
	// slack is how much the distance between two entities may change between two rounds.
	slack float64
}

func (r *round) check() {
	r.nextPending, r.related, r.teams = map[pendingViolation]int64{}, map[ecs.Ref]*observation{}, map[ecs.Ref][]*observation{}
	for _, c := range slices.AppendSeq(slices.Clone(r.cameras), maps.Values(r.avatars)) {
		defer checkerPool.Put(c)
		r.registerLookups(c)
	}
	for i := range r.observations {
		r.indexObservation(&r.observations[i])
	}
	r.slack = r.maxSpeed*float64(r.period)/float64(r.tickRate) + 2
	r.checkCameras()
	for _, c := range r.avatars {
		proximityLinks, vendorCount := r.checkVisible(c)
		r.checkMissing(c, vendorCount)
		r.checkViewSize(c, proximityLinks)
	}
}

// registerLookups adds the map keys for c's relations and team, so that indexObservation
// stores only the few observations that checkers look up.
func (r *round) registerLookups(c *checker) {
	for _, ref := range c.relations {
		r.related[ref] = nil
	}
	if c.team != 0 {
		r.teams[c.team] = nil
	}
	r.maxSpeed = max(r.maxSpeed, float64(c.speed))
	for _, seen := range c.visible {
		r.maxSpeed = max(r.maxSpeed, float64(seen.speed))
	}
}

func (r *round) indexObservation(w *observation) {
	if w.vendor {
		r.vendors = append(r.vendors, w)
	}
	if _, isRequested := r.related[w.ref]; isRequested {
		r.related[w.ref] = w
	}
	if teammates, isRequested := r.teams[w.team]; isRequested {
		r.teams[w.team] = append(teammates, w)
	}
	r.maxSpeed = max(r.maxSpeed, float64(w.speed))
}

// flagMismatch records a pending violation of rule, a format with one verb for other. It
// counts as one violation when it has lasted for toleranceTicks.
func (r *round) flagMismatch(rule string, c *checker, other ecs.Ref, toleranceTicks int64) {
	key := pendingViolation{rule, c.ref, other}
	since, wasPending := r.pending[key]
	if !wasPending {
		since = r.tick
	}
	r.nextPending[key] = since
	if lasted := r.tick - since; lasted >= toleranceTicks && lasted < toleranceTicks+r.period {
		r.RecordViolation(fmt.Errorf("tick %d: %d "+rule, r.tick, c.ref, other))
	}
}

func distance(a, b entityState) float64 { return math.Sqrt(float64(a.point.DistanceSquared(b.point))) }

func (r *round) searchTicks() int64 { return int64(r.rules.SearchTicks) + 1 }

func (r *round) isFull(c *checker) bool { return len(c.visible)+1 >= r.rules.HardCap }

func (r *round) checkVisible(c *checker) (proximityLinks, vendorCount int) {
	for ref, seen := range c.visible {
		if other := r.avatars[ref]; other != nil && !r.isFull(other) && !c.hasStealth {
			if _, mutual := other.visible[c.ref]; !mutual {
				r.flagMismatch("sees %d, who does not see it", c, ref, 0)
			}
		}
		d := distance(c.entityState, seen)
		if d > r.rules.LeaveRadius()+r.slack {
			r.flagMismatch("still sees %d, long out of range", c, ref, r.searchTicks())
		}
		if !r.mayBeOnLayer(seen, d) {
			r.flagMismatch(wrongLayer[seen.layer], c, ref, r.searchTicks())
		}
		if seen.vendor {
			vendorCount++
		} else if !seen.hasForcedLink {
			proximityLinks++
		}
	}
	return proximityLinks, vendorCount
}

// wrongLayer has a separate rule for each layer, so that their durations do not add up: a fast
// entity can be briefly wrong on one layer after another.
var wrongLayer = [...]string{1: "keeps %d on layer 1 wrongly", 2: "keeps %d on layer 2 wrongly", 3: "keeps %d on layer 3 wrongly"}

func (r *round) mayBeOnLayer(seen entityState, distance float64) bool {
	layer := int(seen.layer)
	if seen.hasForcedLink || !r.rules.Layered {
		return layer == 1
	}
	tooCoarse := layer > 1 && distance < r.rules.LayerRadius(layer-1)-r.slack
	tooFine := layer < 3 && distance > r.rules.LayerRadius(layer)*wire.ViewMargin+r.slack
	return !tooCoarse && (!tooFine || layer == 1 && r.hasHiddenLinks)
}

func (r *round) isMissing(c *checker, other *observation) bool {
	if other == nil || other.ref == c.ref || other.hasStealth || distance(c.entityState, other.entityState) >= float64(r.rules.Radius)-r.slack {
		return false
	}
	_, seen := c.visible[other.ref]
	return !seen && !r.isFull(c)
}

func (r *round) checkMissing(c *checker, vendorCount int) {
	for _, ref := range c.relations {
		if r.isMissing(c, r.related[ref]) {
			r.flagMismatch("does not see its relation %d", c, ref, r.period+1)
		}
	}
	for _, teammate := range r.teams[c.team] {
		if r.isMissing(c, teammate) {
			r.flagMismatch("does not see its team-mate %d", c, teammate.ref, r.period+1)
		}
	}
	for _, vendor := range r.vendors {
		if vendorCount < r.rules.MaxStalls && r.isMissing(c, vendor) {
			r.flagMismatch("does not see the stall %d", c, vendor.ref, r.searchTicks())
		}
	}
}

func (r *round) checkViewSize(c *checker, proximityLinks int) {
	capacity := r.rules.Cap
	if c.captain {
		capacity = r.rules.CaptainCap
	}
	capacity += r.rules.NearExtra
	if proximityLinks > capacity && !c.vendor && !r.hasHiddenLinks {
		r.flagMismatch("has more proximity links than its capacity of %d", c, ecs.Ref(capacity), 0)
	}
	targetSize := r.rules.GuaranteedLinks() - 1 // splitting a link adds two, so one unit of capacity may stay unused
	if len(c.visible) >= targetSize || c.vendor || r.isFull(c) {
		return
	}
	inRange := 0
	for _, other := range r.observations {
		if !other.vendor && !other.hasStealth && distance(c.entityState, other.entityState) < float64(r.rules.Radius)-r.slack {
			inRange++
		}
	}
	if minSize := min(30, targetSize, r.rules.Admissions/2); len(c.visible) < minSize && inRange > 4*minSize+r.rules.Cap {
		r.flagMismatch("has fewer than %d in view although many are in range", c, ecs.Ref(minSize), r.searchTicks()+r.tickRate)
	}
	// A full view is guaranteed only if searches add links faster than movement breaks them.
	interval := float64(r.rules.SearchTicks) / float64(r.tickRate)
	keepsUp := 2*interval*r.maxSpeed <= float64(r.rules.Radius) && targetSize <= 4*r.rules.Admissions
	if keepsUp && inRange > 3*r.rules.Cap {
		r.flagMismatch("has had fewer than %d in view for too long", c, ecs.Ref(targetSize), 5*r.searchTicks())
	}
}
