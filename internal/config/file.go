package config

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/throng-go/throng/internal/textfile"
)

// MaxFileBytes is the largest config file that Load reads.
const MaxFileBytes = 256 << 10

// A file holds the contents last read from a path.
type file struct {
	text   []byte
	isPipe bool // so it cannot be read again
}

func readFile(path string) (file, error) {
	text, err := textfile.Read(path, "config file", MaxFileBytes)
	if err != nil {
		return file{}, fmt.Errorf("cannot read the config: %w", err)
	}
	info, err := os.Stat(path)
	return file{text, err == nil && !info.Mode().IsRegular()}, err
}

// Files returns the loaded paths that can be read again, which excludes pipes.
func (c *Config) Files() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.files)), func(path string) bool { return c.files[path].isPipe })
}

// FindEmptiedFile returns the path of a file that is empty in candidate but not in c, or "".
func (c *Config) FindEmptiedFile(candidate *Config) string {
	for _, path := range c.Files() {
		if len(candidate.files[path].text) == 0 && len(c.files[path].text) > 0 {
			return path
		}
	}
	return ""
}

// Load applies a file in UTF-8, or in UTF-16 with a byte-order mark.
func (c *Config) Load(path string) error {
	if !c.files[path].isPipe {
		fresh, err := readFile(path)
		if err != nil {
			return err
		}
		if c.files == nil {
			c.files = map[string]file{}
		}
		c.files[path] = fresh
	}
	text := c.files[path].text

	var values map[string]any
	if err := toml.Unmarshal(text, &values); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return fmt.Errorf("%s, line %d: %s, in %s", path, line, strings.TrimPrefix(err.Error(), "toml: "), c.quoteLine(string(lineOf(text, line))))
		}
		return fmt.Errorf("%s: %w", path, err)
	}
	offsets := keyOffsets(text)
	return c.assign("", values, path, func(key string) string {
		return fmt.Sprintf("%s, line %d", path, 1+bytes.Count(text[:findOffset(offsets, key)], []byte("\n")))
	})
}

func lineOf(text []byte, number int) []byte {
	for line := range bytes.Lines(text) {
		number--
		if number == 0 {
			return bytes.TrimSpace(line)
		}
	}
	return nil
}

// findOffset returns the offset of key, or else of the nearest table or list that holds it.
func findOffset(offsets map[string]uint32, key string) uint32 {
	for {
		if offset, found := offsets[key]; found || key == "" {
			return offset
		}
		key = key[:max(0, strings.LastIndexAny(key[:min(len(key), maxKeyLength+1)], ".["))]
	}
}

// keyOffsets returns the byte offset of the first occurrence of each dotted key in a valid
// document. List elements are keyed by elementKey.
func keyOffsets(text []byte) map[string]uint32 {
	index := offsetIndex{offsets: map[string]uint32{}, tableCounts: map[string]int{}}
	var (
		parser unstable.Parser
		table  string
	)
	for parser.Reset(text); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			index.addPair(table, node)
		} else {
			table = index.addKey("", node)
		}
	}
	return index.offsets
}

type offsetIndex struct {
	offsets     map[string]uint32
	tableCounts map[string]int // for each [[array of tables]], its length so far
}

func (x offsetIndex) add(key string, offset uint32) {
	if _, seen := x.offsets[key]; !seen {
		x.offsets[key] = offset
	}
}

// addKey adds each part of the key of a pair or a table header, and returns the full key.
func (x offsetIndex) addKey(key string, node *unstable.Node) string {
	for parts := node.Key(); parts.Next() && len(key) <= maxKeyLength; {
		offset := parts.Node().Raw.Offset
		key = strings.TrimPrefix(key+"."+string(parts.Node().Data), ".")
		x.add(key, offset)
		if node.Kind == unstable.ArrayTable && parts.IsLast() {
			x.tableCounts[key]++
		}
		if count := x.tableCounts[key]; count > 0 {
			key = elementKey(key, count-1)
			x.add(key, offset)
		}
	}
	return key
}

func (x offsetIndex) addPair(table string, pair *unstable.Node) {
	x.addValue(x.addKey(table, pair), pair.Value())
}

func (x offsetIndex) addValue(key string, value *unstable.Node) {
	if value.Raw.Length > 0 { // the parser gives no position for some kinds
		x.add(key, value.Raw.Offset)
	}
	index := 0
	for children := value.Children(); children.Next() && len(key) <= maxKeyLength; index++ {
		if value.Kind == unstable.InlineTable {
			x.addPair(key, children.Node())
		} else {
			x.addValue(elementKey(key, index), children.Node())
		}
	}
}

// HasChangedFiles reports whether any file has changed, or become unreadable, since it was
// loaded.
func (c *Config) HasChangedFiles() bool {
	return slices.ContainsFunc(c.Files(), func(path string) bool {
		now, err := readFile(path)
		return err != nil || !bytes.Equal(now.text, c.files[path].text)
	})
}
