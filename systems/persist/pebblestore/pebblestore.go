// Package pebblestore is the embedded store: a Pebble database in a directory.
//
// Pebble tolerates a damaged end of its log or manifest, and deletes the files that it
// then takes for obsolete. So a store is opened read-only and checked, and is reopened for
// writing only at the first Write. Until then no file changes, whoever refuses the data.
package pebblestore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/throng-go/throng/systems/persist/store"
)

const watchInterval = 500 * time.Millisecond

var errClosed = errors.New("the store is closed")

// Store implements store.Store and store.Watcher.
type Store struct {
	dir       string
	log       *slog.Logger
	directory *directory
	lock      *directoryLock
	disk      *disk
	confirmed *confirmedFile

	// lifetime ends at Close or at a fatal error, with the error to return as its cause.
	lifetime context.Context
	stop     context.CancelCauseFunc

	writeSlot chan struct{} // a semaphore of 1, held by the goroutine that is writing in Pebble
	sequence  uint64        // of the last committed batch; guarded by writeSlot

	mutex    sync.RWMutex // read-locked by each Scan, since Pebble panics if it is used after Close
	db       *pebble.DB
	writable bool
	closed   bool
}

// Write implements store.Store. Once one write has succeeded, later ones wait for a full
// or failing disk until ctx ends.
func (s *Store) Write(ctx context.Context, batch *store.Batch) error {
	db, err := s.getWritableDB()
	if err != nil {
		return err
	}
	rows := db.NewBatchWithSize(batch.Size() + batch.Size()/8 + sequenceRowsSize)
	for key, value := range batch.All() {
		if len(value) == 0 {
			_ = rows.Delete(key, nil) // these fail only in an indexed batch
		} else {
			_ = rows.Set(key, value, nil)
		}
	}
	return s.runExclusive(ctx, func() error { return s.commitBatch(rows) })
}

// commitBatch verifies the files before the commit, which would hide a truncated log, and
// after it, since a write to a deleted file succeeds.
func (s *Store) commitBatch(rows *pebble.Batch) error {
	if err := s.verifyFiles(); err != nil {
		return err
	}
	s.sequence++
	addSequenceRows(rows, s.sequence)
	if err := errors.Join(rows.Commit(pebble.Sync), rows.Close()); err != nil {
		return s.disk.fail(err)
	}
	s.disk.retry(func() error { return s.confirmed.writeSequence(s.sequence) })
	s.disk.started.Store(true)
	return s.verifyFiles()
}

// runExclusive calls operation on its own goroutine, because a disk that has failed blocks
// its callers forever. If ctx ends first, operation continues and holds writeSlot.
func (s *Store) runExclusive(ctx context.Context, operation func() error) error {
	slot, done := s.writeSlot, make(chan error, 1)
	for {
		select {
		case slot <- struct{}{}:
			slot = nil
			go func() {
				defer func() {
					if cause := recover(); cause != nil {
						done <- s.disk.fail(fmt.Errorf("%v", cause))
					}
					<-s.writeSlot
				}()
				done <- operation()
			}()
		case err := <-done:
			return err
		case <-s.disk.lifetime.Done():
			return context.Cause(s.disk.lifetime)
		case <-ctx.Done():
			if err := s.disk.lastError.Load(); err != nil {
				return fmt.Errorf("the disk is full or failing: %w", *err)
			}
			return fmt.Errorf("the write to %s has not finished: %w", s.dir, ctx.Err())
		}
	}
}

// verifyFiles returns an error if the store has stopped, and stops it if another program
// has deleted or replaced a file.
func (s *Store) verifyFiles() error {
	if err := context.Cause(s.lifetime); err != nil {
		return err
	}
	err := s.confirmed.verifyContent()
	if err == nil {
		err = s.directory.verifyFiles()
	}
	lost, ok := errors.AsType[*lostFileError](err)
	switch {
	case !ok:
		return err
	case isLog(lost.path): // its rows are still in memory, so Close can flush them
		s.stop(s.disk.wrapFatal(err))
	default:
		_ = s.disk.fail(err)
	}
	return context.Cause(s.lifetime)
}

// Watch implements store.Watcher.
func (s *Store) Watch(ctx context.Context) error {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.lifetime.Done():
			if err := context.Cause(s.lifetime); errors.Is(err, store.ErrFatal) {
				return err
			}
			return nil
		case <-ticker.C:
			_ = s.verifyFiles() // a fatal error ends lifetime, and Write reports any other
		}
	}
}

// Scan implements store.Reader.
func (s *Store) Scan(ctx context.Context, prefix []byte, visit func(key, value []byte) error) error {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	if err := context.Cause(s.lifetime); err != nil {
		return err
	}
	return scanRange(s.db, prefix, store.After(prefix), func(key, value []byte) error {
		if err := visit(key, value); err != nil {
			return err
		}
		return ctx.Err()
	})
}

func scanRange(db *pebble.DB, lower, upper []byte, visit func(key, value []byte) error) error {
	rows, err := db.NewIter(&pebble.IterOptions{LowerBound: append([]byte(nil), lower...), UpperBound: upper})
	if err != nil {
		return err
	}
	for rows.First(); rows.Valid() && err == nil; rows.Next() {
		var value []byte
		if value, err = rows.ValueAndErr(); err == nil {
			err = visit(rows.Key(), value)
		}
	}
	return errors.Join(err, rows.Close())
}

// Dir returns the directory that Open was given.
func (s *Store) Dir() string { return s.dir }

// Written returns how many bytes have gone to Pebble's files since Open.
func (s *Store) Written() int64 { return s.disk.written.Load() }

// Close implements store.Reader. It flushes the log's rows to a table, so that no row
// depends on a log file. It does not wait for a full disk.
func (s *Store) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	s.disk.closing.Store(true)
	var err error
	if s.writable && s.lifetime.Err() == nil {
		err = s.verifyFiles()
	}
	s.stop(errClosed)
	switch {
	case s.db == nil:
	case !s.writable:
		err = s.db.Close()
	case s.disk.lifetime.Err() == nil: // otherwise Pebble's goroutines are blocked, and it cannot close
		if err := s.runExclusive(context.Background(), s.flushAndClose); err != nil {
			s.log.Warn("the store could not flush its log, which the next start will replay", "error", err)
		}
	}
	return errors.Join(err, s.confirmed.Close(), s.lock.Close())
}

func (s *Store) flushAndClose() error {
	return errors.Join(s.db.Flush(), s.db.Close())
}
