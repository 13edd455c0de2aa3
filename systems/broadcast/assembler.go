package broadcast

import (
	"slices"

	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/net/wire"
)

// An assembler is one worker's state for building frames. It takes groupSize viewers at a
// time: it collects their marked links, classifies each link by the action that it needs,
// prefetches the encodings, and then writes and sends each viewer's frame.
type assembler struct {
	*System
	frame         wire.FrameBuilder
	encoder       *fieldEncoder
	editor        links.Editor
	sweptCount    int // cameras swept in this tick
	packer        links.Packer
	validUpdates  [wire.BatchSize]*encodedUpdate
	updateIndexes []uint32 // indexes in updateTable.updates for the current camera's dirty packed links
	queuedEntries []int64  // the current camera's pending entries: priority<<32 | link index
	eventScratch

	// Lists for the whole group. Each viewerPlan records where its viewer's part ends.
	markedIndexes  []int32       // the marked link indexes
	markedLinks    []links.Link  // the links at those indexes
	demoted        []pendingLink // those that need only a demotion
	pending        []pendingLink // those that need an update
	scanned        []links.Link
	scannedIndexes []int32
	prefetchSink   uint64 // the sum of prefetch reads, stored so that they are not eliminated

	// The current viewer.
	slot     ecs.Slot
	ref      ecs.Ref
	team     ecs.Ref
	isCamera bool

	_ [64]byte // prevents false sharing between workers
}

// A pendingLink is a link that needs more than a turn, with its index in Set.Links.
type pendingLink struct {
	link  links.Link
	index int32
}

// groupSize is the number of viewers whose memory is prefetched together.
const groupSize = 16

// A viewerPlan says how to build one viewer's frame, and where its part of each of the
// assembler's lists ends. Its part starts at the previous plan's end.
type viewerPlan struct {
	ref, team                         ecs.Ref
	ready, scan                       bool
	markedEnd, demotedEnd, pendingEnd int
}

// buildFrames builds and sends a frame for each of viewers. It runs each stage for all of
// them before the next stage, so that their cache misses overlap.
func (a *assembler) buildFrames(viewers []ecs.Slot) {
	var plans [1 + groupSize]viewerPlan
	a.markedIndexes, a.demoted, a.pending = a.markedIndexes[:0], a.demoted[:0], a.pending[:0]
	for i, slot := range viewers {
		plans[i+1].ref, plans[i+1].team = a.world.RefAt(slot), a.affiliations.BySlot[slot].Team
	}
	for i, slot := range viewers {
		plans[i+1].ready = a.outboxes[slot].Ready()
	}
	for i, slot := range viewers {
		a.planViewer(slot, &plans[i+1])
	}
	a.markedLinks = slices.Grow(a.markedLinks[:0], len(a.markedIndexes))[:len(a.markedIndexes)]
	for i, slot := range viewers {
		allLinks, markedLinks := a.table.Sets[slot].Links, a.markedLinks[plans[i].markedEnd:]
		for j, index := range a.markedIndexes[plans[i].markedEnd:plans[i+1].markedEnd] {
			markedLinks[j] = allLinks[index]
		}
		if !a.table.Sets[slot].OneWay {
			a.prefetchLeaves(slot)
		}
	}
	for i, slot := range viewers {
		a.findPending(slot, &plans[i], &plans[i+1])
	}
	a.prefetchPending()
	for i, slot := range viewers {
		previous, plan := &plans[i], &plans[i+1]
		if !plan.ready {
			continue
		}
		a.startFrame(slot, plan)
		if a.isCamera {
			a.writeCameraFrame()
		} else {
			a.writeAvatarFrame(a.demoted[previous.demotedEnd:plan.demotedEnd], a.pending[previous.pendingEnd:plan.pendingEnd])
		}
		a.rulesNotifier.writePending(slot, &a.frame)
		a.writeEvents()
		a.outboxes[slot].Send(&a.frame)
	}
}

func (a *assembler) planViewer(slot ecs.Slot, p *viewerPlan) {
	set, dirtyLinks := &a.table.Sets[slot], &a.table.DirtyLinks[slot]
	if a.dirty[slot]&affiliationChanged != 0 {
		a.table.UnpackAll(slot)
		set.MarkAllDirty(a.visibility.AnyHidden()) // after a change of side, other refs may be hidden in any entity's fields
	}
	switch {
	case !p.ready:
		a.deferUpdates(slot)
	case set.OneWay:
		a.prefetchCamera(slot)
	case !set.Viewer: // its links only list its viewers, so discard the marks
		dirtyLinks.TakeIndexes(a.markedIndexes, len(set.Links))
		set.TakeScanRequest()
	default:
		a.markedIndexes, p.scan = dirtyLinks.TakeIndexes(a.markedIndexes, len(set.Links)), set.TakeScanRequest() || a.scanForChanges
	}
	p.markedEnd = len(a.markedIndexes)
}

func (a *assembler) findPending(slot ecs.Slot, previous, p *viewerPlan) {
	candidates, indexes := a.markedLinks[previous.markedEnd:p.markedEnd], a.markedIndexes[previous.markedEnd:p.markedEnd]
	if set := &a.table.Sets[slot]; p.scan {
		a.prefetchSink += uint64(set.Prefetch())
		a.scanned, a.scannedIndexes = filterDirtyLinks(a.scanned, a.scannedIndexes, set.Links, a.dirty)
		candidates, indexes = a.scanned, a.scannedIndexes
	}
	a.demoted, a.pending = partitionByAction(a.demoted, a.pending, candidates, indexes, a.dirty)
	p.demotedEnd, p.pendingEnd = len(a.demoted), len(a.pending)
}

func (a *assembler) startFrame(slot ecs.Slot, p *viewerPlan) {
	a.slot, a.ref, a.team = slot, p.ref, p.team
	a.isCamera = a.table.Sets[slot].OneWay
	a.frame.Start(a.world.Tick())
}

func (a *assembler) copyLeaves() {
	dirtyLinks := &a.table.DirtyLinks[a.slot]
	for _, ref := range dirtyLinks.Leaves {
		a.frame.Leave(ref)
	}
	a.collectInitialEvents(dirtyLinks.Leaves)
	dirtyLinks.Leaves = dirtyLinks.Leaves[:0]
}

func (a *assembler) writeAvatarFrame(demoted, pending []pendingLink) {
	set := &a.table.Sets[a.slot]
	a.copyLeaves()
	a.copyTurns(a.slot)
	if lookUpAction(set.Self, a.dirty) != actionNone {
		a.updateLink(&set.Self)
	}
	for _, p := range demoted {
		a.frame.RetagLayer(&a.encodedRefs[p.link.Peer()], p.link.Layer())
		set.Links[p.index] = p.link.WithSentMask(uint8(p.link.Layer()))
	}
	for _, p := range pending {
		a.updateLink(&set.Links[p.index])
	}
}

// deferUpdates handles a viewer whose client cannot take a frame. It flags the links whose
// peers changed, to be sent in full later, so that a slow client uses no extra memory.
func (a *assembler) deferUpdates(slot ecs.Slot) {
	flagMissed := func(link *links.Link) {
		flags := a.dirty[link.Peer()]
		if flags&affiliationChanged != 0 {
			*link |= links.Dirty
		}
		if flags&(turned|pathChanged|edited) != 0 {
			*link |= links.Dirty | links.NeedsSnapshot
		}
	}
	set := &a.table.Sets[slot]
	a.table.UnpackAll(slot)
	if set.OneWay {
		a.sweepCamera(slot)
	}
	flagMissed(&set.Self)
	for index := range set.Links {
		flagMissed(&set.Links[index])
	}
	set.RequestScan()
	a.turnLists[slot].count = 0
}

// updateLink writes the records that take the client from the state that it has of the peer
// (SentMask) to the state that it should have, and updates link to match.
func (a *assembler) updateLink(link *links.Link) {
	oldLink, peer := *link, link.Peer()
	*link &^= links.Dirty | links.NeedsSnapshot
	if oldLink.Is(links.Culled) {
		if oldLink.SentMask() != 0 {
			a.frame.Leave(a.world.RefAt(peer))
			*link = link.WithSentMask(0)
		}
		return
	}

	encodedRef, flags := &a.encodedRefs[peer], a.dirty[peer]
	v := &accessChange{viewer: a.slot, slot: peer, oldAccess: wire.AccessMask(oldLink.SentMask()), newAccess: a.computeAccess(oldLink)}
	*link = link.WithSentMask(uint8(v.newAccess))
	retagged := v.oldAccess != v.newAccess
	var subscriptions []attr.Tag
	if oldLink.Is(links.Subscribed) {
		subscription := a.table.Subscription(a.slot, peer)
		*link |= links.Dirty // stays dirty, since any edit may affect a subscribed field
		before := *subscription
		v.subscription, subscriptions, subscription.Sent = &before, before.Requested, before.Requested
		retagged = retagged || !slices.Equal(before.Sent, before.Requested)
	}
	if flags&hasEvents != 0 {
		a.collectEvents(a.events.lists[peer].around)
	}

	if v.oldAccess == 0 {
		a.frame.Enter(encodedRef, wire.Access{Mask: v.newAccess, Subscriptions: subscriptions}, a.encoder.getEncoding(v, formSnapshot), &a.paths[peer])
		return
	}
	if retagged {
		a.frame.Retag(encodedRef, wire.Access{Mask: v.newAccess, Subscriptions: subscriptions})
	}
	if oldLink.Is(links.NeedsSnapshot) {
		a.frame.Change(encodedRef, a.encoder.getEncoding(v, formReplacement))
		a.frame.Path(encodedRef, &a.paths[peer])
		return
	}
	if flags&edited != 0 {
		a.frame.Change(encodedRef, a.encoder.getEncoding(v, formDelta))
	}
	if retagged && v.mayGain() {
		a.frame.Change(encodedRef, a.encoder.getEncoding(v, formGain))
	}
	if flags&pathChanged != 0 {
		a.frame.Path(encodedRef, &a.paths[peer])
	}
}

// computeAccess returns the access that the current viewer should have to link's peer.
func (a *assembler) computeAccess(link links.Link) wire.AccessMask {
	access, affiliation := wire.AccessMask(link.Layer()), &a.affiliations.BySlot[link.Peer()]
	switch {
	case link.Peer() == a.slot || affiliation.Owner == a.ref:
		return access | wire.AccessOwner | wire.AccessTeam
	case a.team != 0 && affiliation.Team == a.team:
		return access | wire.AccessTeam
	default:
		return access
	}
}
