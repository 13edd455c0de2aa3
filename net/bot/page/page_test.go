package page_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/throng-go/throng/internal/browsertest"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/net/bot/page"
)

// newSpikedRun returns a run whose latency is constant except for one second.
func newSpikedRun(label string, seconds int, latency float64) page.Run {
	report := &bot.Report{Seconds: float64(seconds), LatencyP99Ms: latency}
	for at := range seconds + 1 {
		report.Series = append(report.Series, bot.Sample{At: float64(at), LatencyP99Ms: latency, BytesPerClientS: latency})
	}
	report.Series[seconds/2].LatencyP99Ms, report.Series[seconds/2].BytesPerClientS = 1900, 1900
	return page.Run{Label: label, Report: report}
}

func renderHTML(t *testing.T, runs ...page.Run) string {
	var html bytes.Buffer
	expect.NoError(t, page.Write(&html, runs...))
	return html.String()
}

func TestWrite_PlotsBothRunsAndEscapesText(t *testing.T) {
	const hostile = `</title></style></svg><img src=x onerror="window.broken=1">`
	before, after := newSpikedRun("before", 1200, 100), newSpikedRun(hostile, 1200, 150)
	after.Workload, after.FirstRefusal, after.Plan, after.Problems, after.Dropped = hostile+"1", hostile, []string{hostile}, []string{hostile}, 1
	after.Marks, after.Verdicts = []bot.Mark{{From: 5, To: 9, Label: hostile}}, []bot.Verdict{{Threshold: bot.AtMost(hostile, 1)}}
	path := filepath.Join(t.TempDir(), "report.html")
	expect.NoError(t, os.WriteFile(path, []byte(renderHTML(t, before, after)), 0o600))

	p := browsertest.Start(t).Open("file://" + filepath.ToSlash(path))
	p.WaitText(".run1 h1", hostile)
	p.WaitText(".run0 .outcome", "Passed")
	p.WaitText(".run1 .outcome", "Failed")
	p.WaitText("td.worse", "+50.0%")
	p.WaitText(".readout title", "1,900 at 10:00 (before)")
	expect.Equal(t, p.Eval[int](`document.querySelectorAll("img, script, link, [src], [href]").length`), 0)
	expect.Equal(t, len(p.Errors()), 0)

	// Each line must match its axis. The latency axis is logarithmic because of the spike, and
	// the bytes axis is linear.
	share := func(chart int, low, high string) [2]float64 {
		return p.Eval[[2]float64](fmt.Sprintf(`{
			const svg = document.querySelectorAll("svg")[%d], box = svg.querySelector("path.run1:not(.faint)").getBBox();
			const [low, high] = [%q, %q].map(text => [...svg.querySelectorAll("text")].find(t => t.textContent == text).getAttribute("y"));
			[box.y + box.height, box.y].map(y => (low - y) / (low - high));
		}`, chart, low, high))
	}
	latency, size := share(0, "100", "1,000"), share(1, "0", "1,000")
	for i, want := range []float64{150, 1900} {
		for _, got := range []float64{100 * math.Pow(10, latency[i]), 1000 * size[i]} {
			expect.True(t, math.Abs(got/want-1) < 0.02, "a line reaches %v, want %v", got, want)
		}
	}
}

func TestWrite_HandlesDegenerateRuns(t *testing.T) {
	for _, run := range []page.Run{{Report: new(bot.Report)}, newSpikedRun("instant", 0, 0), newSpikedRun("huge", 3, 1e300), newSpikedRun("hours", 9000, 0.001)} {
		html := renderHTML(t, run)
		expect.True(t, !strings.Contains(html, "NaN") && !strings.Contains(html, "Inf") && strings.Count(html, "<svg") == 6, "%s is drawn as %.3000s", run.Label, html)
	}
	expect.Error(t, page.Write(new(bytes.Buffer)), "one run or two")
}
