package bot_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/throngtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRun_PlaysOverRealSockets(t *testing.T) {
	server := throngtest.Serve(t, plaza.Game(), throng.Set("world.width=400", "world.height=300"))
	for _, workload := range []bot.Workload{plaza.Strollers, plaza.Steerers} {
		report, err := bot.Run(t.Context(), bot.Options{
			Workload: workload, URLs: []string{server.URL}, Bots: 30, Checkers: 20, Warmup: time.Second, Duration: 2 * time.Second,
		})
		expect.NoError(t, err)
		expect.NoError(t, report.Err())
		expect.Equal(t, report.Clients, 30)
		expect.Equal(t, report.Checkers, 20)
		expect.Equal(t, int(report.ViewMean+0.5), 30)
		expect.True(t, report.Commands > 0 && report.LatencyP99Ms > 0 && report.BytesPerClientS > report.FramesPerClientS, "%v", report)
	}
}

func TestRun_DroppedBotsFailWithTheReason(t *testing.T) {
	server := throngtest.Serve(t, plaza.Game(), throng.Set("net.max_connections=3"))
	report, err := bot.Run(t.Context(), bot.Options{
		Workload: plaza.Strollers, URLs: []string{server.URL}, Bots: 5, Duration: time.Hour,
		Progress: func(phase string, _, _ int) {
			if phase == "measuring" {
				server.Stop()
			}
		},
	})
	expect.NoError(t, err)
	expect.Error(t, report.Err(), "5 clients dropped")
	expect.Contains(t, report.String(), "2 dropped: unexpected HTTP response status: 503", "3 dropped: the server is shutting down")

	_, err = bot.Run(t.Context(), bot.Options{Workload: plaza.Strollers, URLs: []string{server.URL}, Bots: 5})
	expect.Error(t, err, "cannot connect to "+server.URL)
}

// A busyScript uses more CPU than is available.
type busyScript struct{}

func (busyScript) Step(*bot.Bot) time.Duration {
	for start := time.Now(); time.Since(start) < 100*time.Millisecond; {
		_ = start.String()
	}
	return 0
}

func TestRun_ReportsBotOverload(t *testing.T) {
	busyWorkload := bot.Workload{Cast: func(count int, _ *rand.Rand) []bot.Script { return slices.Repeat([]bot.Script{busyScript{}}, count) }}
	report, err := bot.Run(t.Context(), bot.Options{Workload: busyWorkload, URLs: []string{throngtest.Serve(t).URL}, Bots: 3, Duration: time.Second})
	expect.NoError(t, err)
	expect.Equal(t, report.BotOverloaded, true)
	expect.Contains(t, report.String(), "the bot process ran out of CPU", "not the server's fault")
	report.Dropped, report.Problems = 1, []string{"too slow"}
	expect.Error(t, report.Err(), "the bot process ran out of CPU")
}
