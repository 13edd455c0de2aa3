// Package scenario reads the options of a bot run from a TOML file, as docs/bots.md
// describes it.
package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/throng-go/throng/internal/suggest"
	"github.com/throng-go/throng/internal/textfile"
	"github.com/throng-go/throng/net/bot"
)

type file struct {
	Name     string             `toml:"name"`
	Bots     int                `toml:"bots"`
	Checkers int                `toml:"checkers"`
	Seed     int64              `toml:"seed"`
	RampUp   duration           `toml:"ramp_up"`
	Warmup   duration           `toml:"warmup"`
	Duration duration           `toml:"duration"`
	Mix      map[string]float64 `toml:"mix"`
	Churn    struct {
		PercentPerMinute float64 `toml:"percent_per_minute"`
	} `toml:"churn"`
	Slow struct {
		Percent        float64 `toml:"percent"`
		BytesPerSecond int     `toml:"bytes_per_second"`
	} `toml:"slow_readers"`
	Ramps []struct {
		At   duration `toml:"at"`
		Over duration `toml:"over"`
		Bots int      `toml:"bots"`
	} `toml:"ramp"`
	Storms []struct {
		At      duration `toml:"at"`
		Away    duration `toml:"away"`
		Percent float64  `toml:"percent"`
	} `toml:"storm"`
	Thresholds map[string]struct {
		Min *float64 `toml:"min"`
		Max *float64 `toml:"max"`
	} `toml:"thresholds"`
}

// Load reads the scenario at path, whose mix chooses from workloads. The caller sets the URLs.
func Load(path string, workloads []bot.Workload) (bot.Options, error) {
	text, err := textfile.Read(path, "scenario", MaxFileBytes)
	if err != nil {
		return bot.Options{}, err
	}
	return Parse(path, text, workloads)
}

// Parse is Load for the UTF-8 text of a file.
func Parse(path string, text []byte, workloads []bot.Workload) (bot.Options, error) {
	f := file{Checkers: bot.DefaultCheckers, Seed: 1, Warmup: duration{5 * time.Second}}
	f.Slow.BytesPerSecond = 1000
	if err := decode(path, text, &f); err != nil {
		return bot.Options{}, err
	}
	f.Name = cmp.Or(f.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	options, err := f.buildOptions(workloads)
	if err != nil {
		return bot.Options{}, fmt.Errorf("%s: %s", path, strings.ReplaceAll(err.Error(), "\n", "\n"+path+": "))
	}
	return options, nil
}

func (f *file) buildOptions(workloads []bot.Workload) (bot.Options, error) {
	if f.Bots == 0 || f.Duration.Duration == 0 || len(f.Mix) == 0 {
		return bot.Options{}, errors.New(`a scenario needs bots = 100 and duration = "1m", or the like, and then a [mix] of workloads`)
	}
	o := bot.Options{
		Bots: f.Bots, Checkers: f.Checkers, Seed: f.Seed, RampUp: f.RampUp.Duration, Warmup: f.Warmup.Duration, Duration: f.Duration.Duration,
		Churn: f.Churn.PercentPerMinute, Slow: bot.SlowReaders(f.Slow),
	}
	for _, ramp := range f.Ramps {
		o.Ramps = append(o.Ramps, bot.Ramp{At: ramp.At.Duration, Over: ramp.Over.Duration, Bots: ramp.Bots})
	}
	for _, storm := range f.Storms {
		o.Storms = append(o.Storms, bot.Storm{At: storm.At.Duration, Away: storm.Away.Duration, Percent: storm.Percent})
	}
	var mixErr, thresholdErr error
	o.Workload, mixErr = f.buildMix(workloads)
	o.Thresholds, thresholdErr = f.buildThresholds()
	if err := cmp.Or(mixErr, thresholdErr); err != nil {
		return o, err
	}
	return o, o.Validate()
}

func (f *file) buildMix(workloads []bot.Workload) (bot.Workload, error) {
	var (
		known, parts []string
		shares       []bot.Share
		total        float64
	)
	for _, workload := range workloads {
		known = append(known, workload.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(f.Mix)) {
		i, weight := slices.Index(known, name), f.Mix[name]
		switch {
		case i < 0:
			return bot.Workload{}, fmt.Errorf("mix: there is no workload %.80q%s", name, suggest.Hint(name, known))
		case weight >= 1e-6 && weight <= 1e9:
			shares, total = append(shares, bot.Share{Workload: workloads[i], Weight: weight}), total+weight
		case weight != 0:
			return bot.Workload{}, fmt.Errorf("mix: the weight of %s must be 0, or from 0.000001 to 1000000000, not %v", name, weight)
		}
	}
	if len(shares) == 0 {
		return bot.Workload{}, errors.New("mix: give a workload a weight above 0")
	}
	for _, share := range shares {
		parts = append(parts, fmt.Sprintf("%.3g%% %s", 100*share.Weight/total, share.Workload.Name))
	}
	return bot.Mix(f.Name, strings.Join(parts, ", "), shares...), nil
}

func (f *file) buildThresholds() (all []bot.Threshold, err error) {
	for _, field := range slices.Sorted(maps.Keys(f.Thresholds)) {
		bounds := f.Thresholds[field]
		if bounds.Min == nil && bounds.Max == nil {
			return nil, fmt.Errorf("thresholds: give %.80q a bound, such as { max = 250 }", field)
		}
		if bounds.Min != nil && bounds.Max != nil && *bounds.Min > *bounds.Max {
			return nil, fmt.Errorf("thresholds: %.80q cannot pass, as its min is above its max", field)
		}
		if bounds.Min != nil {
			all = append(all, bot.AtLeast(field, *bounds.Min))
		}
		if bounds.Max != nil {
			all = append(all, bot.AtMost(field, *bounds.Max))
		}
	}
	return all, nil
}

// Resize sets o.Bots to bots, and scales the ramps' sizes in proportion.
func Resize(o *bot.Options, bots int) {
	for i := range o.Ramps {
		o.Ramps[i].Bots = int(math.Ceil(float64(o.Ramps[i].Bots) * float64(bots) / float64(o.Bots)))
	}
	o.Bots = bots
}

// ScaleDuration sets o.Duration to length, and scales the times of the ramps and storms in
// proportion.
func ScaleDuration(o *bot.Options, length time.Duration) {
	scale := func(d time.Duration) time.Duration {
		scaled := time.Duration(float64(d) / float64(o.Duration) * float64(length)).Round(time.Millisecond)
		return max(min(scaled, length-time.Millisecond), 0) // nothing may start at the very end
	}
	// Scaling the ends, and not the lengths, keeps rounding from making spans overlap.
	span := func(at, spanLength *time.Duration) { *at, *spanLength = scale(*at), scale(*at+*spanLength)-scale(*at) }
	for i := range o.Ramps {
		span(&o.Ramps[i].At, &o.Ramps[i].Over)
	}
	for i := range o.Storms {
		span(&o.Storms[i].At, &o.Storms[i].Away)
	}
	o.RampUp, o.Duration = scale(o.RampUp), length
}
