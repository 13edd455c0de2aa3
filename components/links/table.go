package links

import (
	"slices"

	"github.com/throng-go/throng/ecs"
)

// A Set holds one entity's half-edges. An entity that is not a viewer has one too, which
// lists its viewers.
type Set struct {
	Links           []Link // includes free entries
	Count           int32  // the number of links
	ProximityCount  int32  // the number of proximity links
	unculledCount   int32  // the number of links that are not Culled
	freeHead        int32  // head of the free list: an index plus one, or 0
	Cap             int16  // capacity for proximity links
	Limit           int16  // the maximum number of links that are replicated
	Viewer          bool   // has a ViewSet
	Vendor          bool   // has a Vendor
	scanRequested   bool   // see RequestScan
	inOverLimitList bool   // is in Table.OverLimitViewers
	Self            Link   // a viewer's link to itself
	OneWay          bool   // is a camera's: Links has no free entries, and most links are packed
	Layer           uint8  // the layer of all of a camera's links
	blockListIndex  int32  // a camera's index in Table.blockLists
}

// A Table holds every entity's Set.
type Table struct {
	World      *ecs.World
	Sets       ecs.Table[Set]
	DirtyLinks ecs.Table[DirtyLinks]

	// Proposals is this tick's work for viewcommit.
	Proposals Proposals
	// Changed lists one half-edge of each link that viewcommit added, or changed the reasons
	// of, in this tick. The link may have been removed since.
	Changed []HalfEdge
	// OverLimitViewers lists the viewers whose links viewcommit must rank, to decide which
	// are culled under Set.Limit.
	OverLimitViewers []ecs.Slot
	// LayerChanges lists the cameras that changed layer in this tick.
	LayerChanges []LayerChange
	// SweepAll sweeps every camera. The camera system sets it, and FlushInvalidations calls
	// it.
	SweepAll func()
	// Log lists view entries and leaves for gameplay hooks, while Logging is set.
	Log     []ViewEvent
	Logging bool

	subscriptions                map[[2]ecs.Slot]*Subscription
	blockLists                   [][]Block
	freeBlockLists               []int32
	invalidated, pendingRemovals ecs.Bits
	invalidatedSlots             []ecs.Slot
	removedIdentities            map[ecs.Slot]identity
	prefetchSink                 Link
}

// Grow extends the tables to cover every slot of the world.
func (t *Table) Grow() {
	t.Sets.Grow(t.World.Slots())
	t.DirtyLinks.Grow(t.World.Slots())
	t.invalidated.Grow(t.World.Slots())
}

// A HalfEdge identifies the Link at Sets[Slot].Links[Index].
type HalfEdge struct {
	Slot  ecs.Slot
	Index int32
}

// A ViewEvent records that Seen has entered or left the view of Viewer.
type ViewEvent struct {
	Viewer, Seen ecs.Ref
	Entered      bool
}

// AddViewer makes the entity in slot a viewer with an empty view.
func (t *Table) AddViewer(slot ecs.Slot) {
	t.Grow()
	t.RemoveAllLinks(slot)
	set := &t.Sets[slot]
	set.Viewer, set.Self = true, set.Self|makeLink(slot, 0)
}

// RemoveViewer undoes AddViewer. A client keeps its own entity, and is sent a leave for
// every other.
func (t *Table) RemoveViewer(slot ecs.Slot) {
	t.RemoveAllLinks(slot)
	t.Sets[slot].Viewer = false
}

// AddLink adds a two-way link between a and b, which must not be linked already. reason is
// a's reason, Forced or VendorLink, or 0 for a proximity link. A half-edge starts Culled if
// its viewer is at its Limit.
func (t *Table) AddLink(a, b ecs.Slot, reason Link) {
	setA, setB := &t.Sets[a], &t.Sets[b]
	indexA, indexB := setA.allocateIndex(), setB.allocateIndex()
	halfA, halfB := makeLink(b, indexB)|reason, makeLink(a, indexA)|reason.reverseReasons()
	if setA.isFull() {
		halfA, halfB = halfA|Culled, halfB|peerCulled
	}
	if setB.isFull() {
		halfA, halfB = halfA|peerCulled, halfB|Culled
	}
	t.insertHalfEdge(a, setA, indexA, halfA)
	t.insertHalfEdge(b, setB, indexB, halfB)
	t.Changed = append(t.Changed, HalfEdge{a, indexA})
}

func (s *Set) isFull() bool { return s.Viewer && s.unculledCount >= int32(s.Limit) }

// allocateIndex pops an index from the free list, or extends Links.
func (s *Set) allocateIndex() int32 {
	if s.freeHead == 0 {
		s.Links = append(s.Links, 0)
		return int32(len(s.Links) - 1)
	}
	index := s.freeHead - 1
	s.freeHead = s.Links[index].ReverseIndex()
	return index
}

func (t *Table) insertHalfEdge(slot ecs.Slot, set *Set, index int32, link Link) {
	set.Count++
	if !link.Is(ReasonMask) {
		set.ProximityCount++
	}
	if !link.Is(Culled) {
		set.unculledCount++
		t.DirtyLinks[slot].Mark(index)
	} else if link.Is(Forced | ForcedByPeer | VendorLink) {
		t.MarkOverLimit(slot)
	}
	set.Links[index] = link
	if t.Logging {
		t.logViewEvent(slot, link, true)
	}
}

// RemoveLink removes both half-edges of the link at index in slot's Set.
func (t *Table) RemoveLink(slot ecs.Slot, index int32) {
	link := t.Sets[slot].Links[index]
	t.removeHalfEdge(slot, index)
	t.removeHalfEdge(link.Peer(), link.ReverseIndex())
}

func (t *Table) removeHalfEdge(slot ecs.Slot, index int32) {
	set := &t.Sets[slot]
	link := set.Links[index]
	set.Links[index], set.freeHead = makeLink(0, set.freeHead)|freeEntry, index+1
	wasOverLimit := set.IsOverLimit()
	set.Count--
	if !link.Is(ReasonMask) {
		set.ProximityCount--
	}
	if !link.Is(Culled) {
		set.unculledCount--
		if wasOverLimit {
			t.MarkOverLimit(slot)
		}
	}
	if link.SentMask() != 0 {
		leaves := &t.DirtyLinks[slot].Leaves
		*leaves = append(*leaves, t.World.RefAt(link.Peer()))
	}
	t.unsubscribe(slot, link)
	if t.Logging {
		t.logViewEvent(slot, link, false)
	}
}

// RemoveAllLinks removes every link in slot's Set.
func (t *Table) RemoveAllLinks(slot ecs.Slot) {
	t.UnpackAll(slot)
	set, editor := &t.Sets[slot], Editor{Table: t}
	for index, link := range set.Links {
		if set.OneWay {
			editor.releaseLink(slot, link)
		} else if link.Peer() != 0 {
			t.RemoveLink(slot, int32(index))
		}
	}
	t.MergeEditors(&editor)
	set.Links, set.freeHead = nil, 0
}

// SetReason sets or clears reason, which is Forced or VendorLink, on the link at index in
// slot's Set, and the matching flag on the reverse half-edge.
func (t *Table) SetReason(slot ecs.Slot, index int32, reason Link, on bool) {
	link := t.Sets[slot].Links[index]
	t.setHalfEdgeReason(slot, index, reason, on)
	t.setHalfEdgeReason(link.Peer(), link.ReverseIndex(), reason.reverseReasons(), on)
	t.Changed = append(t.Changed, HalfEdge{slot, index})
}

func (t *Table) setHalfEdgeReason(slot ecs.Slot, index int32, reason Link, on bool) {
	set := &t.Sets[slot]
	link := &set.Links[index]
	if !link.Is(ReasonMask) {
		set.ProximityCount--
	}
	*link &^= reason
	if on {
		*link |= reason
	}
	if !link.Is(ReasonMask) {
		set.ProximityCount++
	}
	t.DirtyLinks[slot].Mark(index)
	if set.IsOverLimit() && reason != CustomerLink {
		t.MarkOverLimit(slot)
	}
}

// Find returns the index in a's Set of its two-way link to b, or -1. It scans the shorter of
// the two sets.
func (t *Table) Find(a, b ecs.Slot) int32 {
	if a == 0 || b == 0 || int(max(a, b)) >= len(t.Sets) || t.Sets[a].OneWay || t.Sets[b].OneWay {
		return -1
	}
	if len(t.Sets[a].Links) <= len(t.Sets[b].Links) {
		return t.Sets[a].findPeer(b)
	}
	if index := t.Find(b, a); index >= 0 {
		return t.Sets[b].Links[index].ReverseIndex()
	}
	return -1
}

func (s *Set) findPeer(peer ecs.Slot) int32 {
	return int32(slices.IndexFunc(s.Links, func(l Link) bool { return l.Peer() == peer }))
}

// Peek returns viewer's link to seen, which may be viewer itself, or 0 if there is none. It
// does not unpack the link or modify the table.
func (t *Table) Peek(viewer, seen ecs.Slot) Link {
	if block, bit := t.findBlock(viewer, seen); block != nil && !t.pendingRemovals.Has(seen) {
		return block.unpack(bit, t.Sets[viewer].Layer)
	}
	if link := t.findUnpacked(viewer, seen); link != nil {
		return *link
	}
	return 0
}

// findUnpacked returns viewer's link to seen, or nil if there is none or it is packed.
func (t *Table) findUnpacked(viewer, seen ecs.Slot) *Link {
	set, index := &t.Sets[viewer], int32(-1)
	switch {
	case viewer == seen:
		return &set.Self
	case !set.OneWay:
		index = t.Find(viewer, seen)
	case !t.pendingRemovals.Has(seen):
		index = set.findPeer(seen)
	}
	if index < 0 {
		return nil
	}
	return &set.Links[index]
}

// MarkOverLimit adds slot to OverLimitViewers, unless it is there already.
func (t *Table) MarkOverLimit(slot ecs.Slot) {
	if set := &t.Sets[slot]; !set.inOverLimitList {
		set.inOverLimitList, t.OverLimitViewers = true, append(t.OverLimitViewers, slot)
	}
}

// MarkAllDirty sets Dirty on every unpacked link and on Self, and also NeedsSnapshot if
// needsSnapshot is true.
func (s *Set) MarkAllDirty(needsSnapshot bool) {
	flags := Dirty
	s.RequestScan()
	if needsSnapshot {
		flags |= NeedsSnapshot
	}
	s.Self |= flags
	for index, link := range s.Links {
		if link.Peer() != 0 {
			s.Links[index] |= flags
		}
	}
}

// IsOverLimit reports whether a viewer has more links than its Limit. Within the limit, only
// links to hidden entities are culled, and no ranking is needed.
func (s *Set) IsOverLimit() bool { return s.Viewer && s.Count > int32(s.Limit) }

// HasCulled reports whether any link is Culled.
func (s *Set) HasCulled() bool { return s.Count > s.unculledCount }

// ToggleCulled inverts Culled on the half-edge h, and marks it for broadcast.
func (t *Table) ToggleCulled(h HalfEdge) {
	set := &t.Sets[h.Slot]
	link := &set.Links[h.Index]
	*link ^= Culled
	if link.Is(Culled) {
		set.unculledCount--
	} else {
		set.unculledCount++
	}
	t.Sets[link.Peer()].Links[link.ReverseIndex()] ^= peerCulled
	t.DirtyLinks[h.Slot].Mark(h.Index)
}

// ClearOverLimit empties OverLimitViewers.
func (t *Table) ClearOverLimit() {
	for _, slot := range t.OverLimitViewers {
		t.Sets[slot].inOverLimitList = false
	}
	t.OverLimitViewers = t.OverLimitViewers[:0]
}

// Compact removes the free entries from a Set that consists mostly of them, so that a view
// that was once large does not stay slow to scan. It invalidates indexes into that Set.
func (t *Table) Compact(slot ecs.Slot) {
	const slack = 128
	set := &t.Sets[slot]
	if len(set.Links) <= 2*int(set.Count)+slack {
		return
	}
	set.Links, set.freeHead = slices.DeleteFunc(set.Links, func(l Link) bool { return l.Peer() == 0 }), 0
	set.RequestScan()
	for index, link := range set.Links {
		other := &t.Sets[link.Peer()].Links[link.ReverseIndex()]
		*other = *other&^makeLink(0, slotMask) | makeLink(0, int32(index))
	}
}

func (t *Table) logViewEvent(slot ecs.Slot, link Link, entered bool) {
	if t.Sets[slot].Viewer {
		t.Log = append(t.Log, ViewEvent{t.World.RefAt(slot), t.World.RefAt(link.Peer()), entered})
	}
}
