package pebblestore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/time/rate"

	"github.com/throng-go/throng/systems/persist/store"
)

// ErrDamaged is wrapped by the error for a store that has lost, or may have lost, a
// confirmed write.
var ErrDamaged = errors.New("is damaged, and was left as it is")

type openMode int

const (
	modeWrite openMode = iota
	modeRead
	modeReplace
)

// minFreeBytes covers a new manifest, options file and log.
const minFreeBytes = 256 << 10

// Open opens the store in dir, or creates one there that only this user can read. It
// verifies all of an existing store, and changes no file before the first Write.
func Open(dir string, log *slog.Logger) (*Store, error) {
	return open(dir, vfs.Default, modeWrite, log)
}

// Replace creates an empty store in dir, after moving the files of any store that is there
// to a subdirectory named damaged-TIME.
func Replace(dir string, log *slog.Logger) (*Store, error) {
	return open(dir, vfs.Default, modeReplace, log)
}

// Read opens an existing store and changes nothing in it, so dir may be read-only.
func Read(dir string, log *slog.Logger) (store.Reader, error) {
	s, err := open(dir, vfs.Default, modeRead, log)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func open(dir string, files vfs.FS, mode openMode, log *slog.Logger) (*Store, error) {
	if mode != modeRead {
		if err := createDirectory(dir); err != nil {
			return nil, fmt.Errorf("cannot create the store in %s: %w", dir, err)
		}
	}
	directory, err := newDirectory(dir)
	if err != nil {
		return nil, fmt.Errorf("there is no store in %s: %w", dir, err)
	}
	lock, err := lockDirectory(directory.path, mode == modeRead)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	s := &Store{
		dir: dir, log: log, directory: directory, lock: lock, disk: newDisk(lockedFS{files}, directory, log),
		confirmed: &confirmedFile{path: directory.join(confirmedName)}, writeSlot: make(chan struct{}, 1),
	}
	s.lifetime, s.stop = context.WithCancelCause(s.disk.lifetime)
	if err := s.load(mode); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) load(mode openMode) error {
	if mode == modeReplace {
		if err := s.directory.moveFilesAside(); err != nil {
			return err
		}
	}
	files, err := s.directory.listFiles()
	switch {
	case err != nil:
		return err
	case isNewStore(files) && mode == modeRead:
		return fmt.Errorf("there is no store in %s", s.dir)
	case isNewStore(files):
		return s.createStore(files)
	}
	err = s.openReadOnly(files, mode == modeWrite)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EMFILE) {
		return fmt.Errorf("cannot open the store in %s: %w", s.dir, err)
	} else if err != nil {
		return fmt.Errorf("the store in %s %w: %w; put its files back, or restore a backup with --replace", s.dir, ErrDamaged, err)
	}
	if mode == modeRead {
		return nil
	}
	for _, file := range files {
		s.directory.trackFile(file)
	}
	// Opening for writing flushes the replayed log. Memtables are allocated in doubling sizes.
	return s.checkFreeSpace(s.db.Metrics().MemTable.Size / 2)
}

// createStore leaves creatingName in the directory until the store is complete, so that an
// interrupted creation is not taken for a store that has lost files.
func (s *Store) createStore(leftovers []fs.FileInfo) error {
	if err := s.checkFreeSpace(0); err != nil {
		return err
	}
	err := os.WriteFile(s.directory.join(creatingName), nil, 0o600)
	if err == nil {
		err = syncDirectory(s.directory.path)
	}
	if err == nil {
		err = s.lock.createLockFile()
	}
	for _, file := range leftovers {
		if err == nil && !file.IsDir() && file.Name() != creatingName && file.Name() != lockName {
			err = os.Remove(s.directory.join(file.Name()))
		}
	}
	if err != nil {
		return fmt.Errorf("cannot create the store in %s: %w", s.dir, err)
	}
	_, err = s.getWritableDB()
	return err
}

// openReadOnly returns an error unless the store holds every confirmed batch. With
// verifyTables it also reads every block, and so verifies its checksum.
func (s *Store) openReadOnly(files []fs.FileInfo, verifyTables bool) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // Pebble panics on some malformed files
			s.db, err = nil, fmt.Errorf("%v", cause)
		}
	}()
	for _, prefix := range []string{"marker.manifest.", "marker.format-version."} {
		if !slices.ContainsFunc(files, func(file fs.FileInfo) bool { return strings.HasPrefix(file.Name(), prefix) }) {
			return fmt.Errorf("it has %s, but no %s* file", files[0].Name(), prefix)
		}
	}
	options := s.newOptions(s.disk.FS, func(err error) { panic(err) })
	options.ReadOnly = true
	if s.db, err = pebble.Open(s.directory.path, options); err != nil {
		return err
	}
	if s.sequence, err = readSequenceRows(s.db); err != nil {
		return err
	}
	confirmed, err := s.confirmed.readSequence()
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.sequence == 0:
		err = checkUnsequencedStore(s.directory.path)
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("its file %s is missing", confirmedName)
	case err == nil && s.sequence < confirmed:
		err = fmt.Errorf("it confirmed %d writes, and its files hold only the first %d", confirmed, s.sequence)
	}
	if err != nil || !verifyTables {
		return err
	}
	return scanRange(s.db, nil, nil, func(_, _ []byte) error { return nil })
}

func (s *Store) checkFreeSpace(flushBytes uint64) error {
	usage, err := s.disk.GetDiskUsage(s.directory.path)
	required := flushBytes + minFreeBytes
	if err == nil && usage.TotalBytes > 0 && usage.AvailBytes < required { // some file systems report nothing
		return fmt.Errorf("the disk of %s is full (%w): %d KB are free, and the store needs %d KB to start",
			s.dir, syscall.ENOSPC, usage.AvailBytes>>10, required>>10)
	}
	return nil
}

// getWritableDB reopens the database for writing at its first call.
func (s *Store) getWritableDB() (*pebble.DB, error) {
	s.mutex.RLock()
	db, writable := s.db, s.writable
	s.mutex.RUnlock()
	if writable {
		return db, nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.writable {
		return s.db, nil
	}
	if err := s.verifyFiles(); err != nil {
		return nil, err
	}
	readOnly := s.db
	s.db = nil
	err := s.runExclusive(context.Background(), func() (err error) { // the disk does not retry yet, so this ends
		if db, err = s.openWritable(readOnly); err != nil {
			return s.disk.fail(err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.db, s.writable = db, true
	return db, nil
}

func (s *Store) openWritable(readOnly *pebble.DB) (*pebble.DB, error) {
	if readOnly != nil {
		if err := readOnly.Close(); err != nil {
			return nil, err
		}
	}
	if err := s.lock.createLockFile(); err != nil {
		return nil, err
	}
	if err := s.confirmed.open(s.disk, s.sequence); err != nil {
		return nil, err
	}
	options := s.newOptions(s.disk, s.disk.failAndBlock)
	// A store with a corrupt table does not start again, so later writes would be lost.
	options.EventListener.DataCorruption = func(info pebble.DataCorruptionInfo) {
		_ = s.disk.fail(fmt.Errorf("%s is damaged: %w", info.Path, info.Details))
	}
	db, err := pebble.Open(s.directory.path, options)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(s.directory.join(creatingName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return db, syncDirectory(s.directory.path)
}

// pebbleFormat is the first that records in the log how much of it has been synced.
const pebbleFormat = pebble.FormatWALSyncChunks

func (s *Store) newOptions(files vfs.FS, onFatal func(error)) *pebble.Options {
	limiter := &rate.Sometimes{Interval: 10 * time.Second} // Pebble retries a failed job at once
	return &pebble.Options{
		FS: files, Logger: logger{s.log, onFatal}, FormatMajorVersion: pebbleFormat,
		// Changes are spread over all keys, so each compaction rewrites most of the data. These make it rarer.
		MemTableSize: 16 << 20, L0CompactionThreshold: 8, L0StopWritesThreshold: 24,
		EventListener: &pebble.EventListener{
			BackgroundError: func(err error) {
				limiter.Do(func() { s.log.Error("a flush or compaction of the store failed", "error", err) })
			},
			DataCorruption: func(pebble.DataCorruptionInfo) {}, // the reader gets an error; the default ends the process
		},
	}
}

// lockedFS skips Pebble's own lock, which needs write access. The Store holds a directoryLock.
type lockedFS struct{ vfs.FS }

func (lockedFS) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

type logger struct {
	log     *slog.Logger
	onFatal func(error) // must not return
}

func (l logger) Infof(format string, args ...any)  { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l logger) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }
func (l logger) Fatalf(format string, args ...any) { l.onFatal(fmt.Errorf(format, args...)) }
