// Package terrain loads the world's map before a game's systems are set up.
package terrain

import (
	"cmp"
	"fmt"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/ecs/terrain/mapfile"
)

// System is the built-in "terrain" system. While it is disabled, no map file is read.
type System struct {
	Map      string `toml:"map" doc:"A Tiled (.tmx) or MovingAI (.map) file, which also sets the world's size; empty means open ground."`
	CellSize int32  `toml:"cell_size" min:"0" max:"16777216" doc:"Side of a cell, in units; 0 means a Tiled map's tile size, or else 32."`
	Walls    string `toml:"walls" doc:"The layer, class or bool property that marks walls in a Tiled map; empty means none."`
	Bushes   string `toml:"bushes" doc:"The same for bushes."`

	file     *mapfile.File
	cellSize int32
}

// New returns the system with its defaults.
func New() *System {
	names := mapfile.DefaultNames()
	return &System{Walls: names.Walls, Bushes: names.Bushes}
}

// Load reads the map file, and returns the size that the world must have for it.
// The server calls it once the config is complete.
func (s *System) Load(world ecs.Config) (width, height int32, err error) {
	if s.Map == "" {
		if minCellSize := (max(world.Width, world.Height)-1)/terrain.MaxSide + 1; s.CellSize != 0 && s.CellSize < minCellSize {
			err = fmt.Errorf("cell_size: a map has at most %d cells each way, so this world needs cells of at least %d", terrain.MaxSide, minCellSize)
		}
		return world.Width, world.Height, err
	}
	if s.file, err = mapfile.Load(s.Map, mapfile.Names{Walls: s.Walls, Bushes: s.Bushes}); err != nil {
		return 0, 0, fmt.Errorf("map: %w", err)
	}
	if s.CellSize == 0 && s.file.TileWidth != s.file.TileHeight {
		return 0, 0, fmt.Errorf("cell_size: cells are square, but the tiles of %s are %d×%d: choose a size", s.Map, s.file.TileWidth, s.file.TileHeight)
	}
	columns, rows := s.file.Map.Size()
	size := cmp.Or(int(s.CellSize), s.file.TileWidth, components.DefaultCellSize)
	if maxCellSize := space.MaxSide / max(columns, rows); size > maxCellSize {
		return 0, 0, fmt.Errorf("cell_size: a world is at most %d units each way, so the cells of %s can be at most %d, not %d", space.MaxSide, s.Map, maxCellSize, size)
	}
	s.cellSize = int32(size)
	return int32(columns * size), int32(rows * size), nil
}

// Setup implements ecs.System.
func (s *System) Setup(w *ecs.World) {
	switch worldTerrain := w.Resource[components.Terrain](); {
	case s.file != nil:
		worldTerrain.Use(s.file.Map, s.cellSize)
	case s.CellSize != 0:
		worldTerrain.UseOpen(s.CellSize)
	}
}
