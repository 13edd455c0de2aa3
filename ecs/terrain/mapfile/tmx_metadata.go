package mapfile

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"

	"github.com/throng-go/throng/ecs/terrain"
)

// MaxTiles is the maximum total of tiles in all layers of a TMX map, empty ones included.
const MaxTiles = 1 << 25

const layerFormatHint = `in Tiled, set Map > Map Properties > Tile Layer Format to "CSV" or "Base64 (zlib compressed)"`

// A mapMetadata holds the parts of a TMX file that are validated before go-tiled parses
// it: go-tiled allocates whatever size a header declares, decompresses without limit, and
// misreads infinite maps.
type mapMetadata struct {
	XMLName     xml.Name
	Orientation string `xml:"orientation,attr"`
	Infinite    bool   `xml:"infinite,attr"`
	Width       int    `xml:"width,attr"`
	Height      int    `xml:"height,attr"`
	TileWidth   int    `xml:"tilewidth,attr"`
	TileHeight  int    `xml:"tileheight,attr"`
	groupMetadata
}

type groupMetadata struct {
	Groups []groupMetadata `xml:"group"`
	Layers []layerMetadata `xml:"layer"`
}

type layerMetadata struct {
	Name string `xml:"name,attr"`
	Data struct {
		Encoding    string     `xml:"encoding,attr"`
		Compression string     `xml:"compression,attr"`
		Text        []byte     `xml:",chardata"`
		Elements    []struct{} `xml:",any"`
	} `xml:"data"`
}

func validateMetadata(text []byte) error {
	var metadata mapMetadata
	if err := xml.Unmarshal(text, &metadata); err != nil {
		return fmt.Errorf("this is not a TMX file as Tiled saves it: %w", err)
	}
	switch {
	case metadata.XMLName.Local != "map":
		return fmt.Errorf("this is a <%.40s>, not a <map>: give the map's .tmx file", metadata.XMLName.Local)
	case metadata.Infinite:
		return errors.New("infinite maps are not supported: in Tiled, clear Map > Map Properties > Infinite")
	case metadata.Orientation != "orthogonal":
		return fmt.Errorf(`the orientation %.40q is not supported: in Tiled, set Map > Map Properties > Orientation to "Orthogonal"`, metadata.Orientation)
	case min(metadata.TileWidth, metadata.TileHeight) < 1:
		return fmt.Errorf("tiles of %d×%d pixels have no area: in Tiled, set Map > Map Properties > Tile Width and Tile Height", metadata.TileWidth, metadata.TileHeight)
	}
	if err := terrain.CheckSize(metadata.Width, metadata.Height); err != nil {
		return err
	}
	layers := metadata.appendLayers(nil)
	if len(layers) > MaxTiles/(metadata.Width*metadata.Height) {
		return fmt.Errorf("%d layers of %d×%d are more than %d tiles: save a copy without the layers that are only decorative", len(layers), metadata.Width, metadata.Height, MaxTiles)
	}
	for _, layer := range layers {
		if err := layer.validateData(metadata.Width * metadata.Height); err != nil {
			return fmt.Errorf("layer %.80q: %w", layer.Name, err)
		}
	}
	return nil
}

func (g *groupMetadata) appendLayers(layers []layerMetadata) []layerMetadata {
	layers = append(layers, g.Layers...)
	for _, inner := range g.Groups {
		layers = inner.appendLayers(layers)
	}
	return layers
}

func (l *layerMetadata) validateData(tileCount int) (err error) {
	if l.Data.Encoding != "" && len(l.Data.Elements) > 0 {
		return errors.New("its data is in chunks, though the map is not infinite: save it again in Tiled")
	}
	data := base64.NewDecoder(base64.StdEncoding, bytes.NewReader(bytes.TrimSpace(l.Data.Text)))
	switch l.Data.Compression {
	case "":
		return nil
	case "gzip":
		data, err = gzip.NewReader(data)
	case "zlib":
		data, err = zlib.NewReader(data)
	default:
		return fmt.Errorf("the compression %.40q is not supported: %s", l.Data.Compression, layerFormatHint)
	}
	const tileBytes = 4
	var size int64
	if err == nil {
		size, err = io.Copy(io.Discard, io.LimitReader(data, int64(tileCount)*tileBytes+1))
	}
	switch {
	case err != nil:
		return fmt.Errorf("its data is damaged: %w", err)
	case size != int64(tileCount)*tileBytes:
		return fmt.Errorf("its data does not decompress to the map's %d tiles", tileCount)
	}
	return nil
}
