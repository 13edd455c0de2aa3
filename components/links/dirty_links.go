package links

import (
	"math/bits"
	"slices"

	"github.com/throng-go/throng/ecs"
)

// DirtyLinks tells broadcast which of one viewer's links to examine, so that a view with few
// changes is not scanned. It is the size of one cache line.
type DirtyLinks struct {
	// Leaves lists the entities that have left the view and that the client still has.
	Leaves []ecs.Ref
	// bitmap has a bit for each index of Set.Links, modulo dirtyBitCount. In a larger set
	// several indexes share a bit, and all of them are examined.
	bitmap [dirtyWordCount]uint64
}

const (
	dirtyWordCount = 5
	dirtyBitCount  = 64 * dirtyWordCount
)

// Mark flags the link at index for broadcast to examine.
func (d *DirtyLinks) Mark(index int32) {
	bit := uint32(index) % dirtyBitCount
	d.bitmap[bit/64] |= 1 << (bit % 64)
}

// RequestScan makes broadcast examine every link of the set, marked or not.
func (s *Set) RequestScan() { s.scanRequested = true }

// TakeScanRequest reports whether RequestScan was called, and clears the request.
func (s *Set) TakeScanRequest() (requested bool) {
	requested, s.scanRequested = s.scanRequested, false
	return requested
}

// TakeIndexes appends the marked indexes below setSize to dst, and clears all marks.
func (d *DirtyLinks) TakeIndexes(dst []int32, setSize int) []int32 {
	words := d.bitmap
	d.bitmap = [dirtyWordCount]uint64{}
	const unrollCount = 4
	count := len(dst)
	dst = slices.Grow(dst, setSize+unrollCount)
	dst = dst[:cap(dst)]
	for first, i := int32(0), 0; int(first) < setSize; first, i = first+64, i+1 {
		if i == dirtyWordCount {
			i = 0
		}
		word := words[i]
		if remaining := setSize - int(first); remaining < 64 {
			word &= 1<<remaining - 1
		}
		// Indexes are written unrollCount at a time, even if fewer bits are set. That is
		// faster than a loop whose exit is mispredicted. The surplus is overwritten or cut
		// off.
		end := count + bits.OnesCount64(word)
		for ; ; count += unrollCount {
			out := dst[count : count+unrollCount : count+unrollCount]
			out[0], word = first+int32(bits.TrailingZeros64(word)), word&(word-1)
			out[1], word = first+int32(bits.TrailingZeros64(word)), word&(word-1)
			out[2], word = first+int32(bits.TrailingZeros64(word)), word&(word-1)
			out[3], word = first+int32(bits.TrailingZeros64(word)), word&(word-1)
			if word == 0 {
				break
			}
		}
		count = end
	}
	return dst[:count]
}

// MarkInViewers marks the link to slot in the DirtyLinks of every avatar that receives it.
func (t *Table) MarkInViewers(slot ecs.Slot) {
	dirtyLinks := t.DirtyLinks
	for _, link := range t.ViewerLinks(slot) {
		dirtyLinks[link.ReceivingPeer()].Mark(link.ReverseIndex())
	}
}
