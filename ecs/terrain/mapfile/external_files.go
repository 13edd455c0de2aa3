package mapfile

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io/fs"
	"path/filepath"
)

// externalFS is the fs.FS through which go-tiled opens a map's external tilesets and
// templates.
type externalFS struct{}

func (externalFS) Open(name string) (fs.File, error) {
	const embedHint = "choose Embed Tileset under the Tilesets view"
	path := filepath.FromSlash(name)
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read a tileset or template: %w; copy it there, or in Tiled %s", err, embedHint)
	}
	if startsWith(text, "{") {
		return nil, fmt.Errorf("%s is JSON, which is not supported: in Tiled, save it as .tsx (a template as .tx), or %s", path, embedHint)
	}
	if err := xml.Unmarshal(text, new(struct{})); err != nil { // go-tiled's error would not name the file
		return nil, fmt.Errorf("%s is not a tileset or template as Tiled saves it: %w", path, err)
	}
	return memoryFile{bytes.NewReader(text)}, nil
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Stat() (fs.FileInfo, error) { return nil, fs.ErrInvalid }
func (memoryFile) Close() error               { return nil }
