package space

import "github.com/throng-go/throng/internal/hot"

// A Slot is an entity's index in dense tables. Slot 0 is no entity.
type Slot uint32

// MaxRegions bounds a grid's memory. A region size that would need more regions
// is doubled until it fits, which changes no result.
const MaxRegions = 1 << 20

// A Grid is a spatial index that divides the map into equal square regions and lists the slots
// in each. Insertion and removal take constant time.
type Grid struct {
	bounds    Rect
	size      int32
	columns   int32
	regions   [][]Slot
	points    []Point
	locations []gridLocation
}

// A gridLocation is a slot's region and its index in that region's list.
type gridLocation struct {
	region int32 // plus one, so that zero is absent
	index  int32
}

// NewGrid returns an empty grid over a map.
func NewGrid(bounds Rect, regionSize int32) *Grid {
	extent := bounds.Max.Minus(bounds.Min)
	count := func() int64 { return int64(extent.X/regionSize+1) * int64(extent.Y/regionSize+1) }
	for count() > MaxRegions {
		regionSize *= 2
	}
	return &Grid{
		bounds: bounds, size: regionSize, columns: extent.X/regionSize + 1, regions: make([][]Slot, count()),
		points: []Point{{-4 * MaxSide, -4 * MaxSide}}, locations: []gridLocation{{}},
	}
}

// Put adds a member at a point on the map, or moves it there.
func (g *Grid) Put(slot Slot, p Point) {
	if int(slot) >= len(g.points) {
		g.points, g.locations = hot.Extend(g.points, int(slot)+1), hot.Extend(g.locations, int(slot)+1)
	}
	g.points[slot], p = p, p.Minus(g.bounds.Min)
	region := int32(uint32(p.Y)/uint32(g.size))*g.columns + int32(uint32(p.X)/uint32(g.size))
	if g.locations[slot].region == region+1 {
		return
	}
	g.Remove(slot)
	g.locations[slot] = gridLocation{region + 1, int32(len(g.regions[region]))}
	g.regions[region] = append(g.regions[region], slot)
}

// Remove removes slot from the grid, if it is a member.
func (g *Grid) Remove(slot Slot) {
	if !g.Has(slot) {
		return
	}
	location := g.locations[slot]
	members := g.regions[location.region-1]
	last := members[len(members)-1]
	members[location.index], g.locations[last].index = last, location.index
	g.regions[location.region-1], g.locations[slot] = members[:len(members)-1], gridLocation{}
}

// Has reports whether slot is a member.
func (g *Grid) Has(slot Slot) bool {
	return int(slot) < len(g.locations) && g.locations[slot].region != 0
}

// Point returns where a member is.
func (g *Grid) Point(slot Slot) Point { return g.points[slot] }

// Points returns every member's point by slot, for hot loops.
// Slot 0 is farther from the map than any view reaches.
func (g *Grid) Points() []Point { return g.points }

// Regions appends to dst the member list of each non-empty region that shape overlaps. The
// lists belong to the grid, and are valid until it changes.
func (g *Grid) Regions[S Shape](dst [][]Slot, shape S) [][]Slot {
	box := shape.Bounds()
	first, last := g.bounds.Clamp(box.Min).Minus(g.bounds.Min), g.bounds.Clamp(box.Max).Minus(g.bounds.Min)
	for row := first.Y / g.size; row <= last.Y/g.size; row++ {
		for column := first.X / g.size; column <= last.X/g.size; column++ {
			members := g.regions[row*g.columns+column]
			corner := Point{column * g.size, row * g.size}.Plus(g.bounds.Min)
			if len(members) > 0 && shape.Overlaps(Rect{corner, Point{corner.X + g.size - 1, corner.Y + g.size - 1}}) {
				dst = append(dst, members)
			}
		}
	}
	return dst
}
