package camera

import (
	"math/bits"
	"slices"

	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/hot"
)

// markLinks adds all of the current camera's peers to r.linked.
func (r *searcher) markLinks() {
	blocks := r.views.PackedLinks(r.camera.slot)
	linked, markedWords := r.linked, slices.Grow(r.markedWords[:0], len(blocks))[:len(blocks)]
	for i, block := range blocks {
		linked[block.WordIndex()] |= block.Peers
		markedWords[i] = block.WordIndex()
	}
	r.markedWords = markedWords
	for _, link := range r.set.Links {
		r.mark(link.Peer())
	}
}

func (r *searcher) mark(slot ecs.Slot) {
	r.linked.Add(slot)
	r.markedWords = append(r.markedWords, uint32(slot/64))
}

func (r *searcher) unmarkAll() {
	linked := r.linked
	for _, run := range r.markedWords {
		linked[run] = 0
	}
}

// collectLinkedKeys drops the links whose peers are beyond the margin, and computes sort keys for
// the rest. Packed links within the squared distance keepDistanceSq get no key, and are only
// counted in assumedKeptCount.
func (r *searcher) collectLinkedKeys(keepDistanceSq int64) {
	cam, blocks := r.camera, r.views.PackedLinks(r.camera.slot)
	r.keys, r.slots, r.assumedKeptCount = r.keys[:0], slices.Grow(r.slots[:0], int(r.set.Count)), 0
	for _, link := range r.set.Links {
		r.slots = append(r.slots, link.Peer())
	}
	r.appendLinkKeys(r.slots, -1)
	r.unpackedEnd = len(r.keys)
	outerPeers := findPeersBeyond(r.slots[:cap(r.slots)], blocks, r.points, cam.center, min(keepDistanceSq, cam.innerRadiusSq))
	r.assumedKeptCount += int(r.set.Count) - len(r.set.Links) - len(outerPeers)
	r.appendLinkKeys(outerPeers, keepDistanceSq)
	r.linkedEnd = len(r.keys)
	r.applyPriorities(r.keys)
}

// findPeersBeyond returns the peers in blocks whose squared distance from center exceeds limit.
// scratch must be long enough for all peers.
//
//go:noinline
func findPeersBeyond(scratch []ecs.Slot, blocks []links.Block, points []space.Point, center space.Point, limit int64) []ecs.Slot {
	count, x, y := 0, int64(center.X), int64(center.Y)
	for i := range blocks {
		first := ecs.Slot(blocks[i].WordIndex() * 64)
		for peers := blocks[i].Peers; peers != 0; peers &= peers - 1 {
			slot := first + ecs.Slot(bits.TrailingZeros64(peers))
			dx, dy := int64(hot.At(points, slot).X)-x, int64(hot.At(points, slot).Y)-y
			*hot.At(scratch, count) = slot
			count += hot.BoolToInt(dx*dx+dy*dy > limit)
		}
	}
	return scratch[:count]
}

// appendLinkKeys drops the peers that are beyond the margin. Of the others, it counts those within
// keepDistanceSq and appends a sort key for the rest.
func (r *searcher) appendLinkKeys(peers []ecs.Slot, keepDistanceSq int64) {
	cam, points, count, kept := r.camera, r.points, len(r.keys), 0
	keys := slices.Grow(r.keys, len(peers))[:count+len(peers)]
	for _, slot := range peers {
		p := points[slot]
		if distance := cam.center.DistanceSquared(p); distance <= cam.innerRadiusSq || cam.shape.Within(p, cam.margin) {
			keys[count] = makeKey(applyHysteresis(distance), cam.shift, slot)
			count, kept = count+hot.BoolToInt(distance > keepDistanceSq), kept+1
		} else {
			r.drop(slot)
		}
	}
	r.assumedKeptCount += kept - (count - len(r.keys))
	r.keys = keys[:count]
}

func (r *searcher) drop(slot ecs.Slot) {
	r.dropped.Add(slot)
	r.drops = append(r.drops, slot)
}
