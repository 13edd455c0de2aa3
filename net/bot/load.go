package bot

import (
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/throng-go/throng/internal/cputime"
)

// A loadMonitor detects that the bot process is short of CPU, in which case its measurements
// describe this process and not the server.
type loadMonitor struct {
	mutex  sync.Mutex
	lags   *hdrhistogram.Histogram
	since  time.Time
	cpu    time.Duration
	queued []uint64 // the Go scheduler's latency histogram at the last restart
}

func (l *loadMonitor) restart() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.lags, l.since, l.cpu = newHistogram(), time.Now(), cputime.Used()
	l.queued = slices.Clone(readSchedulerLatencies().Counts)
}

// recordLag records how late a periodic step was. It also records the steps that the delay
// skipped, one per interval, to correct for coordinated omission.
func (l *loadMonitor) recordLag(lag, interval time.Duration) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for recordDuration(l.lags, lag); lag > interval; recordDuration(l.lags, lag) {
		lag -= interval
	}
}

// read returns the cores in use since restart, and the 95th percentile of the bots' scheduling
// delay.
func (l *loadMonitor) read() (cores float64, lag time.Duration, overloaded bool) {
	const percent, maxLag, maxCPUShare = 95, 50 * time.Millisecond, 0.9
	l.mutex.Lock()
	defer l.mutex.Unlock()
	waits, queued := readSchedulerLatencies(), newHistogram()
	for i, count := range waits.Counts {
		wait := time.Duration(max(waits.Buckets[i], 0) * float64(time.Second))
		_ = queued.RecordValues(min(wait, time.Hour).Microseconds(), int64(count-l.queued[i])) // the value is clamped to the histogram's range
	}
	cores = float64(cputime.Used()-l.cpu) / float64(time.Since(l.since))
	lag = max(percentile(l.lags, percent), percentile(queued, percent))
	return cores, lag, lag > maxLag || cores > maxCPUShare*float64(runtime.GOMAXPROCS(0))
}

func readSchedulerLatencies() *metrics.Float64Histogram {
	sample := []metrics.Sample{{Name: "/sched/latencies:seconds"}}
	metrics.Read(sample)
	return sample[0].Value.Float64Histogram()
}
