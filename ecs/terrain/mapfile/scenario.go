package mapfile

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
)

// A Query is one line of a MovingAI scenario.
type Query struct {
	From, To space.Point // cells
	Shortest float64     // the length of the best 8-way path
}

// LoadScenario reads a MovingAI scenario, and checks that it fits a map.
func LoadScenario(path string, m *terrain.Map) ([]Query, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the scenario: %w", err)
	}
	var queries []Query
	for number, line := range nonBlankLines(text) {
		fields := strings.Fields(line)
		if len(fields) == 2 && strings.EqualFold(fields[0], "version") {
			continue
		}
		query, err := readQuery(fields, m)
		if err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", path, number, err)
		}
		queries = append(queries, query)
	}
	if len(queries) == 0 {
		return nil, fmt.Errorf("%s: there are no queries in it", path)
	}
	return queries, nil
}

func readQuery(fields []string, m *terrain.Map) (query Query, err error) {
	names := [...]string{"width", "height", "start x", "start y", "goal x", "goal y"}
	if len(fields) < len(names)+3 {
		return query, errors.New("want 9 fields between tabs or spaces: bucket, map, " + strings.Join(names[:], ", ") + ", length")
	}
	fields = fields[len(fields)-len(names)-1:] // the map's name may hold spaces
	var numbers [len(names)]int
	for i, name := range names {
		if numbers[i], err = parseInteger(name, fields[i]); err != nil {
			return query, err
		}
	}
	columns, rows := m.Size()
	if numbers[0] != columns || numbers[1] != rows {
		return query, fmt.Errorf("the query is for a map of %d×%d, but this one is %d×%d", numbers[0], numbers[1], columns, rows)
	}
	for i := 2; i < len(numbers); i++ {
		if side := numbers[i%2]; numbers[i] < 0 || numbers[i] >= side {
			return query, fmt.Errorf("%s is %d, which is off the map: want 0 to %d", names[i], numbers[i], side-1)
		}
	}
	shortest, err := strconv.ParseFloat(fields[len(names)], 64)
	if err != nil || math.IsNaN(shortest) || math.IsInf(shortest, 0) {
		return query, fmt.Errorf("want a length such as 4.24, got %.40q", fields[len(names)])
	}
	cell := func(i int) space.Point { return space.Point{X: int32(numbers[i]), Y: int32(numbers[i+1])} }
	return Query{cell(2), cell(4), shortest}, nil
}
