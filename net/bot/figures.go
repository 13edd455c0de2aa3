package bot

import (
	"fmt"
	"strings"
)

// Figures are the metrics that a live run and a benchmark both report.
type Figures struct {
	Workload          string   `json:"workload"`
	Seconds           float64  `json:"seconds"`
	Clients           int      `json:"clients"`
	Dropped           int      `json:"dropped"`
	Violations        int      `json:"violations"`
	ViewMean          float64  `json:"view_mean"`
	EntriesPerClientS float64  `json:"entries_per_client_s"`
	BytesPerClientS   float64  `json:"bytes_per_client_s"`
	FramesPerClientS  float64  `json:"frames_per_client_s"`
	Problems          []string `json:"problems,omitempty"` // reasons for drops, and the first violations
	// Unchecked means that no rule was checked, so Violations says nothing.
	Unchecked bool `json:"unchecked,omitempty"`
}

// SetRates fills in the rates from totals over all clients.
func (f *Figures) SetRates(frames, bytes, entries int64) {
	f.setRates(frames, bytes, entries, float64(f.Clients+f.Dropped)*f.Seconds)
}

func (f *Figures) setRates(frames, bytes, entries int64, clientSeconds float64) {
	if clientSeconds <= 0 {
		return
	}
	f.FramesPerClientS = float64(frames) / clientSeconds
	f.BytesPerClientS = float64(bytes) / clientSeconds
	f.EntriesPerClientS = float64(entries) / clientSeconds
}

// Err returns an error if a client was dropped or a rule broken.
func (f *Figures) Err() error {
	if f.Dropped+f.Violations == 0 {
		return nil
	}
	return fmt.Errorf("%d clients dropped and %d violations, such as: %s", f.Dropped, f.Violations, append(f.Problems, "unknown")[0])
}

// Summary returns a human-readable table. Each element of more adds a row: a label and its
// text.
func (f *Figures) Summary(more ...[2]string) string {
	violations := fmt.Sprint(f.Violations)
	if f.Unchecked {
		violations = "not checked: add --verify"
	}
	rows := [][2]string{
		{"clients", fmt.Sprintf("%d connected, %d dropped", f.Clients, f.Dropped)},
		{"violations", violations},
		{"view", fmt.Sprintf("%.1f entities, %.1f entering a second", f.ViewMean, f.EntriesPerClientS)},
		{"per client", fmt.Sprintf("%.1f frames/s, %.0f bytes/s (%.1f per entity in view)",
			f.FramesPerClientS, f.BytesPerClientS, f.BytesPerClientS/max(f.ViewMean, 1))},
	}
	rows = append(rows, more...)
	for _, problem := range f.Problems {
		rows = append(rows, [2]string{"problem", problem})
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s, measured for %.1f s\n", f.Workload, f.Seconds)
	for _, row := range rows {
		fmt.Fprintf(&text, "  %-11s %s\n", row[0], row[1])
	}
	return text.String()
}
