package bot

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/throng-go/throng/internal/suggest"
)

// A Threshold is a bound on one of a report's numbers. Unless they are given another
// maximum, "dropped" and "violations" must be 0.
type Threshold struct {
	Field string  `json:"field"` // as the JSON report names it
	IsMin bool    `json:"is_min"`
	Bound float64 `json:"bound"`
}

// AtMost returns a threshold such as AtMost("latency_p99_ms", 250).
func AtMost(field string, bound float64) Threshold { return Threshold{field, false, bound} }

// AtLeast returns a threshold such as AtLeast("view_mean", 150).
func AtLeast(field string, bound float64) Threshold { return Threshold{field, true, bound} }

// Fields returns the names that a threshold may have.
func Fields() []string { return slices.Sorted(maps.Keys(new(Report).Numbers())) }

// Numbers returns the report's numbers by their names in JSON.
func (r *Report) Numbers() map[string]float64 {
	numbers, report := map[string]float64{}, reflect.ValueOf(*r)
	for _, field := range reflect.VisibleFields(report.Type()) {
		if value := report.FieldByIndex(field.Index); value.CanInt() || value.CanFloat() {
			numbers[field.Tag.Get("json")] = value.Convert(reflect.TypeFor[float64]()).Float()
		}
	}
	return numbers
}

func (t Threshold) validate() error {
	if fields := Fields(); !slices.Contains(fields, t.Field) {
		return fmt.Errorf("thresholds: a report has no number %.80q%s", t.Field, suggest.Hint(t.Field, fields))
	}
	if math.IsNaN(t.Bound) || math.IsInf(t.Bound, 0) {
		return fmt.Errorf("thresholds: the bound of %s must be a finite number", t.Field)
	}
	return nil
}

// Rule returns the bound in words, such as "at most 250".
func (t Threshold) Rule() string {
	if t.IsMin {
		return "at least " + formatNumber(t.Bound)
	}
	return "at most " + formatNumber(t.Bound)
}

func formatNumber(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// A Verdict is the result of comparing a run with a threshold.
type Verdict struct {
	Threshold
	Value    float64 `json:"value"`
	Measured bool    `json:"measured"` // false for a percentile without samples, which fails
	Passed   bool    `json:"passed"`
}

// String describes the measured value and its bound.
func (v Verdict) String() string {
	if !v.Measured {
		return fmt.Sprintf("%s must be %s, but the run had nothing to time", v.Field, v.Rule())
	}
	return fmt.Sprintf("%s is %s, and must be %s", v.Field, formatNumber(round2(v.Value)), v.Rule())
}

func (r *Report) applyThresholds(thresholds []Threshold) {
	numbers := r.Numbers()
	for _, t := range thresholds {
		v := Verdict{Threshold: t, Value: numbers[t.Field]}
		v.Measured = v.Value > 0 || !strings.Contains(t.Field, "_p50_") && !strings.Contains(t.Field, "_p99_")
		v.Passed = v.Measured && (t.IsMin && v.Value >= t.Bound || !t.IsMin && v.Value <= t.Bound)
		r.Verdicts = append(r.Verdicts, v)
	}
}

// hasMaximum reports whether a threshold replaces the default rule that field must be 0.
func (r *Report) hasMaximum(field string) bool {
	return slices.ContainsFunc(r.Verdicts, func(v Verdict) bool { return v.Field == field && !v.IsMin })
}
