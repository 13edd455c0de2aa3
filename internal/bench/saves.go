package bench

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/bench/hoard"
	"github.com/throng-go/throng/systems/persist"
	"github.com/throng-go/throng/systems/persist/pebblestore"
)

// A SavesReport is the outcome of bench saves, over the measured ticks.
type SavesReport struct {
	*Report
	SavedBytes       int64 `json:"saved_bytes"`
	SavedBytesIfFull int64 `json:"saved_bytes_if_full"`
	DiskBytes        int64 `json:"disk_bytes"` // the log, flushes and compactions
	Changes          int64 `json:"changes"`
	Folds            int64 `json:"folds"`
}

// String returns a human-readable summary.
func (r *SavesReport) String() string {
	return r.summary(
		[2]string{"saves", fmt.Sprintf("%d changes and %d folds", r.Changes, r.Folds)},
		[2]string{"saved", fmt.Sprintf("%.1f MB, against %.1f MB as whole records: %.0f times less",
			float64(r.SavedBytes)/1e6, float64(r.SavedBytesIfFull)/1e6, float64(r.SavedBytesIfFull)/float64(max(r.SavedBytes, 1)))},
		[2]string{"disk", fmt.Sprintf("%.1f MB written", float64(r.DiskBytes)/1e6)},
	)
}

// RunSaves benchmarks a server that runs package hoard on an embedded store, which
// it closes.
func RunSaves(server Server, system *persist.System, options Options) (*SavesReport, error) {
	w, db, report := server.World(), system.Store().(*pebblestore.Store), new(SavesReport)
	saves := w.Resource[components.Saves]()
	defer saves.Close()
	options.Workload = hoard.Workload
	options.Measuring = func() func() {
		before, written := system.Stats(), db.Written()
		return func() {
			after := system.Stats()
			report.SavedBytes, report.SavedBytesIfFull = after.Bytes-before.Bytes, after.BytesIfFull-before.BytesIfFull
			report.Changes, report.Folds, report.DiskBytes = after.Changes-before.Changes, after.Records-before.Records, db.Written()-written
		}
	}
	var err error
	if report.Report, err = Run(server, options); err != nil {
		return nil, err
	}
	// Close without logging out: a logout would replace the deltas under test with full
	// snapshots.
	if err := saves.Close(); err != nil || !options.Verify {
		return report, err
	}
	return report, report.verify(w, db.Dir())
}

func (r *SavesReport) verify(w *ecs.World, dir string) error {
	db, err := pebblestore.Read(dir, slog.Default())
	if err != nil {
		return err
	}
	defer db.Close()
	for ref, has := range w.Each2[components.Player, hoard.Hoard]() {
		stored, err := persist.InspectPlayer(context.Background(), db, has.A.ID)
		if err == nil && (stored.Ref != ref || !reflect.DeepEqual(stored.Components["Hoard"], attr.Plain(has.B, attr.Saved))) {
			err = fmt.Errorf("avatar %d is not stored as it is in the world", ref)
		}
		if err != nil {
			r.Violations++
			if len(r.Problems) == 0 {
				r.Problems = append(r.Problems, err.Error())
			}
		}
	}
	return nil
}
