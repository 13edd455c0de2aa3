package links

import (
	"slices"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/hot"
)

// A Packer gives constant-time access to the packed links of one camera at a time, while its
// frame is built. Start indexes the camera's blocks by key, Has and Unpack use that index,
// and Pack repacks the links that have reached a steady state. Packers may run in parallel
// on different cameras.
type Packer struct {
	Table        *Table
	set          *Set
	blocks       *[]Block
	blockIndexes ecs.Table[int32] // by Block.key; never cleared, so findBlock validates each entry
	found        []Block
	// Most cameras have no unpacked links or leaves between frames. From Start to Pack they
	// borrow the scratch slices, which are in the CPU cache, and their own are saved.
	scratchLinks, savedLinks   []Link
	scratchLeaves, savedLeaves []ecs.Ref
	dirtyLinks                 *DirtyLinks
}

// Start makes camera the current one, and returns copies of its blocks intersected with
// filter, omitting the empty ones. Each Start must be followed by Pack.
func (p *Packer) Start(camera ecs.Slot, filter ecs.Bits) []Block {
	p.set = &p.Table.Sets[camera]
	p.blocks = &p.Table.blockLists[p.set.blockListIndex]
	p.dirtyLinks = &p.Table.DirtyLinks[camera]
	p.savedLinks, p.set.Links = p.set.Links, append(p.scratchLinks[:0], p.set.Links...)
	p.savedLeaves, p.dirtyLinks.Leaves = p.dirtyLinks.Leaves, append(p.scratchLeaves[:0], p.dirtyLinks.Leaves...)
	p.blockIndexes.Grow(2 * len(filter))
	p.found = slices.Grow(p.found[:0], len(*p.blocks))
	return p.found[:intersectBlocks(p.found[:cap(p.found)], *p.blocks, filter, p.blockIndexes)]
}

// intersectBlocks writes each non-empty intersection of a block with filter to found, and
// returns their count. It also records every block's index in blockIndexes.
//
//go:noinline
func intersectBlocks(found, blocks []Block, filter ecs.Bits, blockIndexes []int32) (count int) {
	for i := range blocks {
		key := blocks[i].key
		peers := blocks[i].Peers & *hot.At(filter, key>>1)
		*hot.At(blockIndexes, key), *hot.At(found, count) = int32(i), Block{peers, key}
		count += hot.BoolToInt(peers != 0)
	}
	return count
}

func (p *Packer) findBlock(key uint32) *Block {
	if blocks, index := *p.blocks, p.blockIndexes[key]; uint(index) < uint(len(blocks)) && blocks[index].key == key {
		return &blocks[index]
	}
	return nil
}

// Has reports whether the current camera has a packed link to seen.
func (p *Packer) Has(seen ecs.Slot) bool {
	others, teammates, peers := p.findBlock(uint32(seen/64*2)), p.findBlock(uint32(seen/64*2+1)), uint64(0)
	if others != nil {
		peers = others.Peers
	}
	if teammates != nil {
		peers |= teammates.Peers
	}
	return peers>>(seen%64)&1 != 0
}

// Unpack moves the current camera's packed link to seen, which must exist, into Set.Links.
func (p *Packer) Unpack(seen ecs.Slot) {
	block, bit := p.findBlock(uint32(seen/64*2)), uint64(1)<<(seen%64)
	if block == nil || block.Peers&bit == 0 {
		block = p.findBlock(uint32(seen/64*2 + 1))
	}
	index := p.blockIndexes[block.key]
	p.Table.unpack(p.set, block, bit)
	p.blockIndexes[block.key] = index // if block was emptied, it now holds the former last block
}

// Pack moves the current camera's steady-state links from Set.Links into blocks, and takes
// back the scratch slices.
func (p *Packer) Pack() {
	set, keptCount := p.set, 0
	for _, link := range set.Links {
		if link.SentMask()&^teamFlag != set.Layer || link.Is(Dirty|NeedsSnapshot|Subscribed) {
			set.Links[keptCount], keptCount = link, keptCount+1
			continue
		}
		key, bit := uint32(link.Peer()/64*2)+uint32(link.SentMask()/teamFlag), uint64(1)<<(link.Peer()%64)
		if block := p.findBlock(key); block != nil {
			block.Peers |= bit
		} else {
			p.blockIndexes[key], *p.blocks = int32(len(*p.blocks)), append(*p.blocks, Block{bit, key})
		}
	}
	p.scratchLinks, set.Links = set.Links, append(p.savedLinks[:0], set.Links[:keptCount]...)
	p.scratchLeaves, p.dirtyLinks.Leaves = p.dirtyLinks.Leaves, append(p.savedLeaves[:0], p.dirtyLinks.Leaves...)
}
