package throng

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"

	"github.com/spf13/cobra"

	"github.com/throng-go/throng/internal/bench"
	"github.com/throng-go/throng/internal/bench/hoard"
	"github.com/throng-go/throng/internal/cli"
)

func benchCommand(flags *gameFlags, program *cli.Program) *cobra.Command {
	var (
		options bench.Options
		profile string
	)
	command := &cobra.Command{
		Use:     "bench WORKLOAD",
		Short:   "Measure a workload with no sockets",
		Long:    "Run the real systems and build every client's real frames, with no sockets and no waiting." + program.DescribeWorkloads(),
		Example: "  server bench plaza --clients 6000\n  server bench steer --clients 500 --verify --json",
		Args:    cli.RequireOneWorkload,
		RunE: func(command *cobra.Command, args []string) error {
			signal.Reset() // there is nothing to shut down, so an interrupt may end the process
			workload, err := program.FindWorkload(args[0])
			if err != nil {
				return err
			}
			flags.game = cmp.Or(flags.game, workload.Game)
			flags.sets = slices.Concat(workload.Settings, flags.sets)
			server, err := NewServer(flags.options(Repeatable(), benchFlagOverrides(command), Set("data.dir=", "data.url=", "cluster.role=", "cluster.nats="))...)
			if err != nil {
				return err
			}
			options.Workload, options.Seed = workload.Workload, server.config.world.Seed
			report, err := runBench(server, options, profile)
			if err != nil {
				return err
			}
			return errors.Join(cli.Print(command, report), report.Err())
		},
	}
	registerBenchFlags(command, &options, 6000, 300)
	command.Flags().StringVar(&profile, "cpuprofile", "", "write a CPU profile of the measured ticks to `FILE`")
	command.AddCommand(cli.PathsCommand(), savesCommand(flags))
	return command
}

func registerBenchFlags(command *cobra.Command, options *bench.Options, clients, ticks int) {
	command.Flags().IntVar(&options.Clients, "clients", clients, "how many clients")
	command.Flags().IntVar(&options.Ticks, "ticks", ticks, "how many ticks to measure, after the warm-up")
	command.Flags().Int64("seed", 1, "seed of the world and the bots (world.seed)")
	command.Flags().Int("workers", 0, "goroutines for parallel work; 0 means one per core (world.workers)")
	command.Flags().BoolVar(&options.Verify, "verify", false, "also decode every frame, and hold each replica against the world")
	command.Flags().Bool("json", false, "print the report as JSON")
}

func benchFlagOverrides(command *cobra.Command) Option {
	return flagOverrides(command, map[string]string{"seed": "world.seed", "workers": "world.workers"})
}

func runBench(server *Server, options bench.Options, profile string) (*bench.Report, error) {
	if profile != "" {
		file, err := os.Create(profile)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		options.Measuring = func() func() {
			_ = pprof.StartCPUProfile(file) // fails only if one is running
			return pprof.StopCPUProfile
		}
	}
	return bench.Run(server, options)
}

func savesCommand(flags *gameFlags) *cobra.Command {
	var options bench.Options
	command := &cobra.Command{
		Use:     "saves",
		Short:   "Measure saving, for players with 100 KB each",
		Long:    "Run players who own 100 KB each and change a little of it every few seconds, on an embedded store in a temporary folder.",
		Example: "  server bench saves --json\n  server bench saves --clients 50 --ticks 1000 --verify",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			dir, err := os.MkdirTemp("", "throng-bench")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			defer context.AfterFunc(command.Context(), func() { // a benchmark does not watch for an interrupt
				os.RemoveAll(dir)
				os.Exit(1)
			})()
			game := gameFlags{base: []Option{Use("hoard", new(hoard.System)), Set(hoard.Workload.Settings...)}, files: flags.files, sets: flags.sets}
			server, err := NewServer(game.options(Repeatable(), benchFlagOverrides(command), Set("data.dir="+dir, "data.url=", "systems.persist.enabled=true"))...)
			if err != nil {
				return err
			}
			options.Seed = server.config.world.Seed
			report, err := bench.RunSaves(server, server.config.persistSystem(), options)
			if err != nil {
				return err
			}
			return errors.Join(cli.Print(command, report), report.Err())
		},
	}
	const halfAnHour = 30 * 60 * 10
	registerBenchFlags(command, &options, 300, halfAnHour)
	command.Flag("verify").Usage += "; then reopen the store, and compare that"
	return command
}
