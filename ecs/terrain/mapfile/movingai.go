package mapfile

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/throng-go/throng/ecs/terrain"
)

// MovingAI's cells. Water can be crossed, but not entered from land.
const openCells, wallCells = ".GS", "@OTW"

// nonBlankLines yields the trimmed non-blank lines of text, with their line numbers.
func nonBlankLines(text []byte) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))) {
			number++
			line = strings.TrimSpace(line)
			if line != "" && !yield(number, line) {
				return
			}
		}
	}
}

type movingAIParser struct {
	width, height int
	inGrid        bool
	rows          []string
}

func readMovingAI(text []byte) (*File, error) {
	var m movingAIParser
	for number, line := range nonBlankLines(text) {
		read := m.readHeader
		if m.inGrid {
			read = m.readRow
		}
		if err := read(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	switch {
	case !m.inGrid:
		return nil, errors.New(`there is no map in it: want a TMX file, or a MovingAI one with the line "map" and then its rows`)
	case len(m.rows) < m.height:
		return nil, fmt.Errorf("the map ends after %d rows, but its height is %d", len(m.rows), m.height)
	}
	return &File{Map: terrain.Draw(m.width, m.height, func(x, y int) terrain.Kind {
		if strings.IndexByte(openCells, m.rows[y][x]) < 0 {
			return terrain.Wall
		}
		return terrain.Open
	})}, nil
}

func (m *movingAIParser) readHeader(line string) (err error) {
	const maxHeaderLength = 80
	words := strings.Fields(strings.ToLower(line[:min(len(line), maxHeaderLength)]))
	switch key := words[0]; {
	case len(words) == 2 && key == "type":
	case len(words) == 2 && key == "width":
		m.width, err = parseInteger(key, words[1])
	case len(words) == 2 && key == "height":
		m.height, err = parseInteger(key, words[1])
	case len(words) == 1 && key == "map":
		m.inGrid, err = true, terrain.CheckSize(m.width, m.height)
	default:
		err = fmt.Errorf(`want a TMX file, or a MovingAI map's "type octile", "height N", "width N" or "map", got %.40q`, line)
	}
	return err
}

func (m *movingAIParser) readRow(row string) error {
	if len(m.rows) == m.height {
		return fmt.Errorf("the map has more rows than its height of %d", m.height)
	}
	if rest := strings.TrimLeft(row, openCells+wallCells); rest != "" {
		cell, _ := utf8.DecodeRuneInString(rest)
		return fmt.Errorf("cell %d is %q: want one of %q for ground, or of %q for a wall", len(row)-len(rest)+1, cell, openCells, wallCells)
	}
	if len(row) != m.width {
		return fmt.Errorf("the row has %d cells, but the map's width is %d", len(row), m.width)
	}
	m.rows = append(m.rows, row)
	return nil
}

func parseInteger(name, text string) (int, error) {
	number, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("want a whole number for %s, got %.40q", name, text)
	}
	return number, nil
}
