package pgstore

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/throng-go/throng/systems/persist/store"
)

// One statement checks the fence and applies the batch, so no lock is held while a large
// batch is still being sent. The row $4, which the last batch set, shows that the world's
// rows have not been deleted since. The results are whether the batch was applied, and
// whether they have been.
const writeSQL = `WITH erased AS (
		SELECT FROM {worlds} WHERE world = $1 AND server = $2 AND writes = $3
			AND $4::bytea IS NOT NULL AND NOT EXISTS (SELECT FROM {rows} WHERE world = $1 AND key = $4)
	), fence AS (
		UPDATE {worlds} SET writes = writes + 1
		WHERE world = $1 AND server = $2 AND writes = $3 AND NOT EXISTS (SELECT FROM erased) RETURNING 1
	), deleted AS (
		DELETE FROM {rows} WHERE world = $1 AND key = ANY($5) AND EXISTS (SELECT FROM fence)
	), inserted AS (
		INSERT INTO {rows} (world, key, value) SELECT $1, * FROM unnest($6::bytea[], $7::bytea[]) WHERE EXISTS (SELECT FROM fence)
		ON CONFLICT (world, key) DO UPDATE SET value = excluded.value
	)
	SELECT EXISTS (SELECT FROM fence), EXISTS (SELECT FROM erased)`

// Write implements store.Store.
func (s *Store) Write(ctx context.Context, batch *store.Batch) error {
	changes := collectChanges(batch)
	return s.runOperation(ctx, func(ctx context.Context) error {
		if err := s.writeChanges(ctx, changes); err != nil {
			return wrapError("write to", err)
		}
		return nil
	})
}

func (s *Store) writeChanges(ctx context.Context, changes changes) error {
	if err := s.writeSlot.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.writeSlot.Release(1)
	s.attempted.Store(true)
	for range 2 {
		if applied, err := s.applyChanges(ctx, changes); applied || err != nil {
			return err
		}
		current, err := s.renewLease(ctx)
		if err != nil {
			return err
		}
		// The epoch is still current, so an earlier write that seemed to fail was committed,
		// or the connection was to a former primary.
		s.writeCount.Store(current.writeCount)
		s.lastKey = nil
		s.writePool.Reset()
	}
	return errStaleConnection
}

func (s *Store) applyChanges(ctx context.Context, changes changes) (applied bool, err error) {
	var erased bool
	batch := new(pgx.Batch)
	batch.Queue(beginSQL)
	batch.Queue(durableSQL)
	batch.Queue(s.writeSQL, s.cluster.world, s.claim.epoch, s.writeCount.Load(), s.lastKey, changes.deleted, changes.keys, changes.values).
		QueryRow(func(row pgx.Row) error { return row.Scan(&applied, &erased) })
	batch.Queue(`COMMIT`)
	if err := s.writePool.SendBatch(ctx, batch).Close(); err != nil {
		return false, err
	}
	if erased {
		s.stop(errDeleted)
		return false, errDeleted
	}
	if applied {
		s.writeCount.Add(1)
		s.lastKey = nil
		if count := len(changes.keys); count > 0 {
			s.lastKey = append([]byte{}, changes.keys[count-1]...)
		}
	}
	return applied, nil
}

// changes holds the last write to each key of a batch, since a statement may touch a row only once.
type changes struct{ keys, values, deleted [][]byte }

func collectChanges(batch *store.Batch) changes {
	var keys, values, deleted [][]byte
	indexes := map[string]int{}
	for key, value := range batch.All() {
		if index, seen := indexes[string(key)]; seen {
			values[index] = value
		} else {
			indexes[string(key)], keys, values = len(keys), append(keys, key), append(values, value)
		}
	}
	kept := 0
	for i, key := range keys {
		if len(values[i]) == 0 {
			deleted = append(deleted, key)
		} else {
			keys[kept], values[kept], kept = key, values[i], kept+1
		}
	}
	return changes{keys[:kept], values[:kept], deleted}
}
