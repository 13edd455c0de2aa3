package mirror

import (
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/pack"
)

const (
	// blockSlots is how many consecutive slots are encoded together.
	blockSlots = 32
	// maxBlocksPerTick and maxEncodedPerTick bound the time that all snapshots take of one tick.
	maxBlocksPerTick  = 512
	maxEncodedPerTick = 1 << 20
)

// A chunk is a byte of these flags, and then records.
const (
	chunkIsFirst = 1 << iota
	chunkIsLast
)

// A Snapshot is one mirror's progress in receiving every entity in full. It is sent as
// chunks, each of which is applied with the update of the tick that it was encoded in.
// Blocks of slots go in any order, so snapshots that overlap in time share their encodings.
// The zero value has not started.
type Snapshot struct {
	isStarted bool
	pending   ecs.Bits // by block index
	remaining int      // the number of pending blocks
	next      ecs.Slot // no block below this is pending
}

// IsComplete reports whether the last chunk has been returned.
func (s *Snapshot) IsComplete() bool { return s.isStarted && s.remaining == 0 }

// IsFirstChunk reports whether a chunk starts a snapshot.
func IsFirstChunk(chunk []byte) bool { return len(chunk) > 0 && chunk[0]&chunkIsFirst != 0 }

// blockCache holds the blocks that have been encoded in this tick.
type blockCache struct {
	records pack.Writer
	blocks  []encodedBlock
}

type encodedBlock struct {
	index      ecs.Slot
	start, end int // in records
}

func (c *blockCache) reset() {
	c.records.Reset()
	c.blocks = c.blocks[:0]
}

func (c *blockCache) isFull() bool {
	return len(c.blocks) >= maxBlocksPerTick || len(c.records.Buf) >= maxEncodedPerTick
}

// AppendChunk appends a snapshot's next chunk, which exceeds budget bytes by at most one
// block. Call it just after Update, at most once in a tick for each snapshot.
func (s *Source) AppendChunk(dst []byte, snapshot *Snapshot, budget int) []byte {
	flagsIndex := len(dst)
	out := pack.Writer{Buf: append(dst, 0)}
	if !snapshot.isStarted {
		out.Buf[flagsIndex] |= chunkIsFirst
		s.startSnapshot(&out, snapshot)
	}
	cache := &s.cache
	for i := 0; snapshot.remaining > 0 && len(out.Buf)-flagsIndex <= budget; i++ {
		if i == len(cache.blocks) {
			if cache.isFull() {
				break
			}
			for !snapshot.pending.Has(snapshot.next) {
				snapshot.next++
			}
			s.encodeBlock(snapshot.next)
		}
		if block := cache.blocks[i]; snapshot.pending.Has(block.index) {
			out.Raw(cache.records.Buf[block.start:block.end])
			snapshot.pending.Remove(block.index)
			snapshot.remaining--
		}
	}
	if snapshot.remaining == 0 {
		out.Buf[flagsIndex] |= chunkIsLast
	}
	return out.Buf
}

// startSnapshot covers the slots in use now. Updates carry every later entity in full.
func (s *Source) startSnapshot(out *pack.Writer, snapshot *Snapshot) {
	snapshot.isStarted, snapshot.remaining = true, (s.world.Slots()+blockSlots-1)/blockSlots
	for index := range ecs.Slot(snapshot.remaining) {
		snapshot.pending.Add(index)
	}
	for _, ref := range s.visibility.Tombstones() {
		if s.world.Slot(ref) == 0 && s.visibility.IsRefHidden(ref) {
			s.writeVeil(beginRecord(out, recordTombstone, ref), ref)
		}
	}
}

func (s *Source) encodeBlock(index ecs.Slot) {
	records := &s.cache.records
	start := len(records.Buf)
	for slot := index * blockSlots; slot < (index+1)*blockSlots; slot++ {
		if s.replicated.Has(slot) {
			s.writeFullEntity(records, slot)
		}
	}
	s.cache.blocks = append(s.cache.blocks, encodedBlock{index, start, len(records.Buf)})
}
