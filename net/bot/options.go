package bot

import (
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"time"
)

// MaxBots is the maximum number of bots in one process.
const MaxBots = 1_000_000

// Options configure a run of a workload against a live server. A run connects its bots, warms
// up, and then measures. Ramps, churn and storms happen while it measures, and their times are
// relative to the start of measuring.
type Options struct {
	Workload Workload
	// URLs are endpoints of one world, such as its gateways. The bots are spread over them,
	// and a bot whose gateway fails resumes on another.
	URLs     []string
	TLS      *tls.Config
	Bots     int // at the start
	Checkers int // how many keep a full replica and check it; 0 means 200
	Seed     int64
	RampUp   time.Duration // the time over which the first logins are spread; 0 means no pacing
	Warmup   time.Duration
	Duration time.Duration // 0 means until the context ends, with no series in the report

	Ramps []Ramp // in order of time
	// Churn is the percentage of bots that log out per minute, the oldest first. Each is
	// replaced by a new player.
	Churn      float64
	Storms     []Storm
	Slow       SlowReaders
	Thresholds []Threshold

	// Progress, if set, is called periodically with the progress of the current phase.
	Progress func(phase string, done, total int)
}

// A Ramp changes the number of bots linearly to Bots, starting at At and taking Over.
type Ramp struct {
	At, Over time.Duration
	Bots     int
}

// A Storm is a mass reconnection. At time At it drops Percent of the connections without
// logging out, and after Away those bots all resume at once.
type Storm struct {
	At, Away time.Duration
	Percent  float64
}

// SlowReaders are bots with limited download bandwidth. They play and check what they receive,
// but are excluded from rates, view sizes and latencies, which thus show their effect on the
// other bots.
type SlowReaders struct {
	Percent        float64
	BytesPerSecond int
}

// Validate checks every option except URLs. Its errors name settings as a scenario file does.
func (o *Options) Validate() error {
	const maxDuration = 365 * 24 * time.Hour
	problems := []error{
		checkRange("bots", o.Bots, 1, MaxBots), checkRange("checkers", o.Checkers, 0, MaxBots),
		checkRange("ramp_up", o.RampUp, 0, maxDuration), checkRange("warmup", o.Warmup, 0, maxDuration), checkRange("duration", o.Duration, 0, maxDuration),
		checkRange("churn.percent_per_minute", o.Churn, 0, 6000), checkRange("slow_readers.percent", o.Slow.Percent, 0, 90),
	}
	if o.Workload.Cast == nil {
		problems = append(problems, fmt.Errorf("workload %q has no Cast", o.Workload.Name))
	}
	if o.Slow.Percent > 0 {
		problems = append(problems, checkRange("slow_readers.bytes_per_second", o.Slow.BytesPerSecond, 10, 1<<30))
	}
	end, previousEnd := maxDuration, time.Duration(0)
	if o.Duration > 0 {
		end = o.Duration
	}
	checkSpan := func(what string, at time.Duration, key string, length time.Duration) error {
		if at < 0 || length < 0 || at >= end || length > end-at {
			return fmt.Errorf("%s: at (%v) and %s (%v) must fit within the duration (%v)", what, at, key, length, end)
		}
		return nil
	}
	for i, ramp := range o.Ramps {
		what := fmt.Sprint("ramp ", i+1)
		problems = append(problems, checkRange(what+": bots", ramp.Bots, 1, MaxBots), checkSpan(what, ramp.At, "over", ramp.Over))
		if i > 0 && ramp.At < previousEnd {
			problems = append(problems, fmt.Errorf("%s: at (%v) is before the end of ramp %d (%v)", what, ramp.At, i, previousEnd))
		}
		previousEnd = ramp.At + ramp.Over
	}
	for i, storm := range o.Storms {
		what := fmt.Sprint("storm ", i+1)
		problems = append(problems, checkRange(what+": percent", storm.Percent, 0.001, 100), checkSpan(what, storm.At, "away", storm.Away))
	}
	for _, threshold := range o.Thresholds {
		problems = append(problems, threshold.validate())
	}
	return errors.Join(problems...)
}

func checkRange[N int | float64 | time.Duration](key string, value, minValue, maxValue N) error {
	if value >= minValue && value <= maxValue {
		return nil
	}
	return fmt.Errorf("%s must be from %v to %v, not %v", key, minValue, maxValue, value)
}

// maxBotCount returns the largest number of bots at any time of the run.
func (o *Options) maxBotCount() int {
	maxValue := o.Bots
	for _, ramp := range o.Ramps {
		maxValue = max(maxValue, ramp.Bots)
	}
	return maxValue
}

func (o *Options) slowReaderCount() int { return percentOf(o.maxBotCount(), o.Slow.Percent) }

// percentOf rounds up, so that a scaled-down run still has at least one bot of each kind.
func percentOf(count int, percent float64) int { return int(math.Ceil(float64(count) * percent / 100)) }

// botCountAt returns the number of bots at now, the time since measuring began.
func (o *Options) botCountAt(now time.Duration) int {
	size := o.Bots
	for _, ramp := range o.Ramps {
		size = ramp.interpolate(size, now)
	}
	return size
}

func (r Ramp) interpolate(size int, now time.Duration) int {
	switch {
	case now < r.At:
		return size
	case now >= r.At+r.Over:
		return r.Bots
	default:
		return size + int(float64(r.Bots-size)*float64(now-r.At)/float64(r.Over))
	}
}

// Plan describes the run in a few human-readable lines.
func (o *Options) Plan() []string {
	arrival := "as fast as they can"
	if o.RampUp > 0 {
		arrival = fmt.Sprint("over ", o.RampUp)
	}
	lines := []string{fmt.Sprintf("%d bots log in %s, warm up for %v and are measured for %v", o.Bots, arrival, o.Warmup, o.Duration)}
	if o.Workload.Doc != "" {
		lines = append(lines, o.Workload.Doc)
	}
	if o.Churn > 0 {
		lines = append(lines, formatNumber(o.Churn)+"% are replaced each minute")
	}
	if o.Slow.Percent > 0 {
		lines = append(lines, fmt.Sprintf("%s%% read only %d bytes a second", formatNumber(o.Slow.Percent), o.Slow.BytesPerSecond))
	}
	for _, ramp := range o.Ramps {
		lines = append(lines, fmt.Sprintf("at %v the crowd ramps to %d over %v", ramp.At, ramp.Bots, ramp.Over))
	}
	for _, storm := range o.Storms {
		lines = append(lines, fmt.Sprintf("at %v a storm cuts off %s%% for %v", storm.At, formatNumber(storm.Percent), storm.Away))
	}
	return lines
}
