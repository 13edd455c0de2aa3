package simulation

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"sync"

	"github.com/spf13/cobra"
)

const defaultTicks = 120

// Command returns the simulate command.
func Command() *cobra.Command {
	var (
		seeds seedRange
		trace bool
	)
	command := &cobra.Command{
		Use:   "simulate",
		Short: "Test the server with random players and faults, from a seed",
		Long: "Play a whole server in memory, with random players, reloads, failing instances, store errors\n" +
			"and crashes. After each tick, check views, replicas, the bytes sent, and that no coin is made\n" +
			"or lost. A seed always repeats exactly. It plays a game of its own, and uses no socket or file.",
		Example: "  server simulate --seed 7\n  server simulate --seeds 1000          # seeds 1 to 1000, on every core\n  server simulate --seed 7 --trace      # all that is done, tick by tick",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			switch {
			case seeds.count < 1 || seeds.ticks < 1:
				return errors.New("--seeds and --ticks must be at least 1")
			case seeds.first > math.MaxInt64-int64(seeds.count-1):
				return fmt.Errorf("the last seed may be at most %d: lower --seed or --seeds", int64(math.MaxInt64))
			case seeds.workers < 0 || seeds.workers > 256:
				return errors.New("--workers must be from 0 to 256")
			case trace && seeds.count > 1:
				return errors.New("--trace follows one seed: leave out --seeds")
			case trace:
				seeds.trace = command.OutOrStdout()
			}
			return seeds.run(command.Context(), command.OutOrStdout(), command.CommandPath())
		},
	}
	flags := command.Flags()
	flags.Int64Var(&seeds.first, "seed", 1, "the first seed")
	flags.IntVar(&seeds.count, "seeds", 1, "how many seeds to run")
	flags.IntVar(&seeds.ticks, "ticks", defaultTicks, "ticks with faults for each seed; a few calm ones follow")
	flags.IntVar(&seeds.workers, "workers", 1, "goroutines for each world's parallel work, on which no result depends; 0 means one per core")
	flags.BoolVar(&trace, "trace", false, "print all that is done, and the errors that the server logs")
	return command
}

// A seedRange runs one simulation for each of count consecutive seeds.
type seedRange struct {
	runConfig
	first int64
	count int
}

// run runs the simulations in parallel. It prints each failure as it occurs, and then a
// summary.
func (r seedRange) run(ctx context.Context, out io.Writer, program string) error {
	var (
		mutex        sync.Mutex
		running      sync.WaitGroup
		total        counterSet
		digest       uint64 // a sum, so that the order does not matter
		done, failed int
	)
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i := 0; i < r.count && ctx.Err() == nil; i++ {
		cores <- struct{}{}
		running.Go(func() {
			defer func() { <-cores }()
			s := newSimulation(r.first+int64(i), r.runConfig)
			err := s.run(ctx)
			mutex.Lock()
			defer mutex.Unlock()
			if errors.Is(err, context.Canceled) {
				return
			} else if err != nil {
				failed++
				fmt.Fprintf(out, "seed %d failed: %v\n  to repeat it: %s --seed %[1]d --ticks %[4]d --trace\n", s.seed, err, program, r.ticks)
			}
			done, digest = done+1, digest+s.digest.Sum64()
			for name, count := range s.counters.counts {
				total.add(name, count)
			}
		})
	}
	running.Wait()
	fmt.Fprintf(out, "%d of %d seeds passed, with digest %016x: %v\n", done-failed, r.count, digest, &total)
	if failed > 0 {
		return fmt.Errorf("%d of %d seeds failed", failed, r.count)
	} else if done < r.count {
		return errors.New("interrupted")
	}
	return nil
}
