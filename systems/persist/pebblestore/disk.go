package pebblestore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/throng-go/throng/systems/persist/store"
)

const retryInterval = 200 * time.Millisecond

// A disk never returns a write error to Pebble, which would retry without pause, give up
// for good or end the process. It retries while the real disk is full or failing. When it
// must not retry, it records the failure and blocks the calling goroutine forever, so that
// Pebble touches no file again. The Store then abandons the database, as a crash would.
type disk struct {
	vfs.FS
	directory *directory
	log       *slog.Logger

	// lifetime ends at the first fatal error, which is its cause.
	lifetime context.Context
	cancel   context.CancelCauseFunc

	started   atomic.Bool // a write has succeeded; until then an error ends start-up
	closing   atomic.Bool
	lastError atomic.Pointer[error] // set while an operation is being retried
	written   atomic.Int64
}

func newDisk(files vfs.FS, directory *directory, log *slog.Logger) *disk {
	d := &disk{FS: files, directory: directory, log: log}
	d.lifetime, d.cancel = context.WithCancelCause(context.Background())
	return d
}

func (d *disk) wrapFatal(cause error) error {
	return fmt.Errorf("%w: the store in %s has failed: %w", store.ErrFatal, d.directory.configured, cause)
}

// fail records a fatal error, and returns the first that was recorded.
func (d *disk) fail(cause error) error {
	d.cancel(d.wrapFatal(cause))
	return context.Cause(d.lifetime)
}

func (d *disk) failAndBlock(cause error) {
	_ = d.fail(cause)
	select {}
}

// blockIfFailed blocks forever if the disk has failed or its path now names another directory.
func (d *disk) blockIfFailed() {
	err := context.Cause(d.lifetime)
	if lost, ok := errors.AsType[*lostFileError](d.directory.verifyIdentity()); ok {
		err = lost
	}
	if err != nil {
		d.failAndBlock(err)
	}
}

// retry returns only once operation has succeeded.
func (d *disk) retry(operation func() error) {
	for retried := false; ; retried = true {
		d.blockIfFailed()
		err := operation()
		if err == nil {
			if retried {
				d.lastError.Store(nil)
			}
			return
		}
		d.blockIfFailed()
		if !d.started.Load() || d.closing.Load() {
			d.failAndBlock(err)
		}
		if d.lastError.Swap(&err) == nil {
			d.log.Error("the disk is full or failing: retrying until the write succeeds", "error", err)
		}
		time.Sleep(retryInterval)
	}
}

func (d *disk) OpenDir(name string) (vfs.File, error) {
	f := &file{disk: d, tracked: new(trackedFile)}
	d.retry(func() (err error) {
		f.File, err = d.FS.OpenDir(name)
		return err
	})
	return f, nil
}

func (d *disk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f := &file{disk: d}
	d.directory.untrackFile(name)
	d.retry(func() (err error) {
		f.File, err = d.FS.Create(name, category)
		return err
	})
	f.tracked = d.trackPath(name)
	return f, nil
}

func (d *disk) trackPath(path string) *trackedFile {
	var identity fs.FileInfo
	d.retry(func() (err error) {
		identity, err = os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			d.failAndBlock(&lostFileError{path, "deleted or moved"})
		}
		return err
	})
	return d.directory.trackFile(identity)
}

// ReuseForWrite does not recycle the log: a rename and an open cannot be retried as one.
func (d *disk) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	_ = d.Remove(from) // it is obsolete, and the next start removes it otherwise
	return d.Create(to, category)
}

func (d *disk) Rename(from, to string) error {
	d.directory.untrackFile(from)
	d.retry(func() error { return d.FS.Rename(from, to) })
	d.trackPath(to)
	return nil
}

// Remove returns its error, which Pebble tolerates.
func (d *disk) Remove(name string) error {
	d.blockIfFailed()
	d.directory.untrackFile(name)
	return d.FS.Remove(name)
}

func (d *disk) Unwrap() vfs.FS { return d.FS }

// maxUnsyncedBytes bounds a file's buffer of unsynced data.
const maxUnsyncedBytes = 4 << 20

// A file is written sequentially from offset 0. It buffers the bytes that are not yet durable
// and rewrites them after a failed sync, since the kernel may drop them and then report the next
// sync as successful.
type file struct {
	vfs.File
	disk     *disk
	tracked  *trackedFile // its minSize is the number of synced bytes
	unsynced bytes.Buffer
}

func (f *file) Write(data []byte) (int, error) {
	for part := range slices.Chunk(data, maxUnsyncedBytes) {
		f.unsynced.Write(part)
		f.disk.retry(func() error {
			n, err := f.File.Write(part)
			part = part[n:]
			return err
		})
		if f.unsynced.Len() >= maxUnsyncedBytes {
			f.sync(f.File.SyncData, false)
		}
	}
	f.disk.written.Add(int64(len(data)))
	return len(data), nil
}

func (f *file) Sync() error {
	f.sync(f.File.Sync, false)
	return nil
}

func (f *file) SyncData() error {
	f.sync(f.File.SyncData, false)
	return nil
}

func (f *file) SyncTo(length int64) (isFullSync bool, err error) {
	if isFullSync, err = f.File.SyncTo(length); err != nil {
		f.sync(f.File.SyncData, true)
		return true, nil
	}
	return isFullSync, nil
}

func (f *file) sync(sync func() error, rewrite bool) {
	f.disk.retry(func() error {
		if rewrite && f.unsynced.Len() > 0 {
			if _, err := f.WriteAt(f.unsynced.Bytes(), f.tracked.minSize.Load()); err != nil {
				return err
			}
		}
		rewrite = true
		return sync()
	})
	if size := f.unsynced.Len(); size > 0 { // a directory has none, and is synced concurrently
		f.tracked.minSize.Add(int64(size))
		f.unsynced.Reset()
	}
}

func (f *file) Close() error {
	if err := f.File.Close(); err != nil && f.unsynced.Len() > 0 {
		f.disk.failAndBlock(err)
	}
	return nil
}
