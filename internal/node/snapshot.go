package node

import (
	"bytes"
	"compress/flate"
	"io"
	"slices"

	"github.com/throng-go/throng/internal/mirror"
	"github.com/throng-go/throng/internal/pack"
	"github.com/throng-go/throng/net/cluster"
)

const (
	// minChunkBudget is the budget of a gateway that has acknowledged all its chunks.
	minChunkBudget = 32 << 10
	// maxChunkBytesPerTick bounds the chunks of all gateways together, before compression,
	// so that they delay neither the tick nor the world's other traffic.
	maxChunkBytesPerTick = 4 << 20
	// compressBelow is the budget under which the network is the bottleneck, and not the CPU.
	compressBelow = 256 << 10
)

// A snapshotFlow paces one gateway's snapshot. Its link may have as many bytes in flight as
// were acknowledged in the last half second. That window grows exponentially until the
// network is full, and then queues other messages for no more than that half second.
type snapshotFlow struct {
	mirror.Snapshot
	ackHistory []uint64 // the link's acknowledged offset in each recent tick
	chunkEnd   uint64   // the link's offset after the last chunk
	ratio      float64  // of the last compressed chunk's original size to its own
}

// computeBudget is called once in each tick, with the link's offsets.
func (f *snapshotFlow) computeBudget(acked, queued uint64, tickRate int) int {
	f.ackHistory = append(f.ackHistory, acked)
	if len(f.ackHistory) > 1+max(2, tickRate/2) {
		f.ackHistory = slices.Delete(f.ackHistory, 0, 1)
	}
	budget := int(acked-f.ackHistory[0]) - int(queued-acked)
	if acked >= f.chunkEnd {
		return max(budget, minChunkBudget)
	}
	return budget
}

// A snapshotSender writes each gateway's chunk into its batch.
type snapshotSender struct {
	source     *mirror.Source
	chunk      []byte
	compressed bytes.Buffer
	compressor *flate.Writer
}

// sendChunks starts with a different gateway in each tick, as they share maxChunkBytesPerTick.
func (s *snapshotSender) sendChunks(gateways []*gatewayConn, tick int64, tickRate int) {
	remaining := maxChunkBytesPerTick
	for i := range gateways {
		g := gateways[(int(tick%int64(len(gateways)))+i)%len(gateways)]
		if g.needsSnapshot.Swap(false) {
			g.snapshot = &snapshotFlow{ratio: 1}
		}
		if g.snapshot == nil {
			continue
		}
		acked, queued := g.Offsets()
		if budget := min(g.snapshot.computeBudget(acked, queued, tickRate), remaining); budget > 0 {
			g.snapshot.chunkEnd = queued + uint64(s.sendChunk(g, budget))
			remaining -= len(s.chunk)
		}
		if g.snapshot.IsComplete() {
			g.snapshot = nil
		}
	}
}

// sendChunk returns the size of the chunk as sent.
func (s *snapshotSender) sendChunk(g *gatewayConn, budget int) int {
	flow, isCompressed := g.snapshot, budget < compressBelow
	if isCompressed {
		budget = int(float64(budget) * flow.ratio)
	}
	s.chunk = s.source.AppendChunk(s.chunk[:0], &flow.Snapshot, budget)
	payload := s.chunk
	if isCompressed {
		payload = s.compress(s.chunk)
		flow.ratio = max(1, float64(len(s.chunk))/float64(len(payload)))
	}
	g.writeRecord(downChunk, 0, func(w *pack.Writer) {
		w.Bool(isCompressed)
		w.Bytes(payload)
	})
	return len(payload)
}

// compress returns bytes that are valid until its next call.
func (s *snapshotSender) compress(data []byte) []byte {
	if s.compressor == nil {
		s.compressor, _ = flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	}
	s.compressed.Reset()
	s.compressor.Reset(&s.compressed)
	_, _ = s.compressor.Write(data) // writing to a bytes.Buffer never fails
	_ = s.compressor.Close()
	return s.compressed.Bytes()
}

// readChunk reads a downChunk record.
func readChunk(r *pack.Reader) []byte {
	isCompressed, payload := r.Bool(), r.Binary()
	if !isCompressed {
		return payload
	}
	chunk, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(payload)), cluster.MaxBacklog))
	if err != nil {
		r.Failf("cannot decompress a snapshot chunk: %w", err)
	}
	return chunk
}

// A snapshotReceiver holds a gateway's chunks until the updates of their ticks are applied.
type snapshotReceiver struct {
	chunks []tickChunk
	// isRequested is true from a request until the first chunk that answers it is taken.
	isRequested bool
}

type tickChunk struct {
	tick int64
	data []byte
}

// takeChunk returns the chunk of a tick, or nil. skipped reports that it has discarded
// earlier chunks, whose updates were lost.
func (r *snapshotReceiver) takeChunk(tick int64) (chunk []byte, skipped bool) {
	for len(r.chunks) > 0 && r.chunks[0].tick <= tick {
		next := r.chunks[0]
		r.chunks = slices.Delete(r.chunks, 0, 1)
		if mirror.IsFirstChunk(next.data) {
			r.isRequested = false
		}
		if next.tick == tick {
			return next.data, skipped
		}
		skipped = true
	}
	return nil, skipped
}
