package bot

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throng-go/throng/net/client"
)

type run struct {
	Options
	crowd      *Crowd
	model      *client.Replica // forked by every player
	audit      *Audit
	load       loadMonitor
	log        eventLog
	started    time.Time
	tasks      sync.WaitGroup
	playersCtx context.Context // cancelled after the report is taken, however the run ends
	logins     chan struct{}   // a semaphore that limits concurrent first logins
	slowLogins atomic.Int32

	// Only the goroutine that called Run accesses these.
	players       []*player // by index
	stoppedCounts counts
	scenario      scenarioRunner
	sampler       sampler
}

// Run connects the bots, warms up, measures, and disconnects. If ctx is cancelled, it reports
// what it has measured so far. It returns an error only if options are invalid or the first
// login at a URL fails; [Report.Err] says whether the server passed.
func Run(ctx context.Context, options Options) (*Report, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if len(options.URLs) == 0 {
		return nil, errors.New("the bots need a URL to play on")
	}
	options.Checkers = cmp.Or(options.Checkers, DefaultCheckers)
	if options.Progress == nil {
		options.Progress = func(string, int, int) {}
	}
	const maxConcurrentLogins = 200 // each login waits for a tick, so this is about 2,000 a second
	playersCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	r := &run{
		Options: options, crowd: NewCrowd(options.Workload, options.maxBotCount(), options.Seed), log: newEventLog(),
		started: time.Now(), playersCtx: playersCtx, logins: make(chan struct{}, maxConcurrentLogins),
		scenario: scenarioRunner{random: rand.New(rand.NewPCG(uint64(options.Seed), 0)), startedStorms: map[int]bool{}},
	}
	report, err := r.execute(ctx)
	stop()
	r.tasks.Wait()
	if err != nil {
		return nil, err
	}
	r.audit.CheckRounds(0)
	violations, examples := r.audit.Violations()
	report.Violations, report.Problems = violations, append(report.Problems, examples...)
	report.applyThresholds(options.Thresholds)
	return report, nil
}

func (r *run) execute(ctx context.Context) (*Report, error) {
	r.load.restart()
	r.startSampler()
	// One bot tries each URL first, since a mistyped URL would later look like a failed
	// gateway.
	for index, url := range r.URLs[:min(len(r.URLs), r.Bots)] {
		p := r.newPlayer(index)
		if err := p.connect(ctx, url); err != nil {
			return nil, err
		}
		r.startPlayer(p)
	}
	botCount, stepperCount := r.maxBotCount(), max(1, runtime.GOMAXPROCS(0)/2)
	for i := range stepperCount {
		r.tasks.Go(func() { r.stepLoop(botCount*i/stepperCount, botCount*(i+1)/stepperCount) })
	}
	r.tasks.Go(r.auditLoop)

	first, rampUp := len(r.players), Ramp{Over: r.RampUp, Bots: r.Bots}
	r.poll(ctx, 0, func(now time.Duration) { r.resize(rampUp.interpolate(first, now)) }, func(_ time.Duration, t *snapshot) bool {
		r.Progress("connecting", t.connected, r.Bots)
		return len(r.players) == r.Bots && t.joining == 0
	})
	if r.Warmup > 0 {
		r.runPhase(ctx, "warming up", r.Warmup, nil)
	}
	return r.measure(ctx), nil
}

// runPhase waits for length, or until no bot is left, and returns the aggregated snapshots.
func (r *run) runPhase(ctx context.Context, name string, length time.Duration, act func(now time.Duration)) *window {
	measured := newWindow(r.takeSnapshot())
	r.poll(ctx, length, act, func(now time.Duration, t *snapshot) bool {
		measured.add(t)
		r.Progress(name, int(min(now, length).Milliseconds()), int(length.Milliseconds()))
		return t.connected+t.joining == 0
	})
	return measured
}

const snapshotInterval = time.Second / 4

// poll calls act at every interval, and passes a snapshot to isDone at every fifth. It returns
// when isDone is true, ctx is cancelled, or a non-zero length has passed.
func (r *run) poll(ctx context.Context, length time.Duration, act func(now time.Duration), isDone func(now time.Duration, t *snapshot) bool) {
	const interval = snapshotInterval / 5
	for start, counted := time.Now(), time.Duration(0); ; {
		now := time.Since(start)
		if act != nil && ctx.Err() == nil {
			act(now)
		}
		last := ctx.Err() != nil || length > 0 && now >= length
		if last || now-counted >= snapshotInterval {
			counted = now.Truncate(snapshotInterval)
			t := r.takeSnapshot()
			r.addToSample(t)
			if isDone(now, t) || last {
				return
			}
		}
		next := time.Since(start).Truncate(interval) + interval // aligned, so that a sample holds whole ticks
		if length > 0 {
			next = min(next, length)
		}
		sleep(ctx, next-time.Since(start))
	}
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

// stepLoop steps the bots in [first, end) several times a tick, so that their commands arrive
// spread over the tick.
func (r *run) stepLoop(first, end int) {
	const interval = 10 * time.Millisecond
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for last := time.Now(); r.playersCtx.Err() == nil; {
		<-ticker.C
		now := time.Now()
		r.load.recordLag(now.Sub(last)-interval, interval)
		r.crowd.Step(first, end, now.Sub(r.started))
		last = now
	}
}

func (r *run) auditLoop() {
	const graceSeconds = 2
	for ticker := time.Tick(time.Second / 4); r.playersCtx.Err() == nil; <-ticker {
		r.audit.CheckRounds(graceSeconds * r.audit.tickRate)
	}
}
