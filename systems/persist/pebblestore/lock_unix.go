//go:build unix

package pebblestore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/throng-go/throng/systems/persist/store"
)

// A directoryLock is an flock on the directory, which needs no write access and survives
// the deletion of any file. It also holds Pebble's fcntl lock on lockName, which other
// machines on a network file system and earlier releases respect.
type directoryLock struct {
	shared    bool
	directory *os.File
	lockFile  *os.File // nil while there is none
}

// A readerLockError wraps store.ErrInUse without its text, which would blame a server.
type readerLockError struct{}

func (readerLockError) Error() string { return "a backup or show command is reading this data" }
func (readerLockError) Unwrap() error { return store.ErrInUse }

// lockDirectory changes no file. Readers take a shared lock.
func lockDirectory(path string, shared bool) (*directoryLock, error) {
	directory, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	lock := &directoryLock{shared: shared, directory: directory}
	switch {
	case !shared && !lock.conflicts(syscall.LOCK_EX):
	case lock.conflicts(syscall.LOCK_SH):
		err = store.ErrInUse
	case !shared:
		err = readerLockError{}
	}
	if err == nil {
		err = lock.acquireLockFile(0)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// conflicts tries to take the flock. On a file system without flock, the fcntl lock suffices.
func (l *directoryLock) conflicts(mode int) bool {
	return errors.Is(syscall.Flock(int(l.directory.Fd()), mode|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

func (l *directoryLock) acquireLockFile(flags int) error {
	access, lock := os.O_RDWR, syscall.Flock_t{Type: syscall.F_WRLCK}
	if l.shared {
		access, lock.Type = os.O_RDONLY, syscall.F_RDLCK
	}
	file, err := os.OpenFile(filepath.Join(l.directory.Name(), lockName), access|flags, 0o666)
	if err != nil {
		return err
	}
	l.lockFile = file
	err = syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &lock)
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
		return store.ErrInUse
	}
	return err
}

// createLockFile creates and locks lockName if it was missing.
func (l *directoryLock) createLockFile() error {
	if l.lockFile != nil {
		return nil
	}
	return l.acquireLockFile(os.O_CREATE)
}

func (l *directoryLock) Close() (err error) {
	if l.lockFile != nil {
		err = l.lockFile.Close()
	}
	// A child process between fork and exec shares the descriptor, so closing it is not enough.
	_ = syscall.Flock(int(l.directory.Fd()), syscall.LOCK_UN)
	return errors.Join(err, l.directory.Close())
}
