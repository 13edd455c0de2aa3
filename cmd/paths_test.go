package cmd_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/throng-go/throng/internal/expect"
)

func TestBench_PathsReportsEveryQueryInOrder(t *testing.T) {
	grid, scenario := filepath.Join(t.TempDir(), "a.map"), filepath.Join(t.TempDir(), "a.scen")
	expect.NoError(t, os.WriteFile(grid, []byte("type octile\nheight 2\nwidth 3\nmap\n.@.\n..@\n"), 0o600))
	expect.NoError(t, os.WriteFile(scenario, []byte("version 1\n0 a 3 2 0 0 2 0 0\n0 a 3 2 0 0 1 1 2\n"), 0o600))
	var report struct {
		Paths [][][2]float64
		Rate  float64 `json:"queries_per_cpu_s"`
	}
	expect.NoError(t, json.Unmarshal([]byte(runCommand(t, "server bench paths --json --map "+grid+" --scen "+scenario)), &report))
	expect.Equal(t, report.Paths, [][][2]float64{nil, {{0.5, 0.5}, {0.5, 1.5}, {1.5, 1.5}}})
	expect.True(t, report.Rate > 0, "%v queries a second", report.Rate)
}
