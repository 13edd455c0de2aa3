package links

import "github.com/throng-go/throng/ecs"

// Proposals are the link changes that vision requests in one tick. Searches run in parallel,
// so viewcommit validates each proposal against the links as they are when it is applied.
type Proposals struct {
	Searches        []Search
	ForcedRemovals  []Pair     // From no longer lists To
	ForcedAdditions []Pair     // From lists To, which is in range
	RemovedVendors  []ecs.Slot // entities that are no longer vendors
	ReducedCaps     []ecs.Slot // entities whose Set.Cap has decreased
}

// A Pair is an ordered pair of entities.
type Pair struct{ From, To ecs.Slot }

// A Search is the result of one entity's search of its surroundings.
type Search struct {
	Slot  ecs.Slot
	Steps []Step // removals come first
	// KeptCount is the number of proximity links that the searcher keeps. ExpectedCount is
	// the number that it has if every step succeeds.
	KeptCount, ExpectedCount int32
}

// A Step is one proposal of a Search.
type Step struct {
	Op      Op
	Peer    ecs.Slot
	Index   int32
	Partner ecs.Slot // for Split
}

// An Op says what a Step proposes.
type Op uint8

// The operations. Index is in the searcher's Set.Links, except for Split.
const (
	RemoveOutOfRange Op = iota // remove the link at Index
	RemoveVendor               // clear VendorLink at Index: the peer is no longer among the nearest vendors
	AddVendor                  // add or flag a link to Peer, one of the nearest vendors
	AddNear                    // add a proximity link to Peer, using the extra near capacity if needed
	AddFar                     // add a proximity link to Peer
	Split                      // remove Peer's link to Partner, at Index, and link the searcher to both
)

// IsRemoval reports whether the step may remove one of the searcher's own links.
func (op Op) IsRemoval() bool { return op <= RemoveVendor }

// HasCapacity reports whether the set can take one more proximity link. extra is added to
// Cap. hardCap limits all links plus the viewer itself, and does not apply to a vendor.
func (s *Set) HasCapacity(extra, hardCap int) bool {
	return !s.Viewer || int(s.ProximityCount) < int(s.Cap)+extra && (s.Vendor || int(s.Count)+1 < hardCap)
}

// CanSplit reports whether a viewer has fewer than minCount proximity links, and capacity
// for the two that a Split adds.
func (s *Set) CanSplit(minCount, hardCap int) bool {
	return int(s.ProximityCount) < minCount && s.HasCapacity(-1, hardCap-1)
}
