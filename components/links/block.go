package links

import (
	"iter"
	"math/bits"

	"github.com/throng-go/throng/ecs"
)

// Nearly all of a camera's links are in a steady state: the client has an up-to-date replica
// of the peer, on the camera's layer, and does not own it. Such a link is packed into one
// bit of a Block, so that a tick tests 64 links at once. It is unpacked into Set.Links when
// it needs anything but a destination update, a field delta or an event.

// A Block holds one camera's packed links into an aligned range of 64 slots. Teammates and
// other peers are in separate blocks.
type Block struct {
	Peers uint64 // bit i stands for slot 64*WordIndex + i
	key   uint32 // 2*WordIndex + TeamBit
}

// teamFlag is the bit of SentMask that is set for a teammate. It equals wire's team flag.
const teamFlag = 4

// WordIndex returns the index of the word of an ecs.Bits that covers the block's slots.
func (b Block) WordIndex() uint32 { return b.key >> 1 }

// TeamBit returns 1 if the peers are the camera's teammates, and 0 otherwise.
func (b Block) TeamBit() uint32 { return b.key & 1 }

// FirstSlot returns the slot of the lowest set bit of peers, which is a subset of b.Peers.
func (b Block) FirstSlot(peers uint64) ecs.Slot {
	return ecs.Slot(b.WordIndex()*64 + uint32(bits.TrailingZeros64(peers)))
}

// unpack returns the Link for the lowest set bit of peers.
func (b Block) unpack(peers uint64, layer uint8) Link {
	return makeLink(b.FirstSlot(peers), 0).WithLayer(int(layer)).WithSentMask(layer | uint8(b.TeamBit())*teamFlag)
}

// PackedLinks returns the blocks of the camera in slot, or nil if slot is not a camera.
func (t *Table) PackedLinks(slot ecs.Slot) []Block {
	if set := &t.Sets[slot]; set.OneWay {
		return t.blockLists[set.blockListIndex]
	}
	return nil
}

// All yields every link of the entity in slot, packed or not. It skips a camera's links
// whose removal is pending.
func (t *Table) All(slot ecs.Slot) iter.Seq[Link] {
	return func(yield func(Link) bool) {
		// yield may remove links, so the slices are read again in each iteration.
		for i := 0; i < len(t.Sets[slot].Links); i++ {
			link := t.Sets[slot].Links[i]
			if link.Peer() != 0 && (!t.Sets[slot].OneWay || !t.pendingRemovals.Has(link.Peer())) && !yield(link) {
				return
			}
		}
		for i := 0; i < len(t.PackedLinks(slot)); i++ {
			block := t.PackedLinks(slot)[i]
			for peers := block.Peers; peers != 0; peers &= peers - 1 {
				if !t.pendingRemovals.Has(block.FirstSlot(peers)) && !yield(block.unpack(peers, t.Sets[slot].Layer)) {
					return
				}
			}
		}
	}
}

// UnpackAll moves all of a camera's packed links into its Set.Links. It does nothing if slot
// is not a camera.
func (t *Table) UnpackAll(slot ecs.Slot) {
	set := &t.Sets[slot]
	if !set.OneWay {
		return
	}
	for _, block := range t.blockLists[set.blockListIndex] {
		for peers := block.Peers; peers != 0; peers &= peers - 1 {
			set.Links = append(set.Links, block.unpack(peers, set.Layer))
		}
	}
	t.blockLists[set.blockListIndex] = t.blockLists[set.blockListIndex][:0]
}

// unpack moves the packed link at bit into set.Links. If that empties block, the camera's
// last block replaces it.
func (t *Table) unpack(set *Set, block *Block, bit uint64) {
	set.Links, block.Peers = append(set.Links, block.unpack(bit, set.Layer)), block.Peers&^bit
	if blocks := t.blockLists[set.blockListIndex]; block.Peers == 0 {
		*block, t.blockLists[set.blockListIndex] = blocks[len(blocks)-1], blocks[:len(blocks)-1]
	}
}

// findBlock returns the block and bit of camera's packed link to seen, or nil and 0.
func (t *Table) findBlock(camera, seen ecs.Slot) (*Block, uint64) {
	blocks, bit := t.PackedLinks(camera), uint64(1)<<(seen%64)
	for i := range blocks {
		if blocks[i].WordIndex() == uint32(seen/64) && blocks[i].Peers&bit != 0 {
			return &blocks[i], bit
		}
	}
	return nil, 0
}
