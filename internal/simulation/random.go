package simulation

import (
	"math"
	"math/rand/v2"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
)

// pick returns the zero value if there is no choice.
func pick[T any](random *rand.Rand, choices ...T) (choice T) {
	if len(choices) > 0 {
		choice = choices[random.IntN(len(choices))]
	}
	return choice
}

func randomPoint(random *rand.Rand, area space.Rect) space.Point {
	size := area.Max.Minus(area.Min)
	return area.Min.Plus(space.Point{X: random.Int32N(size.X + 1), Y: random.Int32N(size.Y + 1)})
}

// randomCorners returns a quadrilateral of random size and orientation, which may not be
// convex.
func randomCorners(random *rand.Rand, centre space.Point) (corners [4]space.Point) {
	radius, bearing := 100*math.Pow(15, random.Float64()), 2*math.Pi*random.Float64()
	for i := range corners {
		sin, cos := math.Sincos(bearing + (float64(i)+random.Float64()/2)*math.Pi/2)
		corners[i] = centre.Plus(space.Point{X: int32(radius * cos), Y: int32(radius * sin)})
	}
	return corners
}

// randomizeTerrain fills three random patches: one open, one wall and one bush.
func randomizeTerrain(w *ecs.World, random *rand.Rand) {
	for _, kind := range []terrain.Kind{terrain.Open, terrain.Wall, terrain.Bush} {
		patch := space.Circle{Center: randomPoint(random, w.Bounds()), Radius: 20 + random.Int32N(150)}
		w.Resource[components.Terrain]().Fill(patch.Bounds(), kind)
	}
}
