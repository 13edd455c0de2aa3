package inspector

import (
	"fmt"
	"math"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/wire"
)

// An Explanation says whether a viewer, A, is sent an entity, B, and why.
type Explanation struct {
	Sees   bool     `json:"sees"`
	Reason string   `json:"reason"`
	Facts  []string `json:"facts"`
	// Unknown means that this world cannot tell, so Sees is meaningless.
	Unknown bool `json:"unknown"`
}

// An explainer holds the state for computing one Explanation.
type explainer struct {
	world      *ecs.World
	views      *components.Views
	positions  *components.PositionChanges
	a, b       ecs.Ref
	own, other *links.Set
	link       links.Link // A's to B, or 0
	target     *components.Position
	isHidden   bool
	isUnknown  bool
	facts      []string
}

// Explain reports whether viewer a is sent entity b, and why, as of the end of the last tick.
func Explain(w *ecs.World, a, b ecs.Ref) Explanation {
	q := &explainer{world: w, views: w.Resource[components.Views](), positions: w.Resource[components.PositionChanges](), a: a, b: b, facts: []string{}}
	sees, reason := q.explain()
	switch {
	case !sees:
	case w.IsOff("broadcast"):
		q.addFact("The broadcast system is off, so A's client is sent nothing.")
	case !w.Has[wire.Recipient](a):
		q.addFact("A has no client at the moment.")
	}
	return Explanation{sees, reason, q.facts, q.isUnknown}
}

func (q *explainer) addFact(format string, args ...any) {
	q.facts = append(q.facts, fmt.Sprintf(format, args...))
}

func (q *explainer) explain() (sees bool, reason string) {
	w := q.world
	a, b := w.Slot(q.a), w.Slot(q.b)
	q.target = q.positions.At(b)
	switch {
	case a == 0:
		return false, "A: " + explainAbsence(w, q.a) + "."
	case b == 0:
		return false, "B: " + explainAbsence(w, q.b) + "."
	case !w.Has[components.ViewSet](q.a):
		return false, "A is no viewer: it has no ViewSet."
	case a == b:
		return true, "A viewer always has itself."
	case w.Has[components.Camera](q.b):
		return false, "B is a camera, and nobody sees a camera."
	case q.target == nil:
		return false, "B is not on the map: it has no Position."
	}
	visibility := w.Resource[components.VisibilityIndex]()
	own, other := q.views.Sets.Get(a), q.views.Sets.Get(b)
	q.own, q.other, q.link, q.isHidden = &own, &other, q.views.Peek(a, b), visibility.IsHiddenFrom(q.b, visibility.Observer(a))
	if visibility.IsRefHidden(q.b) && !q.isHidden {
		q.addFact("B is hidden, but not from A's side.")
	}
	if camera, ok := w.Get[components.Camera](q.a); ok {
		sees, reason = q.explainCamera(camera)
	} else {
		sees, reason = q.explainAvatar()
	}
	if sees && w.IsOff("lod") {
		q.addFact("It gets full detail, since the lod system is off.")
	} else if sees {
		q.addFact("It gets the detail of layer %d.", q.link.Layer())
	}
	return sees, reason
}

const hiddenReason = "Stealth hides B from A's side: it is cloaked or in a bush, or a game's rule says so."

func (q *explainer) explainAvatar() (sees bool, reason string) {
	w := q.world
	rules, position := w.Resource[wire.ViewRules](), q.positions.At(w.Slot(q.a))
	switch {
	case position == nil:
		return false, "A has neither a Position nor a Camera."
	case w.IsMirrored(w.Slot(q.b)):
		return false, "B is projected from an instance, which only cameras see."
	case !rules.Active:
		return false, "The vision or viewcommit system is off, so avatars see only themselves."
	}
	distance := math.Sqrt(float64(position.Point().DistanceSquared(q.target.Point())))
	q.addFact("They are %.0f apart. A link begins within %d, and ends beyond %.0f.", distance, rules.Radius, rules.LeaveRadius())
	q.addFact("A has %d links. %d are proximity links, of which it may have %d, and %d more to near entities.", q.own.Count, q.own.ProximityCount, q.own.Cap, rules.NearExtra)
	switch {
	case q.link == 0 && distance > float64(rules.Radius):
		return false, "B is out of range."
	case q.isHidden:
		return false, hiddenReason
	case q.link == 0:
		return false, q.explainUnlinked(rules, distance)
	case q.link.Is(links.Culled):
		return false, fmt.Sprintf("They are linked, but A's client is sent at most %d entities, and others matter more.", q.own.Limit+1)
	case distance > rules.LeaveRadius():
		q.addFact("B has gone out of range, and leaves at the next search.")
	}
	switch {
	case q.link.Is(links.Forced | links.ForcedByPeer):
		return true, "They have a forced link, from a relation, team, owner or pin, so no cap applies."
	case q.link.Is(links.VendorLink):
		return true, "B is one of A's nearest stalls, so no cap applies."
	case q.link.Is(links.CustomerLink):
		return true, "A is one of B's nearest stalls, so no cap applies."
	default:
		return true, "They have a proximity link: they came in range while both had room."
	}
}

func (q *explainer) explainUnlinked(rules *wire.ViewRules, distance float64) string {
	extra := 0
	if distance <= rules.LayerRadius(1) {
		extra = rules.NearExtra
	}
	interval := time.Duration(rules.SearchTicks) * q.world.Interval()
	switch involvesVendor := q.other.Vendor || q.own.Vendor && q.other.Viewer; {
	case involvesVendor:
		return fmt.Sprintf("One is a stall, and was not among the other's nearest %d at its last search. Those come every %v.", rules.MaxStalls, interval)
	case !q.own.HasCapacity(extra, rules.HardCap):
		return "B is in range, but A's view is full."
	case !q.other.HasCapacity(extra, rules.HardCap):
		q.addFact("B has %d links. %d are proximity links, of which it may have %d.", q.other.Count, q.other.ProximityCount, q.other.Cap)
		return "B is in range, but B's view is full, and a link needs room on both sides."
	default:
		return fmt.Sprintf("Both have room, and no search has picked the pair yet. Each searches every %v, and adds at most %d.", interval, rules.Admissions)
	}
}

func (q *explainer) explainCamera(camera *components.Camera) (sees bool, reason string) {
	w := q.world
	switch {
	case camera.IsElsewhere():
		q.isUnknown = true
		return false, "A gateway keeps A's view, so the world cannot tell. Connect A to the world's own listener to find out."
	case w.IsOff("camera"):
		return false, "The camera system is off, so cameras see only themselves."
	case camera.Layer() == 0:
		return false, "A has not looked anywhere yet."
	}
	shape := camera.Shape()
	isInside := shape.Contains(q.target.Point())
	q.addFact("A is on zoom layer %d, and holds %d of its budget of %d.", camera.Layer(), q.own.Count+1, camera.Budget())
	q.addFact("B is %.0f from the middle of the screen.", math.Sqrt(float64(shape.Center().DistanceSquared(q.target.Point()))))
	switch {
	case q.link != 0 && q.link.SentMask() == 0 && q.link.WaitTicks() > 0:
		return false, "B is selected for the view, and is queued to enter: systems.broadcast.entry_bytes_per_second limits the rate."
	case q.link != 0 && isInside:
		return true, "B is inside A's trapezoid, and among the most important there."
	case q.link != 0:
		return true, "B was inside A's trapezoid, and stays until a refresh finds it beyond the margin."
	case !isInside:
		return false, "B is outside A's trapezoid."
	case !q.target.Layers().Has(camera.Layer()):
		return false, fmt.Sprintf("B is not shown on zoom layer %d.", camera.Layer())
	case q.isHidden:
		return false, hiddenReason
	case int(q.own.Count)+1 >= camera.Budget():
		return false, "B is inside A's trapezoid, but the budget is full of things that matter more."
	default:
		return false, "B is inside A's trapezoid, but was not there, or missed the budget, at the last refresh."
	}
}
