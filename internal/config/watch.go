package config

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

// debounceDelay is how long the files must be unchanged before a save counts as complete. An
// editor may take several steps: rename or truncate the old file, and then write the new one.
const debounceDelay = 250 * time.Millisecond

// pollInterval is how often each path is resolved again. No event reports that a link or
// a directory higher up in the path has been replaced.
const pollInterval = 500 * time.Millisecond

// A Watcher detects saves to a set of files. It watches their directories, since a save may
// replace a file with another file or a symlink.
type Watcher struct {
	events    *fsnotify.Watcher
	paths     []string
	names     []string // the paths, and those that they link to
	fileInfos []os.FileInfo
}

// NewWatcher starts watching paths. The caller must then call Run, which releases the watches.
func NewWatcher(paths []string) (*Watcher, error) {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	w := &Watcher{events: events, paths: paths, fileInfos: make([]os.FileInfo, len(paths))}
	if err := w.updateWatches(); err != nil {
		return nil, errors.Join(err, events.Close())
	}
	w.statFiles()
	return w, nil
}

// Run calls saved after each save, until the context ends.
func (w *Watcher) Run(ctx context.Context, saved func()) {
	defer w.events.Close()
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	var debounced, retry <-chan time.Time
	for {
		changed := false
		select {
		case <-ctx.Done():
			return
		case event := <-w.events.Events:
			changed = event.Op != fsnotify.Chmod && slices.Contains(w.names, filepath.Clean(event.Name))
		case <-w.events.Errors: //nolint:errcheck // whatever it is, events were lost
			changed = true
		case <-poll.C:
		case <-retry:
			retry = w.updateWatchesOrRetry()
		case <-debounced:
			retry = w.updateWatchesOrRetry()
			saved()
		}
		if w.statFiles() || changed {
			debounced = time.After(debounceDelay)
		}
	}
}

// updateWatchesOrRetry returns a retry timer if a directory cannot be watched, and otherwise
// nil.
func (w *Watcher) updateWatchesOrRetry() <-chan time.Time {
	if w.updateWatches() != nil {
		return time.After(debounceDelay)
	}
	return nil
}

func (w *Watcher) updateWatches() (err error) {
	w.names = w.names[:0]
	for _, path := range w.paths {
		w.names = append(w.names, filepath.Clean(path))
		if target, err := filepath.EvalSymlinks(path); err == nil {
			w.names = append(w.names, target)
		}
	}
	for _, directory := range w.events.WatchList() {
		if !slices.ContainsFunc(w.names, func(name string) bool { return filepath.Dir(name) == directory }) {
			_ = w.events.Remove(directory) // fails only if the watch has ended already
		}
	}
	for _, name := range w.names {
		err = errors.Join(err, w.events.Add(filepath.Dir(name)))
	}
	return err
}

// statFiles reports whether any path's file identity, size or modification time has changed
// since the last call.
func (w *Watcher) statFiles() (changed bool) {
	for i, path := range w.paths {
		old := w.fileInfos[i]
		now, _ := os.Stat(path) // nil if there is no file
		same := now == nil && old == nil || os.SameFile(old, now) && old.Size() == now.Size() && old.ModTime().Equal(now.ModTime())
		w.fileInfos[i], changed = now, changed || !same
	}
	return changed
}
