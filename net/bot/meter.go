package bot

import (
	"math"
	"time"

	"github.com/throng-go/throng/internal/cputime"
)

type counts struct{ frames, bytes, entries, inView, refused int64 }

func (c *counts) add(more counts) {
	c.frames, c.bytes, c.entries = c.frames+more.frames, c.bytes+more.bytes, c.entries+more.entries
	c.inView, c.refused = c.inView+more.inView, c.refused+more.refused
}

// A snapshot holds a run's counters at one instant.
type snapshot struct {
	counts
	at                 time.Time
	cpu                time.Duration
	connected, joining int
	counted, viewers   int             // the bots that rates are averaged over, and how many of those have a view
	waits              []time.Duration // the age of each bot's oldest unanswered request
}

func (r *run) takeSnapshot() *snapshot {
	t := &snapshot{counts: r.stoppedCounts, at: time.Now(), cpu: cputime.Used()}
	t.inView = 0
	for _, p := range r.players {
		p.mutex.Lock()
		t.addPlayer(p)
		p.mutex.Unlock()
	}
	return t
}

func (t *snapshot) addPlayer(p *player) {
	t.add(p.reportedCounts())
	switch p.state {
	case playing:
		t.connected++
	case joining:
		t.joining++
	}
	if p.slow || p.state == joining { // neither counts in rates
		return
	}
	t.counted++
	if p.counts.inView > 0 {
		t.viewers++
		if len(p.sent) > 0 {
			t.waits = append(t.waits, t.at.Sub(p.sent[0].at))
		}
	}
}

// A window aggregates the snapshots of a time interval.
type window struct {
	first, last   *snapshot
	clientSeconds float64
	viewSum       float64
	views         int
}

func newWindow(t *snapshot) *window { return &window{first: t, last: t} }

func (w *window) add(t *snapshot) {
	w.clientSeconds += float64(w.last.counted+t.counted) / 2 * t.at.Sub(w.last.at).Seconds()
	w.last = t
	if t.viewers > 0 {
		w.viewSum, w.views = w.viewSum+float64(t.inView)/float64(t.viewers), w.views+1
	}
}

func (w *window) length() time.Duration { return w.last.at.Sub(w.first.at) }

func (w *window) figures() Figures {
	f := Figures{Seconds: w.length().Seconds(), Clients: w.last.connected, ViewMean: w.viewSum / float64(max(w.views, 1))}
	f.setRates(w.last.frames-w.first.frames, w.last.bytes-w.first.bytes, w.last.entries-w.first.entries, w.clientSeconds)
	return f
}

// A Sample holds the metrics of one interval of a run, usually a second.
type Sample struct {
	At               float64 `json:"at"` // its end, in seconds since measuring began
	Clients          int     `json:"clients"`
	Dropped          int     `json:"dropped"` // so far
	LatencyP50Ms     float64 `json:"latency_p50_ms"`
	LatencyP99Ms     float64 `json:"latency_p99_ms"`
	BytesPerClientS  float64 `json:"bytes_per_client_s"`
	FramesPerClientS float64 `json:"frames_per_client_s"`
	ViewMean         float64 `json:"view_mean"`
	BotCores         float64 `json:"bot_cores"`
}

// A sampler collects a run's time series.
type sampler struct {
	period  time.Duration
	window  *window
	samples []Sample // with times since the run started
}

func (r *run) startSampler() {
	const maxSamples = 1800
	r.sampler = sampler{period: ((r.RampUp + r.Warmup + r.Duration) / maxSamples).Truncate(time.Second) + time.Second, window: newWindow(r.takeSnapshot())}
}

func (r *run) addToSample(t *snapshot) {
	r.sampler.window.add(t)
	if r.sampler.window.length() >= r.sampler.period-snapshotInterval/2 {
		r.endSample()
	}
}

func (r *run) endSample() {
	c, l := &r.sampler, &r.log
	w, f := c.window, c.window.figures()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.latencies.Merge(l.recent)
	if r.Duration > 0 && w.length() >= c.period/2 { // a shorter one is mostly noise
		p50, p99 := computeLatency(l.recent, w.last.waits)
		c.samples = append(c.samples, Sample{
			At: w.last.at.Sub(r.started).Seconds(), Clients: f.Clients, Dropped: l.dropped, LatencyP50Ms: round2(p50), LatencyP99Ms: round2(p99),
			BytesPerClientS: round2(f.BytesPerClientS), FramesPerClientS: round2(f.FramesPerClientS), ViewMean: round2(f.ViewMean),
			BotCores: round2(float64(w.last.cpu-w.first.cpu) / float64(w.length())),
		})
	}
	l.recent.Reset()
	c.window = newWindow(w.last)
}

func round2(x float64) float64 { return math.Round(x*100) / 100 }
