package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/systems/persist/store"
)

const (
	retryInterval = 200 * time.Millisecond
	storeTimeout  = 10 * time.Second // for a small read or write
)

var errClosed = errors.New("the store is closed")

// A writer writes one batch at a time to the store. submitBatch takes the batch, advanceWrite
// starts an attempt as a background job, and completeAttempt handles the result on the world's
// goroutine: it calls onDurable, or schedules another attempt after retryInterval. A batch only
// sets and deletes keys, so writing it twice is harmless.
type writer struct {
	store  haltingStore
	world  *ecs.World
	log    *slog.Logger
	pool   *ecs.Pool
	maxLag time.Duration

	hasPendingBatch bool // the batch is not known to be durable
	batch           store.Batch
	onDurable       func()
	attemptResult   chan error // non-nil while an attempt is running
	retryTick       int64
	extraLag        time.Duration // added to maxLag for the current batch
	savedAt         time.Time     // when the last durable batch was submitted
	submittedAt     time.Time     // when the current batch was submitted
	isUnhealthy     bool          // the state that was last logged
	closed          bool

	cancelAttempt context.CancelFunc

	firstAttemptAt atomic.Pointer[time.Time] // the start of the first attempt plus extraLag; nil once the batch is durable
	lastError      atomic.Pointer[error]
}

func newWriter(w *ecs.World, db store.Store, maxLag time.Duration) *writer {
	return &writer{store: haltingStore{db, w.Engine()}, world: w, log: w.Log(), pool: w.Engine().NewPool(1, 1), maxLag: maxLag, savedAt: time.Now()}
}

// isStopped reports whether no more may be written or confirmed.
func (w *writer) isStopped() bool { return w.closed || w.world.Engine().HaltErr() != nil }

// Err returns an error if the world has halted, the last attempt failed, or the current batch
// has taken longer than maxLag. Any goroutine may call it.
func (w *writer) Err() error {
	if cause := w.world.Engine().HaltErr(); cause != nil {
		return cause
	}
	if failure := w.lastError.Load(); failure != nil {
		return *failure
	}
	if started := w.firstAttemptAt.Load(); started != nil && time.Since(*started) > w.maxLag {
		return fmt.Errorf("the store is slow or full: a write is %v overdue", (time.Since(*started) - w.maxLag).Round(time.Millisecond))
	}
	return nil
}

// submitBatch takes the content of batch and leaves it empty. onDurable runs on the world's
// goroutine once the content is durable.
func (w *writer) submitBatch(batch *store.Batch, onDurable func()) {
	w.batch, *batch = *batch, w.batch
	w.hasPendingBatch, w.onDurable, w.submittedAt = true, onDurable, time.Now()
}

// advanceWrite logs a change of health, and starts an attempt if one is due.
func (w *writer) advanceWrite() {
	if err := w.Err(); err != nil && !w.isUnhealthy {
		w.isUnhealthy = true
		w.log.Error("store write failed or exceeded systems.persist.max_lag; rejecting durable commands and new players",
			"max_lag", w.maxLag, "error", err)
	} else if err == nil && w.isUnhealthy {
		w.isUnhealthy = false
		w.log.Info("store writes have recovered")
	}
	if !w.hasPendingBatch || w.attemptResult != nil || w.world.Tick() < w.retryTick {
		return
	}
	attempt := make(chan error, 1)
	ctx, cancel := context.WithCancel(context.Background())
	w.attemptResult, w.cancelAttempt = attempt, cancel
	w.firstAttemptAt.CompareAndSwap(nil, new(time.Now().Add(w.extraLag)))
	// Start cannot fail, since the previous attempt has completed.
	_, _ = w.pool.Start(func(context.Context, int) {
		defer cancel()
		attempt <- w.attemptWrite(ctx, &w.batch)
	}, w.completeAttempt)
}

func (w *writer) attemptWrite(ctx context.Context, batch *store.Batch) error {
	err := w.write(ctx, batch)
	if err == nil {
		w.firstAttemptAt.Store(nil)
	}
	return err
}

// publishResult sets the error that Err returns. A background job must not call it: what a tick
// sees in Err would depend on timing, and runs would not be deterministic.
func (w *writer) publishResult(err error) {
	if err != nil {
		w.lastError.Store(&err)
	} else {
		w.lastError.Store(nil)
	}
}

func (w *writer) write(ctx context.Context, batch *store.Batch) error {
	const minBytesPerSecond = 200_000
	ctx, cancel := context.WithTimeout(ctx, storeTimeout+time.Duration(batch.Size()/minBytesPerSecond)*time.Second)
	defer cancel()
	return w.store.Write(ctx, batch)
}

func (w *writer) completeAttempt() {
	if w.isStopped() {
		return
	}
	err := <-w.attemptResult
	w.publishResult(err)
	w.attemptResult = nil
	if err != nil {
		w.retryTick = w.world.Tick() + int64(w.world.Ticks(retryInterval))
		return
	}
	w.hasPendingBatch, w.savedAt, w.extraLag = false, w.submittedAt, 0
	w.batch.Reset()
	w.onDurable()
}

// flushAndClose writes the pending batch and then last, and closes the store. After timeout it
// returns, and the store closes once its write has ended.
func (w *writer) flushAndClose(last *store.Batch, timeout time.Duration) error {
	w.closed = true
	defer w.lastError.Store(&errClosed)
	return w.runWithTimeout(timeout, func(ctx context.Context) (err error) {
		if w.hasPendingBatch && (w.attemptResult == nil || <-w.attemptResult != nil) {
			err = w.writeWithRetry(ctx, &w.batch)
		}
		if err == nil {
			err = w.writeWithRetry(ctx, last)
		}
		return errors.Join(err, w.store.Close())
	})
}

// abort cancels the write in progress, and closes the store with no further write. After
// abortTimeout it returns, and the store closes once that write has ended.
func (w *writer) abort() error {
	const abortTimeout = 5 * time.Second
	w.closed = true
	defer w.lastError.Store(&errClosed)
	return w.runWithTimeout(abortTimeout, func(context.Context) error {
		if w.attemptResult != nil {
			w.cancelAttempt()
			<-w.attemptResult //nolint:errcheck // nothing is confirmed, whatever the outcome
		}
		return w.store.Close()
	})
}

// runWithTimeout returns shortly after timeout even if the store ignores ctx, and then
// leaves work running.
func (w *writer) runWithTimeout(timeout time.Duration, work func(ctx context.Context) error) error {
	const cancellationTimeout = time.Second
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- work(ctx) }()
	select {
	case err := <-ended:
		return err
	case <-time.After(timeout + cancellationTimeout):
		if failure := w.lastError.Load(); failure != nil {
			return *failure
		}
		return fmt.Errorf("the store did not answer in %v", timeout)
	}
}

func (w *writer) writeWithRetry(ctx context.Context, batch *store.Batch) error {
	return w.retry(ctx, func() error {
		err := w.attemptWrite(ctx, batch)
		w.publishResult(err)
		return err
	})
}

// retry calls write until it succeeds, ctx ends or the world halts. It returns the first
// error, since the last may only be a timeout.
func (w *writer) retry(ctx context.Context, write func() error) (first error) {
	for {
		err := write()
		if err == nil {
			return nil
		}
		if cause := w.world.Engine().HaltErr(); cause != nil {
			return cause
		}
		first = cmp.Or(first, err)
		select {
		case <-ctx.Done():
			return first
		case <-time.After(retryInterval):
		}
	}
}
