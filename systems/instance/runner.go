package instance

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/handoff"
	"github.com/throng-go/throng/internal/hosting"
)

// A Runner is the host that runs instances in this process. In real time each has its own
// goroutine and ticker. Otherwise they advance in lockstep, in [Runner.StepTogether].
type Runner struct {
	build        hosting.Builder
	log          *slog.Logger
	reportSignal handoff.Signal

	mutex     sync.Mutex
	instances []*runningInstance // in the order opened
	byRef     map[ecs.Ref]*runningInstance
	reports   []hosting.Report
	realTime  bool
}

// A runningInstance is a Runner's record of one instance.
type runningInstance struct {
	openRequest hosting.Request
	runtime     *instanceRuntime // nil until its first tick
	wakeSignal  handoff.Signal
	pendingTime time.Duration // game time that StepTogether has yet to simulate

	// Guarded by Runner.mutex.
	requests []hosting.Request
	// checkedAt is when the current tick began or was last checked. It is zero between ticks.
	checkedAt  time.Time
	busyTime   time.Duration // of that tick
	stopping   bool
	isFinished bool
}

// NewRunner returns a runner with no instances.
func NewRunner(build hosting.Builder, log *slog.Logger) *Runner {
	return &Runner{build: build, log: log, reportSignal: handoff.NewSignal(), byRef: map[ecs.Ref]*runningInstance{}}
}

// Name implements Host.
func (*Runner) Name() string { return "this process" }

// Cores implements Host.
func (*Runner) Cores() int { return runtime.GOMAXPROCS(0) }

// ReportsReady returns a channel that is signaled when Receive may have reports.
func (r *Runner) ReportsReady() <-chan struct{} { return r.reportSignal }

// Len returns how many instances are running.
func (r *Runner) Len() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return len(r.instances)
}

// RunInRealTime lets every instance tick by itself from now on.
func (r *Runner) RunInRealTime() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.realTime {
		r.realTime = true
		for _, run := range r.instances {
			go r.runTickLoop(run)
		}
	}
}

// Send implements Host.
func (r *Runner) Send(request hosting.Request) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(request.Open) > 0 {
		opened := &runningInstance{openRequest: request, wakeSignal: handoff.NewSignal()}
		r.instances, r.byRef[request.Instance] = append(r.instances, opened), opened
		if r.realTime {
			go r.runTickLoop(opened)
		}
	} else if run := r.byRef[request.Instance]; run != nil {
		run.queueRequest(request)
	}
}

func (run *runningInstance) queueRequest(request hosting.Request) {
	run.requests, run.stopping = append(run.requests, request), run.stopping || request.Stopping
	if request.Close {
		run.wakeSignal.Notify()
	}
}

// StopAll closes every instance, as a stopping main world would.
func (r *Runner) StopAll() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, run := range r.instances {
		if !run.stopping {
			run.queueRequest(hosting.Request{Close: true, Stopping: true})
		}
	}
}

// checkStall returns an error if the current tick has passed the stall limit. One check
// counts for at most a quarter of that, so a pause of the whole process fails no instance.
func (run *runningInstance) checkStall(now time.Time) error {
	if run.checkedAt.IsZero() || run.stopping {
		return nil
	}
	limit := run.openRequest.Open[0].StallLimit
	run.busyTime, run.checkedAt = run.busyTime+min(now.Sub(run.checkedAt), limit/4), now
	if run.busyTime > limit {
		return fmt.Errorf("a tick took longer than systems.instances.stall_limit, which is %v", limit)
	}
	return nil
}

// Abandon drops every instance, with no report.
func (r *Runner) Abandon() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, run := range r.instances {
		run.isFinished = true
		run.wakeSignal.Notify()
	}
	r.instances, r.reports = nil, nil
	clear(r.byRef)
}

// Receive implements Host. It also fails the instances that exceed their stall limit.
func (r *Runner) Receive() ([]hosting.Report, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	now := time.Now()
	for _, run := range slices.Clone(r.instances) {
		if err := run.checkStall(now); err != nil {
			r.queueReport(run, newFailureReport(run, err))
		}
	}
	reports := r.reports
	r.reports = nil
	return reports, nil
}

// StepTogether advances all instances by gameTime, in parallel. Their reports are queued in the
// order in which they were opened, so the result is deterministic.
func (r *Runner) StepTogether(gameTime time.Duration) {
	runs, reports := slices.Clone(r.instances), make([][]hosting.Report, len(r.instances))
	var stepping sync.WaitGroup
	for i, run := range runs {
		stepping.Go(func() {
			for run.pendingTime += gameTime; run.runtime == nil || run.pendingTime > run.runtime.world.Interval()/2; run.pendingTime -= run.runtime.world.Interval() {
				report := r.runTick(run)
				reports[i] = append(reports[i], report)
				if report.Ended {
					return
				}
			}
		})
	}
	stepping.Wait()
	for i, run := range runs {
		for _, report := range reports[i] {
			r.queueReport(run, report)
		}
	}
}

func (r *Runner) runTickLoop(run *runningInstance) {
	var ticker *time.Ticker
	for {
		report := r.runTick(run)
		r.mutex.Lock()
		isFinished := r.queueReport(run, report)
		r.mutex.Unlock()
		if isFinished {
			return
		}
		if ticker == nil {
			run.runtime.world.Engine().RunInRealTime()
			ticker = time.NewTicker(run.runtime.world.Interval())
			defer ticker.Stop()
		}
		select {
		case <-ticker.C:
		case <-run.wakeSignal:
		}
	}
}

// queueReport queues report for Receive, unless target has already ended or been abandoned. It
// reports whether target is finished.
func (r *Runner) queueReport(target *runningInstance, report hosting.Report) (isFinished bool) {
	target.checkedAt = time.Time{}
	if target.isFinished {
		return true
	}
	r.reports, target.isFinished = append(r.reports, report), report.Ended
	if target.isFinished {
		r.instances = slices.DeleteFunc(r.instances, func(other *runningInstance) bool { return other == target })
		delete(r.byRef, target.openRequest.Instance)
	}
	r.reportSignal.Notify()
	return target.isFinished
}

// runTick runs one tick, after building the instance if it is the first. A panic or halt becomes
// a failure report, and affects no other instance.
func (r *Runner) runTick(run *runningInstance) (report hosting.Report) {
	r.mutex.Lock()
	requests := run.requests
	run.requests, run.checkedAt, run.busyTime = nil, time.Now(), 0
	r.mutex.Unlock()
	if run.runtime == nil {
		if err := r.buildInstance(run); err != nil {
			return newFailureReport(run, err)
		}
	}
	engine := run.runtime.world.Engine()
	engine.RunOrHalt("an instance", func() { report = run.runtime.step(requests) })
	if cause := engine.HaltErr(); cause != nil { // the tick is incomplete, so none of it is reported
		report = newFailureReport(run, fmt.Errorf("%w (the log of its host has the stack)", cause))
		report.Panics = engine.Panics()
	}
	return report
}

func (r *Runner) buildInstance(run *runningInstance) (err error) {
	params := run.openRequest.Open[0]
	log := r.log.With("instance", run.openRequest.Instance, "kind", params.Kind.Name)
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("building it panicked: %v", cause)
		}
	}()
	config, schedule, err := r.build(params.Kind.Name, params.Kind.Settings)
	if err != nil {
		return err
	}
	run.runtime = newInstanceRuntime(run.openRequest, config, log)
	engine := run.runtime.world.Engine()
	engine.RunOrHalt("an instance's set-up", func() { err = engine.Install(schedule) })
	if engine.HaltErr() != nil {
		return errors.New("its set-up panicked: the log of its host has the stack")
	}
	return err
}

func newFailureReport(run *runningInstance, err error) hosting.Report {
	return hosting.Report{Instance: run.openRequest.Instance, Ended: true, Failure: strings.ToValidUTF8(err.Error(), "?")}
}
