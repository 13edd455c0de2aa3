package ecs_test

import (
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
)

func TestTimer_MatchesReferenceModel(t *testing.T) {
	type referenceTimer struct {
		timer       ecs.Timer
		ref         ecs.Ref       // 0 for a serial one
		due, period time.Duration // due is 0 once it is over
	}
	rapid.Check(t, func(t *rapid.T) {
		w, random := newWorld(), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var (
			all   []*referenceTimer
			fired []int
		)
		phase := ecs.NewPhase(w, func(ref ecs.Ref, _ *rand.Rand) int {
			return slices.IndexFunc(all, func(p *referenceTimer) bool { return p.ref == ref })
		}, func(_ ecs.Ref, index int) { fired = append(fired, index) })
		for range 40 {
			for range random.IntN(5) {
				index, ticks := len(all), 1+random.Int64N(6)
				d := time.Duration(ticks)*w.Interval() - time.Duration(random.IntN(2))*w.Interval()/2
				p := &referenceTimer{due: w.Now() + max(d, w.Interval())}
				do := func() { fired = append(fired, index) }
				switch random.IntN(4) {
				case 0:
					p.timer = w.After(d, do)
				case 1:
					p.timer, p.period = w.Every(d, do), max(d, w.Interval())
				case 2:
					p.ref = w.Spawn()
					p.timer = phase.After(p.ref, d)
				default:
					p.ref, p.period = w.Spawn(), 3*w.Interval()
					p.timer = phase.Every(p.ref, d, 3*w.Interval())
				}
				all = append(all, p)
			}
			if len(all) > 0 {
				p := all[random.IntN(len(all))]
				if random.IntN(2) == 0 && w.Destroy(p.ref) {
					p.due = 0
				} else {
					expect.Equal(t, p.timer.Cancel(), p.due != 0)
					p.due = 0
				}
			}
			var want []int
			fired = nil
			w.Engine().Step(nil)
			for index, p := range all {
				if p.due != 0 && p.due <= w.Now() {
					want, p.due = append(want, index), min(p.period, 1)*(p.due+p.period)
				}
				expect.Equal(t, p.timer.Pending(), p.due != 0)
			}
			slices.Sort(fired)
			expect.Equal(t, fired, want)
		}
	})
}

func TestTimer_CancelledInDueTickDoesNotRun(t *testing.T) {
	w, ran := newWorld(), ""
	var second, repeating ecs.Timer
	w.After(0, func() { ran += "a"; second.Cancel() })
	second = w.After(0, func() { ran += "b" })
	repeating = w.Every(0, func() { ran += "c"; repeating.Cancel() })
	first, destroyed := w.Spawn(), w.Spawn()
	phase := ecs.NewPhase(w, func(ecs.Ref, *rand.Rand) string { return "d" }, func(_ ecs.Ref, result string) { ran += result; w.Destroy(destroyed) })
	phase.After(first, 0)
	phase.After(destroyed, 0)
	w.Engine().Step(nil)
	w.Engine().Step(nil)
	expect.Equal(t, ran, "acd")
}

func TestTimer_SecondIsExactTickCountAtAnyRate(t *testing.T) {
	for _, rate := range []int{1, 7, 30, 120} {
		config, at := ecs.DefaultConfig(), int64(0)
		config.TickRate = rate
		w := ecs.NewWorld(config, slog.New(slog.DiscardHandler))
		w.After(2*time.Second, func() { at = w.Tick() })
		for at == 0 {
			w.Engine().Step(nil)
		}
		expect.Equal(t, at, int64(2*rate))
	}
}

func TestTimer_DoesNotLeakMemory(t *testing.T) {
	w := newWorld()
	phase := ecs.NewPhase(w, func(ecs.Ref, *rand.Rand) int { return 0 }, func(ecs.Ref, int) {})
	expect.FlatMemory(t, 50_000, func(i int) {
		ref := w.Spawn()
		phase.After(ref, time.Duration(i)*time.Hour)
		w.After(time.Duration(i)*time.Minute, func() {}).Cancel()
		w.Destroy(ref)
		w.Engine().Step(nil)
	})
}

func BenchmarkTimers(b *testing.B) {
	for name, waiting := range map[string]int{"1e3 waiting": 1e3, "1e6 waiting": 1e6} {
		b.Run(name, func(b *testing.B) {
			w, do := newWorld(), func() {}
			for i := range waiting {
				w.After(1000*time.Hour+time.Duration(i)*time.Second, do)
			}
			for b.Loop() {
				for range 100 {
					w.After(0, do)
				}
				w.Engine().Step(nil)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(100*b.N), "ns/timer")
		})
	}
}

func newWorldAtRate(tickRate int) *ecs.World {
	config := ecs.DefaultConfig()
	config.TickRate = tickRate
	return ecs.NewWorld(config, slog.New(slog.DiscardHandler))
}

func TestTimer_NeverRunsBeforeItsDeadline(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorldAtRate(rapid.IntRange(1, 120).Draw(t, "tick rate"))
		w.Engine().Resume(rapid.Int64Range(0, 100*365*24*3600*int64(w.TickRate())).Draw(t, "tick"), 0)
		delay := time.Duration(rapid.IntRange(0, 40).Draw(t, "quarter seconds")) * time.Second / 4
		deadline := w.Now() + delay
		for timer := w.After(delay, func() {}); timer.Pending(); {
			w.Engine().Step(nil)
		}
		lateness := w.Now() - deadline
		expect.True(t, lateness >= 0 && lateness <= w.Interval()+1, "the timer ran %v after its deadline", lateness)
	})
}

func TestClock_DoesNotDrift(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for tickRate := 1; tickRate <= 120; tickRate++ {
		w := newWorldAtRate(tickRate)
		tickCount := int(year.Seconds()) * tickRate
		w.Engine().Resume(int64(tickCount), 0)
		expect.Equal(t, w.Now(), year)
		expect.Equal(t, w.Ticks(year), tickCount)
		expect.Equal(t, w.Ticks(1001*w.Interval()), 1001)
	}
}

func TestTimer_EveryKeepsItsMeanPeriod(t *testing.T) {
	for _, tickRate := range []int{7, 10, 30, 60} {
		for period, expected := range map[time.Duration]int{
			250 * time.Millisecond: 240, 150 * time.Millisecond: 400, 1500 * time.Millisecond: 40, time.Millisecond: 60 * tickRate,
		} {
			w, serialCount, parallelCount := newWorldAtRate(tickRate), 0, 0
			w.Every(period, func() {
				serialCount++
				expect.True(t, w.Now() >= time.Duration(serialCount)*period, "call %d of period %v ran at %v", serialCount, period, w.Now())
			})
			ecs.NewPhase(w, func(ecs.Ref, *rand.Rand) int { return 0 }, func(ecs.Ref, int) { parallelCount++ }).Every(w.Spawn(), period, period)
			for range 60 * tickRate {
				w.Engine().Step(nil)
			}
			expect.True(t, serialCount == expected && parallelCount == expected,
				"period %v at %d Hz: %d serial and %d parallel calls, expected %d", period, tickRate, serialCount, parallelCount, expected)
		}
	}
}
