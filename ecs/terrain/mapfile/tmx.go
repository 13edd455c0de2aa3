package mapfile

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/lafriks/go-tiled"

	"github.com/throng-go/throng/ecs/terrain"
)

func readTMX(text []byte, dir string, names Names) (*File, error) {
	if err := validateMetadata(text); err != nil {
		return nil, err
	}
	source, err := tiled.LoadReader(dir, bytes.NewReader(text), tiled.WithFileSystem(externalFS{}))
	if errors.Is(err, tiled.ErrInvalidDecodedTileCount) {
		err = errors.New("a layer has more or fewer tiles than the map's width and height call for")
	}
	if err != nil {
		return nil, err
	}
	r := rasterizer{
		Names: names, seenNames: map[string]bool{}, source: source,
		cells: make([]terrain.Kind, source.Width*source.Height), tileKinds: map[*tiled.Tileset]map[uint32]terrain.Kind{},
	}
	err = r.rasterizeGroup(&tiled.Group{Layers: source.Layers, ObjectGroups: source.ObjectGroups, Groups: source.Groups}, layerContext{})
	if err == nil {
		err = r.validateNames()
	}
	if err != nil {
		return nil, err
	}
	cells := terrain.Draw(source.Width, source.Height, func(x, y int) terrain.Kind { return r.cells[y*source.Width+x] })
	return &File{cells, source.TileWidth, source.TileHeight}, nil
}

// A rasterizer converts the layers of a TMX map to cells.
type rasterizer struct {
	classifier
	source    *tiled.Map
	cells     []terrain.Kind
	tileKinds map[*tiled.Tileset]map[uint32]terrain.Kind
}

// A layerContext is what a layer's or group's contents inherit from it.
type layerContext struct {
	kind terrain.Kind
	x, y float64 // the offset, in pixels
}

func (r *rasterizer) rasterizeGroup(g *tiled.Group, outer layerContext) error {
	inherited := layerContext{r.classify(outer.kind, g.Name, g.Class, g.Properties), outer.x + g.OffsetX, outer.y + g.OffsetY}
	for _, l := range g.Layers {
		r.rasterizeTileLayer(l, layerContext{r.classify(inherited.kind, l.Name, l.Class, l.Properties), inherited.x + l.OffsetX, inherited.y + l.OffsetY})
	}
	for _, l := range g.ObjectGroups {
		if err := r.rasterizeObjectLayer(l, layerContext{r.classify(inherited.kind, l.Name, l.Class, l.Properties), inherited.x + l.OffsetX, inherited.y + l.OffsetY}); err != nil {
			return fmt.Errorf("layer %.80q: %w", l.Name, err)
		}
	}
	for _, inner := range g.Groups {
		if err := r.rasterizeGroup(inner, inherited); err != nil {
			return err
		}
	}
	return nil
}

// pixelsToCells converts x and y from pixels to cells, clamped to ±MaxSide to avoid
// overflow.
func (r *rasterizer) pixelsToCells(x, y float64, round func(float64) float64) (column, row int) {
	convert := func(pixels float64, tile int) int {
		return int(min(max(round(pixels/float64(tile)), -terrain.MaxSide), terrain.MaxSide))
	}
	return convert(x, r.source.TileWidth), convert(y, r.source.TileHeight)
}

func (r *rasterizer) mergeCell(x, y int, kind terrain.Kind) {
	if x >= 0 && x < r.source.Width && y >= 0 && y < r.source.Height {
		cell := &r.cells[y*r.source.Width+x]
		*cell = mergeKinds(*cell, kind)
	}
}

func (r *rasterizer) rasterizeTileLayer(layer *tiled.Layer, inherited layerContext) {
	left, top := r.pixelsToCells(inherited.x, inherited.y, math.Round)
	for i, tile := range layer.Tiles {
		if !tile.Nil {
			r.mergeCell(left+i%r.source.Width, top+i/r.source.Width, mergeKinds(inherited.kind, r.classifyTile(tile)))
		}
	}
}

func (r *rasterizer) classifyTile(tile *tiled.LayerTile) terrain.Kind {
	kinds, known := r.tileKinds[tile.Tileset]
	if !known {
		kinds = map[uint32]terrain.Kind{}
		for _, t := range tile.Tileset.Tiles {
			kinds[t.ID] = r.classify(terrain.Open, "", t.Class, t.Properties)
		}
		r.tileKinds[tile.Tileset] = kinds
	}
	return kinds[tile.ID]
}

func (r *rasterizer) rasterizeObjectLayer(layer *tiled.ObjectGroup, inherited layerContext) error {
	if err := layer.DecodeObjectGroup(r.source); err != nil { // go-tiled skips the layers in groups
		return err
	}
	for _, o := range layer.Objects {
		kind, err := r.classifyObject(o, inherited.kind)
		if err != nil {
			return err
		}
		if kind == terrain.Open {
			continue
		}
		if !isRectangle(o) {
			return fmt.Errorf("object %d marks terrain, but is not a plain upright rectangle: in Tiled, redraw it with rectangles or on a tile layer", o.ID)
		}
		left, top := r.pixelsToCells(inherited.x+o.X, inherited.y+o.Y, math.Floor)
		right, bottom := r.pixelsToCells(inherited.x+o.X+o.Width, inherited.y+o.Y+o.Height, math.Ceil)
		for y := max(top, 0); y < min(bottom, r.source.Height); y++ {
			for x := max(left, 0); x < min(right, r.source.Width); x++ {
				r.mergeCell(x, y, kind)
			}
		}
	}
	return nil
}

func (r *rasterizer) classifyObject(o *tiled.Object, layer terrain.Kind) (terrain.Kind, error) {
	kind := r.classify(layer, o.Name, o.Class, o.Properties)
	if o.Template != nil && o.Template.Object != nil {
		kind = r.classify(kind, o.Template.Object.Name, o.Template.Object.Class, o.Template.Object.Properties)
	}
	tile, err := r.source.TileGIDToTile(o.GID)
	if err == nil && !tile.Nil {
		kind = mergeKinds(kind, r.classifyTile(tile))
	}
	return kind, err
}

func isRectangle(o *tiled.Object) bool {
	return o.Width > 0 && o.Height > 0 && o.Rotation == 0 && o.GID == 0 && o.Text == nil && o.TemplateSource == "" &&
		len(o.Ellipses)+len(o.Polygons)+len(o.PolyLines) == 0
}
