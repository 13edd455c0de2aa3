package links

import (
	"cmp"
	"slices"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/hot"
)

// A camera's links have no reverse half-edge. Cameras can therefore be refreshed in
// parallel, and an entity's Set does not grow with the number of cameras that see it.

// A LayerChange records that the camera in Slot has zoomed to Layer.
type LayerChange struct {
	Slot  ecs.Slot
	Layer int
}

// SetOneWay removes all links of slot, and makes its Set a camera's or, if oneWay is false,
// an ordinary one.
func (t *Table) SetOneWay(slot ecs.Slot, oneWay bool) {
	t.Grow()
	t.RemoveAllLinks(slot)
	set := &t.Sets[slot]
	if set.OneWay {
		t.blockLists[set.blockListIndex], t.freeBlockLists = nil, append(t.freeBlockLists, set.blockListIndex)
	}
	set.OneWay, set.Layer = oneWay, 1
	if !oneWay {
		return
	}
	if last := len(t.freeBlockLists) - 1; last >= 0 {
		set.blockListIndex, t.freeBlockLists = t.freeBlockLists[last], t.freeBlockLists[:last]
	} else {
		set.blockListIndex, t.blockLists = int32(len(t.blockLists)), append(t.blockLists, nil)
	}
}

// CameraCount returns the number of one-way sets.
func (t *Table) CameraCount() int { return len(t.blockLists) - len(t.freeBlockLists) }

// ViewerLinks returns the half-edges from slot to the avatars that see it, with free entries
// among them. It returns nil for a camera.
func (t *Table) ViewerLinks(slot ecs.Slot) []Link {
	if set := &t.Sets[slot]; !set.OneWay {
		return set.Links
	}
	return nil
}

// RankCount is the number of values that [Link.Rank] can return.
const RankCount = 1 << 12

// Rank returns a one-way link's priority for entering the client's view. 0 is sent first.
func (l Link) Rank() int { return int(l.ReverseIndex()) % RankCount }

// WaitTicks returns the number of ticks for which broadcast has deferred a one-way link's
// entry.
func (l Link) WaitTicks() int { return int(l.ReverseIndex()) / RankCount }

// WithRank returns a one-way link with the given Rank and WaitTicks. waitTicks saturates at
// RankCount-1.
func (l Link) WithRank(rank, waitTicks int) Link {
	return l&^makeLink(0, slotMask) | makeLink(0, int32(min(waitTicks, RankCount-1)*RankCount+rank))
}

// An Editor adds and removes one-way links. Editors may run in parallel on different
// cameras: each buffers its writes to shared state until [Table.MergeEditors].
type Editor struct {
	Table        *Table
	blockIndexes []int32
	log          []ViewEvent
	unsubscribed [][2]ecs.Slot
}

// AddLink links camera to seen. The two must not be linked already.
func (e *Editor) AddLink(camera, seen ecs.Slot) {
	t, set := e.Table, &e.Table.Sets[camera]
	set.Links = append(set.Links, makeLink(seen, 0).WithLayer(int(set.Layer)))
	set.Count, set.unculledCount = set.Count+1, set.unculledCount+1
	if t.Logging && !t.World.IsMirrored(seen) {
		e.log = append(e.log, ViewEvent{t.World.RefAt(camera), t.World.RefAt(seen), true})
	}
}

// RecheckLinks examines camera's links to the slots in candidates. It removes each whose
// removal is pending, or for which shouldKeep is nil or returns false.
func (e *Editor) RecheckLinks(camera ecs.Slot, candidates ecs.Bits, shouldKeep func(seen ecs.Slot) bool) {
	t, set := e.Table, &e.Table.Sets[camera]
	e.recheckUnpacked(camera, candidates, shouldKeep)
	blocks := t.blockLists[set.blockListIndex]
	e.blockIndexes = slices.Grow(e.blockIndexes[:0], len(blocks))
	for _, i := range slices.Backward(findOverlappingBlocks(e.blockIndexes[:len(blocks)], blocks, candidates)) {
		block := &blocks[i]
		for peers := block.Peers & candidates[block.WordIndex()]; peers != 0; peers &= peers - 1 {
			if e.releaseUnlessKept(camera, block.unpack(peers, set.Layer), shouldKeep) {
				block.Peers &^= peers & -peers
			}
		}
		if block.Peers == 0 {
			*block, blocks = blocks[len(blocks)-1], blocks[:len(blocks)-1]
		}
	}
	t.blockLists[set.blockListIndex] = blocks
}

func (e *Editor) recheckUnpacked(camera ecs.Slot, candidates ecs.Bits, shouldKeep func(seen ecs.Slot) bool) {
	set, keptCount := &e.Table.Sets[camera], 0
	for _, link := range set.Links {
		if !candidates.Has(link.Peer()) || !e.releaseUnlessKept(camera, link, shouldKeep) {
			set.Links[keptCount], keptCount = link, keptCount+1
		}
	}
	set.Links = set.Links[:keptCount]
}

// releaseUnlessKept calls releaseLink unless the link is to stay, and reports whether it
// did.
func (e *Editor) releaseUnlessKept(camera ecs.Slot, link Link, shouldKeep func(seen ecs.Slot) bool) bool {
	if shouldKeep != nil && !e.Table.pendingRemovals.Has(link.Peer()) && shouldKeep(link.Peer()) {
		return false
	}
	e.releaseLink(camera, link)
	return true
}

// findOverlappingBlocks fills indexes with the index of each block that has a peer in
// filter, and returns the filled part. The loop has no data-dependent branch.
//
//go:noinline
func findOverlappingBlocks(indexes []int32, blocks []Block, filter ecs.Bits) []int32 {
	count := 0
	for i := range blocks {
		*hot.At(indexes, count) = int32(i)
		count += hot.BoolToInt(blocks[i].Peers&*hot.At(filter, blocks[i].WordIndex()) != 0)
	}
	return indexes[:count]
}

// releaseLink updates the counts, leaves, subscriptions and log for a link that is being
// removed. The caller removes it from Set.Links or its Block.
func (e *Editor) releaseLink(camera ecs.Slot, link Link) {
	t, set := e.Table, &e.Table.Sets[camera]
	set.Count, set.unculledCount = set.Count-1, set.unculledCount-1
	seen := t.getIdentity(link.Peer())
	if t.pendingRemovals.Has(link.Peer()) {
		seen = t.removedIdentities[link.Peer()]
	}
	if link.SentMask() != 0 {
		t.DirtyLinks[camera].Leaves = append(t.DirtyLinks[camera].Leaves, seen.ref)
	}
	if link.Is(Subscribed) {
		e.unsubscribed = append(e.unsubscribed, [2]ecs.Slot{camera, link.Peer()})
	}
	if t.Logging && !seen.mirrored {
		e.log = append(e.log, ViewEvent{t.World.RefAt(camera), seen.ref, false})
	}
}

// MergeEditors applies the editors' buffered writes to the table. It sorts the new Log
// entries by viewer, so that the result does not depend on which editor had which camera.
func (t *Table) MergeEditors(editors ...*Editor) {
	start := len(t.Log)
	for _, e := range editors {
		for _, pair := range e.unsubscribed {
			delete(t.subscriptions, pair)
		}
		t.Log, e.log, e.unsubscribed = append(t.Log, e.log...), e.log[:0], e.unsubscribed[:0]
	}
	slices.SortStableFunc(t.Log[start:], func(a, b ViewEvent) int { return cmp.Compare(a.Viewer, b.Viewer) })
}
