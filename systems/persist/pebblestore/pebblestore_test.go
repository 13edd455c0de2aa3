package pebblestore

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems/persist/store"
	"github.com/throng-go/throng/systems/persist/storetest"
)

var quiet = slog.New(slog.DiscardHandler)

func TestStore_PassesTheConformanceSuite(t *testing.T) {
	dir := t.TempDir()
	storetest.Run(t, func(name string) (store.Store, error) { return Open(filepath.Join(dir, name), quiet) })
}

// openFailingStore opens a store whose operations of the given kinds fail with err while the
// returned flag is true.
func openFailingStore(t *testing.T, dir string, err error, kinds ...errorfs.OpKind) (*Store, *atomic.Bool) {
	on := new(atomic.Bool)
	db, openErr := open(dir, errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		for _, kind := range kinds {
			if on.Load() && op.Kind == kind {
				return &os.PathError{Op: "write", Path: op.Path, Err: err}
			}
		}
		return nil
	})), modeWrite, quiet)
	expect.NoError(t, openErr)
	return db, on
}

func TestDisk_WriteToAFullDiskCompletesOnceSpaceIsFree(t *testing.T) {
	for _, size := range []int{10, 9 << 20} { // the second needs new files too
		dir, row := t.TempDir(), "b="+strings.Repeat("x", size)
		db, full := openFailingStore(t, dir, syscall.ENOSPC, errorfs.OpFileWrite, errorfs.OpCreate, errorfs.OpFilePreallocate, errorfs.OpReuseForWrite)
		expect.NoError(t, db.Write(t.Context(), storetest.Batch("a=1")))
		full.Store(true)
		ended := make(chan error, 1)
		go func() { ended <- db.Write(t.Context(), storetest.Batch(row)) }()
		expect.WaitUntil(t, "the disk to be found full", func() bool { return db.disk.lastError.Load() != nil })
		select {
		case err := <-ended:
			t.Fatalf("the write ended with %v", err)
		case <-time.After(50 * time.Millisecond):
		}
		expect.Equal(t, storetest.Rows(t, db, "a"), []string{"a=1"})
		full.Store(false)
		expect.NoError(t, <-ended)
		expect.NoError(t, db.Close())

		reader, err := Read(dir, quiet)
		expect.NoError(t, err)
		expect.Equal(t, storetest.Rows(t, reader, ""), []string{"a=1", row})
		expect.NoError(t, reader.Close())
	}
}

// Every second sync of each file fails and drops the unsynced data, as Linux may.
func TestDisk_FailedSyncsLoseNothing(t *testing.T) {
	var (
		dir    = t.TempDir()
		mutex  sync.Mutex
		failed = map[string]bool{}
		value  string // the one being written
	)
	db, err := open(dir, errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mutex.Lock()
		defer mutex.Unlock()
		if value == "" || op.Kind != errorfs.OpFileSync && op.Kind != errorfs.OpFileSyncData {
			return nil
		}
		failed[op.Path] = !failed[op.Path]
		if !failed[op.Path] {
			return nil
		}
		if data, err := os.ReadFile(op.Path); err == nil { // or else it is the directory
			_ = os.WriteFile(op.Path, bytes.ReplaceAll(data, []byte(value), make([]byte, len(value))), 0o600)
		}
		return syscall.EIO
	})), modeWrite, quiet)
	expect.NoError(t, err)
	expect.NoError(t, db.Write(t.Context(), storetest.Batch("absent"))) // the first write is not retried
	rows := []string{"a=in a table", "b=in the log", "c=" + strings.Repeat("large", maxUnsyncedBytes/4) + "the end", "d=after that"}
	for i, row := range rows {
		mutex.Lock()
		value = row[max(2, len(row)-10):]
		mutex.Unlock()
		expect.NoError(t, db.Write(t.Context(), storetest.Batch(row)))
		if i == 0 {
			expect.NoError(t, db.db.Flush())
		}
	}
	mutex.Lock()
	value = ""
	mutex.Unlock()
	expect.NoError(t, db.Close())
	expect.True(t, len(failed) >= 4, "syncs failed only for %v, not for a log, a table, the manifest and the directory", failed)
	reader, err := Read(dir, quiet)
	expect.NoError(t, err)
	defer reader.Close()
	expect.True(t, slices.Equal(storetest.Rows(t, reader, ""), rows), "rows are lost")
}

func TestDisk_FailedOpenDuringLogRotationIsRetried(t *testing.T) {
	for _, errno := range []error{syscall.ENOENT, syscall.EMFILE} {
		dir := t.TempDir()
		db, injecting := openFailingStore(t, dir, errno, errorfs.OpCreate, errorfs.OpReuseForWrite)
		expect.NoError(t, db.Write(t.Context(), storetest.Batch("a=1")))
		expect.NoError(t, db.db.Flush()) // leaves a log to recycle
		injecting.Store(true)
		flushed := make(chan error)
		go func() { flushed <- db.db.Flush() }()
		expect.WaitUntil(t, "a failed open", func() bool { return db.disk.lastError.Load() != nil })
		injecting.Store(false)
		expect.NoError(t, <-flushed)
		expect.NoError(t, db.Write(t.Context(), storetest.Batch("b=2")))
		expect.NoError(t, db.Close())
		expectRows(t, dir, "a=1", "b=2")
	}
}

func TestDisk_FullDiskBlocksNeitherContextNorClose(t *testing.T) {
	dir := t.TempDir()
	db, full := openFailingStore(t, dir, syscall.ENOSPC, errorfs.OpFileWrite)
	expect.NoError(t, db.Write(t.Context(), storetest.Batch("a=1")))
	full.Store(true)
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- db.Write(ctx, storetest.Batch("b=2")) }()
	expect.WaitUntil(t, "a failed write", func() bool { return db.disk.lastError.Load() != nil })
	cancel()
	err := <-result
	expect.True(t, errors.Is(err, syscall.ENOSPC) && !errors.Is(err, store.ErrFatal), "got %v", err)
	expect.NoError(t, db.Close())
	expectRows(t, dir, "a=1")
}

// The disk fills at each of the operations of a start in turn.
func TestDisk_FullDiskAtStartIsAnErrorAndLosesNothing(t *testing.T) {
	for name, fixture := range map[string]storeFixture{"new": {}, "killed": createFixtures(t)["killed"]} {
		for allowed := int64(0); ; allowed++ {
			dir, count := writeSnapshot(t, fixture.files), new(atomic.Int64)
			db, err := open(dir, errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
				if (op.Kind == errorfs.OpCreate || op.Kind == errorfs.OpFileWrite) && count.Add(1) > allowed {
					return syscall.ENOSPC
				}
				return nil
			})), modeWrite, quiet)
			if err == nil {
				err = db.Write(t.Context(), storetest.Batch("absent"))
				expect.NoError(t, db.Close())
			}
			expectRows(t, dir, fixture.rows...)
			if err == nil {
				expect.True(t, allowed > 3, "%s: only %d operations were tested", name, allowed)
				break
			}
			expect.Error(t, err, syscall.ENOSPC.Error())
		}
	}
}

type fullFS struct{ vfs.FS }

func (fullFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{TotalBytes: 1 << 30, AvailBytes: 4096}, nil
}

func TestOpen_FullDiskIsRefusedUnchanged(t *testing.T) {
	files := createFixtures(t)["killed"].files
	dir := writeSnapshot(t, files)
	_, err := open(dir, fullFS{vfs.Default}, modeWrite, quiet)
	expect.Error(t, err, "is full", "4 KB are free")
	expectUnchanged(t, dir, files)
}

func TestReplace_KeepsTheDamagedFiles(t *testing.T) {
	files := createFixtures(t)["closed"].files
	delete(files, confirmedName)
	dir := writeSnapshot(t, files)
	_, err := Open(dir, quiet)
	expect.True(t, errors.Is(err, ErrDamaged), "got %v", err)
	db, err := Replace(dir, quiet)
	expect.NoError(t, err)
	expect.NoError(t, db.Write(t.Context(), storetest.Batch("new=1")))
	expect.NoError(t, db.Close())
	expectRows(t, dir, "new=1")
	moved, _ := filepath.Glob(filepath.Join(dir, "damaged-*"))
	delete(files, lockName)
	expectUnchanged(t, moved[0], files)
}

func TestWatch_ReportsLostFiles(t *testing.T) {
	skipOnWindows(t)
	dir := t.TempDir()
	db, err := Open(dir, quiet)
	expect.NoError(t, err)
	defer db.Close()
	expect.NoError(t, os.RemoveAll(dir))
	err = db.Watch(t.Context())
	expect.True(t, errors.Is(err, store.ErrFatal), "got %v", err)

	db, err = Open(dir, quiet)
	expect.NoError(t, err)
	expect.NoError(t, db.Close())
	expect.NoError(t, db.Watch(t.Context()))
}

func FuzzFileParsers(f *testing.F) {
	f.Add(encodeConfirmed(7), uint16(0))
	for _, content := range readUnsequencedFixture(f).files {
		f.Add([]byte(content), uint16(len(content)/2))
	}
	f.Fuzz(func(t *testing.T, content []byte, offset uint16) {
		parseManifest(content)
		_ = checkLogTail(content, int(offset), 2)
		if sequence, err := decodeConfirmed(content); err == nil {
			expect.Equal(t, encodeConfirmed(sequence), content)
		}
	})
}
