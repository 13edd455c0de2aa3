package ledger

import (
	"errors"
	"fmt"
	"strings"
)

// A Report is the outcome of a run or a verification.
type Report struct {
	Seconds    float64  `json:"seconds"`
	Clients    int      `json:"clients"`
	Dropped    int      `json:"dropped"`
	Confirmed  int64    `json:"confirmed"` // trades, in this run
	Refused    int64    `json:"refused"`
	Verified   int      `json:"verified"` // trades of earlier runs that were compared with the server
	Violations int      `json:"violations"`
	Problems   []string `json:"problems,omitempty"`
}

// Err returns an error if the run ended early or verification failed.
func (r *Report) Err() error {
	if len(r.Problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(r.Problems, "\n"))
}

// String returns a human-readable summary.
func (r *Report) String() string {
	return fmt.Sprintf(`ledger
  clients     %d connected, %d dropped
  verified    %d earlier trades, with %d violations
  confirmed   %d trades in %.1f s; %d refused
`, r.Clients, r.Dropped, r.Verified, r.Violations, r.Confirmed, r.Seconds, r.Refused)
}
