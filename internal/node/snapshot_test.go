package node

import (
	"testing"

	"github.com/throng-go/throng/internal/expect"
)

func TestSnapshotFlow_FillsTheNetworkWithABoundedQueue(t *testing.T) {
	const tickRate, tickCount = 10, 100
	for _, bytesPerTick := range []uint64{40 << 10, 100 << 10, 10 << 20} {
		var (
			flow          snapshotFlow
			acked, queued uint64
		)
		for range tickCount {
			if budget := flow.computeBudget(acked, queued, tickRate); budget > 0 {
				queued += uint64(budget)
				flow.chunkEnd = queued
			}
			expect.True(t, queued-acked <= bytesPerTick*tickRate/2, "%d bytes are queued, at %d a tick", queued-acked, bytesPerTick)
			acked = min(queued, acked+bytesPerTick)
		}
		expect.True(t, acked > bytesPerTick*tickCount*8/10, "%d bytes were sent, at %d a tick", acked, bytesPerTick)
	}
}
