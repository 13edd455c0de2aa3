package bench

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/ecs/terrain/mapfile"
	"github.com/throng-go/throng/internal/cputime"
)

// A PathsReport is the outcome of a scenario's queries.
type PathsReport struct {
	Queries        int            `json:"queries"`
	Unreachable    int            `json:"unreachable"`
	QueriesPerCPUS float64        `json:"queries_per_cpu_s"`
	PrepareMS      float64        `json:"prepare_ms"`
	LengthRatio    float64        `json:"length_ratio"` // of all paths together, to the scenario's lengths
	Paths          [][][2]float64 `json:"paths"`        // in cells; nil where there is none
}

// Paths answers queries as the pathfinding system does, on one goroutine.
func Paths(m *terrain.Map, queries []mapfile.Query) *PathsReport {
	columns, rows := m.Size()
	start := cputime.Used()
	walls := m.Snapshot(1, space.Rect{Max: space.Point{X: int32(columns - 1), Y: int32(rows - 1)}})
	report := &PathsReport{Queries: len(queries), PrepareMS: (cputime.Used() - start).Seconds() * 1000}

	const minDuration = 50 * time.Millisecond // a short query list is repeated until the CPU clock can resolve it
	var (
		finder   terrain.Finder
		paths    = make([][]space.Point, len(queries))
		answered int
		used     time.Duration
	)
	for start = cputime.Used(); used < minDuration; used = cputime.Used() - start {
		for i, query := range queries {
			if m.Connected(query.From, query.To) {
				paths[i] = finder.Find(context.Background(), &walls, query.From, query.To)
			}
		}
		answered += len(queries)
	}
	report.QueriesPerCPUS = float64(answered) / used.Seconds()
	report.addPaths(paths, queries)
	return report
}

func (r *PathsReport) addPaths(paths [][]space.Point, queries []mapfile.Query) {
	var length, shortest float64
	r.Paths = make([][][2]float64, len(paths))
	for i, path := range paths {
		if path == nil {
			r.Unreachable++
			continue
		}
		shortest += queries[i].Shortest
		for j, corner := range path {
			length += math.Sqrt(float64(corner.DistanceSquared(path[max(j-1, 0)])))
			r.Paths[i] = append(r.Paths[i], [2]float64{float64(corner.X) + 0.5, float64(corner.Y) + 0.5})
		}
	}
	if shortest > 0 {
		r.LengthRatio = length / shortest
	}
}

// String returns a human-readable summary.
func (r *PathsReport) String() string {
	return fmt.Sprintf("%d queries, %d unreachable\n%.0f queries per CPU second, after %.1f ms to prepare the map\npaths are %.1f%% as long as the scenario's 8-way ones\n",
		r.Queries, r.Unreachable, r.QueriesPerCPUS, r.PrepareMS, 100*r.LengthRatio)
}
