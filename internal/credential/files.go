// Package credential reads keys, secrets and certificates, and reloads them when their
// files change.
package credential

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// pollInterval is the time between two reads. Polling the contents also detects what
// file events and timestamps miss: a swapped link anywhere in the path, a network file
// system, a preserved modification time.
const pollInterval = 400 * time.Millisecond

// Files holds the value that was last parsed from some files without an error. Any
// goroutine may use it.
type Files[T any] struct {
	setting string
	paths   []string
	parse   func(texts [][]byte) (T, error)
	log     *slog.Logger
	value   atomic.Pointer[T]
	isPipe  bool // a pipe can be read only once

	mutex                   sync.Mutex
	loaded, handled, polled digest // of value; of the last attempt to load; of the last poll
}

// A digest identifies the files' contents, or the error that reading them gave.
type digest [sha256.Size]byte

// Load reads paths, and passes their contents to parse. Errors start with setting. An error
// from parse is appended to the first path, so its text should start with a verb.
func Load[T any](setting string, log *slog.Logger, parse func(texts [][]byte) (T, error), paths ...string) (*Files[T], error) {
	f := &Files[T]{setting: setting, paths: paths, parse: parse, log: log, isPipe: slices.ContainsFunc(paths, isSpecialFile)}
	if err := f.load(f.read()); err != nil {
		return nil, err
	}
	return f, nil
}

func isSpecialFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// Value returns the current value.
func (f *Files[T]) Value() T { return *f.value.Load() }

// Reload reads the files now. If they are invalid, it logs why and keeps the value.
func (f *Files[T]) Reload() {
	if f.isPipe {
		return
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.apply(f.read())
}

// Watch reloads the files after each change, until stop is called.
func (f *Files[T]) Watch() (stop func()) {
	if f.isPipe {
		return func() {}
	}
	return Repeat(func(context.Context) time.Duration {
		f.poll()
		return pollInterval
	})
}

// poll applies contents once two consecutive reads agree, which skips a write in progress.
func (f *Files[T]) poll() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	current := f.read()
	if current.digest == f.polled && current.digest != f.handled {
		f.apply(current)
	}
	f.polled = current.digest
}

type contents struct {
	texts  [][]byte
	err    error
	digest digest
}

func (f *Files[T]) read() (c contents) {
	for _, path := range f.paths {
		if !f.isPipe && isSpecialFile(path) { // opening a pipe could block
			c.err = fmt.Errorf("%s: %s is no longer a regular file", f.setting, path)
			break
		}
		text, err := ReadText(f.setting, path)
		if err != nil {
			c.err = err
			break
		}
		c.texts = append(c.texts, text)
	}
	c.digest = sha256.Sum256(fmt.Appendf(nil, "%x %v", c.texts, c.err))
	return c
}

func (f *Files[T]) load(c contents) error {
	f.handled = c.digest
	if c.err != nil {
		return c.err
	}
	value, err := f.parse(c.texts)
	if err != nil {
		return fmt.Errorf("%s: %s %w", f.setting, f.paths[0], err)
	}
	f.loaded = c.digest
	f.value.Store(&value)
	return nil
}

func (f *Files[T]) apply(c contents) {
	changed, files := c.digest != f.loaded, strings.Join(f.paths, ", ")
	if err := f.load(c); err != nil {
		f.log.Error("credentials not reloaded, so the previous ones stay in use", "files", files, "error", err)
	} else if changed {
		f.log.Info("credentials reloaded", "setting", f.setting, "files", files)
	}
}

// Repeat calls task on a new goroutine, at once and then after each delay that task
// returns. stop cancels the context and waits for the goroutine.
func Repeat(task func(ctx context.Context) (delay time.Duration)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-time.After(task(ctx)):
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
