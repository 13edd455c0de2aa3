package space_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
)

func triangleArea(a, b, c space.Point) float64 {
	return math.Abs(float64(b.X-a.X)*float64(c.Y-a.Y)-float64(b.Y-a.Y)*float64(c.X-a.X)) / 2
}

// A point is in a convex shape if its triangles with the edges just fill the shape.
func TestTrapezoid_ContainsIsExact(t *testing.T) {
	const side = 12
	rapid.Check(t, func(t *rapid.T) {
		corner := func(x, y int32) space.Point {
			return space.Point{X: x + rapid.Int32Range(0, side/2).Draw(t, "x"), Y: y + rapid.Int32Range(0, side/2).Draw(t, "y")}
		}
		c := [4]space.Point{corner(0, 0), corner(side/2, 0), corner(side/2, side/2), corner(0, side/2)}
		if rapid.Bool().Draw(t, "clockwise") {
			c[1], c[3] = c[3], c[1]
		}
		shape, err := space.NewTrapezoid(c)
		for x := range int32(side + 1) {
			for y := range int32(side + 1) {
				p := space.Point{X: x, Y: y}
				inside := err == nil && triangleArea(p, c[0], c[1])+triangleArea(p, c[1], c[2])+triangleArea(p, c[2], c[3])+triangleArea(p, c[3], c[0]) == shape.Area()
				expect.Equal(t, shape.Contains(p), inside)
				expect.True(t, !inside || shape.Overlaps(space.Rect{Min: p, Max: space.Point{X: x + 3, Y: y + 1}}) && shape.Bounds().Contains(p), "%v is missed", p)
			}
		}
	})
}

func TestTrapezoid_AreaSizeCenterAndEdgeDistance(t *testing.T) {
	shape, err := space.NewTrapezoid([4]space.Point{{X: -10}, {X: 10}, {X: 30, Y: 40}, {X: -30, Y: 40}})
	expect.NoError(t, err)
	half := shape.Scaled(0.5)
	expect.Equal(t, shape.Area(), 1600)
	expect.Equal(t, shape.Size(), 40)
	expect.Equal(t, half.Size(), 20)
	expect.Equal(t, shape.Center(), space.Point{Y: 10})
	expect.Equal(t, shape.EdgeDistance(space.Point{Y: 3}), 3)
	expect.Equal(t, shape.EdgeDistance(space.Point{X: 33, Y: 44}), 5)

	const maxCorner = space.MaxCorner
	huge, err := space.NewTrapezoid([4]space.Point{{X: -maxCorner, Y: -maxCorner}, {X: maxCorner, Y: -maxCorner}, {X: maxCorner, Y: maxCorner}, {X: -maxCorner, Y: maxCorner}})
	expect.NoError(t, err)
	expect.Equal(t, huge.Size(), 2.0*maxCorner)
	expect.Equal(t, huge.Contains(space.Point{X: space.MaxSide}), true)
}
