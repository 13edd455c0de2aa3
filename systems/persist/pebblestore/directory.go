package pebblestore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	lockName      = "LOCK"
	confirmedName = "CONFIRMED"
	creatingName  = "CREATING"
)

var (
	// dataFileName matches the files that the next start depends on.
	dataFileName = regexp.MustCompile(`^(\d+\.(log|sst)|MANIFEST-\d+|marker\..+|CONFIRMED(\.tmp)?)$`)
	// otherFileName matches the rest of those that show that a store has been here.
	otherFileName = regexp.MustCompile(`^(LOCK|CREATING|OPTIONS-\d+|admin\.json|damaged-.+)$`)
)

func isLog(path string) bool { return strings.HasSuffix(path, ".log") }

// A directory tracks the store's files, to detect that another program has deleted,
// replaced or truncated one.
type directory struct {
	path       string // with symbolic links resolved
	configured string // absolute, and not resolved: what the next start will open
	identity   fs.FileInfo

	mutex sync.Mutex
	files map[string]*trackedFile // by name
}

type trackedFile struct {
	identity fs.FileInfo
	minSize  atomic.Int64
}

// A lostFileError reports a change that another program made.
type lostFileError struct{ path, change string }

func (e *lostFileError) Error() string {
	return fmt.Sprintf("%s was %s while the store was open", e.path, e.change)
}

func newDirectory(dir string) (d *directory, err error) {
	d = &directory{files: map[string]*trackedFile{}}
	if d.configured, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if d.path, err = filepath.EvalSymlinks(d.configured); err != nil {
		return nil, err
	}
	d.identity, err = os.Stat(d.path)
	return d, err
}

// createDirectory creates dir and its missing parents durably.
func createDirectory(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if parent != filepath.Clean(dir) {
		if err := createDirectory(parent); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return syncDirectory(parent)
}

func syncDirectory(path string) error {
	dir, err := vfs.Default.OpenDir(path) // its Sync does nothing on Windows, which has no such call
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (d *directory) join(name string) string { return filepath.Join(d.path, name) }

// listFiles omits what is not the store's, such as lost+found.
func (d *directory) listFiles() ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(d.path)
	if err != nil {
		return nil, err
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if dataFileName.MatchString(entry.Name()) || otherFileName.MatchString(entry.Name()) {
			file, err := os.Stat(d.join(entry.Name()))
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	return files, nil
}

// isNewStore reports whether files is empty, or is what an interrupted creation left.
func isNewStore(files []fs.FileInfo) bool {
	isMarker := func(file fs.FileInfo) bool { return file.Name() == creatingName }
	hasRows := func(file fs.FileInfo) bool {
		return strings.HasSuffix(file.Name(), ".sst") || isLog(file.Name()) && file.Size() > 0
	}
	return len(files) == 0 || slices.ContainsFunc(files, isMarker) && !slices.ContainsFunc(files, hasRows)
}

// moveFilesAside leaves the directory as an interrupted creation would. If it is itself
// interrupted, the store is refused as damaged.
func (d *directory) moveFilesAside() error {
	files, err := d.listFiles()
	if err != nil {
		return err
	}
	target, err := os.MkdirTemp(d.path, time.Now().UTC().Format("damaged-20060102T150405Z-*"))
	for _, file := range files {
		if err == nil && !file.IsDir() && file.Name() != lockName {
			err = os.Rename(d.join(file.Name()), filepath.Join(target, file.Name()))
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(syncDirectory(target), os.WriteFile(d.join(creatingName), nil, 0o600))
}

func (d *directory) trackFile(identity fs.FileInfo) *trackedFile {
	file := &trackedFile{identity: identity}
	file.minSize.Store(identity.Size())
	if dataFileName.MatchString(identity.Name()) {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		d.files[identity.Name()] = file
	}
	return file
}

// untrackFile must precede the store's own removal of path.
func (d *directory) untrackFile(path string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	delete(d.files, filepath.Base(path))
}

// verifyIdentity returns a *lostFileError if the path no longer names this directory.
func (d *directory) verifyIdentity() error { return verifyFile(d.configured, d.identity, 0) }

// verifyFiles returns a *lostFileError for a log only if every other file is intact.
func (d *directory) verifyFiles() error {
	if err := d.verifyIdentity(); err != nil {
		return err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	var logErr error
	for name, file := range d.files {
		err := verifyFile(d.join(name), file.identity, file.minSize.Load())
		if err != nil && !isLog(name) {
			return err
		} else if err != nil {
			logErr = err
		}
	}
	return logErr
}

func verifyFile(path string, identity fs.FileInfo, minSize int64) error {
	current, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return &lostFileError{path, "deleted or moved"}
	case err != nil:
		return err
	case !os.SameFile(identity, current):
		return &lostFileError{path, "replaced"}
	case current.Size() < minSize:
		return &lostFileError{path, "truncated"}
	}
	return nil
}
