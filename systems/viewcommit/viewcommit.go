// Package viewcommit applies vision's proposals to the link table sequentially, so that views stay
// symmetric and within their caps.
package viewcommit

import (
	"errors"
	"iter"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/wire"
)

// ViewSize is the command with which a client limits how many entities it is sent.
var ViewSize = ecs.NewCommand[ViewSizeRequest]("view_size", ecs.PerSecond(5))

// ViewSizeRequest asks for at most Size entities, the player's own among them. For
// a camera that is its budget. Zero restores the server's default.
type ViewSizeRequest struct {
	Size uint32 `json:"size"`
}

// System is the built-in "viewcommit" system.
//
// Searches run in parallel against the same state, so their proposals can conflict. Update
// revalidates each against the current links, applying removals before additions. It then trims
// the views that exceed their caps, culls the links that must not be sent, and runs the OnEnter
// and OnLeave hooks.
type System struct {
	world      *ecs.World
	views      *components.Views
	rules      *wire.ViewRules
	applied    wire.ViewRules // the rules last applied to the views
	visibility *components.VisibilityIndex
	changed    iter.Seq2[ecs.Ref, *components.ViewSet]
	linked     links.GenerationSet
	trimmer
	rankScratches []rankScratch // one for each worker
}

// Setup implements ecs.System.
func (s *System) Setup(w *ecs.World) {
	s.world, s.views, s.rules = w, w.Resource[components.Views](), w.Resource[wire.ViewRules]()
	s.changed, s.visibility = w.Changed[components.ViewSet](), w.Resource[components.VisibilityIndex]()
	w.Resource[components.AffiliationIndex]().OnChange(func(slot ecs.Slot) {
		if s.views.Sets.Get(slot).Viewer {
			s.views.MarkOverLimit(slot) // a new team or owner changes which hidden entities it sees
		}
	})
	s.demoted, s.rankScratches = map[links.Pair]bool{}, make([]rankScratch, w.Workers())
	ViewSize.Handle(w, func(from ecs.Ref, request ViewSizeRequest) error {
		view, ok := w.Get[components.ViewSet](from)
		if !ok {
			return errors.New("you have no view")
		}
		view.SetLimit(int(request.Size))
		return nil
	})
	s.Reconfigure(w)
}

// Update implements ecs.Updater.
func (s *System) Update(w *ecs.World) {
	s.views.Grow() // vision may be disabled
	s.views.Changed = s.views.Changed[:0]
	for ref, view := range s.changed {
		s.applyLimit(w.Slot(ref), view)
	}
	p := &s.views.Proposals
	// Removals come first, so that this tick's additions can use the capacity that they free.
	for _, search := range p.Searches {
		s.applyRemovals(search)
	}
	for _, search := range p.Searches {
		s.views.Compact(search.Slot)
	}
	for _, vendor := range p.RemovedVendors {
		s.demoteVendorLinks(vendor)
	}
	for _, pair := range p.ForcedRemovals {
		s.demoteForcedLink(pair)
	}
	for _, pair := range p.ForcedAdditions {
		s.linkUnconditionally(pair.From, pair.To, s.views.Find(pair.From, pair.To), links.Forced)
	}
	for _, search := range p.Searches {
		s.applyAdditions(search)
	}
	s.trimQueue = append(s.trimQueue, p.ReducedCaps...)
	s.trimViews()
	s.applyVisibilityChanges()
	s.cullViews()
	s.views.RunViewHooks()
	s.cullViews() // the hooks may have removed links, which frees capacity
}

func (s *System) applyRemovals(search links.Search) {
	s.views.PrefetchRemovals(search)
	ownSet := &s.views.Sets[search.Slot]
	for _, step := range search.Steps {
		if !step.Op.IsRemoval() {
			return
		}
		if ownSet.Peek(step.Index).Peer() != step.Peer {
			continue // the peer's search already removed it
		}
		if step.Op == links.RemoveVendor {
			s.views.SetReason(search.Slot, step.Index, links.VendorLink, false)
		}
		if step.Op == links.RemoveOutOfRange || ownSet.Links[step.Index].IsProximity() {
			s.views.RemoveLink(search.Slot, step.Index)
		}
	}
}

// demoteVendorLinks turns the vendor links to a former vendor into proximity links.
func (s *System) demoteVendorLinks(vendor ecs.Slot) {
	s.trimQueue = append(s.trimQueue, vendor)
	for _, link := range s.views.Sets[vendor].Links {
		if link.Is(links.CustomerLink) {
			s.views.SetReason(link.Peer(), link.ReverseIndex(), links.VendorLink, false)
			s.trimQueue = append(s.trimQueue, link.Peer())
		}
	}
}

// demoteForcedLink withdraws pair.From's reason for a forced link. The link itself is kept, so
// that the peer does not leave the view and enter it again.
func (s *System) demoteForcedLink(pair links.Pair) {
	if index := s.views.Find(pair.From, pair.To); index >= 0 {
		s.views.SetReason(pair.From, index, links.Forced, false)
		s.trimQueue = append(s.trimQueue, pair.From, pair.To)
		s.demoted[pair], s.demoted[links.Pair{From: pair.To, To: pair.From}] = true, true
	}
}

// linkUnconditionally links from and to for reason, regardless of their capacity. index is that of
// their existing link in from's Set, or -1.
func (s *System) linkUnconditionally(from, to ecs.Slot, index int32, reason links.Link) {
	if index >= 0 {
		s.views.SetReason(from, index, reason, true)
		return
	}
	if s.isOnMap(from) && s.isOnMap(to) {
		s.views.AddLink(from, to, reason)
		s.queueTrimIfOverCap(from)
		s.queueTrimIfOverCap(to)
	}
}

// isOnMap returns false for an entity that a game's system removed after vision ran.
func (s *System) isOnMap(slot ecs.Slot) bool { return s.world.Grid().Has(slot) }

func (s *System) applyAdditions(search links.Search) {
	slot, ownSet := search.Slot, &s.views.Sets[search.Slot]
	if !s.isOnMap(slot) {
		return
	}
	s.views.PrefetchAdditions(search)
	s.linked.Reset(s.world.Slots())
	s.linked.Add(slot)
	s.linked.AddPeers(ownSet.Links)
	for _, step := range search.Steps {
		switch step.Op {
		case links.AddVendor:
			index := int32(-1)
			if s.linked.Has(step.Peer) {
				index = s.views.Find(slot, step.Peer)
			}
			s.linkUnconditionally(slot, step.Peer, index, links.VendorLink)
		case links.AddNear:
			s.tryAddProximityLink(slot, step.Peer, s.rules.NearExtra)
		case links.AddFar:
			s.tryAddProximityLink(slot, step.Peer, 0)
		case links.Split:
			s.applySplit(slot, step)
		}
	}
	if ownSet.IsOverLimit() {
		s.views.MarkOverLimit(slot)
	}
}

func (s *System) tryAddProximityLink(slot, peer ecs.Slot, extra int) {
	sets, hardCap := s.views.Sets, s.rules.HardCap
	if !s.linked.Has(peer) && s.isOnMap(peer) && sets[slot].HasCapacity(extra, hardCap) && sets[peer].HasCapacity(extra, hardCap) {
		s.views.AddLink(slot, peer, 0)
		s.linked.Add(peer)
	}
}

// applySplit replaces the proximity link between step.Peer and step.Partner with a link from slot
// to each, if the step is still valid.
func (s *System) applySplit(slot ecs.Slot, step links.Step) {
	ownSet, a, b := &s.views.Sets[slot], step.Peer, step.Partner
	if pair := s.views.Sets[a].Peek(step.Index); !pair.IsProximity() || pair.Peer() != b {
		return
	}
	if s.linked.Has(a) || s.linked.Has(b) || !ownSet.CanSplit(s.rules.GuaranteedLinks(), s.rules.HardCap) {
		return
	}
	s.views.RemoveLink(a, step.Index)
	s.views.AddLink(slot, a, 0)
	s.views.AddLink(slot, b, 0)
	s.linked.Add(a)
	s.linked.Add(b)
}
