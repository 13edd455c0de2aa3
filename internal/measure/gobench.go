package main

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A result is one line of go test -bench.
type result struct {
	name   string
	units  []string
	values map[string]float64
}

var resultLine = regexp.MustCompile(`(?m)^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+(.+)$`)

func parseResults(output string) (results []result) {
	for _, line := range resultLine.FindAllStringSubmatch(output, -1) {
		r := result{name: strings.ReplaceAll(line[1], "_", " "), values: map[string]float64{}}
		for words := strings.Fields(line[2]); len(words) >= 2; words = words[2:] {
			r.units = append(r.units, words[1])
			r.values[words[1]], _ = strconv.ParseFloat(words[0], 64) // go test wrote it
		}
		results = append(results, r)
	}
	return results
}

func (l *harness) runGoBenchmarks(benchtime, pattern string, rest ...any) ([]result, error) {
	output, err := l.runCommand("go", append([]any{"test", "-p=1", "-timeout=1h", "-run=^$", "-benchtime", benchtime, "-bench", pattern}, rest...)...)
	return parseResults(string(output)), err
}

// goBenchmarks returns a section with a row for each benchmark.
func newBenchmarkSection(benchtime, pattern string, rest ...any) func(*harness) (string, error) {
	return func(l *harness) (string, error) {
		results, err := l.runGoBenchmarks(benchtime, pattern, rest...)
		t := newTable("Benchmark | Measured")
		for _, r := range results {
			var cells []string
			for _, unit := range r.units {
				if unit == "ns/op" {
					cells = append(cells, formatDuration(r.values[unit]))
				} else {
					cells = append(cells, formatNumber(r.values[unit])+" "+unit)
				}
			}
			t.add(strings.ReplaceAll(r.name, "/", ": "), strings.Join(cells, "; "))
		}
		return t.String(), err
	}
}

func formatDuration(nanoseconds float64) string {
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond} {
		if nanoseconds >= float64(unit) {
			return formatNumber(nanoseconds/float64(unit)) + " " + unit.String()[1:]
		}
	}
	return formatNumber(nanoseconds) + " ns"
}

func (l *harness) measureShapes() (string, error) {
	results, err := l.runGoBenchmarks("1x", "Shapes", "./internal/bench")
	if err != nil {
		return "", err
	}
	t := newTable("Shape | CPU, µs | At ten times | Bytes a second | At ten times | Mean view | At ten times")
	p := plot{Title: "CPU for each client and tick, in µs", Series: [2]string{"the usual size", "ten times that"}}
	for ; len(results) >= 2; results = results[2:] {
		name, base, large := strings.Split(results[0].name, "/")[1], results[0].values, results[1].values
		t.add(name, base["µs/client"], large["µs/client"], base["B/s"], large["B/s"], base["view"], large["view"])
		p.add(name, base["µs/client"], large["µs/client"])
	}
	return p.saveWithTable(t, "shapes")
}
