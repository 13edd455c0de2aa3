// Package faulty provides an in-memory store that fails on demand.
package faulty

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/throng-go/throng/systems/persist/store"
)

// ErrDown is the error of every injected failure.
var ErrDown = errors.New("the store is down")

// A Disk is an in-memory store. While a job may be using it, access its fields only inside Set.
type Disk struct {
	Rows        map[string]string
	Down        bool          // every read and write fails
	DropAcks    bool          // writes are applied, but return ErrDown
	BlockWrites chan struct{} // if not nil, writes block until it is closed

	AppliedWrites, FailedWrites int // with DropAcks, a write counts as both

	mutex sync.Mutex
}

// NewDisk returns an empty Disk with no fault.
func NewDisk() *Disk { return &Disk{Rows: map[string]string{}} }

// Set runs change while no write or scan is under way.
func (d *Disk) Set(change func()) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	change()
}

// Clone returns a Disk with a copy of the rows and no fault: the state after a crash.
func (d *Disk) Clone() (image *Disk) {
	d.Set(func() { image = &Disk{Rows: maps.Clone(d.Rows)} })
	return image
}

// Keys returns the keys that start with prefix, in order.
func (d *Disk) Keys(prefix string) (keys []string) {
	d.Set(func() { keys = d.listKeysLocked(prefix) })
	return keys
}

func (d *Disk) listKeysLocked(prefix string) (keys []string) {
	for key := range d.Rows {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Write implements store.Store.
func (d *Disk) Write(_ context.Context, batch *store.Batch) error {
	var unblocked chan struct{}
	d.Set(func() { unblocked = d.BlockWrites })
	if unblocked != nil {
		<-unblocked
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if !d.Down {
		d.AppliedWrites++
		for key, value := range batch.All() {
			d.Rows[string(key)] = string(value)
			if len(value) == 0 {
				delete(d.Rows, string(key))
			}
		}
	}
	if d.Down || d.DropAcks {
		d.FailedWrites++
		return ErrDown
	}
	return nil
}

// Scan implements store.Reader.
func (d *Disk) Scan(_ context.Context, prefix []byte, visit func(key, value []byte) error) (err error) {
	var rows [][2]string
	d.Set(func() {
		if d.Down {
			err = ErrDown
		}
		for _, key := range d.listKeysLocked(string(prefix)) {
			rows = append(rows, [2]string{key, d.Rows[key]})
		}
	})
	for i := 0; i < len(rows) && err == nil; i++ {
		err = visit([]byte(rows[i][0]), []byte(rows[i][1]))
	}
	return err
}

// Close implements store.Reader.
func (*Disk) Close() error { return nil }
