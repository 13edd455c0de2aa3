// Package page draws the reports of bot runs as one HTML file, which has no script
// and fetches nothing.
package page

import (
	_ "embed" // for the template
	"errors"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/throng-go/throng/net/bot"
)

// A Run is a report with its display label.
type Run struct {
	Label string
	*bot.Report
}

//go:embed page.html
var source string

var layout = template.Must(template.New("page").Funcs(template.FuncMap{
	"number": formatNumber, "clock": formatTime, "overloadNotice": func() string { return bot.OverloadNotice },
}).Parse(source))

// Write draws one run, or compares a second with a first.
func Write(w io.Writer, runs ...Run) error {
	if len(runs) < 1 || len(runs) > 2 {
		return errors.New("a page shows one run or two")
	}
	var charts []chart
	for _, m := range metrics {
		charts = append(charts, newChart(m, runs))
	}
	return layout.Execute(w, struct {
		Runs   []Run
		Rows   []row
		Charts []chart
	}{runs, buildRows(runs), charts})
}

// A row holds one report field's value for each run.
type row struct {
	Label, Field string
	Values       []string
	Change       string
	Judgement    string // better, worse or empty
}

const lower, neither, higher = -1, 0, 1

var figures = []struct {
	field, label string
	better       int
	always       bool // if false, the row is omitted when every value is 0
}{
	{"clients", "Clients at the end", neither, true},
	{"dropped", "Dropped", lower, true},
	{"violations", "Violations", lower, true},
	{"latency_p50_ms", "Median latency, ms", lower, true},
	{"latency_p99_ms", "Latency p99, ms", lower, true},
	{"bytes_per_client_s", "Bytes a second for each client", lower, true},
	{"frames_per_client_s", "Frames a second for each client", higher, true},
	{"view_mean", "Entities in view", neither, true},
	{"entries_per_client_s", "Entering a view each second", neither, true},
	{"commands", "Commands answered", neither, true},
	{"refused", "Commands refused", neither, false},
	{"login_p99_ms", "Login p99, ms", lower, false},
	{"churned", "Replaced by churn", neither, false},
	{"resumed", "Resumed", neither, false},
	{"resume_p99_ms", "Resume p99, ms", lower, false},
	{"failovers", "Lost their gateway", lower, false},
	{"slow_readers", "Slow readers", neither, false},
	{"slow_closed", "Slow readers closed", neither, false},
	{"bot_cores", "Cores used by the bots", neither, true},
}

func buildRows(runs []Run) (all []row) {
	for _, figure := range figures {
		r := row{Label: figure.label, Field: figure.field}
		var values []float64
		for _, run := range runs {
			value := run.Numbers()[figure.field]
			values, r.Values = append(values, value), append(r.Values, formatNumber(value))
		}
		if len(values) == 2 {
			r.Change, r.Judgement = compare(values[0], values[1], figure.better)
		}
		if figure.always || slices.Max(values) > 0 {
			all = append(all, r)
		}
	}
	return all
}

func compare(first, second float64, better int) (change, judgement string) {
	const noise = 0.05
	share := (second - first) / first
	switch first {
	case second:
		return "", ""
	case 0:
		change = "+" + formatNumber(second)
	default:
		change = strings.Replace(fmt.Sprintf("%+.1f%%", 100*share), "-", "−", 1)
	}
	if gain := share * float64(better); gain > noise {
		judgement = "better"
	} else if gain < -noise {
		judgement = "worse"
	}
	return change, judgement
}

// formatNumber keeps three significant digits below 100, and groups the digits of larger
// numbers.
func formatNumber(x float64) string {
	if math.Abs(x) < 100 {
		return strconv.FormatFloat(x, 'g', 3, 64)
	}
	return message.NewPrinter(language.English).Sprintf("%.0f", x)
}

func formatTime(seconds float64) string {
	s := int(math.Round(math.Abs(seconds)))
	text := fmt.Sprintf("%d:%02d", s/60, s%60)
	if s >= 3600 {
		text = fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
	}
	if seconds < 0 && s > 0 {
		return "−" + text
	}
	return text
}
