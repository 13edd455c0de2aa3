package links

import "github.com/throng-go/throng/ecs"

// A crowd's links do not fit in the CPU caches. A dependent cache miss costs over 100 ns,
// but a tight read-only loop keeps many misses in flight at once. Go has no prefetch
// intrinsic, so these methods read the memory that the next steps will write. They store or
// return the sum of the reads so that the compiler does not eliminate them.

// PrefetchRemovals prefetches the reverse half-edges of the links that search removes.
func (t *Table) PrefetchRemovals(search Search) {
	sets, own, sum := t.Sets, &t.Sets[search.Slot], Link(0)
	sum += own.Prefetch()
	for _, step := range search.Steps {
		if !step.Op.IsRemoval() {
			break
		}
		sum += sets[step.Peer].Peek(own.Peek(step.Index).ReverseIndex())
		if leaves := t.DirtyLinks[step.Peer].Leaves; cap(leaves) > 0 {
			sum += Link(leaves[:1][0])
		}
	}
	t.prefetchSink = sum
}

// PrefetchAdditions prefetches the free entries that search's new links will use.
func (t *Table) PrefetchAdditions(search Search) {
	sum := t.Sets[search.Slot].Prefetch()
	for _, step := range search.Steps {
		if !step.Op.IsRemoval() {
			set := &t.Sets[step.Peer]
			sum += set.Peek(set.freeHead-1) + Link(t.DirtyLinks[step.Peer].bitmap[0])
		}
	}
	t.prefetchSink = sum
}

// PrefetchHalfEdges prefetches each of edges and its reverse half-edge.
func (t *Table) PrefetchHalfEdges(edges []HalfEdge) {
	sets, sum := t.Sets, Link(0)
	for _, edge := range edges {
		link := sets[edge.Slot].Peek(edge.Index)
		sum += sets[link.Peer()].Peek(link.ReverseIndex())
	}
	t.prefetchSink = sum
}

// Prefetch reads every cache line of s.Links. The caller must store the result.
func (s *Set) Prefetch() (sum Link) {
	const linksPerLine = 8
	for index := 0; index < len(s.Links); index += linksPerLine {
		sum += s.Links[index]
	}
	return sum
}

// PrefetchCamera prefetches a camera's links and leaves. If refresh is true it also reads
// the spare capacity of empty lists, which a refresh appends to. The caller must store the
// result.
func (t *Table) PrefetchCamera(slot ecs.Slot, refresh bool) (sum Link) {
	const blocksPerLine = 4
	for i, blocks := 0, t.PackedLinks(slot); i < len(blocks); i += blocksPerLine {
		sum += Link(blocks[i].Peers)
	}
	if all := t.Sets[slot].Links; len(all) > 0 || refresh && cap(all) > 0 {
		sum += all[:1][0]
	}
	if leaves := t.DirtyLinks[slot].Leaves; len(leaves) > 0 || refresh && cap(leaves) > 0 {
		sum += Link(leaves[:1][0])
	}
	return sum
}

// Peek returns the link at index, or 0 if index is out of range.
func (s *Set) Peek(index int32) Link {
	if uint(index) < uint(len(s.Links)) {
		return s.Links[index]
	}
	return 0
}
