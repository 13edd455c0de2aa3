package ecs

import (
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/throng-go/throng/ecs/attr"
)

// Parallel runs task for each entity on the world's workers, and then apply for
// each in the order given. Tasks may read the world but not change it. A task's
// randomness follows from the seed, the tick and its entity, so the outcome is
// the same for any number of workers.
func (w *World) Parallel[R any](refs []Ref, task func(Ref, *rand.Rand) R, apply func(Ref, R)) {
	for i, result := range w.runTasks(refs, nil, task) {
		apply(refs[i], result)
	}
}

// runTasks returns each entity's result, reusing the memory of old if its capacity suffices.
func (w *World) runTasks[R any](refs []Ref, old []R, task func(Ref, *rand.Rand) R) []R {
	results := slices.Grow(old[:0], len(refs))[:len(refs)]
	w.ParallelFor(len(refs), func(worker, first, end int) {
		generator := &w.workerRands[worker]
		for i := first; i < end; i++ {
			generator.source = w.RandFor(refs[i])
			results[i] = task(refs[i], generator.Rand)
		}
	})
	return results
}

// A workerRand is one worker's random number generator.
type workerRand struct {
	*rand.Rand
	source rand.PCG
	_      [104]byte // padding against false sharing
}

func newWorkerRands(workers int) []workerRand {
	all := make([]workerRand, workers)
	for i := range all {
		all[i].Rand = rand.New(&all[i].source)
	}
	return all
}

// Workers returns how many goroutines ParallelFor uses.
func (w *World) Workers() int { return w.config.Workers }

// ParallelFor splits the range [0, n) into chunks and calls run for each on the world's
// workers. run gets its worker's index, for selecting scratch space; which worker gets a chunk
// is not deterministic. The world is read-only until ParallelFor returns, and a worker's panic
// is re-raised in the caller.
func (w *World) ParallelFor(n int, run func(worker, first, end int)) {
	w.mustBeSerial("start parallel work")
	w.parallel = true
	defer func() { w.parallel = false }()
	defer w.transaction.attributes.SetMode(w.transaction.attributes.SetMode(attr.LogReadOnly))

	workers := min(w.Workers(), n)
	if workers <= 1 {
		run(0, 0, n)
		return
	}
	const chunksPerWorker = 16
	length := max(1, n/(workers*chunksPerWorker))
	var (
		next    atomic.Int64
		failure atomic.Value
		group   sync.WaitGroup
	)
	work := func(worker int) {
		defer func() {
			if cause := recover(); cause != nil {
				failure.Store(fmt.Sprintf("%v\n\n%s", cause, debug.Stack()))
			}
		}()
		for first := 0; first < n; {
			first = int(next.Add(int64(length))) - length
			if first < n {
				run(worker, first, min(first+length, n))
			}
		}
	}
	for worker := 1; worker < workers; worker++ {
		group.Go(func() { work(worker) })
	}
	work(0)
	group.Wait()
	if cause := failure.Load(); cause != nil {
		panic(cause)
	}
}

func (w *World) mustBeSerial(action string) {
	if w.parallel {
		panic(inParallelError{w.running, action})
	}
}

type inParallelError struct{ system, action string }

func (e inParallelError) Error() string {
	return fmt.Sprintf("ecs: system %q cannot %s in a parallel task: return a result and do it in apply", e.system, e.action)
}
