package terrain_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

// testMap is a Tiled map whose bottom right cell is enclosed by walls.
const testMap = `<map orientation="orthogonal" width="5" height="3" tilewidth="32" tileheight="32">
<tileset firstgid="1" name="t"/>
<layer name="Walls"><data encoding="csv">
0,1,0,0,0,
0,1,0,1,1,
0,0,0,1,0
</data></layer></map>`

func newPoint(x, y int32) space.Point { return space.Point{X: x, Y: y} }

func withMap(t *testing.T, text string, settings ...string) throng.Option {
	path := filepath.Join(t.TempDir(), "test.tmx")
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return throng.Set(append(settings, "systems.terrain.map="+path)...)
}

func TestTerrain_MarchOnTiledMapArrivesOrIsUnreachable(t *testing.T) {
	s := throngtest.NewServer(t, withMap(t, testMap))
	expect.Equal(t, s.World.Bounds().Max, newPoint(159, 95))
	var ends []error
	components.OnMarchEnd(s.World, func(_ ecs.Ref, err error) { ends = append(ends, err) })
	unit := components.At(newPoint(3, 3))
	s.World.Spawn(unit)
	for _, goal := range []space.Point{newPoint(150, 7), newPoint(150, 90)} {
		unit.March(goal, 50)
		s.Run(10 * time.Second)
		expect.Equal(t, unit.Point(), newPoint(150, 7))
	}
	expect.Equal(t, ends, []error{nil, components.ErrUnreachable})
}

func TestTerrain_MapIsLoadedBeforeGameSetup(t *testing.T) {
	var seen terrain.Kind
	readTerrain := ecs.SetupFunc(func(w *ecs.World) { seen = w.Resource[components.Terrain]().At(newPoint(100, 0)) })
	throngtest.NewServer(t, throng.Game("game", throng.Use("look", readTerrain)), withMap(t, testMap, "systems.terrain.cell_size=100", "world.width=500"))
	expect.Equal(t, seen, terrain.Wall)
}

func TestTerrain_MapOverridesDefaultWorldSize(t *testing.T) {
	s := throngtest.NewServer(t, throng.Game("game", throng.Set("world.width=9000")), withMap(t, testMap))
	expect.Equal(t, s.World.Bounds().Max, newPoint(159, 95))
}

func TestTerrain_InvalidMapFailsStartup(t *testing.T) {
	for want, option := range map[string]throng.Option{
		"systems.terrain.map: cannot read the map":     throng.Set("systems.terrain.map=absent.tmx"),
		`set walls to one of ["Walls"]`:                withMap(t, testMap, "systems.terrain.walls=wals"),
		"world.height: it is 500, but the map's is 96": withMap(t, testMap, "world.height=500"),
		"systems.terrain.cell_size: cells are square":  withMap(t, strings.Replace(testMap, `tileheight="32"`, `tileheight="16"`, 1)),
		"can be at most 3355443":                       withMap(t, testMap, "systems.terrain.cell_size=4000000"),
		"this world needs cells of at least 7":         throng.Set("world.width=50000", "systems.terrain.cell_size=6"),
	} {
		_, err := throng.NewServer(option)
		expect.Error(t, err, want)
	}
}

func TestTerrain_DisabledSystemReadsNoFile(t *testing.T) {
	s := throngtest.NewServer(t, throng.Set("systems.terrain.map=absent.tmx", "systems.terrain.enabled=false"))
	worldTerrain := s.World.Resource[components.Terrain]()
	expect.True(t, !worldTerrain.Loaded() && worldTerrain.At(newPoint(1, 1)) == terrain.Open && worldTerrain.Reachable(newPoint(0, 0), newPoint(9, 9)), "the world is not open")
}

func TestTerrain_AreaOutsideMapOrWorldIsWall(t *testing.T) {
	worldTerrain := throngtest.NewServer(t, throng.Set("world.width=95", "world.height=500")).World.Resource[components.Terrain]()
	worldTerrain.Use(terrain.New(20, 10), 10)
	expect.Equal(t, worldTerrain.At(newPoint(0, 100)), terrain.Wall)
	worldTerrain.Fill(space.Rect{Min: newPoint(0, 50), Max: newPoint(94, 50)}, terrain.Wall)
	expect.Equal(t, worldTerrain.Reachable(newPoint(94, 0), newPoint(94, 99)), false)
}

func TestTerrain_ChangeAreaCoversRenumberedBush(t *testing.T) {
	worldTerrain := throngtest.NewServer(t, throng.Set("systems.terrain.cell_size=4")).World.Resource[components.Terrain]()
	bushStrip, ends := space.Rect{Min: newPoint(0, 8), Max: newPoint(2047, 8)}, []space.Point{newPoint(0, 8), newPoint(2047, 8)}
	worldTerrain.Fill(bushStrip, terrain.Bush)
	originalBushID := worldTerrain.Bush(ends[0])
	expect.True(t, originalBushID != 0 && worldTerrain.Bush(ends[1]) == originalBushID, "the strip of bush does not have one ID")

	var areas []space.Rect
	worldTerrain.OnChange(func(area space.Rect) { areas = append(areas, area) })
	for range 2 { // the second time changes nothing
		worldTerrain.Fill(space.Rect{Min: newPoint(1000, 8), Max: newPoint(1000, 8)}, terrain.Open)
	}
	expect.Equal(t, len(areas), 1)
	expect.True(t, worldTerrain.Bush(ends[0]) != worldTerrain.Bush(ends[1]), "the two halves have the same bush ID")
	for _, end := range ends {
		expect.True(t, worldTerrain.Bush(end) == originalBushID || areas[0].Contains(end), "%v changed outside %v", end, areas[0])
	}
}
