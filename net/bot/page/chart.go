package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/throng-go/throng/net/bot"
)

// A metric is what one chart plots.
type metric struct {
	Title, Unit   string
	field         string // the report field whose thresholds the chart shows
	value         func(bot.Sample) float64
	secondary     func(bot.Sample) float64 // a second line, or nil
	allowsLogAxis bool                     // it may need a logarithmic axis
	gaps          bool                     // 0 means that nothing was measured
}

var metrics = []metric{
	{
		Title: "Latency", Unit: "ms; p99, with the median fainter", field: "latency_p99_ms", allowsLogAxis: true, gaps: true,
		value: func(s bot.Sample) float64 { return s.LatencyP99Ms }, secondary: func(s bot.Sample) float64 { return s.LatencyP50Ms },
	},
	{Title: "Bytes", Unit: "a second for each client", field: "bytes_per_client_s", value: func(s bot.Sample) float64 { return s.BytesPerClientS }},
	{Title: "View", Unit: "entities for each client", field: "view_mean", gaps: true, value: func(s bot.Sample) float64 { return s.ViewMean }},
	{Title: "Clients", Unit: "connected", field: "clients", value: func(s bot.Sample) float64 { return float64(s.Clients) }},
	{Title: "Frames", Unit: "a second for each client", field: "frames_per_client_s", value: func(s bot.Sample) float64 { return s.FramesPerClientS }},
	{Title: "Bots' own load", Unit: "cores", field: "bot_cores", value: func(s bot.Sample) float64 { return s.BotCores }},
}

// The plot area's edges in SVG coordinates. page.html sets the SVG's size.
const left, right, top, bottom = 52, 548, 20, 176

// A chart is a metric laid out in SVG coordinates.
type chart struct {
	metric
	Lines                 []line
	Times, Levels, Bounds []label
	Warmup                span
	Marks, Readouts       []span
	first, last, maxValue float64
	logMin                float64 // the minimum of a logarithmic axis, or 0 for a linear one
}

type line struct {
	Run   int
	Faint bool
	Path  string
}

type label struct {
	At   float64
	Text string
}

type span struct {
	X, Width float64
	Text     string
}

func newChart(m metric, runs []Run) chart {
	c := chart{metric: m, last: 1}
	var (
		bounds []bot.Threshold
		values []float64
	)
	for _, run := range runs {
		for _, s := range run.Series {
			c.first, c.last, c.maxValue = min(c.first, s.At), max(c.last, s.At, run.Seconds), max(c.maxValue, m.value(s))
			if m.value(s) > 0 {
				values = append(values, m.value(s))
			}
		}
		for _, v := range run.Verdicts {
			if v.Field == m.field && !slices.Contains(bounds, v.Threshold) {
				bounds = append(bounds, v.Threshold)
			}
		}
	}
	const maxBoundFactor = 4 // a higher bound would flatten the lines
	bounds = slices.DeleteFunc(bounds, func(t bot.Threshold) bool { return t.Bound < 0 || t.Bound > maxBoundFactor*c.maxValue })
	for _, t := range bounds {
		c.maxValue = max(c.maxValue, t.Bound)
	}
	const spikeFactor = 10
	slices.Sort(values)
	if m.allowsLogAxis && len(values) > 0 && c.maxValue > spikeFactor*values[len(values)/2] {
		c.drawLogAxis(values[len(values)/2])
	} else {
		c.drawLevels()
	}
	c.drawTimes()
	for _, t := range bounds {
		c.Bounds = append(c.Bounds, label{c.y(t.Bound), t.Rule()})
	}
	for i, run := range runs {
		if m.secondary != nil {
			c.Lines = append(c.Lines, line{i, true, c.path(run.Series, m.secondary)})
		}
		c.Lines = append(c.Lines, line{i, false, c.path(run.Series, m.value)})
		c.drawMarks(run)
	}
	c.Warmup = c.span(c.first, 0, "")
	c.drawReadouts(runs)
	return c
}

func (c *chart) x(seconds float64) float64 {
	return roundToTenths(left + (right-left)*min(max((seconds-c.first)/(c.last-c.first), 0), 1))
}

func (c *chart) y(value float64) float64 {
	share := value / c.maxValue
	if c.logMin > 0 {
		share = math.Log(max(value/c.logMin, 1)) / math.Log(c.maxValue/c.logMin)
	}
	return roundToTenths(bottom - (bottom-top)*share)
}

func roundToTenths(x float64) float64 { return math.Round(10*x) / 10 }

func (c *chart) span(from, to float64, text string) span {
	return span{c.x(from), roundToTenths(c.x(to) - c.x(from)), text}
}

// drawLogAxis uses a logarithmic axis, which keeps values near median readable beside a spike,
// such as a storm's.
func (c *chart) drawLogAxis(median float64) {
	const maxDecades = 7
	highest := math.Ceil(math.Log10(c.maxValue))
	lowest := max(math.Floor(math.Log10(median/3)), highest-maxDecades)
	c.logMin, c.maxValue, c.Unit = math.Pow(10, lowest), math.Pow(10, highest), c.Unit+"; log scale"
	for decade := lowest; decade <= highest; decade++ {
		c.Levels = append(c.Levels, label{c.y(math.Pow(10, decade)), formatNumber(math.Pow(10, decade))})
	}
}

func (c *chart) drawLevels() {
	const maxLevels, headroom = 5, 1.04
	c.maxValue = max(headroom*c.maxValue, 0.05)
	decade := math.Pow(10, math.Floor(math.Log10(c.maxValue/maxLevels)))
	step := decade * roundStep(c.maxValue/maxLevels/decade, 1, 2, 2.5, 5, 10)
	c.maxValue = step * math.Ceil(c.maxValue/step)
	for i := 0.0; i <= maxLevels && (i-0.5)*step < c.maxValue; i++ {
		c.Levels = append(c.Levels, label{c.y(i * step), formatNumber(i * step)})
	}
}

func (c *chart) drawTimes() {
	const maxTimeLabels = 8
	step := roundStep((c.last-c.first)/maxTimeLabels, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
	for at := step * math.Ceil(c.first/step); at <= c.last && len(c.Times) <= maxTimeLabels; at += step {
		c.Times = append(c.Times, label{c.x(at), formatTime(at)})
	}
}

// roundStep returns the first of choices that is at least minStep, or else a multiple of the
// last.
func roundStep(minStep float64, choices ...float64) float64 {
	if i := slices.IndexFunc(choices, func(step float64) bool { return step >= minStep }); i >= 0 {
		return choices[i]
	}
	unit := choices[len(choices)-1]
	return unit * math.Ceil(minStep/unit)
}

func (c *chart) path(series []bot.Sample, value func(bot.Sample) float64) string {
	var path strings.Builder
	startsSegment := true
	for _, s := range series {
		switch x, y := c.x(s.At), c.y(value(s)); {
		case c.gaps && value(s) == 0:
			startsSegment = true
		case startsSegment:
			fmt.Fprintf(&path, "M%v %vh0", x, y) // so that a lone sample is a dot
			startsSegment = false
		default:
			fmt.Fprintf(&path, "L%v %v", x, y)
		}
	}
	return path.String()
}

func (c *chart) drawMarks(run Run) {
	const minWidth, labelWidth = 2, 70
	for _, mark := range run.Marks {
		s := c.span(mark.From, mark.To, mark.Label)
		if slices.ContainsFunc(c.Marks, func(other span) bool { return other.Text != "" && math.Abs(other.X-s.X) < labelWidth }) {
			s.Text = ""
		}
		s.Width = max(s.Width, minWidth)
		if mark.From <= run.Seconds && !slices.ContainsFunc(c.Marks, func(other span) bool { return other.X == s.X && other.Width == s.Width }) {
			c.Marks = append(c.Marks, s)
		}
	}
}

// drawReadouts divides the chart into columns, each with a tooltip that shows its highest
// sample.
func (c *chart) drawReadouts(runs []Run) {
	const maxColumns = 100
	columns := math.Ceil(min(maxColumns, (c.last-c.first)/1.25))
	width := (c.last - c.first) / columns
	for i := range int(columns) {
		from, to := c.first+float64(i)*width, c.first+float64(i+1)*width
		var lines []string
		for _, run := range runs {
			within := slices.DeleteFunc(slices.Clone(run.Series), func(s bot.Sample) bool { return s.At < from || s.At > to })
			if len(within) > 0 {
				s := slices.MaxFunc(within, func(a, b bot.Sample) int { return cmp.Compare(c.value(a), c.value(b)) })
				lines = append(lines, fmt.Sprintf("%s at %s (%s)", formatNumber(c.value(s)), formatTime(s.At), run.Label))
			}
		}
		if len(lines) > 0 {
			c.Readouts = append(c.Readouts, c.span(from, to, strings.Join(lines, "\n")))
		}
	}
}
