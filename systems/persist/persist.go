// Package persist saves the world and loads it at start-up. Each entity is stored as a snapshot
// of its components followed by deltas. Both are collected from the attribute trees at the end
// of a tick and written in the background, so the cost depends only on what changed.
//
// Games use it through components.Saves. Tools use [Backup], [RestoreBackup] and [Inspect].
package persist

import (
	"errors"
	"fmt"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/systems/persist/store"
)

// System is the built-in "persist" system. With it off, nothing is saved or loaded.
type System struct {
	Interval    time.Duration `toml:"interval" min:"0s" max:"1h" doc:"Time between saves. A crash loses this much, and the write under way."`
	MaxLag      time.Duration `toml:"max_lag" min:"10ms" max:"1h" restart:"true" doc:"The store counts as unhealthy while a write has taken longer than this."`
	StopTimeout time.Duration `toml:"stop_timeout" min:"10ms" max:"1h" doc:"How long a stopping server tries to make its last save."`
	FoldPercent int32         `toml:"fold_percent" min:"1" max:"1000" doc:"A record is written whole again when its changes outgrow this share of it."`
	GuestExpiry time.Duration `toml:"guest_expiry" min:"1s" restart:"true" doc:"A guest who stays away for this much game time is deleted."`
	MaxGuests   int           `toml:"max_guests" min:"1" doc:"Past this many stored guests, those who have played least are deleted."`

	// Open returns the store. The server sets it from the [data] section unless the game has set
	// it. If it is nil, the system does nothing.
	Open func() (store.Store, error)
	// Repeatable derives a resumed run's seed from world.seed and the number of runs, in
	// place of a secret one. throng.Repeatable sets it.
	Repeatable bool

	backend *backend
}

// New returns the system with its defaults.
func New() *System {
	return &System{
		Interval: 500 * time.Millisecond, MaxLag: time.Second, StopTimeout: 20 * time.Second,
		FoldPercent: 100, GuestExpiry: 30 * 24 * time.Hour, MaxGuests: 1_000_000,
	}
}

// Restore implements ecs.Restorer.
func (s *System) Restore(w *ecs.World) error {
	if s.Open == nil {
		return nil
	}
	db, err := s.Open()
	if err != nil {
		return err
	}
	b := newBackend(w, s, db)
	if err := b.restore(); err != nil {
		return errors.Join(fmt.Errorf("cannot load the saved world: %w", err), db.Close())
	}
	s.backend = b
	w.Resource[components.Saves]().Use(b)
	return nil
}

// CheckSetup implements ecs.Restorer. It returns an error if the Setup of system spawned a saved
// entity outside Saves.Once, since every restart would duplicate that entity.
func (s *System) CheckSetup(_ *ecs.World, system string) error {
	if s.backend == nil {
		return nil
	}
	if err := s.backend.checkSpawns(system); err != nil {
		return errors.Join(err, s.backend.abort())
	}
	return nil
}

// Setup implements ecs.System.
func (s *System) Setup(*ecs.World) {
	if b := s.backend; b != nil {
		b.collectSave() // here, since encoding a large new world would delay the first tick
		// Allow extra time for that first batch, so that logins are not rejected while it is
		// written.
		const slowBytesPerSecond = 2 << 20
		b.extraLag = time.Duration(b.batch.Size()/slowBytesPerSecond) * time.Second
	}
}

// Update implements ecs.Updater.
func (s *System) Update(*ecs.World) {
	if s.backend != nil {
		s.backend.update()
	}
}

// Store returns the open store, or nil.
func (s *System) Store() store.Store {
	if s.backend == nil {
		return nil
	}
	return s.backend.store.Store
}

// Stats counts what has been submitted to the store.
type Stats struct {
	Bytes       int64
	BytesIfFull int64 // Bytes if each delta had been a snapshot, at the entity's last snapshot size
	Changes     int64 // deltas
	Records     int64 // snapshots: first saves, compactions and logouts
}

// Stats returns the counts since the start. Call it on the world's goroutine.
func (s *System) Stats() Stats {
	if s.backend == nil {
		return Stats{}
	}
	return s.backend.stats
}
