package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/net/bot/page"
)

// BotCommand returns the command that runs workloads, with subcommands for scenarios, reports
// and the ledger.
func (p *Program) BotCommand(use string) *cobra.Command {
	var (
		run   bot.Options
		flags runFlags
	)
	command := &cobra.Command{
		Use:   use,
		Short: "Play a Throng game with bots",
		Long: "Connect the bots, warm up, measure, and report. The exit code is 1 if a bot was\n" +
			"dropped, the server broke a rule or a threshold was missed." + p.DescribeWorkloads(),
		Example: "  bot WORKLOAD --bots 2000\n" +
			"  bot WORKLOAD --url ws://127.0.0.1:7777/ws --duration 1m --max latency_p99_ms=250 --html run.html",
		Args: RequireOneWorkload,
		RunE: func(command *cobra.Command, args []string) error {
			workload, err := p.FindWorkload(args[0])
			if err != nil {
				return err
			}
			if run.Duration <= 0 || run.Warmup < 0 || run.Checkers < 1 {
				return errors.New("--duration and --checkers must be above zero, and --warmup not below it")
			}
			run.Workload = workload.Workload
			return flags.run(command, run)
		},
	}
	command.Flags().IntVar(&run.Bots, "bots", 100, "how many bots")
	command.Flags().IntVar(&run.Checkers, "checkers", bot.DefaultCheckers, "how many of them keep a full replica and check it")
	command.Flags().DurationVar(&run.Warmup, "warmup", 5*time.Second, "time between the last login and measuring")
	command.Flags().DurationVar(&run.Duration, "duration", 10*time.Second, "time to measure for")
	command.Flags().Int64Var(&run.Seed, "seed", 1, "seed of the bots' behaviour")
	flags.register(command)
	command.AddCommand(p.scenarioCommand(), reportCommand())
	if p.Economy != nil {
		command.AddCommand(ledgerCommand(*p.Economy))
	}
	return command
}

// runFlags are the flags for a run's target URLs, thresholds and report files.
type runFlags struct {
	urls                 []string
	maxBounds, minBounds map[string]string
	report, html         string
}

func (f *runFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.urls, "url", []string{"ws://127.0.0.1:7777/ws"}, "the `URL` to play on; repeat it for the gateways of one world")
	flags.StringToStringVar(&f.maxBounds, "max", nil, "fail if a figure of the report is above a bound, as `field=number`")
	flags.StringToStringVar(&f.minBounds, "min", nil, "fail if a figure of the report is below a bound, as `field=number`")
	flags.StringVar(&f.report, "report", "", "also write the report to `FILE`, as JSON")
	flags.StringVar(&f.html, "html", "", "also write it to `FILE` as a page with charts")
}

// addThresholds adds the --max and --min thresholds to run, replacing any with the same field
// and direction.
func (f *runFlags) addThresholds(run *bot.Options) error {
	for i, bounds := range []map[string]string{f.maxBounds, f.minBounds} {
		for _, field := range slices.Sorted(maps.Keys(bounds)) {
			bound, err := strconv.ParseFloat(bounds[field], 64)
			if err != nil {
				return fmt.Errorf("the bound of %s must be a number, not %q", field, bounds[field])
			}
			given := bot.Threshold{Field: field, IsMin: i == 1, Bound: bound}
			isSameKind := func(t bot.Threshold) bool { return t.Field == given.Field && t.IsMin == given.IsMin }
			run.Thresholds = append(slices.DeleteFunc(run.Thresholds, isSameKind), given)
		}
	}
	return nil
}

func (f *runFlags) run(command *cobra.Command, run bot.Options) error {
	if err := errors.Join(f.addThresholds(&run), checkWritable("--report", f.report), checkWritable("--html", f.html)); err != nil {
		return err
	}
	if f.html != "" && f.html == f.report {
		return errors.New("--report and --html must name different files")
	}
	progress := new(progressDisplay)
	run.URLs, run.Progress = f.urls, progress.show
	report, err := bot.Run(command.Context(), run)
	progress.end()
	if err != nil {
		return err
	}
	fmt.Print(report)
	return errors.Join(saveReport(f.report, report), savePage(f.html, page.Run{Label: report.Workload, Report: report}), report.Err())
}

// A progressDisplay draws a bar on a terminal, and otherwise names each phase.
// Failing to draw is no reason to stop a run, so it drops the bar's errors.
type progressDisplay struct {
	phase string
	bar   *progressbar.ProgressBar
}

func (d *progressDisplay) show(phase string, done, total int) {
	if phase != d.phase {
		d.end()
		d.phase = phase
		if !IsTerminal(os.Stderr) {
			fmt.Fprintf(os.Stderr, "%s...\n", phase)
			return
		}
		d.bar = progressbar.NewOptions(max(total, 1), progressbar.OptionSetDescription(phase), progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionThrottle(time.Second/10), progressbar.OptionClearOnFinish())
	}
	if d.bar != nil {
		_ = d.bar.Set(done)
	}
}

func (d *progressDisplay) end() {
	if d.bar != nil {
		_ = d.bar.Finish()
	}
}
