package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/throng-go/throng/internal/textfile"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/net/bot/page"
)

func reportCommand() *cobra.Command {
	var html string
	command := &cobra.Command{
		Use:     "report FILE [FILE]",
		Short:   "Draw a run's JSON report as a page, or compare two runs",
		Example: "  bot report run.json --html run.html\n  bot report before.json after.json --html change.html",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(_ *cobra.Command, paths []string) error {
			if html == "" {
				return errors.New("name the page to write with --html")
			}
			var runs []page.Run
			for _, path := range paths {
				report, err := loadReport(path, html)
				if err != nil {
					return err
				}
				runs = append(runs, page.Run{Label: strings.TrimSuffix(filepath.Base(path), ".json"), Report: report})
			}
			if len(runs) == 2 && runs[0].Label == runs[1].Label {
				runs[0].Label, runs[1].Label = paths[0], paths[1]
			}
			return savePage(html, runs...)
		},
	}
	command.Flags().StringVar(&html, "html", "", "the `FILE` to write")
	return command
}

const maxReportBytes = 16 << 20

func loadReport(path, html string) (*bot.Report, error) {
	text, err := textfile.Read(path, "report", maxReportBytes)
	if err != nil {
		return nil, err
	}
	reportInfo, _ := os.Stat(path) // nil on error, for which SameFile is false
	if htmlInfo, err := os.Stat(html); err == nil && os.SameFile(reportInfo, htmlInfo) {
		return nil, fmt.Errorf("--html would overwrite the report %s", path)
	}
	report := new(bot.Report)
	err = json.Unmarshal(text, report)
	if err == nil && report.Started.IsZero() {
		err = errors.New(`it has no "started"`)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not what --report writes for a workload or scenario: %w", path, err)
	}
	return report, nil
}

// checkWritable verifies that path can be written, so that a long run does not fail at its end.
// It leaves an existing file unchanged.
func checkWritable(flag, path string) error {
	if path == "" {
		return nil
	}
	_, statErr := os.Lstat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	err = file.Close()
	if statErr != nil {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

func saveReport(path string, report any) error {
	return saveIfNamed(path, func(w io.Writer) error { return WriteJSON(w, report) })
}

func savePage(path string, runs ...page.Run) error {
	return saveIfNamed(path, func(w io.Writer) error { return page.Write(w, runs...) })
}

func saveIfNamed(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var text bytes.Buffer
	if err := write(&text); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o666)
}
