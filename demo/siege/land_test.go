package siege_test

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

// floodFill returns the cells that are joined by their sides to start's. It uses only
// Terrain.At, so it is independent of Terrain.Reachable.
func floodFill(w *ecs.World, start space.Point) map[space.Point]bool {
	ground := w.Resource[components.Terrain]()
	size, visited := ground.CellSize(), map[space.Point]bool{}
	for stack := []space.Point{getCellOrigin(w, start)}; len(stack) > 0; {
		cell := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if visited[cell] || !w.Bounds().Contains(cell) || ground.At(cell) == terrain.Wall {
			continue
		}
		visited[cell] = true
		for _, step := range []space.Point{{X: size}, {X: -size}, {Y: size}, {Y: -size}} {
			stack = append(stack, cell.Plus(step))
		}
	}
	return visited
}

func getCellOrigin(w *ecs.World, p space.Point) space.Point {
	size, offset := w.Resource[components.Terrain]().CellSize(), p.Minus(w.Bounds().Min)
	return p.Minus(space.Point{X: offset.X % size, Y: offset.Y % size})
}

func TestLand_EveryCampIsReachableFromAllOpenGround(t *testing.T) {
	for _, test := range []struct {
		name      string
		config    ecs.Config
		seedCount int64
	}{
		{"battlefield", ecs.Config{Width: 1000, Height: 1000, Origin: space.Point{X: 20_499, Y: 22_099}}, 500},
		{"siege", ecs.Config{Width: 2900, Height: 2530}, 60},
	} {
		for seed := int64(1); seed <= test.seedCount; seed++ {
			test.config.Seed, test.config.TickRate, test.config.Workers = seed, 10, 1
			w := ecs.NewWorld(test.config, slog.Default())
			new(siege.Land).Setup(w)
			ground, field := w.Resource[components.Terrain](), siege.Field(w.Bounds())
			reached, wallCount := floodFill(w, field.Min), 0
			for _, camp := range []space.Point{field.Min, field.Max, {X: field.Min.X, Y: field.Max.Y}, {X: field.Max.X, Y: field.Min.Y}} {
				expect.True(t, reached[getCellOrigin(w, camp)], "%s, seed %d: the camp at %v is cut off", test.name, seed, camp)
			}
			for y := field.Min.Y; y <= field.Max.Y; y += ground.CellSize() {
				for x := field.Min.X; x <= field.Max.X; x += ground.CellSize() {
					if p := (space.Point{X: x, Y: y}); ground.At(p) == terrain.Wall {
						wallCount++
					} else if !reached[getCellOrigin(w, p)] {
						t.Fatalf("%s, seed %d: open ground at %v is cut off from the camps", test.name, seed, p)
					}
				}
			}
			expect.True(t, wallCount > 10, "%s, seed %d: the field has only %d wall cells", test.name, seed, wallCount)
		}
	}
}

func TestLand_RetreatEndsBesideACampThatAMapWallsIn(t *testing.T) {
	s, c := startSmallSiege(t, "systems.combat.enabled=false", "systems.tactics.enabled=false")
	clearTerrain(s).Fill(space.Rect{Max: space.Point{X: 59, Y: 59}}, terrain.Wall)
	_, army, position := getArmy(s, c, 0)
	army.SetTroops(5)
	position.Teleport(space.Point{X: 200, Y: 200})
	expect.NoError(t, c.Do(siege.Retreat, siege.RetreatOrder{}))
	s.Run(6 * time.Second)
	expect.Equal(t, army.Troops(), 10_000)
	expect.True(t, position.Point().X < 80 && position.Point().Y < 80, "the army stopped at %v", position.Point())
}

// listWalls returns the centres of the wall cells.
func listWalls(w *ecs.World) (walls []space.Point) {
	ground := w.Resource[components.Terrain]()
	size := ground.CellSize()
	for y := size / 2; y <= w.Bounds().Max.Y; y += size {
		for x := size / 2; x <= w.Bounds().Max.X; x += size {
			if p := (space.Point{X: x, Y: y}); ground.At(p) == terrain.Wall {
				walls = append(walls, p)
			}
		}
	}
	return walls
}

func TestLand_SavedWorldKeepsItsWalls(t *testing.T) {
	data := throngtest.Data(t)
	start := func(seed int) *throngtest.Server {
		return startPeacefulSiege(t, data, throng.Set(fmt.Sprint("world.seed=", seed), "systems.battlefields.count=0"))
	}
	s := start(1)
	s.World.Resource[components.Terrain]().Fill(space.Rect{Max: space.Point{X: 500, Y: 30}}, terrain.Wall)
	want := listWalls(s.World)
	for _, seed := range []int{1, 2} {
		s.Stop()
		s = start(seed)
		expect.True(t, fmt.Sprint(listWalls(s.World)) == fmt.Sprint(want), "with world.seed=%d the saved world has other walls", seed)
	}
}
