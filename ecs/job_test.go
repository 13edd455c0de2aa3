package ecs_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
)

func TestPool_JobsFinishInOrderInNextTickOnBoundedWorkers(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	w := newWorld()
	pool := ecs.NewPool(w, 3, 20)
	var (
		busy           [3]atomic.Int32
		finished, want []int
	)
	for i := range 20 {
		_, err := pool.Start(func(_ context.Context, worker int) {
			if busy[worker].Add(1) != 1 {
				t.Errorf("worker %d runs two jobs at once", worker)
			}
			time.Sleep(time.Duration(i%3) * time.Millisecond)
			busy[worker].Add(-1)
		}, func() { finished = append(finished, i) })
		expect.NoError(t, err)
		want = append(want, i)
	}
	_, err := pool.Start(nil, nil)
	expect.Equal(t, err, ecs.ErrBusy)
	w.Engine().Step(nil)
	expect.Equal(t, finished, want)
}

func TestPool_RealTimeTickDoesNotWaitAndDropsCancelledJob(t *testing.T) {
	w, done := newWorld(), ""
	w.Engine().RunInRealTime()
	pool := ecs.NewPool(w, 1, 3)
	start := func(name string, work func(context.Context, int)) *ecs.Job {
		job, err := pool.Start(work, func() { done += name })
		expect.NoError(t, err)
		return job
	}
	blocked := start("stuck", func(ctx context.Context, _ int) { <-ctx.Done() })
	start("queued", func(context.Context, int) { t.Error("a cancelled job ran") }).Cancel()
	start("last", func(context.Context, int) {})
	w.Engine().Step(nil)
	blocked.Cancel()
	expect.WaitUntil(t, "the last job is done", func() bool { w.Engine().Step(nil); return done != "" })
	expect.Equal(t, done, "last")
}

func TestPool_CallbackCanStartJob(t *testing.T) {
	w, ticks := newWorld(), []int64{}
	pool := ecs.NewPool(w, 1, 1)
	var again func()
	again = func() {
		ticks = append(ticks, w.Tick())
		_, err := pool.Start(func(context.Context, int) {}, again)
		expect.NoError(t, err)
	}
	again()
	w.Engine().Step(nil)
	w.Engine().Step(nil)
	expect.Equal(t, ticks, []int64{0, 1, 2})
}
