package bot

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/throng-go/throng/net/wire"
)

// An eventLog collects the latencies, logins and drops that the players report.
type eventLog struct {
	mutex                 sync.Mutex
	recent, latencies     *hdrhistogram.Histogram // reply latencies since the last sample, and before it
	logins, resumes       *hdrhistogram.Histogram
	failovers, slowClosed int
	dropped               int
	drops                 map[string]int // by reason
	overloadedAtDrop      bool           // the bots were short of CPU when one was dropped
	refusal               *wire.Refusal  // the first
}

func newEventLog() eventLog {
	return eventLog{recent: newHistogram(), latencies: newHistogram(), logins: newHistogram(), resumes: newHistogram(), drops: map[string]int{}}
}

func (r *run) recordDrop(err error) {
	for errors.Unwrap(err) != nil { // unwrapping drops the addresses, so that equal causes are grouped
		err = errors.Unwrap(err)
	}
	l := &r.log
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.dropped++
	l.drops[err.Error()]++
	if l.drops[err.Error()] == 1 && !l.overloadedAtDrop {
		_, _, l.overloadedAtDrop = r.load.read()
	}
}

func (l *eventLog) recordReply(latency time.Duration, refusal *wire.Refusal) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	recordDuration(l.recent, latency)
	l.refusal = cmp.Or(l.refusal, refusal)
}

func (l *eventLog) recordLogin(elapsed time.Duration, resumed bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if resumed {
		recordDuration(l.resumes, elapsed)
	} else {
		recordDuration(l.logins, elapsed)
	}
}

// incrementOnSuccess increments counter if err is nil, and returns err.
func (l *eventLog) incrementOnSuccess(counter *int, err error) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err == nil {
		*counter++
	}
	return err
}

// computeLatency returns the percentiles of h. It first adds the waits for overdue replies,
// since a server that stopped answering must not look fast.
func computeLatency(h *hdrhistogram.Histogram, waits []time.Duration) (p50Ms, p99Ms float64) {
	slow := percentile(h, 99)
	for _, wait := range waits {
		if wait > slow {
			recordDuration(h, wait)
		}
	}
	return milliseconds(percentile(h, 50)), milliseconds(percentile(h, 99))
}

func newHistogram() *hdrhistogram.Histogram { return hdrhistogram.New(1, time.Hour.Microseconds(), 3) }

func recordDuration(h *hdrhistogram.Histogram, d time.Duration) {
	_ = h.RecordValue(min(max(d, 0), time.Hour).Microseconds()) // the value is clamped to the histogram's range
}

func percentile(h *hdrhistogram.Histogram, percent float64) time.Duration {
	return time.Duration(h.ValueAtQuantile(percent)) * time.Microsecond
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
