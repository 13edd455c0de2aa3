package broadcast

import (
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/wire"
)

// These loops only load memory into the CPU cache; links/prefetch.go explains why. They
// contain no stores, since a store whose address depends on a cache miss delays later loads.

func (a *assembler) prefetchLeaves(viewer ecs.Slot) {
	if leaves := a.table.DirtyLinks[viewer].Leaves; cap(leaves) > 0 {
		a.prefetchSink += uint64(leaves[:1][0])
	}
}

func (a *assembler) prefetchCamera(slot ecs.Slot) {
	sum := uint64(a.table.PrefetchCamera(slot, false))
	if q := a.quotas[slot]; len(q.recent) > 0 {
		sum += uint64(q.recent[0])
	}
	a.prefetchSink += sum
}

// prefetchPending reads the data that will be copied for the pending links.
func (a *assembler) prefetchPending() {
	sum, encodedRefs, paths, affiliations := uint64(0), a.encodedRefs, a.paths, a.affiliations.BySlot
	for _, p := range a.pending {
		_, state := a.fields.peek(p.link.Peer(), likelyEntryKinds[p.link.State()])
		sum += uint64(state)
	}
	for _, p := range a.demoted {
		sum += uint64(encodedRefs[p.link.Peer()].Prefetch())
	}
	for _, p := range a.pending {
		peer := p.link.Peer()
		sum += uint64(encodedRefs[peer].Prefetch()) + uint64(paths[peer].Prefetch()) + uint64(affiliations[peer].Team)
	}
	a.prefetchSink += sum
}

// prefetchEntries reads the data that will be copied for a camera's first queued entries.
func (a *assembler) prefetchEntries(set *links.Set) {
	const maxEntryCount = 64
	sum, first := uint64(0), a.queuedEntries[:min(len(a.queuedEntries), maxEntryCount)]
	for _, entry := range first {
		link := set.Links[uint32(entry)]
		_, state := a.fields.peek(link.Peer(), likelyEntryKinds[link.State()])
		sum += uint64(state) + uint64(a.encodedRefs[link.Peer()].Prefetch()) + uint64(a.paths[link.Peer()].Prefetch()) + uint64(a.affiliations.BySlot[link.Peer()].Team)
	}
	for _, entry := range first {
		link := set.Links[uint32(entry)]
		kind := likelyEntryKinds[link.State()]
		if cached, state := a.fields.peek(link.Peer(), kind); state&^maskedFlag > uint32(len(cached.inline)) {
			overflow := a.fields.read(link.Peer(), kind, cached, state)
			sum += uint64(overflow[0]) + uint64(overflow[len(overflow)-1])
		}
	}
	a.prefetchSink += sum
}

// likelyEntryKinds holds, for each Link.State, the kind of cache entry that the link most
// likely needs.
var likelyEntryKinds = func() (kinds [links.StateCount]uint8) {
	for state := range kinds {
		link := links.FromState(state)
		oldAccess := wire.AccessMask(link.SentMask()) &^ wire.AccessOwner
		switch newAccess := oldAccess&wire.AccessTeam | wire.AccessMask(min(link.Layer(), 3)); {
		case oldAccess.Layer() == 0:
			kinds[state] = computeEntryKind(formSnapshot, oldAccess, newAccess)
		case newAccess < oldAccess:
			kinds[state] = computeEntryKind(formGain, oldAccess, newAccess)
		default:
			kinds[state] = computeEntryKind(formDelta, oldAccess, newAccess)
		}
	}
	return kinds
}()
