package pgstore

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/throng-go/throng/systems/persist/store"
)

// One statement sees one snapshot.
const scanSQL = `SELECT key, value FROM {rows} WHERE world = $1 AND key >= $2 AND key < $3 ORDER BY key`

var errStaleConnection = errors.New("the connection is to a server that lacks this server's last write")

// Scan implements store.Reader. It checks the fence in the same transaction, so that no
// row comes from a server that lacks a confirmed write.
func (s *Store) Scan(ctx context.Context, prefix []byte, visit func(key, value []byte) error) error {
	return s.runOperation(ctx, func(ctx context.Context) error {
		minWriteCount, batch := s.writeCount.Load(), new(pgx.Batch)
		batch.Queue(s.readFenceSQL, s.cluster.world).QueryRow(func(row pgx.Row) error {
			var current fence
			if err := current.scan(row); err != nil {
				return err
			}
			if s.checkFence(current, minWriteCount) != nil {
				return errStaleConnection
			}
			return nil
		})
		err := scanRows(ctx, s.readPool, batch, s.scanSQL, s.cluster.world, prefix, visit)
		if errors.Is(err, errStaleConnection) {
			s.readPool.Reset()
			_, _ = s.renewLease(ctx) // it stops the store unless another host has the write
		}
		return err
	})
}

// scanRows visits no row if a check that is already in batch fails.
func scanRows(ctx context.Context, pool *pgxpool.Pool, batch *pgx.Batch, sql, world string, prefix []byte, visit func(key, value []byte) error) error {
	var visitErr error
	batch.Queue(sql, world, append([]byte{}, prefix...), store.After(prefix)).Query(func(rows pgx.Rows) error {
		var key, value pgtype.DriverBytes
		_, err := pgx.ForEachRow(rows, []any{&key, &value}, func() error {
			visitErr = visit(key, value)
			return visitErr
		})
		return err
	})
	if err := pool.SendBatch(ctx, batch).Close(); err != nil && visitErr == nil {
		return wrapError("read from", err)
	}
	return visitErr
}

// A reader takes no part in the fence.
type reader struct {
	cluster *cluster
	pool    *pgxpool.Pool
	hasRows bool
}

// Read returns a world's rows on the primary, whether or not a server has them open.
func Read(url, world string) (store.Reader, error) {
	cluster, err := newCluster(url, world, false)
	if err != nil {
		return nil, err
	}
	session, err := cluster.connectToNewest(context.Background())
	if err != nil {
		return nil, err
	}
	session.close()
	pool, err := cluster.newPool(cluster.config.MaxConns)
	if err != nil {
		return nil, err
	}
	return &reader{cluster, pool, session.hasRows}, nil
}

// Scan implements store.Reader.
func (r *reader) Scan(ctx context.Context, prefix []byte, visit func(key, value []byte) error) error {
	if !r.hasRows {
		return nil
	}
	batch := new(pgx.Batch)
	batch.Queue(`SELECT pg_is_in_recovery()`).QueryRow(func(row pgx.Row) error {
		var isStandby bool
		if err := row.Scan(&isStandby); err != nil || !isStandby {
			return err
		}
		return errStandby
	})
	return scanRows(ctx, r.pool, batch, r.cluster.tables.expand(scanSQL), r.cluster.world, prefix, visit)
}

// Close implements store.Reader.
func (r *reader) Close() error {
	closePools(r.pool)
	return nil
}
