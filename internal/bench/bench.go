// Package bench runs a workload through the real sessions and systems, with no
// sockets and no waiting between ticks.
package bench

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"runtime"
	"slices"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/cputime"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems"
)

// defaultWarmup is enough game time for views to fill and reach a steady turnover.
const defaultWarmup = 15 * time.Second

// A Server is what a benchmark drives.
type Server interface {
	World() *ecs.World
	Hub() *net.Hub
	Step()
}

// Options configure a benchmark.
type Options struct {
	Workload bot.Workload
	Clients  int
	Ticks    int
	Warmup   time.Duration // 0 means 15 s
	Seed     int64
	Verify   bool
	// Measuring, if set, is called after the warm-up. The function that it returns is called
	// after the measured ticks.
	Measuring func() (done func())
}

// A Report is the outcome of a benchmark.
type Report struct {
	bot.Figures
	Ticks              int     `json:"ticks"`
	Workers            int     `json:"workers"`
	Verified           bool    `json:"verified"`
	TickP50Ms          float64 `json:"tick_p50_ms"`
	TickP99Ms          float64 `json:"tick_p99_ms"`
	GameplayMs         float64 `json:"gameplay_ms"`
	AllocsPerTick      float64 `json:"allocs_per_tick"`
	CPUUsPerClientTick float64 `json:"cpu_us_per_client_tick"`
	EventsPerClientS   float64 `json:"events_per_client_s"`
	EventsClipped      float64 `json:"events_clipped"`
	Digest             string  `json:"digest"`
}

// String returns a human-readable summary.
func (r *Report) String() string { return r.summary() }

func (r *Report) summary(more ...[2]string) string {
	return r.Summary(append(more,
		[2]string{"events", fmt.Sprintf("%.1f a second for each client, with %.0f%% clipped", r.EventsPerClientS, 100*r.EventsClipped)},
		[2]string{"tick", fmt.Sprintf("p50 %.2f ms, p99 %.2f ms, on %d workers; the game's own systems take %.2f ms", r.TickP50Ms, r.TickP99Ms, r.Workers, r.GameplayMs)},
		[2]string{"cost", fmt.Sprintf("%.2f µs of CPU per client and tick, %.1f allocations per tick", r.CPUUsPerClientTick, r.AllocsPerTick)},
		[2]string{"digest", r.Digest},
	)...)
}

type run struct {
	Options
	server   Server
	crowd    *bot.Crowd
	players  []player
	codec    wire.RequestCodec
	view     []links.Link // scratch space
	verifier *verifier    // nil unless verifying
}

// Run benchmarks a server that has not ticked yet.
func Run(server Server, options Options) (*Report, error) {
	if options.Clients < 1 || options.Clients > bot.MaxBots || options.Ticks < 1 {
		return nil, fmt.Errorf("--clients must be from 1 to %d, and --ticks at least 1", bot.MaxBots)
	}
	r := &run{Options: options, server: server, crowd: bot.NewCrowd(options.Workload, options.Clients, options.Seed)}
	if r.Verify {
		r.verifier = &verifier{audit: bot.NewAudit(server.Hub().Game(), r.Workload)}
	}
	r.join()
	for range server.World().Ticks(cmp.Or(r.Warmup, defaultWarmup)) {
		r.runTick()
	}
	runtime.GC() // so that collecting the logins' garbage is never charged to the measured ticks
	done := func() {}
	if r.Measuring != nil {
		done = r.Measuring()
	}
	report := r.measure()
	done()
	for _, p := range r.players {
		if p.closed != nil {
			report.Problems = append(report.Problems, p.closed.Error())
			break
		}
	}
	if r.Verify {
		r.verifier.check(r, true)
		count, examples := r.verifier.audit.Violations()
		report.Violations, report.Problems = count, append(report.Problems, examples...)
	}
	report.Unchecked = !r.Verify || !r.server.World().Runs("broadcast")
	report.Digest = computeDigest(server.World())
	return report, nil
}

func (r *run) join() {
	r.players = make([]player, r.Clients)
	for i := range r.players {
		p := &r.players[i]
		p.run, p.index, p.session = r, i, r.server.Hub().Open(p)
		p.request(wire.HelloName, wire.Hello{Version: wire.Version, Name: bot.Name(i)}, 0)
	}
	r.runTick()
	for i := range r.players {
		p := &r.players[i]
		r.crowd.Join(i, p.session.Ref(), r.server.Hub().Game(), p)
	}
}

// runTick steps the bots and the server, and returns the duration of the server's tick.
func (r *run) runTick() time.Duration {
	r.crowd.Step(0, r.Clients, r.server.World().Now())
	start := time.Now()
	r.server.Step()
	elapsed := time.Since(start)
	if r.Verify {
		r.verifier.check(r, false)
	}
	return elapsed
}

func (r *run) measure() *Report {
	hub, w := r.server.Hub(), r.server.World()
	var memoryBefore, memoryAfter runtime.MemStats
	durations := make([]time.Duration, r.Ticks)
	for i := range r.players {
		r.players[i].bytes = 0
	}
	before, gameplay := hub.Traffic(), gameplayTime(w)
	runtime.ReadMemStats(&memoryBefore)
	cpu := cputime.Used()

	var inView, samples float64
	for i := range durations {
		durations[i] = r.runTick()
		if i%w.TickRate() == 0 {
			inView, samples = inView+float64(hub.Traffic().InView), samples+1
		}
	}

	cpu = cputime.Used() - cpu
	runtime.ReadMemStats(&memoryAfter)
	after, bytes := hub.Traffic(), int64(0)
	for _, p := range r.players {
		bytes += p.bytes
	}
	slices.Sort(durations)
	report := &Report{
		Workload: r.Workload.Name, Seconds: float64(r.Ticks) / float64(w.TickRate()),
		Clients: hub.Players(), Dropped: r.Clients - hub.Players(), ViewMean: inView / samples / float64(r.Clients),
		Ticks: r.Ticks, Workers: w.Workers(), Verified: r.Verify,
		TickP50Ms:          durations[r.Ticks/2].Seconds() * 1e3,
		TickP99Ms:          durations[r.Ticks*99/100].Seconds() * 1e3,
		GameplayMs:         (gameplayTime(w) - gameplay).Seconds() * 1e3 / float64(r.Ticks),
		AllocsPerTick:      float64(memoryAfter.Mallocs-memoryBefore.Mallocs) / float64(r.Ticks),
		CPUUsPerClientTick: cpu.Seconds() * 1e6 / float64(r.Ticks) / float64(r.Clients),
	}
	report.SetRates(after.Frames-before.Frames, bytes, after.Entries-before.Entries)
	sent, clipped := float64(after.Events-before.Events), float64(after.Clipped-before.Clipped)
	report.EventsPerClientS, report.EventsClipped = sent/report.Seconds/float64(r.Clients), clipped/max(sent+clipped, 1)
	return report
}

// gameplayTime returns the total time of the main world's systems, excluding the built-in
// ones.
func gameplayTime(w *ecs.World) (total time.Duration) {
	builtIn := systems.BuiltIn()
	for account := range w.Engine().Accounts() {
		if account.System != ecs.Sessions && builtIn.Find(account.System) == nil {
			total += account.Total
		}
	}
	return total
}

// computeDigest hashes every entity and every view.
func computeDigest(w *ecs.World) string {
	hash, table := fnv.New64a(), &w.Resource[components.Views]().Table
	table.Grow()
	var state []byte
	for slot := range ecs.Slot(w.Slots()) {
		ref := w.RefAt(slot)
		if ref == 0 {
			continue
		}
		state = w.Engine().Copy(fmt.Append(state[:0], ref), w.Slot(ref), attr.Everything, false)
		if position, ok := w.Shown[components.Position](ref); ok {
			state = fmt.Append(state, position.Point())
		}
		for link := range table.All(w.Slot(ref)) {
			state = append(binary.AppendUvarint(state, uint64(w.RefAt(link.Peer()))), byte(link.Layer()))
		}
		hash.Write(state)
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}
