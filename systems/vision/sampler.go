package vision

import (
	"math"
	"math/rand/v2"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// A regionSampler visits every entity in the regions that overlap a circle exactly once. Every
// prefix of its order draws from each region in proportion to the region's population, so a search
// can stop as soon as it has enough candidates without biasing the result.
//
// It splits each region's members into runs of runLength, numbers the runs consecutively, and
// steps through them modulo runCount from a random start. The stride is about runCount divided by
// the golden ratio, which distributes the visits most evenly.
type regionSampler struct {
	regions                               [][]ecs.Slot
	firstRuns                             []int32 // the index of each region's first run
	runCount, runIndex, stride, remaining int32   // in runs
	batch                                 [batchRuns * runLength]ecs.Slot
}

const runLength, batchRuns = 4, 6

func (s *regionSampler) reset(grid *space.Grid, area space.Circle, random *rand.Rand) {
	s.regions, s.firstRuns, s.runCount = grid.Regions(s.regions[:0], area), s.firstRuns[:0], 0
	for _, members := range s.regions {
		s.firstRuns = append(s.firstRuns, s.runCount)
		s.runCount += int32((len(members) + runLength - 1) / runLength)
	}
	s.remaining = s.runCount
	if s.runCount == 0 {
		return
	}
	s.runIndex, s.stride = random.Int32N(s.runCount), int32(float64(s.runCount)/math.Phi)
	for gcd(s.stride, s.runCount) != 1 { // a common factor would skip runs
		s.stride++
	}
}

// nextBatch returns the next entities, or an empty slice after the last. Batching lets the
// caller's cache misses overlap.
func (s *regionSampler) nextBatch() []ecs.Slot {
	batch, firstRuns := s.batch[:0], s.firstRuns
	for range min(batchRuns, s.remaining) {
		s.runIndex, s.remaining = s.runIndex+s.stride-s.runCount, s.remaining-1
		s.runIndex += s.runCount & (s.runIndex >> 31)
		// Branchless binary search: a branch on the data would be mispredicted half the time.
		region := 0
		for span := len(firstRuns); span > 1; span -= span >> 1 {
			region += span >> 1 &^ int((s.runIndex-firstRuns[region+span>>1])>>31)
		}
		if rest := s.regions[region][(s.runIndex-firstRuns[region])*runLength:]; len(rest) >= runLength {
			batch = append(batch, rest[0], rest[1], rest[2], rest[3])
		} else {
			batch = append(batch, rest...)
		}
	}
	return batch
}

func gcd(a, b int32) int32 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
