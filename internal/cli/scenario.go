package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/net/bot/scenario"
)

func (p *Program) scenarioCommand() *cobra.Command {
	var (
		given bot.Options
		flags runFlags
		check bool
	)
	command := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a scenario: a mix of workloads with ramps, churn, storms and slow readers",
		Long: "Run the scenario in a TOML file. The exit code is 1 if a bot was dropped, the server\n" +
			"broke a rule or a threshold was missed.",
		Example: "  bot run soak.toml --report soak.json --html soak.html\n" +
			"  bot run soak.toml --bots 200 --duration 30s   # a small rehearsal\n  bot run soak.toml --check",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var workloads []bot.Workload
			for _, workload := range p.Workloads {
				workloads = append(workloads, workload.Workload)
			}
			run, err := scenario.Load(args[0], workloads)
			if err != nil {
				return err
			}
			if err := cmp.Or(applyFlagOverrides(command, &run, &given), flags.addThresholds(&run), run.Validate()); err != nil {
				return err
			}
			lines := append([]string{run.Workload.Name}, run.Plan()...)
			for _, threshold := range run.Thresholds {
				lines = append(lines, threshold.Field+" must be "+threshold.Rule())
			}
			fmt.Println(strings.Join(lines, "\n  "))
			if check {
				return nil
			}
			return flags.run(command, run)
		},
	}
	command.Flags().IntVar(&given.Bots, "bots", 0, "start with `N` bots instead, and scale the ramps to match")
	command.Flags().DurationVar(&given.Duration, "duration", 0, "measure for this long instead, and scale ramp_up, ramps and storms to match")
	command.Flags().DurationVar(&given.Warmup, "warmup", 0, "warm up for this long instead")
	command.Flags().Int64Var(&given.Seed, "seed", 0, "use this seed instead")
	command.Flags().BoolVar(&check, "check", false, "only check the file, and say what it would do")
	flags.register(command)
	return command
}

func applyFlagOverrides(command *cobra.Command, run, given *bot.Options) error {
	changed := command.Flags().Changed
	if changed("bots") && given.Bots < 1 || changed("duration") && given.Duration <= 0 {
		return errors.New("--bots and --duration must be above zero")
	}
	scenario.Resize(run, cmp.Or(given.Bots, run.Bots))
	if changed("duration") {
		scenario.ScaleDuration(run, given.Duration)
	}
	if changed("warmup") {
		run.Warmup = given.Warmup
	}
	if changed("seed") {
		run.Seed = given.Seed
	}
	return nil
}
