package camera

import (
	"math"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
)

// A sortKey orders entities, most important first. From the high bits to the low it packs the
// Standing, the squared distance and the slot, which makes every key unique. With RankBy, the
// game's importance replaces the first two.
type sortKey uint64

const (
	slotBits     = 24
	distanceBits = 38
	maxSlot      = 1<<slotBits - 1

	strangerBits = sortKey(components.Stranger) << (slotBits + distanceBits)
)

// makeKey returns the key of an entity whose Standing is Stranger, the lowest priority.
func makeKey(squaredDistance int64, shift uint8, slot ecs.Slot) sortKey {
	return strangerBits | sortKey(squaredDistance)>>(shift%64)<<slotBits | sortKey(slot)
}

// applyHysteresis makes an entity that is already in view rank about 10% nearer, so that entities
// near the cutoff do not flicker.
func applyHysteresis(squaredDistance int64) int64 { return squaredDistance * 13 >> 4 }

func (k sortKey) slot() ecs.Slot { return ecs.Slot(k & maxSlot) }

// distance returns the squared distance.
func (k sortKey) distance(shift uint8) int64 { return int64(k>>slotBits&(1<<distanceBits-1)) << shift }

// strangerDistance returns the squared distance within which a Stranger sorts before k.
func (k sortKey) strangerDistance(shift uint8) int64 {
	if k < strangerBits {
		return 0
	}
	return k.distance(shift)
}

func (k sortKey) withStanding(s components.Standing) sortKey {
	return k&^strangerBits | sortKey(s)<<(slotBits+distanceBits)
}

func (k sortKey) withImportance(importance float32) sortKey {
	if importance != importance {
		importance = float32(math.Inf(-1))
	}
	// A float's bit pattern increases with its value when positive, and decreases when negative.
	// Inverting the positive ones makes a higher importance sort first.
	bits := math.Float32bits(importance + 0)
	if bits>>31 == 0 {
		bits ^= 1<<31 - 1
	}
	return (sortKey(bits)+1)<<slotBits | sortKey(k.slot())
}

// slightlyNearer returns k with its squared distance reduced by 1/32.
func (k sortKey) slightlyNearer() sortKey { return k - sortKey(k.distance(0)/32)<<slotBits }
