//go:build !unix

package pebblestore

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/throng-go/throng/systems/persist/store"
)

// A directoryLock is Pebble's lock on lockName.
type directoryLock struct {
	path     string
	lockFile io.Closer // nil while there is none
}

// lockDirectory creates no file. A reader without write access proceeds without the lock.
func lockDirectory(path string, shared bool) (*directoryLock, error) {
	lock := &directoryLock{path: filepath.Join(path, lockName)}
	if _, err := os.Stat(lock.path); errors.Is(err, fs.ErrNotExist) {
		return lock, nil
	}
	err := lock.createLockFile()
	if err != nil && (!shared || errors.Is(err, store.ErrInUse)) {
		return nil, err
	}
	return lock, nil
}

// createLockFile creates and locks lockName if it was missing.
func (l *directoryLock) createLockFile() error {
	if l.lockFile != nil {
		return nil
	}
	file, err := vfs.Default.Lock(l.path)
	const sharingViolation = syscall.Errno(32)
	if errors.Is(err, sharingViolation) {
		return store.ErrInUse
	} else if err == nil {
		l.lockFile = file
	}
	return err
}

func (l *directoryLock) Close() error {
	if l.lockFile == nil {
		return nil
	}
	return l.lockFile.Close()
}
