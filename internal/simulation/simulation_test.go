package simulation

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/throng-go/throng/internal/expect"
)

func simulate(ctx context.Context, line string) (string, error) {
	var out strings.Builder
	command := Command()
	command.SetArgs(strings.Fields(line))
	command.SetOut(&out)
	command.SilenceErrors, command.SilenceUsage = true, true
	err := command.ExecuteContext(ctx)
	return out.String(), err
}

func TestSimulation_SeedsPassAndCoverEveryAction(t *testing.T) {
	summary, err := simulate(t.Context(), "--seeds 10")
	expect.True(t, err == nil, "%s", summary)
	for _, kind := range actionKinds {
		expect.Contains(t, summary, " "+kind.name)
	}
	expect.True(t, !strings.Contains(summary, " 0 "), "something never happened: %s", summary)
}

func TestSimulation_SeedIsDeterministicForAnyWorkerCount(t *testing.T) {
	digest := func(line string) string {
		summary, err := simulate(t.Context(), line)
		expect.NoError(t, err)
		return regexp.MustCompile(`digest \w+`).FindString(summary)
	}
	first := digest("--seed 20 --seeds 4")
	expect.Equal(t, digest("--seed 20 --seeds 4"), first)
	expect.Equal(t, digest("--seed 20 --seeds 4 --workers 3"), first)
	expect.True(t, digest("--seed 21 --seeds 4") != first, "other seeds have the same %s", first)
}

func TestSimulation_TraceDoesNotChangeTheResult(t *testing.T) {
	summary, _ := simulate(t.Context(), "--seed 3")
	trace, err := simulate(t.Context(), "--seed 3 --trace")
	expect.NoError(t, err)
	expect.Contains(t, trace, "after tick 1: ", " sends act ", summary)
}

func TestCommand_InvalidFlagsAndInterruptAreErrors(t *testing.T) {
	for line, want := range map[string]string{
		"--seeds 0": "at least 1", "--ticks -1": "at least 1", "--workers 300": "0 to 256", "--seeds 2 --trace": "one seed",
		"--seed 9223372036854775807 --seeds 2": "lower --seed",
	} {
		_, err := simulate(t.Context(), line)
		expect.Error(t, err, want)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	summary, err := simulate(ctx, "--seeds 1000")
	expect.Error(t, err, "interrupted")
	expect.Contains(t, summary, "0 of 1000 seeds passed")
}
