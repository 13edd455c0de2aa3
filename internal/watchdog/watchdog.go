// Package watchdog detects a loop whose current step never ends, and logs where it is stuck.
package watchdog

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"time"
)

// Config is the [watchdog] section of the config file.
type Config struct {
	Timeout time.Duration `toml:"timeout" min:"100ms" max:"1h" doc:"A tick that runs for longer fails /healthz and is logged with its stack. An interrupt then ends the server without a last save."`
}

// DefaultConfig returns a timeout of 5 s.
func DefaultConfig() Config { return Config{Timeout: 5 * time.Second} }

// pollsPerTimeout is how often a step is checked within the timeout. The watchdog counts
// its polls instead of reading a clock, so a pause of the whole process is not a stall.
const pollsPerTimeout = 20

// A Watchdog times the steps of one loop. The loop calls Begin and End.
type Watchdog struct {
	timeout    time.Duration
	log        *slog.Logger
	getSystem  func() string
	profileTag string

	stepCount atomic.Uint64 // odd during a step
	extension atomic.Int64  // of this step's timeout, as a Duration
	stall     atomic.Pointer[error]
}

// New takes a function that names the running system. It is called from another goroutine.
func New(config Config, log *slog.Logger, getSystem func() string) *Watchdog {
	return &Watchdog{timeout: config.Timeout, log: log, getSystem: getSystem, profileTag: rand.Text()}
}

// Begin starts a step.
func (w *Watchdog) Begin() { w.stepCount.Add(1) }

// Extend adds to the current step's timeout.
func (w *Watchdog) Extend(duration time.Duration) { w.extension.Add(int64(duration)) }

// End finishes a step.
func (w *Watchdog) End() {
	w.stepCount.Add(1)
	w.extension.Store(0)
}

// Err is not nil while a step is past its timeout. Any goroutine may call it.
func (w *Watchdog) Err() error {
	if stall := w.stall.Load(); stall != nil {
		return *stall
	}
	return nil
}

// Run calls loop on a new goroutine, and returns its result. If ctx is done and the loop is
// stalled, Run returns that as an error and abandons the goroutine, since Go cannot stop it.
func (w *Watchdog) Run(ctx context.Context, loop func() error) (abandoned bool, err error) {
	result := make(chan error, 1)
	go pprof.Do(context.Background(), pprof.Labels("watchdog", w.profileTag), func(context.Context) { result <- loop() })
	pollInterval := w.timeout / pollsPerTimeout
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for step, elapsed := uint64(0), time.Duration(0); ; {
		select {
		case err := <-result:
			w.stall.Store(nil)
			return false, err
		case <-ticker.C:
			elapsed += pollInterval
		}
		if current := w.stepCount.Load(); current != step || current%2 == 0 {
			w.reportRecovery(elapsed)
			step, elapsed = current, 0
		}
		if w.Err() == nil && elapsed >= w.timeout+time.Duration(w.extension.Load()) {
			w.reportStall()
		}
		if w.Err() != nil && ctx.Err() != nil {
			return true, w.Err()
		}
	}
}

func (w *Watchdog) reportStall() {
	system := w.getSystem()
	w.log.Error("a tick has exceeded watchdog.timeout; failing the health check", "system", system, "timeout", w.timeout, "stack", w.collectStacks())
	w.stall.Store(new(fmt.Errorf("a tick has been stuck in system %q for over %v (watchdog.timeout)", system, w.timeout)))
}

func (w *Watchdog) reportRecovery(elapsed time.Duration) {
	if w.stall.Swap(nil) != nil {
		w.log.Warn("the stuck tick has ended", "took", elapsed)
	}
}

// collectStacks returns the stacks of the loop and of its workers, which inherit its label.
func (w *Watchdog) collectStacks() string {
	var profile, stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // a Builder cannot fail
	for group := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(group, w.profileTag) && (strings.Contains(group, "/ecs.") || strings.Contains(group, "watchdog.(*Watchdog).Run")) {
			stacks.WriteString(group + "\n\n")
		}
	}
	return stacks.String()
}
