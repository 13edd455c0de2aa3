package space_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
)

func TestGrid_MatchesBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		corner := space.Point{X: rapid.Int32Range(0, 3000).Draw(t, "x"), Y: rapid.Int32Range(0, 3000).Draw(t, "y")}
		grid := space.NewGrid(space.Rect{Max: corner}, rapid.SampledFrom([]int32{7, 64, 200, 2048, space.MaxSide}).Draw(t, "size"))
		point := rapid.Custom(func(t *rapid.T) space.Point {
			return space.Point{X: rapid.Int32Range(0, corner.X).Draw(t, "x"), Y: rapid.Int32Range(0, corner.Y).Draw(t, "y")}
		})
		positions := map[space.Slot]space.Point{}
		for range 60 {
			slot := space.Slot(rapid.IntRange(1, 25).Draw(t, "slot"))
			if rapid.IntRange(0, 3).Draw(t, "op") == 0 {
				grid.Remove(slot)
				delete(positions, slot)
			} else {
				positions[slot] = point.Draw(t, "to")
				grid.Put(slot, positions[slot])
			}
		}
		circle := space.Circle{Center: point.Draw(t, "centre"), Radius: rapid.Int32Range(0, math.MaxInt32).Draw(t, "radius")}
		for _, shape := range []space.Shape{circle, space.Rect{Min: space.Point{X: -5}, Max: point.Draw(t, "max")}} {
			listed := slices.Concat(grid.Regions(nil, shape)...)
			expect.Equal(t, len(slices.Compact(slices.Sorted(slices.Values(listed)))), len(listed))
			for slot := range space.Slot(26) {
				at, isMember := positions[slot]
				expect.Equal(t, grid.Has(slot), isMember)
				expect.Equal(t, slices.Contains(listed, slot) && shape.Contains(grid.Point(slot)), isMember && shape.Contains(at))
			}
		}
	})
}

func TestGrid_RegionCountIsBounded(t *testing.T) {
	far := space.Point{X: space.MaxSide - 1, Y: space.MaxSide - 1}
	grid := space.NewGrid(space.Rect{Max: far}, 1)
	grid.Put(1, far)
	expect.Equal(t, grid.Regions(nil, space.Circle{Center: far, Radius: 1}), [][]space.Slot{{1}})
}

func TestSegment_AdvancesAtItsSpeed(t *testing.T) {
	walk := space.Segment{From: space.Point{X: 100, Y: 500}, To: space.Point{X: 400, Y: 100}, Speed: 150, Start: 10}
	expect.Equal(t, walk.At(10, 10), walk.From)
	expect.Equal(t, walk.At(11, 10), space.Point{X: 109, Y: 488})
	expect.Equal(t, walk.At(30, 20), space.Point{X: 190, Y: 380})
	expect.Equal(t, walk.At(44, 10), walk.To)
	expect.Equal(t, space.Stationary(walk.From).At(99, 10), walk.From)
}
