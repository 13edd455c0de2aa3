// Package mapfile reads terrain from Tiled's TMX files and from MovingAI's maps,
// and the queries of MovingAI's scenarios.
package mapfile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/textfile"
)

// MaxFileBytes is the maximum size of a map, tileset or scenario file.
const MaxFileBytes = 128 << 20

// A File is a loaded map.
type File struct {
	Map                   *terrain.Map
	TileWidth, TileHeight int // in pixels; 0 in a MovingAI map
}

// Load reads the TMX or MovingAI map at path. names applies only to a TMX map.
func Load(path string, names Names) (*File, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the map: %w", err)
	}
	var file *File
	switch {
	case startsWith(text, "<"):
		file, err = readTMX(text, filepath.Dir(path), names)
	case startsWith(text, "{"):
		err = errors.New(`JSON maps are not supported: in Tiled, use File > Save As with the type "Tiled map files (*.tmx)"`)
	default:
		file, err = readMovingAI(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func startsWith(text []byte, prefix string) bool {
	return bytes.HasPrefix(bytes.TrimSpace(text), []byte(prefix))
}

// readText reads a file in UTF-8, or in UTF-16 with a byte-order mark.
func readText(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", path)
	}
	return textfile.Read(path, "map, tileset or query file", MaxFileBytes)
}
