package pathfinding

import (
	"context"
	"slices"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
)

// maxJobs is the maximum number of searches submitted to the worker pool. Further searches wait in
// searchQueue.pending.
const maxJobs = 4096

// A search is one asynchronous path search. Its goal is reachable in walls, so it always finds a
// path.
type search struct {
	walls           terrain.Snapshot
	from, to        space.Point
	job             *ecs.Job
	path            []space.Point // owned by the worker until done is set
	done, discarded bool
}

// discard cancels the search. s may be nil.
func (s *search) discard() {
	if s != nil {
		s.discarded = true
		s.job.Cancel()
	}
}

// A searchQueue runs searches as background jobs, in FIFO order.
type searchQueue struct {
	pool    *ecs.Pool
	finders []terrain.Finder // by worker
	pending []*search
}

func newSearchQueue(w *ecs.World, workers int) searchQueue {
	return searchQueue{pool: w.Engine().NewPool(workers, maxJobs), finders: make([]terrain.Finder, workers)}
}

func (q *searchQueue) add(walls terrain.Snapshot, from, to space.Point) *search {
	s := &search{walls: walls, from: from, to: to}
	q.pending = append(q.pending, s)
	return s
}

// submitPending submits as many pending searches as the pool accepts, and removes the discarded
// ones.
func (q *searchQueue) submitPending() {
	q.pending = slices.DeleteFunc(q.pending, func(s *search) bool { return s.discarded || q.trySubmit(s) })
}

func (q *searchQueue) trySubmit(s *search) bool {
	job, err := q.pool.Start(
		func(ctx context.Context, worker int) { s.path = q.finders[worker].Find(ctx, &s.walls, s.from, s.to) },
		func() { s.done = true },
	)
	s.job = job
	return err == nil
}
