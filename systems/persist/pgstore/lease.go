package pgstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/throng-go/throng/systems/persist/store"
)

var (
	errOvertaken  = fmt.Errorf("%w: another server has taken over its world in PostgreSQL", store.ErrFatal)
	errLostWrites = fmt.Errorf("%w: PostgreSQL has lost saves that it had confirmed, as after a failover to a lagging standby", store.ErrFatal)
	errDeleted    = fmt.Errorf("%w: its world was deleted from PostgreSQL", store.ErrFatal)
)

// A running write holds the row's lock, and keeps a claim from succeeding by itself.
const renewSQL = `UPDATE {worlds} SET since = clock_timestamp()
	WHERE world = (SELECT world FROM {worlds} WHERE world = $1 AND server = $2 FOR UPDATE SKIP LOCKED)`

// keepLease renews the lease until the store stops. That is also how an idle server
// detects a takeover, and follows a failover.
func (s *Store) keepLease() {
	ticker := time.NewTicker(renewInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.lifetime.Done():
			return
		case <-ticker.C:
			_, _ = s.renewLease(s.lifetime) // a fatal error ends lifetime, and Write reports an outage
		}
	}
}

// renewLease returns the fence, having reconnected if necessary. It stops the store if
// no primary has this epoch with all of its writes.
func (s *Store) renewLease(ctx context.Context) (current fence, err error) {
	if err := s.sessionSlot.Acquire(ctx, 1); err != nil {
		return fence{}, err
	}
	defer s.sessionSlot.Release(1)
	if err := context.Cause(s.lifetime); err != nil {
		return fence{}, err
	}
	if s.session != nil {
		if current, err = s.renewOnSession(ctx); err == nil {
			return current, nil
		}
		s.closeSession()
	}
	if err = s.reconnect(ctx); err == nil {
		current, err = s.renewOnSession(ctx)
	}
	switch getErrorCode(err) {
	case undefinedTable, undefinedSchema, unknownDatabase:
		err = fmt.Errorf("%w: %w", errDeleted, err)
	}
	if err != nil {
		s.closeSession()
	}
	if errors.Is(err, store.ErrFatal) {
		s.stop(err)
	}
	return current, err
}

func (s *Store) renewOnSession(ctx context.Context) (current fence, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.session.host.ConnectTimeout)
	defer cancel()
	minWriteCount, tables := s.writeCount.Load(), s.cluster.tables
	batch := new(pgx.Batch)
	batch.Queue(beginSQL)
	batch.Queue(`SET LOCAL synchronous_commit = off`) // a lost renewal is harmless
	if !s.locked && !s.session.pooled {
		batch.Queue(`SELECT pg_try_advisory_lock(`+lockKeySQL+`)`, s.cluster.world, tables.rows).
			QueryRow(func(row pgx.Row) error { return row.Scan(&s.locked) })
	}
	batch.Queue(tables.expand(renewSQL), s.cluster.world, s.claim.epoch)
	batch.Queue(s.readFenceSQL, s.cluster.world).QueryRow(current.scan)
	batch.Queue(`COMMIT`)
	if err := s.session.conn.SendBatch(ctx, batch).Close(); err != nil {
		return fence{}, err
	}
	return current, s.checkFence(current, minWriteCount)
}

// checkFence needs a minWriteCount from before current was read.
func (s *Store) checkFence(current fence, minWriteCount int64) error {
	switch {
	case !current.exists:
		return errDeleted
	case current.epoch != s.claim.epoch && current.epoch != "" && current.epoch != s.claim.previous.epoch:
		return errOvertaken
	case current.writeCount < minWriteCount:
		return errLostWrites
	case current.epoch != s.claim.epoch:
		return errOvertaken
	}
	return nil
}

func (s *Store) reconnect(ctx context.Context) error {
	minWriteCount := s.writeCount.Load()
	session, err := s.cluster.selectHost(ctx, func(current fence) bool { return s.checkFence(current, minWriteCount) == nil })
	if err != nil {
		return err
	}
	s.session = session
	if err := s.checkFence(session.fence, minWriteCount); err != nil {
		return err
	}
	s.cluster.selected.Store(session.host)
	s.readPool.Reset()
	s.writePool.Reset()
	if session.pooled {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, session.host.ConnectTimeout)
	defer cancel()
	// The database may not have noticed that the last session, which holds the lock, is dead.
	batch := new(pgx.Batch)
	batch.Queue(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = $1`, s.claim.epoch)
	batch.Queue(configureSessionSQL, s.claim.epoch)
	return session.conn.SendBatch(ctx, batch).Close()
}

func (s *Store) closeSession() {
	if s.session != nil {
		s.session.close()
	}
	s.session, s.locked = nil, false
}

// releaseLease lets the next server start without waiting for leaseTimeout. After an epoch
// with no write, it puts the fence back as it was.
func (s *Store) releaseLease() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	sql, args := `UPDATE {worlds} SET server = ''`, []any{s.cluster.world, s.claim.epoch}
	switch previous := s.claim.previous; {
	case s.attempted.Load():
	case previous.exists:
		sql, args = `UPDATE {worlds} SET server = $3, since = $4`, append(args, previous.epoch, previous.renewedAt)
	default:
		sql = `DELETE FROM {worlds}`
	}
	_, _ = s.writePool.Exec(ctx, s.cluster.tables.expand(sql+` WHERE world = $1 AND server = $2`), args...) // or the lease expires
}
