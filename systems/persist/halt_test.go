package persist_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/faulty"
	"github.com/throng-go/throng/systems/persist/store"
)

// A fatalStore returns store.ErrFatal, or blocks writes, on demand.
type fatalStore struct {
	*faulty.Disk
	failsWrites, failsReads, blocksWrites atomic.Bool
	activeWrites, closeCount              atomic.Int32
	closedDuringWrite                     atomic.Bool
}

var errDataDeleted = fmt.Errorf("%w: the data was deleted", store.ErrFatal)

func (s *fatalStore) Write(ctx context.Context, batch *store.Batch) error {
	s.activeWrites.Add(1)
	defer s.activeWrites.Add(-1)
	if s.blocksWrites.Load() {
		<-ctx.Done()
		return ctx.Err()
	}
	if s.failsWrites.Load() {
		return errDataDeleted
	}
	return s.Disk.Write(ctx, batch)
}

func (s *fatalStore) Scan(ctx context.Context, prefix []byte, visit func(key, value []byte) error) error {
	if s.failsReads.Load() {
		return errDataDeleted
	}
	return s.Disk.Scan(ctx, prefix, visit)
}

func (s *fatalStore) Close() error {
	s.closeCount.Add(1)
	s.closedDuringWrite.Store(s.activeWrites.Load() > 0)
	return nil
}

func TestHalt_FatalWriteHaltsTheWorld(t *testing.T) {
	db := &fatalStore{Disk: faulty.NewDisk()}
	r := startRun(t, db)
	r.waitForSave()
	db.failsWrites.Store(true)
	r.Commit(func() { t.Error("a failed write was confirmed") })
	r.runFor(time.Second)
	expect.Error(t, r.Engine().HaltErr(), "the data was deleted")
	expect.Error(t, r.Err(), "the data was deleted")
}

func TestHalt_FatalReadHaltsTheWorld(t *testing.T) {
	db := &fatalStore{Disk: faulty.NewDisk()}
	r := startRun(t, db)
	r.waitForSave()
	db.failsReads.Store(true)
	r.LoadPlayer("ada", func(ecs.Ref, error) {})
	r.Engine().AwaitJobs()
	expect.Error(t, r.Engine().HaltErr(), "the data was deleted")
}

func TestHalt_FatalLastSaveIsNotRetried(t *testing.T) {
	db := &fatalStore{Disk: faulty.NewDisk()}
	r := startRun(t, db)
	r.system.StopTimeout = time.Hour
	db.failsWrites.Store(true)
	expect.Error(t, r.Close(), "the last save failed", "the data was deleted")
}

func TestHalt_NothingMoreIsSavedOrConfirmed(t *testing.T) {
	db := &fatalStore{Disk: faulty.NewDisk()}
	r := startRun(t, db)
	r.waitForSave()
	r.Commit(func() { t.Error("a halted world confirmed a commit") })
	r.Engine().Step(nil)
	r.Engine().AwaitJobs()
	expected := db.Clone().Rows

	r.Spawn(newHealth(1))
	r.Engine().Halt(errors.New("test"))
	r.runFor(time.Second)
	expect.NoError(t, r.Close())
	expect.NoError(t, r.Close())
	expect.Equal(t, db.Clone().Rows, expected)
	expect.Equal(t, db.closeCount.Load(), 1)
}

func TestHalt_CloseCancelsTheWriteInProgress(t *testing.T) {
	db := &fatalStore{Disk: faulty.NewDisk()}
	r := startRun(t, db)
	db.blocksWrites.Store(true)
	r.Engine().Step(nil)
	expect.WaitUntil(t, "a write", func() bool { return db.activeWrites.Load() > 0 })
	r.Engine().Halt(errors.New("test"))
	expect.NoError(t, r.Close())
	expect.Equal(t, db.closeCount.Load(), 1)
	expect.Equal(t, db.closedDuringWrite.Load(), false)
}

// A watchedStore fails between writes.
type watchedStore struct{ *faulty.Disk }

func (watchedStore) Watch(context.Context) error { return errDataDeleted }

func TestHalt_FatalErrorBetweenWritesHaltsTheWorld(t *testing.T) {
	r := startRun(t, watchedStore{faulty.NewDisk()})
	expect.WaitUntil(t, "a halt", func() bool { return errors.Is(r.Engine().HaltErr(), errDataDeleted) })
}
