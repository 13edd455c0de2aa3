package camera

import (
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/hot"
)

// A searcher is one worker's scratch space. Its hot loops are branchless, because branches on the
// data would be mispredicted.
//
// A refresh is a top-k selection. It computes a sortKey for each current link and each candidate,
// finds the cutoff key that fills the budget, drops the links above it and adds the candidates up
// to it. Two estimates from the previous refresh reduce the work. Packed links well inside the
// previous cutoff are assumed to stay and get no key; if that proves wrong, the selection is
// repeated without the assumption. Candidates ranked by distance alone are collected only within
// searchRadiusSq, which grows until the budget is filled.
type searcher struct {
	*System
	editor       links.Editor
	linked       ecs.Bits   // the camera's peers and its priority candidates
	markedWords  []uint32   // the indexes of the words of linked that are in use
	dropped      ecs.Bits   // the peers whose links are to be removed
	drops        []ecs.Slot // the same as a list
	foes         links.GenerationSet
	foeList      []ecs.Slot // the foes that are on the camera's layer
	cells        [][]ecs.Slot
	slots        []ecs.Slot
	picker       hot.Selector[sortKey]
	entryKeys    []sortKey
	ranks        ecs.Table[uint16]
	prefetchSink links.Link // keeps prefetch reads from being optimized away

	// keys has three consecutive sections: the links in the Set, the packed links that are not
	// assumed to stay, and the candidates.
	keys                   []sortKey
	unpackedEnd, linkedEnd int // the end indexes of the first two sections
	assumedKeptCount       int // the number of packed links that have no key

	// State of the current camera.
	camera        *cameraState
	set           *links.Set
	points        []space.Point
	observer      components.Observer
	self, team    ecs.Ref
	hasPriorities bool // ranking depends on Standing or RankBy, not only on distance

	_ [64]byte // padding against false sharing between workers
}

// processRange is processCameras for the cameras with indexes in [first, end).
func (r *searcher) processRange(first, end int, sweep, refresh bool) {
	for i := first; i < end; i++ {
		if cam := &r.cameras[i]; sweep || refresh && r.scheduler.isDue(i) {
			r.prefetchSink += r.views.PrefetchCamera(cam.slot, true) + cam.prefetch() + links.Link(r.world.RefAt(cam.slot))
		}
	}
	for i := first; i < end; i++ {
		cam, isDue := &r.cameras[i], refresh && r.scheduler.isDue(i)
		if sweep || isDue && len(r.views.Invalidated()) > 0 {
			// A sweep without refresh may follow one by broadcast, which ignores shapes. To stay
			// consistent with it, such a sweep keeps every entity that is not hidden.
			r.editor.Sweep(cam.slot, func(seen ecs.Slot) bool { return r.canKeep(cam, seen) || !refresh && !r.isHidden(cam, seen) })
		}
		if isDue {
			r.refreshView(cam)
		}
	}
}

// canKeep reports whether seen may stay in cam's view: it is on cam's layer, not hidden, and within
// the shape or its margin.
func (r *searcher) canKeep(cam *cameraState, seen ecs.Slot) bool {
	if cam.layer == 0 {
		return false
	}
	grid := r.layers.grids[cam.layer-1]
	return grid.Has(seen) && !r.isHidden(cam, seen) && cam.shape.Within(grid.Point(seen), cam.margin)
}

func (r *searcher) isHidden(cam *cameraState, seen ecs.Slot) bool {
	return r.visibility.IsSlotHiddenFrom(seen, r.visibility.Observer(cam.slot))
}

// refreshView links the camera to the most important entities among its current peers that may
// stay and the entities inside its trapezoid.
func (r *searcher) refreshView(cam *cameraState) {
	r.camera, r.set, r.observer = cam, &r.views.Sets[cam.slot], r.visibility.Observer(cam.slot)
	r.linked.Grow(r.world.Slots())
	r.dropped.Grow(r.world.Slots())
	if cam.needsRecheck {
		r.markLinks()
		r.editor.RecheckLinks(cam.slot, r.linked, func(seen ecs.Slot) bool { return r.canKeep(cam, seen) })
		r.unmarkAll()
	}
	cam.needsRecheck = false
	if cam.layer == 0 {
		return
	}
	r.points = r.layers.grids[cam.layer-1].Points()
	r.hasPriorities = r.preparePriorities()
	r.markLinks()
	// The cutoff rarely moves far, so links well inside the previous one need no ranking.
	keepDistanceSq := min(cam.cutoff.distance(cam.shift), cam.outerRadiusSq)
	if r.ranking.Importance != nil || cam.cutoff < strangerBits || !r.selectCutoff(keepDistanceSq) {
		r.unmarkAll()
		r.markLinks()
		r.selectCutoff(-1)
	}
	r.unmarkAll()
	r.applyCutoff(cam.cutoff)
}

// selectCutoff sets the camera's cutoff, assuming that the packed links within the squared
// distance keepDistanceSq stay. It reports whether that assumption holds.
func (r *searcher) selectCutoff(keepDistanceSq int64) bool {
	cam := r.camera
	r.collectLinkedKeys(keepDistanceSq)
	if r.assumedKeptCount > cam.maxLinks {
		return false
	}
	if r.hasPriorities {
		r.collectPriorityCandidates()
	}
	// Candidates ranked by distance are needed only out to the radius that fills the budget, which
	// is usually close to that of the previous refresh.
	for fixedKeyCount, radiusSq := len(r.keys), cam.searchRadiusSq; ; radiusSq += radiusSq/2 + cam.outerRadiusSq/32 + 1 {
		r.keys = r.keys[:fixedKeyCount]
		if r.ranking.Importance == nil {
			r.collectDistanceCandidates(radiusSq)
		}
		cam.cutoff = r.picker.KthSmallest(r.keys, cam.maxLinks-r.assumedKeptCount, cam.cutoff.slightlyNearer())
		if radiusSq >= cam.outerRadiusSq || cam.cutoff <= makeKey(radiusSq, cam.shift, maxSlot) {
			farthest := min(cam.cutoff.strangerDistance(cam.shift), cam.outerRadiusSq)
			cam.searchRadiusSq = farthest + farthest/12
			return r.assumedKeptCount == 0 || cam.cutoff >= makeKey(applyHysteresis(keepDistanceSq), cam.shift, maxSlot)
		}
	}
}

// applyCutoff drops the links whose keys exceed cutoff, and links the candidates whose keys do
// not.
func (r *searcher) applyCutoff(cutoff sortKey) {
	r.entryKeys = r.entryKeys[:0]
	_, evicted := r.picker.Partition(r.keys[:r.linkedEnd], cutoff)
	for _, k := range evicted {
		r.drop(k.slot())
	}
	admitted, _ := r.picker.Partition(r.keys[r.linkedEnd:], cutoff)
	slices.Sort(admitted)
	for _, k := range admitted {
		r.editor.AddLink(r.camera.slot, k.slot())
	}
	r.entryKeys = append(append(r.entryKeys, admitted...), r.keys[:r.unpackedEnd]...)
	if len(r.drops) > 0 {
		r.editor.RecheckLinks(r.camera.slot, r.dropped, nil)
	}
	for _, slot := range r.drops {
		r.dropped.Remove(slot)
	}
	r.drops = r.drops[:0]
	r.rankEntries()
}

// rankEntries stores a rank in each link of the Set, so that broadcast sends the most important
// entities first among those that the client does not have yet.
func (r *searcher) rankEntries() {
	slices.Sort(r.entryKeys)
	for i, k := range r.entryKeys {
		*r.ranks.At(k.slot()) = uint16(i * links.RankCount / len(r.entryKeys))
	}
	for index, link := range r.set.Links {
		r.set.Links[index] = link.WithRank(int(r.ranks[link.Peer()]), link.WaitTicks())
	}
}
