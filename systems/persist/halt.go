package persist

import (
	"context"
	"errors"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/systems/persist/store"
)

// A haltingStore halts the world when a read or write returns store.ErrFatal, and rejects
// writes once the world has halted for any cause.
type haltingStore struct {
	store.Store
	engine ecs.Engine
}

func (s haltingStore) Scan(ctx context.Context, prefix []byte, visit func(key, value []byte) error) error {
	return s.haltIfFatal(s.Store.Scan(ctx, prefix, visit))
}

func (s haltingStore) Write(ctx context.Context, batch *store.Batch) error {
	if cause := s.engine.HaltErr(); cause != nil {
		return cause
	}
	return s.haltIfFatal(s.Store.Write(ctx, batch))
}

// watch halts the world if the store fails between writes. It ends when the store closes.
func (s haltingStore) watch() {
	if watcher, ok := s.Store.(store.Watcher); ok {
		go func() {
			if err := watcher.Watch(context.Background()); err != nil {
				s.engine.Halt(err)
			}
		}()
	}
}

func (s haltingStore) haltIfFatal(err error) error {
	if errors.Is(err, store.ErrFatal) {
		s.engine.Halt(err)
	}
	return err
}
