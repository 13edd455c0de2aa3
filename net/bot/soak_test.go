package bot_test

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/throngtest"
)

func serveSmallPlaza(t *testing.T, settings ...string) *throngtest.Live {
	t.Parallel()
	return throngtest.Serve(t, plaza.Game(), throng.Set("world.width=400", "world.height=300"), throng.Set(settings...))
}

func mustRun(t *testing.T, options bot.Options) *bot.Report {
	t.Helper()
	report, err := bot.Run(t.Context(), options)
	expect.NoError(t, err)
	return report
}

// An avatarRecorder stores its avatar's ref at its first step.
type avatarRecorder struct {
	avatars  *sync.Map
	recorded bool
}

func (g *avatarRecorder) Step(b *bot.Bot) time.Duration {
	if !g.recorded {
		g.avatars.Store(b.Self(), true)
	}
	g.recorded = true
	return b.Interval()
}

func TestChurn_StartsNewPlayersWithNewScripts(t *testing.T) {
	server, avatars := serveSmallPlaza(t), new(sync.Map)
	report := mustRun(t, bot.Options{
		Workload: bot.Each("greet", "", avatarRecorder{avatars: avatars}), URLs: []string{server.URL}, Bots: 10, Duration: 3 * time.Second, Churn: 2000,
	})
	expect.NoError(t, report.Err())
	recorded := 0
	for range avatars.Range {
		recorded++
	}
	expect.Equal(t, report.Clients, 10)
	expect.True(t, recorded > 10 && recorded <= 10+report.Churned, "%d scripts started, with %d churned", recorded, report.Churned)
	expect.WaitUntil(t, "all have logged out", func() bool { return server.Status().Players == 0 })
}

func TestStorm_BotsResumeWithTheSameAvatar(t *testing.T) {
	server := serveSmallPlaza(t)
	report := mustRun(t, bot.Options{
		Workload: plaza.Strollers, URLs: []string{server.URL}, Bots: 30, Warmup: time.Second, Duration: 3 * time.Second,
		Storms: []bot.Storm{{At: time.Second / 2, Percent: 50, Away: time.Second / 2}},
	})
	expect.NoError(t, report.Err())
	expect.Equal(t, report.Clients, 30)
	expect.Equal(t, int(report.Resumed), 15)
	expect.Equal(t, report.Marks, []bot.Mark{{From: 0.5, To: 1, Label: "storm of 50%"}})
}

func TestStorm_FailsIfResumeGivesAnotherAvatar(t *testing.T) {
	server := serveSmallPlaza(t, "login.resume_grace=0s") // and it has no store
	report := mustRun(t, bot.Options{
		Workload: plaza.Strollers, URLs: []string{server.URL}, Bots: 4, Duration: 3 * time.Second,
		Storms: []bot.Storm{{Percent: 100, Away: 3 * time.Second}},
	})
	expect.Error(t, report.Err(), "a different avatar")
}

func TestRamp_ChangesTheBotCount(t *testing.T) {
	server, avatars := serveSmallPlaza(t), new(sync.Map)
	report := mustRun(t, bot.Options{
		Workload: bot.Each("greet", "", avatarRecorder{avatars: avatars}), URLs: []string{server.URL}, Bots: 8, RampUp: time.Second / 2, Duration: 3 * time.Second,
		Ramps: []bot.Ramp{{Bots: 2}, {At: time.Second, Over: time.Second, Bots: 13}},
	})
	expect.NoError(t, report.Err())
	expect.Equal(t, report.Clients, 13)
	expect.True(t, len(report.Series) > 0 && report.Series[len(report.Series)-1].At > 0, "the series is %v", report.Series)
}

func TestSlowReaders_AreExcludedFromRates(t *testing.T) {
	server := serveSmallPlaza(t)
	report := mustRun(t, bot.Options{
		Workload: plaza.Steerers, URLs: []string{server.URL}, Bots: 20, Warmup: time.Second, Duration: 2 * time.Second,
		Slow: bot.SlowReaders{Percent: 50, BytesPerSecond: 10}, // too slow to have read even their first frame
	})
	expect.NoError(t, report.Err())
	expect.Equal(t, report.Clients, 20)
	expect.Equal(t, report.SlowReaders, 10)
	expect.Equal(t, int(report.ViewMean+0.5), 20)
}

// startProxy relays TCP connections to server until kill is called.
func startProxy(t *testing.T, server string) (address string, relayed *atomic.Int32, kill func()) {
	target, err := url.Parse(server)
	expect.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	relayed, kill = new(atomic.Int32), func() { _ = listener.Close(); cancel() }
	t.Cleanup(kill)
	go func() {
		for downstream, err := listener.Accept(); err == nil; downstream, err = listener.Accept() {
			upstream, err := net.Dial("tcp", target.Host)
			if err != nil {
				return
			}
			relayed.Add(1)
			context.AfterFunc(ctx, func() { _, _ = downstream.Close(), upstream.Close() })
			go func() { _, _ = io.Copy(downstream, upstream) }()
			go func() { _, _ = io.Copy(upstream, downstream) }()
		}
	}()
	return "ws://" + listener.Addr().String() + "/ws", relayed, kill
}

func TestFailover_BotsSpreadOverTheRemainingGateways(t *testing.T) {
	server := serveSmallPlaza(t)
	first, _, kill := startProxy(t, server.URL)
	second, onSecond, _ := startProxy(t, server.URL)
	third, onThird, _ := startProxy(t, server.URL)
	options := bot.Options{
		Workload: plaza.Strollers, URLs: []string{first, second, third}, Bots: 18, Duration: 3 * time.Second,
		Progress: func(phase string, _, _ int) {
			if phase == "measuring" {
				kill()
			}
		},
	}
	report := mustRun(t, options)
	expect.NoError(t, report.Err())
	expect.Equal(t, report.Clients, 18)
	expect.Equal(t, report.Failovers, 6)
	expect.Equal(t, int(onSecond.Load()), 9)
	expect.Equal(t, int(onThird.Load()), 9)

	slices.Reverse(options.URLs)
	_, err := bot.Run(t.Context(), options)
	expect.Error(t, err, "cannot connect to "+first)
}

func TestThresholds_DecideTheOutcome(t *testing.T) {
	server := serveSmallPlaza(t, "net.max_connections=3")
	report := mustRun(t, bot.Options{
		Workload: plaza.Steerers, URLs: []string{server.URL}, Bots: 5, Duration: time.Second,
		Thresholds: []bot.Threshold{bot.AtMost("dropped", 2), bot.AtLeast("clients", 3), bot.AtLeast("clients", 4), bot.AtMost("resume_p99_ms", 100)},
	})
	report.BotOverloaded = false
	expect.Equal(t, report.Err().Error(), "clients is 3, and must be at least 4\nresume_p99_ms must be at most 100, but the run had nothing to time")
	report.Verdicts = report.Verdicts[:2]
	expect.NoError(t, report.Err())
	report.CutShort = true
	expect.Error(t, report.Err(), "too soon to meet its thresholds")
}

func TestMix_KeepsProportionsAndSeparatesPeers(t *testing.T) {
	peers := map[string][]ecs.Ref{}
	newPeerRecorder := func(name string) bot.Workload {
		return bot.Workload{Cast: func(count int, _ *rand.Rand) []bot.Script {
			return slices.Repeat([]bot.Script{bot.ScriptFunc(func(b *bot.Bot) time.Duration {
				peers[name] = nil
				for i := range b.Peers() {
					peers[name] = append(peers[name], b.Peer(i))
				}
				return bot.Forever
			})}, count)
		}}
	}
	crowd := bot.NewCrowd(bot.Mix("both", "", bot.Share{Workload: newPeerRecorder("many"), Weight: 3}, bot.Share{Workload: newPeerRecorder("few"), Weight: 1}), 8, 1)
	for index := range 8 {
		crowd.Join(index, ecs.Ref(index+1), &wire.Game{TickRate: 10}, nil)
	}
	crowd.Step(0, 8, 0)
	expect.Equal(t, peers, map[string][]ecs.Ref{"many": {1, 2, 4, 5, 6, 8}, "few": {3, 7}})
}
