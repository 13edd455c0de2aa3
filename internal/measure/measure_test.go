package main

import (
	"os"
	"regexp"
	"testing"

	"github.com/throng-go/throng/internal/expect"
)

func TestPage_HasEachSectionOnce(t *testing.T) {
	text, err := os.ReadFile("../../" + pagePath)
	expect.NoError(t, err)
	expect.Equal(t, len(regexp.MustCompile(`<!-- measured: \w+ -->`).FindAll(text, -1)), len(sections))
	for name := range sections {
		_, err := replaceSection(string(text), name, "")
		expect.NoError(t, err)
	}
}

func TestReplaceSection_ChangesOnlyTheNamedSection(t *testing.T) {
	text, err := replaceSection("a\n<!-- measured: x -->\nold\n<!-- end -->\nb\n<!-- measured: y -->\n<!-- end -->\n", "x", "new\n")
	expect.NoError(t, err)
	expect.Equal(t, text, "a\n<!-- measured: x -->\nnew\n\n<!-- end -->\nb\n<!-- measured: y -->\n<!-- end -->\n")
	_, err = replaceSection(text, "z", "")
	expect.True(t, err != nil, "a missing section is no error")
}

func TestParseResults_ReadsBenchmarkLines(t *testing.T) {
	got := parseResults("goos: linux\nBenchmarkShapes/a_thin_corridor/10-2  \t 1\t1614 ns/op\t 0.8914 µs/client\nPASS\n")
	expect.Equal(t, got, []result{{"Shapes/a thin corridor/10", []string{"ns/op", "µs/client"}, map[string]float64{"ns/op": 1614, "µs/client": 0.8914}}})
}

func TestFormat_KeepsNumbersShort(t *testing.T) {
	got := []string{formatNumber(0), formatNumber(0.2249), formatNumber(9.961), formatNumber(12.74), formatNumber(242.6), formatNumber(17665.2), formatDuration(3.81), formatDuration(842_300), formatDuration(2.5e9)}
	expect.Equal(t, got, []string{"0", "0.22", "9.96", "12.7", "243", "17,665", "3.81 ns", "842 µs", "2.50 s"})
}
