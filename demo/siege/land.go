package siege

import (
	"math/rand/v2"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
)

// Scenery is a static object.
//
//attr:component 20
type Scenery struct {
	attr.Node
	kind  SceneryKind `attr:"1"`
	yield uint16      `attr:"2,layer1"`
}

// A SceneryKind says what an object is, and so from how far it is seen.
type SceneryKind uint8

// The kinds of scenery.
const (
	Tree SceneryKind = 1 + iota
	Mine
	Town
)

// Land generates walls, bushes and scenery from the world's seed, evenly over the map. A
// map file replaces the walls and bushes. Those are generated again in every run, and the
// scenery is saved.
type Land struct {
	Objects int `toml:"objects" min:"0" max:"16000000" restart:"true" doc:"Trees, mines and towns on the map of a new world."`

	objectCount int // the number of Scenery entities in the world
}

// IgnoredSettings tells the server when Objects has no effect.
func (l *Land) IgnoredSettings(*ecs.World) map[string]string {
	return reportIfIgnored("objects", l.Objects, l.objectCount)
}

// Setup implements ecs.System.
func (l *Land) Setup(w *ecs.World) {
	const minPlotSide = 40 * Metre
	var plots []space.Rect
	world := w.Bounds()
	extent := world.Max.Minus(world.Min)
	size := space.Point{X: max(minPlotSide, extent.X/1000), Y: max(minPlotSide, extent.Y/1000)}
	for y := world.Min.Y; y <= world.Max.Y; y += size.Y {
		for x := world.Min.X; x <= world.Max.X; x += size.X {
			plots = append(plots, space.Rect{Min: space.Point{X: x, Y: y}, Max: world.Clamp(space.Point{X: x + size.X - 1, Y: y + size.Y - 1})})
		}
	}
	if ground := w.Resource[components.Terrain](); !ground.Loaded() {
		ground.UseOpen(max(2*Metre, max(extent.X, extent.Y)/terrain.MaxSide+1))
		for _, area := range plots {
			// A saved world's terrain is reproduced only while these calls consume the
			// same random numbers.
			ground.Fill(randomRect(w.Rand(), area), terrain.Bush)
			ground.Fill(randomRect(w.Rand(), area), terrain.Wall)
		}
		connectCamps(ground, world)
	}
	// The objects use a separate generator, so that their count does not change the
	// battle.
	random := rand.New(rand.NewPCG(w.Rand().Uint64(), 0))
	for range w.Each[Scenery]() {
		l.objectCount++
	}
	w.Resource[components.Saves]().Once("scenery", func() {
		for i := range l.Objects {
			spawnScenery(w, random, randomPoint(random, plots[int64(i)*int64(len(plots))/int64(l.Objects)]))
		}
		l.objectCount = l.Objects
	})
}

// connectCamps opens the camps, and joins all open cells of the field to the first camp.
// It scans by rows, so every earlier open cell is connected, and a corridor from a
// disconnected cell to the left and then up ends at the first of those.
func connectCamps(ground *components.Terrain, world space.Rect) {
	openCell := func(p space.Point) { ground.Fill(space.Rect{Min: p, Max: p}, terrain.Open) }
	for _, camp := range campPositions(world) {
		openCell(camp)
	}
	field, cellSize := Field(world), ground.CellSize()
	for y := field.Min.Y; y < field.Max.Y+cellSize; y += cellSize {
		for x := field.Min.X; x < field.Max.X+cellSize; x += cellSize {
			p := field.Clamp(space.Point{X: x, Y: y})
			for ground.At(p) != terrain.Wall && !ground.Reachable(field.Min, p) {
				if p.X > field.Min.X {
					p.X -= cellSize
				} else {
					p.Y -= cellSize
				}
				p = field.Clamp(p)
				if ground.At(p) == terrain.Wall {
					openCell(p)
				}
			}
		}
	}
}

// randomRect returns a rectangle of 2 to 10 m a side, whose minimum corner is in within.
func randomRect(random *rand.Rand, within space.Rect) space.Rect {
	corner := randomPoint(random, within)
	side := func() int32 { return 2*Metre + random.Int32N(8*Metre) }
	return space.Rect{Min: corner, Max: space.Point{X: corner.X + side(), Y: corner.Y + side()}}
}

func spawnScenery(w *ecs.World, random *rand.Rand, position space.Point) {
	kind, layers := Tree, components.Ground
	if roll := random.IntN(500); roll == 0 {
		kind, layers = Town, components.AllLayers
	} else if roll < 50 {
		kind, layers = Mine, components.Ground|components.Battlefield
	}
	w.Spawn(components.At(position).On(layers), &Scenery{kind: kind, yield: uint16(1 + random.IntN(1000))})
}
