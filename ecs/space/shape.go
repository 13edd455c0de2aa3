// Package space holds the geometry of a world: points, shapes, movement segments, and the
// region grid that serves as its spatial index.
package space

// MaxSide is the greatest width or height of a map, in units.
const MaxSide = 1 << 24

// A Point is a position on the map, in integer units. Choose units small enough that a moving
// entity covers several in a tick.
type Point struct {
	X int32 `json:"x"`
	Y int32 `json:"y"`
}

// Plus returns p moved by q.
func (p Point) Plus(q Point) Point { return Point{p.X + q.X, p.Y + q.Y} }

// Minus returns p relative to q.
func (p Point) Minus(q Point) Point { return Point{p.X - q.X, p.Y - q.Y} }

// DistanceSquared returns the square of the distance to q.
func (p Point) DistanceSquared(q Point) int64 {
	dx, dy := int64(p.X)-int64(q.X), int64(p.Y)-int64(q.Y)
	return dx*dx + dy*dy
}

// A Shape is an area of the map.
type Shape interface {
	// Bounds returns a rectangle around the shape.
	Bounds() Rect
	// Contains reports whether p is inside the shape or on its edge.
	Contains(p Point) bool
	// Overlaps may return false only if the shape contains no point of r.
	Overlaps(r Rect) bool
}

// A Rect holds the points from Min to Max, both included.
type Rect struct{ Min, Max Point }

// Bounds returns r.
func (r Rect) Bounds() Rect { return r }

// Minus returns r relative to p.
func (r Rect) Minus(p Point) Rect { return Rect{r.Min.Minus(p), r.Max.Minus(p)} }

// Center returns the middle of r.
func (r Rect) Center() Point {
	return Point{r.Min.X + (r.Max.X-r.Min.X)/2, r.Min.Y + (r.Max.Y-r.Min.Y)/2}
}

// Contains reports whether p is in r.
func (r Rect) Contains(p Point) bool { return r.Clamp(p) == p }

// Overlaps reports whether r and s share a point.
func (r Rect) Overlaps(s Rect) bool {
	return r.Min.X <= s.Max.X && s.Min.X <= r.Max.X && r.Min.Y <= s.Max.Y && s.Min.Y <= r.Max.Y
}

// Union returns the smallest rectangle around r and s.
func (r Rect) Union(s Rect) Rect {
	return Rect{Point{min(r.Min.X, s.Min.X), min(r.Min.Y, s.Min.Y)}, Point{max(r.Max.X, s.Max.X), max(r.Max.Y, s.Max.Y)}}
}

// Clamp returns the point of r that is nearest to p.
func (r Rect) Clamp(p Point) Point {
	return Point{min(max(p.X, r.Min.X), r.Max.X), min(max(p.Y, r.Min.Y), r.Max.Y)}
}

// A Circle holds the points within Radius of Center.
type Circle struct {
	Center Point
	Radius int32
}

// Bounds returns a square around c.
func (c Circle) Bounds() Rect {
	radius := min(c.Radius, 2*MaxSide) // more would overflow, and cover no more of any map
	return Rect{Point{c.Center.X - radius, c.Center.Y - radius}, Point{c.Center.X + radius, c.Center.Y + radius}}
}

// Contains reports whether p is in c.
func (c Circle) Contains(p Point) bool {
	return c.Center.DistanceSquared(p) <= int64(c.Radius)*int64(c.Radius)
}

// Overlaps reports whether c and r share a point.
func (c Circle) Overlaps(r Rect) bool { return c.Contains(r.Clamp(c.Center)) }
