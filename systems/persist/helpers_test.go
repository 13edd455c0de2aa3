package persist_test

import (
	"log/slog"
	"slices"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems"
	"github.com/throng-go/throng/systems/persist"
	"github.com/throng-go/throng/systems/persist/store"
)

// A testRun is one run of a world with the built-in systems, from start-up to a stop or crash.
type testRun struct {
	*ecs.World
	*components.Saves
	t      expect.T
	system *persist.System
}

type option func(*ecs.Config, *persist.System, *ecs.Schedule)

func withSetup(do func(w *ecs.World, saves *components.Saves)) option {
	return func(_ *ecs.Config, _ *persist.System, schedule *ecs.Schedule) {
		game := ecs.SetupFunc(func(w *ecs.World) { do(w, w.Resource[components.Saves]()) })
		*schedule = slices.Insert(*schedule, 1, ecs.NewEntry("game", game))
	}
}

func withSettings(change func(*persist.System)) option {
	return func(_ *ecs.Config, s *persist.System, _ *ecs.Schedule) { change(s) }
}

func tryStartRun(t expect.T, db store.Store, options ...option) (*testRun, error) {
	config, schedule := ecs.DefaultConfig(), systems.BuiltIn()
	system := schedule.Find("persist").System.(*persist.System)
	system.Open = func() (store.Store, error) { return db, nil }
	for _, apply := range options {
		apply(&config, system, &schedule)
	}
	w := ecs.NewWorld(config, slog.New(slog.DiscardHandler))
	w.Resource[components.Views]()
	return &testRun{w, w.Resource[components.Saves](), t, system}, w.Engine().Install(schedule)
}

func startRun(t expect.T, db store.Store, options ...option) *testRun {
	t.Helper()
	r, err := tryStartRun(t, db, options...)
	expect.NoError(t, err)
	expect.NoError(t, r.Start())
	return r
}

func (r *testRun) runFor(d time.Duration) {
	for range r.Ticks(d) {
		r.Engine().Step(nil)
	}
}

func (r *testRun) stepUntil(done *bool) {
	r.t.Helper()
	expect.WaitUntil(r.t, "a callback", func() bool {
		for i := 0; i < 10 && !*done; i++ {
			r.Engine().Step(nil)
		}
		return *done
	})
}

// waitForSave runs ticks until all changes so far are durable.
func (r *testRun) waitForSave() {
	r.t.Helper()
	durable := false
	r.Commit(func() { durable = true })
	r.stepUntil(&durable)
}

func (r *testRun) loadPlayer(id string) (avatar ecs.Ref, err error) {
	r.t.Helper()
	done := false
	r.LoadPlayer(id, func(ref ecs.Ref, failure error) { avatar, err, done = ref, failure, true })
	if !done {
		r.stepUntil(&done)
	}
	return avatar, err
}

func (r *testRun) mustLoadPlayer(id string) ecs.Ref {
	r.t.Helper()
	avatar, err := r.loadPlayer(id)
	expect.NoError(r.t, err)
	return avatar
}

func (r *testRun) spawnPlayer(id string, guest bool, parts ...any) ecs.Ref {
	avatar := r.Spawn(parts...)
	r.BindPlayer(id, guest, avatar)
	return avatar
}

func getComponent[T any](r *testRun, ref ecs.Ref) *T {
	r.t.Helper()
	c, ok := r.Get[T](ref)
	expect.True(r.t, ok, "entity %d has no %T", ref, c)
	return c
}
