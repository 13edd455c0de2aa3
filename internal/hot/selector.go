package hot

import (
	"math"
	"slices"
)

// A Selector finds the k-th smallest key by quickselect. It partitions without branching,
// alternating between two reusable buffers, and so leaves its input unchanged. Keys must be
// distinct and non-zero.
type Selector[K ~uint64] struct{ buffers [2][]K }

// KthSmallest returns the count-th smallest of keys, counting from 1. It returns 0 if count
// is 0, and the maximum K if there are fewer than count keys. guess is the first pivot; the
// search is fastest if it is just below the result.
func (s *Selector[K]) KthSmallest(keys []K, count int, guess K) K {
	switch {
	case count == 0:
		return 0
	case len(keys) < count:
		return math.MaxUint64
	}
	const sortThreshold = 6
	for round := 0; len(keys) > sortThreshold; round++ {
		if round > 0 {
			guess = choosePivot(keys)
		}
		if low, high := s.Partition(keys, guess); count <= len(low) {
			keys = low
		} else {
			keys, count = high, count-len(low)
		}
	}
	var last [sortThreshold]K
	slices.Sort(last[:copy(last[:], keys)])
	return last[count-1]
}

// choosePivot returns the mean of two keys, rounded down, so that neither partition is
// empty. keys must have at least two elements.
func choosePivot[K ~uint64](keys []K) K {
	const hashMultiplier = 0x9e3779b97f4a7c15 // a multiplicative hash, so that no input order is always the worst case
	half := len(keys) / 2
	first := int(uint64(keys[0]) * hashMultiplier >> 32 * uint64(half) >> 32)
	a, b := keys[first], keys[first+half]
	return a>>1 + b>>1 + a&b&1
}

// Partition returns the keys that are at most pivot, and those above it. The results stay
// valid during the next call, and the call after that overwrites them.
func (s *Selector[K]) Partition(keys []K, pivot K) (low, high []K) {
	s.buffers[0], s.buffers[1] = s.buffers[1], slices.Grow(s.buffers[0][:0], len(keys))[:len(keys)]
	lowCount := partition(s.buffers[1], keys, pivot)
	return s.buffers[1][:lowCount], s.buffers[1][lowCount:]
}

// partition moves the keys that are at most pivot to the front of dst and the others to the
// back, and returns the count of the former. To avoid a branch it writes each key to both
// ends, and advances only one of the two indexes.
//
//go:noinline
func partition[K ~uint64](dst, keys []K, pivot K) (lowCount int) {
	highIndex := len(dst) - 1
	for _, k := range keys {
		*At(dst, lowCount), *At(dst, highIndex) = k, k
		isLow := BoolToInt(k <= pivot)
		lowCount, highIndex = lowCount+isLow, highIndex+isLow-1
	}
	return lowCount
}
