package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/throng-go/throng/net/bot/ledger"
)

func ledgerCommand(economy ledger.Economy) *cobra.Command {
	var (
		options    = ledger.Options{Economy: economy}
		verify     bool
		reportPath string
	)
	command := &cobra.Command{
		Use:   "ledger",
		Short: "Trade coins, and check that the server keeps every confirmed trade",
		Long: "Trade coins between bots, and add each confirmed trade to a journal. The exit code is 1\n" +
			"if the server dies, a confirmed trade is missing, or the total of coins has changed.",
		Example: "  bot ledger --bots 50 --duration 1m --journal trades.jsonl\n  bot ledger --journal trades.jsonl --verify",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Journal == "" {
				return errors.New("name the file of confirmed trades with --journal")
			}
			if err := checkWritable("--report", reportPath); err != nil {
				return err
			}
			run := ledger.Run
			if verify {
				run = ledger.Verify
			}
			report, err := run(command.Context(), options)
			if report == nil {
				return err
			}
			fmt.Print(report)
			return errors.Join(err, saveReport(reportPath, report), report.Err())
		},
	}
	command.Flags().StringVar(&options.URL, "url", "ws://127.0.0.1:7777/ws", "the server to play on")
	command.Flags().IntVar(&options.Bots, "bots", 100, "how many bots trade; every player in the journal is checked")
	command.Flags().DurationVar(&options.Duration, "duration", 10*time.Second, "time to trade for")
	command.Flags().Int64Var(&options.Seed, "seed", 1, "seed of the bots' choices")
	command.Flags().StringVar(&options.Journal, "journal", "", "the `FILE` of players and confirmed trades, which is added to")
	command.Flags().BoolVar(&verify, "verify", false, "only hold the journal against the server")
	command.Flags().StringVar(&reportPath, "report", "", "also write the report to `FILE`, as JSON")
	return command
}
