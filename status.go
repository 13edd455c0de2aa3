package throng

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/node"
	"github.com/throng-go/throng/net"
)

// Status holds a serving server's statistics for the last second.
type Status struct {
	Tick       int64   `json:"tick"`
	Players    int     `json:"players"`
	Entities   int     `json:"entities"`
	ViewMean   float64 `json:"view_mean"`
	TickMeanMs float64 `json:"tick_mean_ms"`
	TickMaxMs  float64 `json:"tick_max_ms"`
	BytesPerS  float64 `json:"bytes_per_s"`
	LateTicks  int     `json:"late_ticks"`            // since the start
	LateSystem string  `json:"late_system,omitempty"` // the slowest system in the last late tick
	Panics     int     `json:"panics"`                // recovered since the start
}

// String formats the server's status line.
func (s Status) String() string {
	line := fmt.Sprintf("tick %d | %d players | view %.0f | tick %.1f ms, max %.1f | out %.0f KB/s",
		s.Tick, s.Players, s.ViewMean, s.TickMeanMs, s.TickMaxMs, s.BytesPerS/1000)
	if s.LateTicks > 0 {
		line += fmt.Sprintf(" | %d late, last by %s", s.LateTicks, s.LateSystem)
	}
	if s.Panics > 0 {
		line += fmt.Sprintf(" | %d panics", s.Panics)
	}
	return line
}

// Status returns the latest statistics. It may be called from any goroutine.
func (s *Server) Status() Status { return s.stats.latest.Load().Status }

// A statsSnapshot is an immutable set of statistics that a statsCollector has published.
type statsSnapshot struct {
	Status
	BudgetMs float64      `json:"budget_ms"`
	Systems  []systemTime `json:"systems"`

	traffic net.Traffic
}

type systemTime struct {
	Name   string  `json:"name"`
	On     bool    `json:"on"`
	MeanMs float64 `json:"mean_ms"`
	MaxMs  float64 `json:"max_ms"`
	Late   int     `json:"late"` // late ticks in which it was the slowest system, since the start

	last, total time.Duration
}

// sendPhaseName is the pseudo-system charged with the tick time that follows the world's step.
const sendPhaseName = "(sending)"

// A statsCollector publishes a statsSnapshot once a second, and logs late ticks.
type statsCollector struct {
	latest    atomic.Pointer[statsSnapshot]
	durations prometheus.Histogram

	world   *ecs.World
	hub     *net.Hub
	cluster *node.World // nil without a role
	log     *slog.Logger

	next     statsSnapshot // accumulates until the next publish
	ticks    int
	since    time.Time
	warnedAt time.Time
}

func newStatsCollector(w *ecs.World, hub *net.Hub, cluster *node.World, log *slog.Logger) *statsCollector {
	m := &statsCollector{world: w, hub: hub, cluster: cluster, log: log, durations: newTickHistogram(), since: time.Now()}
	m.next.BudgetMs = milliseconds(w.Interval())
	for account := range w.Engine().Accounts() {
		m.next.Systems = append(m.next.Systems, systemTime{Name: account.System})
	}
	m.next.Systems = append(m.next.Systems, systemTime{Name: sendPhaseName})
	m.publish()
	return m
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

func (m *statsCollector) recordTick(elapsed time.Duration) {
	v, rest, i := &m.next, elapsed, 0
	for account := range m.world.Engine().Accounts() {
		v.Systems[i].record(account.Last)
		rest, i = rest-account.Last, i+1
	}
	v.Systems[i].record(rest)
	v.TickMeanMs, v.TickMaxMs = v.TickMeanMs+milliseconds(elapsed), max(v.TickMaxMs, milliseconds(elapsed))
	m.durations.Observe(elapsed.Seconds())
	if elapsed > m.world.Interval() {
		m.recordLateTick(elapsed)
	}
	m.ticks++
	if m.ticks >= m.world.TickRate() {
		m.publish()
	}
}

// record adds one tick's time. MeanMs holds a sum until publish divides it.
func (t *systemTime) record(elapsed time.Duration) {
	t.last, t.total, t.MeanMs, t.MaxMs = elapsed, t.total+elapsed, t.MeanMs+milliseconds(elapsed), max(t.MaxMs, milliseconds(elapsed))
}

// noteLate logs at most one tick a second, so that the log adds nothing to an overload.
func (m *statsCollector) recordLateTick(elapsed time.Duration) {
	v := &m.next
	slowest := slices.MaxFunc(v.Systems, func(a, b systemTime) int { return cmp.Compare(a.last, b.last) })
	v.Systems[slices.Index(v.Systems, slowest)].Late++
	v.LateTicks, v.LateSystem = v.LateTicks+1, slowest.Name
	if time.Since(m.warnedAt) >= time.Second {
		m.warnedAt = time.Now()
		m.log.Warn("late tick", "tick", m.world.Tick(), "took_ms", elapsed.Milliseconds(), "budget_ms", m.world.Interval().Milliseconds(),
			"system", slowest.Name, "system_ms", slowest.last.Milliseconds(), "late_ticks", v.LateTicks)
	}
}

func (m *statsCollector) publish() {
	v, w, ticks := m.next, m.world, float64(max(m.ticks, 1))
	v.Tick, v.Players, v.Entities, v.Panics, v.traffic = w.Tick(), m.hub.Players(), w.Len(), w.Engine().Panics(), m.hub.Traffic()
	if m.cluster != nil {
		v.traffic.InView += m.cluster.InView()
	}
	v.ViewMean, v.TickMeanMs = float64(v.traffic.InView)/float64(max(v.Players, 1)), v.TickMeanMs/ticks
	v.BytesPerS = float64(v.traffic.Bytes-m.next.traffic.Bytes) / max(time.Since(m.since), time.Millisecond).Seconds()
	v.Systems = slices.Clone(v.Systems)
	for i := range v.Systems {
		v.Systems[i].On, v.Systems[i].MeanMs = !w.IsOff(v.Systems[i].Name), v.Systems[i].MeanMs/ticks
		m.next.Systems[i].MeanMs, m.next.Systems[i].MaxMs = 0, 0
	}
	m.latest.Store(&v)
	m.next.TickMeanMs, m.next.TickMaxMs, m.next.traffic, m.ticks, m.since = 0, 0, v.traffic, 0, time.Now()
}
