package main

import (
	"bytes"
	"fmt"
	"html/template"
	"math"
	"os"
	"path"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// formatNumber shows three significant digits, with at most two decimals. It never drops
// digits before the decimal point.
func formatNumber(value float64) string {
	decimals := 0
	if value != math.Trunc(value) {
		decimals = min(max(2-int(math.Floor(math.Log10(math.Abs(value)))), 0), 2)
	}
	return message.NewPrinter(language.English).Sprintf("%.*f", decimals, value)
}

// A table builds a Markdown table.
type table struct{ strings.Builder }

func newTable(headers string) *table {
	t := new(table)
	fmt.Fprintf(t, "| %s |\n|%s\n", headers, strings.Repeat("---|", 1+strings.Count(headers, "|")))
	return t
}

func (t *table) add(cells ...any) {
	for _, cell := range cells {
		switch number := cell.(type) {
		case float64:
			cell = formatNumber(number)
		case int:
			cell = formatNumber(float64(number))
		}
		fmt.Fprint(t, "| ", cell, " ")
	}
	t.WriteString("|\n")
}

// A plot has a pair of bars for each row.
type plot struct {
	Title    string
	Series   [2]string
	Rows     []row
	maxValue float64
}

type row struct {
	Label  string
	Values [2]float64
	Y      int
}

const rowHeight, headerHeight, maxBarLength = 36, 52, 420

func (p *plot) add(label string, first, second float64) {
	p.Rows, p.maxValue = append(p.Rows, row{label, [2]float64{first, second}, p.Height()}), max(p.maxValue, first, second)
}

// Height returns the height of the SVG in pixels. The template calls it.
func (p *plot) Height() int { return headerHeight + rowHeight*len(p.Rows) }

// Length returns the length in pixels of the bar for value. The template calls it.
func (p *plot) Length(value float64) int { return int(math.Round(maxBarLength * value / p.maxValue)) }

var svgTemplate = template.Must(template.New("").Funcs(template.FuncMap{"figure": formatNumber}).Parse(
	`<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{{.Height}}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="#fff"/>
<text x="240" y="18" font-size="14" font-weight="bold">{{.Title}}</text>
<g fill="#8a94a3"><rect x="240" y="28" width="10" height="10"/><text x="255" y="37" fill="#000">{{index .Series 0}}</text></g>
<g fill="#1f6fd0"><rect x="370" y="28" width="10" height="10"/><text x="385" y="37" fill="#000">{{index .Series 1}}</text></g>
{{- range .Rows}}
<g transform="translate(240 {{.Y}})"><text x="-8" y="17" text-anchor="end">{{.Label}}</text>
{{- with index .Values 0}}<rect width="{{$.Length .}}" height="13" fill="#8a94a3"/><text x="{{$.Length .}}" dx="4" y="11">{{figure .}}</text>{{end}}
{{- with index .Values 1}}<rect y="14" width="{{$.Length .}}" height="13" fill="#1f6fd0"/><text x="{{$.Length .}}" dx="4" y="25">{{figure .}}</text>{{end}}</g>
{{- end}}
</svg>
`))

// saveWithTable writes the plot to images/name.svg beside the page, and returns Markdown that
// shows it above t.
func (p *plot) saveWithTable(t *table, name string) (string, error) {
	var svg bytes.Buffer
	file := path.Join("images", name+".svg")
	if err := svgTemplate.Execute(&svg, p); err != nil {
		return "", err
	}
	return fmt.Sprintf("![%s](%s)\n\n%s", p.Title, file, t), os.WriteFile(path.Join(path.Dir(pagePath), file), svg.Bytes(), 0o644)
}
