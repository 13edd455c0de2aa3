// Package links stores which entities are in which views. It is the interest management
// state that the vision, viewcommit, camera, lod and broadcast systems share. Games use
// components.ViewSet instead.
//
// An avatar's link is two-way: it has a half-edge in each entity's [Set], and each half-edge
// stores the index of the other. Removing a link moves no other half-edge, so adding or
// removing one writes two words. A camera's link is one-way: only the camera has a
// half-edge, and most of those are packed into one bit of a [Block].
package links

import "github.com/throng-go/throng/ecs"

// A Link is one half-edge: one entity's side of its link to a peer. It is packed into
// one word so that a view scans quickly. The fields, and who writes them:
//
//	bits   field          written by
//	0-23   Peer           viewcommit (Table.AddLink) or camera (Editor.AddLink)
//	24-47  ReverseIndex   Table.AddLink and Table.Compact
//	48     Forced         viewcommit (Table.AddLink, Table.SetReason)
//	49     ForcedByPeer   the same calls, as a copy of the peer's Forced
//	50     VendorLink     viewcommit (Table.AddLink, Table.SetReason)
//	51     CustomerLink   the same calls, as a copy of the peer's VendorLink
//	52     NeedsSnapshot  broadcast
//	53     Subscribed     gameplay and the subscribe command (Table.Subscribe)
//	54     peerCulled     viewcommit, as a copy of the peer's Culled
//	55     unused
//	56-57  Layer - 1      lod; a camera's link starts at Set.Layer
//	58-61  SentMask       broadcast
//	62     Culled         viewcommit (Table.AddLink, Table.ToggleCulled)
//	63     Dirty          broadcast; Table.Subscribe also sets it
//
// Bits 24-47 have two other uses. A one-way link has no reverse half-edge, so it stores Rank
// in bits 24-35, written by camera, and WaitTicks in bits 36-47, written by broadcast. A
// free entry has Peer 0, and stores the next free index plus one. When a viewer's client
// changes, broadcast clears SentMask, Subscribed and NeedsSnapshot through
// Table.ResetClientState.
//
// Layer and Culled are the state that the client should have, and SentMask is the state that
// it has. A frame carries the difference. Bits 56-63 form [Link.State].
type Link uint64

const (
	slotBits = 24
	slotMask = 1<<slotBits - 1
)

// The reasons why a link exists. A link with none is a proximity link, and counts against
// the Cap of both sets.
const (
	Forced       Link = 1 << (2*slotBits + iota) // this side lists the peer as a relation or pin
	ForcedByPeer                                 // the peer lists this side
	VendorLink                                   // the peer is one of this side's nearest vendors
	CustomerLink                                 // this side is one of the peer's nearest vendors

	ReasonMask = Forced | ForcedByPeer | VendorLink | CustomerLink
)

// The replication state of a half-edge.
const (
	NeedsSnapshot Link = 1 << 52 // deltas were skipped, as for a slow client, so full state must be sent
	Subscribed    Link = 1 << 53 // the table has a Subscription for it
	peerCulled    Link = 1 << 54 // the reverse half-edge is Culled
	Culled        Link = 1 << 62 // not replicated: the peer is hidden, or over the client's limit
	Dirty         Link = 1 << 63 // may need an update that Layer and SentMask do not show, as after a team change

	stateShift                  = 56
	layerShift, layerMask       = 56, 3
	sentMaskShift, sentMaskBits = 58, 15

	// freeEntry holds the flags of an unused element of Set.Links. It is culled and on the
	// farthest layer, so it needs no update and hot loops need not test for it.
	freeEntry = Culled | 2<<layerShift
)

// StateCount is the number of values that [Link.State] can return.
const StateCount = 256

// State returns Layer, SentMask, Culled and Dirty as one byte, to index look-up tables.
func (l Link) State() uint8 { return uint8(l >> stateShift) }

// FromState returns a link with the given State and no other bits set.
func FromState(state int) Link { return Link(state) << stateShift }

// Peer returns the slot of the entity at the other end, or 0 for a free entry.
func (l Link) Peer() ecs.Slot { return ecs.Slot(l & slotMask) }

// ReceivingPeer returns Peer, or 0 if the reverse half-edge is Culled, so that the peer is
// sent nothing about this side. Callers write to slot 0 of their tables in that case, which
// is cheaper than a branch.
func (l Link) ReceivingPeer() ecs.Slot { return l.Peer() & (ecs.Slot(l&peerCulled/peerCulled) - 1) }

// ReverseIndex returns the index of the reverse half-edge in the peer's Set.Links. For a
// free entry it returns the next free index plus one, or 0.
func (l Link) ReverseIndex() int32 { return int32(l >> slotBits & slotMask) }

// Is reports whether any of the flags is set.
func (l Link) Is(flags Link) bool { return l&flags != 0 }

// IsProximity reports whether l is a proximity link: in use, with no bit of ReasonMask.
func (l Link) IsProximity() bool { return l.Peer() != 0 && !l.Is(ReasonMask) }

// Layer returns the level of detail that the client should have, from 1 (most) to 3.
func (l Link) Layer() int { return int(l>>layerShift&layerMask) + 1 }

// WithLayer returns l with its Layer set to layer.
func (l Link) WithLayer(layer int) Link {
	return l&^(layerMask<<layerShift) | Link(layer-1)<<layerShift
}

// SentMask returns the four-bit wire.AccessMask with which broadcast last sent the peer: the
// layer in the low two bits, then the team and owner flags. It is 0 if the client has no
// replica of the peer.
func (l Link) SentMask() uint8 { return uint8(l >> sentMaskShift & sentMaskBits) }

// WithSentMask returns l with its SentMask set to sentMask.
func (l Link) WithSentMask(sentMask uint8) Link {
	return l&^(sentMaskBits<<sentMaskShift) | Link(sentMask)<<sentMaskShift
}

func makeLink(peer ecs.Slot, reverseIndex int32) Link {
	return Link(peer) | Link(reverseIndex)<<slotBits
}

// reverseReasons maps Forced to ForcedByPeer and VendorLink to CustomerLink, which gives the
// reasons of the reverse half-edge.
func (l Link) reverseReasons() Link { return l & (Forced | VendorLink) << 1 }
