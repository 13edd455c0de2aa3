package watchdog_test

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/watchdog"
)

func newWatchdog(log io.Writer) *watchdog.Watchdog {
	return watchdog.New(watchdog.DefaultConfig(), slog.New(slog.NewTextHandler(log, nil)), func() string { return "combat" })
}

func runSlowStep(w *watchdog.Watchdog, duration time.Duration) (stall error) {
	w.Begin()
	defer w.End()
	time.Sleep(duration)
	return w.Err()
}

func TestWatchdog_ReportsOnlyAStepPastItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		w := newWatchdog(&log)
		var stalls [4]error
		abandoned, err := w.Run(t.Context(), func() error {
			time.Sleep(time.Minute) // idle
			_ = runSlowStep(w, 4*time.Second)
			stalls[0] = runSlowStep(w, 4*time.Second)
			w.Extend(time.Minute)
			stalls[1] = runSlowStep(w, time.Minute)
			stalls[2] = runSlowStep(w, 6*time.Second)
			stalls[3] = runSlowStep(w, time.Second)
			return io.EOF
		})
		expect.Equal(t, abandoned, false)
		expect.Equal(t, err, io.EOF)
		expect.NoError(t, stalls[0])
		expect.NoError(t, stalls[1])
		expect.Error(t, stalls[2], `system "combat"`, "5s")
		expect.NoError(t, stalls[3])
		expect.Contains(t, log.String(), "system=combat", "runSlowStep", "the stuck tick has ended")
	})
}

func TestWatchdog_AbandonsAStalledLoopOnceCanceled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, release := newWatchdog(io.Discard), make(chan struct{})
		defer close(release)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		abandoned, err := w.Run(ctx, func() error {
			w.Begin()
			<-release
			return nil
		})
		expect.Equal(t, abandoned, true)
		expect.Error(t, err, "stuck")
		expect.Equal(t, ctx.Err(), context.DeadlineExceeded)
	})
}
