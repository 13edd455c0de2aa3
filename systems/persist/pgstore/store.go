package pgstore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/semaphore"

	"github.com/throng-go/throng/systems/persist/store"
)

var errClosed = errors.New("the store is closed")

// Store implements store.Store and store.Watcher.
type Store struct {
	cluster             *cluster
	claim               claim
	readPool, writePool *pgxpool.Pool

	readFenceSQL, scanSQL, writeSQL string // expanded

	// lifetime ends at Close or at a fatal error, with the error to return as its cause.
	lifetime  context.Context
	stop      context.CancelCauseFunc
	renewer   sync.WaitGroup
	closeOnce sync.Once

	sessionSlot *semaphore.Weighted // guards the next two
	session     *session            // renews the lease; nil after a failure
	locked      bool                // session holds the advisory lock

	writeSlot  *semaphore.Weighted // held by Write; guards lastKey
	lastKey    []byte              // one that the last batch set, or nil
	writeCount atomic.Int64        // the fence's, as of the last confirmed write
	attempted  atomic.Bool         // Write has been called
}

// Open starts an epoch for a world, and creates the tables if they are missing. It returns
// store.ErrInUse, having changed nothing, while the previous epoch's server is alive.
func Open(ctx context.Context, url, world string) (*Store, error) {
	s, err := open(ctx, url, world)
	if err != nil {
		return nil, fmt.Errorf("world %q: %w", world, err)
	}
	s.renewer.Go(s.keepLease)
	return s, nil
}

func open(ctx context.Context, url, world string) (*Store, error) {
	cluster, err := newCluster(url, world, true)
	if err != nil {
		return nil, err
	}
	s := &Store{cluster: cluster, sessionSlot: semaphore.NewWeighted(1), writeSlot: semaphore.NewWeighted(1)}
	if s.readPool, err = cluster.newPool(cluster.config.MaxConns); err != nil {
		return nil, err
	}
	const writeConns = 3 // one is in use; a connection that has timed out takes a while to close
	if s.writePool, err = cluster.newPool(writeConns); err != nil {
		closePools(s.readPool)
		return nil, err
	}
	if err := s.claimWorld(ctx); err != nil {
		s.closeSession()
		closePools(s.readPool, s.writePool)
		return nil, err
	}
	s.readFenceSQL, s.scanSQL, s.writeSQL = cluster.tables.expand(readFenceSQL), cluster.tables.expand(scanSQL), cluster.tables.expand(writeSQL)
	s.lifetime, s.stop = context.WithCancelCause(context.Background())
	return s, nil
}

func (s *Store) claimWorld(ctx context.Context) (err error) {
	if s.session, err = s.cluster.connectToNewest(ctx); err != nil {
		return err
	}
	if s.claim, err = claimWorld(ctx, s.session, s.cluster.world); errors.Is(err, store.ErrInUse) {
		return err
	} else if err != nil {
		return wrapError("open the store in", err)
	}
	s.locked = !s.session.pooled
	s.writeCount.Store(s.claim.writeCount)
	return nil
}

// CheckNotErased returns an error if the world has had writes and now has no rows, as
// after a TRUNCATE. A game's world always has some.
func (s *Store) CheckNotErased(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*s.cluster.config.ConnConfig.ConnectTimeout)
	defer cancel()
	var hasRows bool
	tables := s.cluster.tables
	if err := s.readPool.QueryRow(ctx, tables.expand(`SELECT EXISTS (SELECT FROM {rows} WHERE world = $1)`), s.cluster.world).Scan(&hasRows); err != nil {
		return wrapError("read from", err)
	}
	if !hasRows && s.claim.writeCount > 0 {
		return fmt.Errorf("world %q has been saved, but has no rows in %s: restore a backup, or delete its row in %s to start a new world",
			s.cluster.world, tables.rows, tables.worlds)
	}
	return nil
}

// runOperation cancels operation's context when the store stops, and then returns the reason.
func (s *Store) runOperation(ctx context.Context, operation func(context.Context) error) error {
	if err := context.Cause(s.lifetime); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.lifetime, cancel)()
	err := operation(ctx)
	if err != nil && s.lifetime.Err() != nil {
		return context.Cause(s.lifetime)
	}
	return err
}

// Watch implements store.Watcher.
func (s *Store) Watch(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-s.lifetime.Done():
	}
	if err := context.Cause(s.lifetime); errors.Is(err, store.ErrFatal) {
		return err
	}
	return nil
}

// Close implements store.Reader.
func (s *Store) Close() error {
	s.closeOnce.Do(func() {
		s.stop(errClosed)
		s.renewer.Wait()
		_ = s.sessionSlot.Acquire(context.Background(), 1) // its holder's context has been canceled
		defer s.sessionSlot.Release(1)
		if errors.Is(context.Cause(s.lifetime), errClosed) {
			s.releaseLease()
		}
		s.closeSession()
		closePools(s.readPool, s.writePool)
	})
	return nil
}
