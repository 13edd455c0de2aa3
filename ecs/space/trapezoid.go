package space

import (
	"errors"
	"fmt"
	"math"
)

// MaxCorner is how far from the origin a Trapezoid's corner may lie, on either
// axis. A camera that looks at the horizon shows far more than the map.
const MaxCorner = 1 << 29

// A Trapezoid is the ground that a camera shows: any convex shape of four
// corners. The zero value contains nothing.
type Trapezoid struct {
	corners [4]Point
	edges   [4]edge
}

// An edge is a half-plane: it contains a Point if x·X + y·Y > limit.
type edge struct{ x, y, limit int64 }

// NewTrapezoid takes corners in order round the shape, in either direction.
func NewTrapezoid(corners [4]Point) (Trapezoid, error) {
	t, left, right := Trapezoid{corners: corners}, 0, 0
	for i, a := range corners {
		if max(a.X, a.Y) > MaxCorner || min(a.X, a.Y) < -MaxCorner {
			return Trapezoid{}, fmt.Errorf("a corner must lie within %d units of the origin", MaxCorner)
		}
		if turn := cross(a, corners[(i+1)%4], corners[(i+2)%4]); turn > 0 {
			left++
		} else if turn < 0 {
			right++
		}
	}
	if left != 4 && right != 4 {
		return Trapezoid{}, errors.New("the four corners must go in order round a convex shape, with no three in a line")
	}
	for i, a := range corners {
		b := corners[(i+1)%4]
		if right == 4 {
			a, b = b, a
		}
		x, y := int64(a.Y)-int64(b.Y), int64(b.X)-int64(a.X)
		t.edges[i] = edge{x, y, x*int64(a.X) + y*int64(a.Y) - 1}
	}
	return t, nil
}

// cross returns twice the signed area of a triangle.
func cross(a, b, c Point) int64 {
	return (int64(b.X)-int64(a.X))*(int64(c.Y)-int64(a.Y)) - (int64(b.Y)-int64(a.Y))*(int64(c.X)-int64(a.X))
}

// Corners returns the corners as they were given.
func (t *Trapezoid) Corners() [4]Point { return t.corners }

// IsEmpty reports whether t is the zero value.
func (t *Trapezoid) IsEmpty() bool { return t.edges[0] == edge{} }

// Bounds returns a rectangle around t.
func (t *Trapezoid) Bounds() Rect {
	box := Rect{t.corners[0], t.corners[0]}
	for _, c := range t.corners[1:] {
		box = box.Union(Rect{c, c})
	}
	return box
}

// Contains reports whether p is in t or on its edge. It is exact, and does not branch.
func (t *Trapezoid) Contains(p Point) bool {
	x, y, e := int64(p.X), int64(p.Y), &t.edges
	return (e[0].limit-e[0].x*x-e[0].y*y)&(e[1].limit-e[1].x*x-e[1].y*y)&(e[2].limit-e[2].x*x-e[2].y*y)&(e[3].limit-e[3].x*x-e[3].y*y) < 0
}

// Overlaps returns false if r lies wholly outside one of t's edges.
func (t *Trapezoid) Overlaps(r Rect) bool {
	for i := range t.edges {
		e := &t.edges[i]
		if max(e.x*int64(r.Min.X), e.x*int64(r.Max.X))+max(e.y*int64(r.Min.Y), e.y*int64(r.Max.Y)) <= e.limit {
			return false
		}
	}
	return true
}

// Area returns the area, in square units.
func (t *Trapezoid) Area() float64 {
	c := &t.corners
	return math.Abs(float64(cross(c[0], c[1], c[2])+cross(c[0], c[2], c[3]))) / 2
}

// Size returns the side of a square of the same area. A long, thin shape counts
// as larger than its area, so that a sliver cannot reach across the map.
func (t *Trapezoid) Size() float64 {
	const maxElongation = 8 // the squared length over the area; a square has 2
	var maxLengthSquared int64
	for i, a := range t.corners {
		maxLengthSquared = max(maxLengthSquared, a.DistanceSquared(t.corners[(i+1)%4]), a.DistanceSquared(t.corners[(i+2)%4]))
	}
	return math.Sqrt(max(t.Area(), float64(maxLengthSquared)/maxElongation))
}

// Center returns where the diagonals cross, which is the middle of the screen.
func (t *Trapezoid) Center() Point {
	c := &t.corners
	if t.IsEmpty() {
		return Point{}
	}
	near, far := float64(cross(c[1], c[3], c[0])), float64(cross(c[3], c[1], c[2]))
	return interpolate(c[0], c[2], near/(near+far))
}

// Scaled returns t grown or shrunk about its Center. It is empty if whole units
// cannot hold the result.
func (t *Trapezoid) Scaled(factor float64) Trapezoid {
	center, corners := t.Center(), t.corners
	for i, corner := range corners {
		corners[i] = interpolate(center, corner, factor)
	}
	scaled, _ := NewTrapezoid(corners)
	return scaled
}

func interpolate(from, to Point, fraction float64) Point {
	step := func(from, to int32) int32 {
		return int32(min(max(float64(from)+math.Round(fraction*(float64(to)-float64(from))), -2*MaxCorner), 2*MaxCorner))
	}
	return Point{step(from.X, to.X), step(from.Y, to.Y)}
}

// EdgeDistance returns how far p is from the outline, on either side of it.
func (t *Trapezoid) EdgeDistance(p Point) float64 {
	nearest := math.Inf(1)
	for i, a := range t.corners {
		b := t.corners[(i+1)%4]
		x, y, alongX, alongY := float64(p.X-a.X), float64(p.Y-a.Y), float64(b.X-a.X), float64(b.Y-a.Y)
		fraction := (x*alongX + y*alongY) / (alongX*alongX + alongY*alongY)
		if fraction < 0 {
			fraction = 0
		} else if fraction > 1 {
			fraction = 1
		}
		x, y = x-fraction*alongX, y-fraction*alongY
		if squared := x*x + y*y; squared < nearest {
			nearest = squared
		}
	}
	return math.Sqrt(nearest)
}

// Within reports whether p is in t, or at most margin outside it.
func (t *Trapezoid) Within(p Point, margin float64) bool {
	return t.Contains(p) || t.EdgeDistance(p) <= margin
}
