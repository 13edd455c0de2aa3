package ecs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
)

// ErrBusy is returned for a job that would take a pool past its limit.
var ErrBusy = errors.New("the server is busy with too many such jobs: try again shortly")

// A Pool runs background work, such as a path search, on a bounded number of goroutines. They
// exist only while there is work.
type Pool struct {
	world           *World
	system          string // that created the pool. Job callbacks are postponed while it is disabled.
	isEngine        bool
	limit           int
	unfinishedCount int // jobs started and not yet processed by finishJobs

	mutex       sync.Mutex
	queue       []*Job
	idleWorkers []int // the indexes of workers that are not running
}

// A Job is work that a Pool has accepted.
type Job struct {
	pool     *Pool
	system   string
	ctx      context.Context
	cancel   context.CancelFunc
	work     func(ctx context.Context, worker int)
	done     func()
	finished chan struct{}
	failure  any // what work panicked with
	stack    string
}

// NewPool returns a pool that runs up to workers jobs at once, and holds up to
// limit that are unfinished. Make it in Setup.
func NewPool(w *World, workers, limit int) *Pool {
	if workers < 1 || limit < 1 {
		panic(fmt.Errorf("ecs: a pool needs at least 1 worker and a limit of at least 1, not %d and %d", workers, limit))
	}
	p := &Pool{world: w, system: w.running, limit: limit}
	for worker := range workers {
		p.idleWorkers = append(p.idleWorkers, workers-1-worker)
	}
	return p
}

// NewPool returns a pool for a built-in system, whose state a rollback could not restore. Its
// callbacks are not transactions, so a panic in one of its jobs halts the world.
func (w Engine) NewPool(workers, limit int) *Pool {
	p := NewPool(w.World, workers, limit)
	p.isEngine = true
	return p
}

// Start queues work, which must not touch the world. It gets its worker's index,
// for finding scratch space, and a context that ends if the job is cancelled. At
// the start of a later tick, done runs on the world's goroutine. If work panics,
// that is logged instead. From a callback, work begins once that has returned.
func (p *Pool) Start(work func(ctx context.Context, worker int), done func()) (*Job, error) {
	w := p.world
	w.mustBeSerial("start a job")
	if p.unfinishedCount >= p.limit {
		return nil, ErrBusy
	}
	job := &Job{pool: p, system: cmp.Or(p.system, w.running), work: work, done: done, finished: make(chan struct{})}
	job.ctx, job.cancel = context.WithCancel(context.Background())
	p.unfinishedCount++
	if w.transaction.isActive {
		w.OnRollback(func() { p.unfinishedCount-- })
	}
	w.Engine().AfterCommit(func() { p.enqueue(job) })
	return job, nil
}

func (p *Pool) enqueue(job *Job) {
	p.world.jobs = append(p.world.jobs, job)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.queue = append(p.queue, job)
	if last := len(p.idleWorkers) - 1; last >= 0 {
		go p.runWorker(p.idleWorkers[last])
		p.idleWorkers = p.idleWorkers[:last]
	}
}

// Cancel makes sure that the job's done does not run, if it has not yet. A nil
// job may be cancelled.
func (j *Job) Cancel() {
	if j != nil {
		j.pool.world.mustBeSerial("cancel a job")
		j.pool.world.Engine().AfterCommit(j.cancel)
	}
}

func (p *Pool) runWorker(worker int) {
	for job := p.takeJob(worker); job != nil; job = p.takeJob(worker) {
		job.run(worker)
	}
}

// takeJob dequeues the oldest job. If there is none, it marks worker as idle and returns nil.
func (p *Pool) takeJob(worker int) *Job {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.queue) == 0 {
		p.idleWorkers = append(p.idleWorkers, worker)
		return nil
	}
	job := p.queue[0]
	p.queue[0], p.queue = nil, p.queue[1:]
	return job
}

func (j *Job) run(worker int) {
	defer close(j.finished)
	defer func() {
		if cause := recover(); cause != nil {
			j.failure, j.stack = cause, string(debug.Stack())
		}
	}()
	if j.ctx.Err() == nil {
		j.work(j.ctx, worker)
	}
}

// RunInRealTime stops ticks from waiting for unfinished jobs. By default a tick waits for
// every job of the previous tick, so that a run is deterministic.
func (w Engine) RunInRealTime() { w.realTime = true }

// InRealTime reports whether RunInRealTime has been called.
func (w Engine) InRealTime() bool { return w.realTime }

// AwaitJobs returns once the work of every job so far has ended. A test calls it
// between ticks, before it changes something that jobs use.
func (w Engine) AwaitJobs() {
	for _, job := range w.jobs {
		<-job.finished
	}
}

// finishJobs runs the callbacks of finished jobs, in the order in which the jobs were started.
func (w *World) finishJobs() {
	started, kept := len(w.jobs), 0
	for i := range started {
		job := w.jobs[i]
		if w.realTime && !job.hasFinished() || w.pausedSwitch(job.pool.system) != nil {
			w.jobs[kept], kept = job, kept+1
			continue
		}
		<-job.finished
		job.pool.unfinishedCount--
		w.setRunningSystem(job.system)
		job.finish(w)
		job.cancel()
	}
	w.jobs = slices.Delete(w.jobs, kept, started)
	w.setRunningSystem("")
}

func (j *Job) finish(w *World) {
	switch {
	case j.failure != nil && j.pool.isEngine:
		w.haltForPanic("a job", j.failure, "job_stack", j.stack)
	case j.failure != nil:
		w.reportPanic("a job", j.failure, "job_stack", j.stack)
	case j.ctx.Err() != nil || w.Engine().HaltErr() != nil:
	case j.pool.isEngine:
		j.done()
	default:
		w.Engine().RunTransaction("a job's callback", j.done)
	}
}

func (j *Job) hasFinished() bool {
	select {
	case <-j.finished:
		return true
	default:
		return false
	}
}
