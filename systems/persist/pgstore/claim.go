package pgstore

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/throng-go/throng/systems/persist/store"
)

// The current epoch's server shows that it is alive in two ways. On a direct connection it
// holds a session-level advisory lock, which ends the moment that the server is killed. It
// also renews the fence's timestamp, which is the only evidence behind a pooler or after
// PostgreSQL has restarted.

const (
	renewInterval = 500 * time.Millisecond
	leaseTimeout  = 3 * time.Second
	// relockTimeout is how long after its last renewal a server may reconnect and take its lock again.
	relockTimeout = 2 * renewInterval

	pooledSuffix = " pooled" // of the id of an epoch that holds no advisory lock

	beginSQL   = `BEGIN ISOLATION LEVEL READ COMMITTED` // a stricter default would make renewals and writes conflict
	durableSQL = `SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)`
	lockKeySQL = `hashtextextended($1, $2::text::regclass::oid::bigint)`

	// The keep-alives free the lock of a server whose machine has vanished.
	configureSessionSQL = `SELECT set_config('application_name', $1, false),
		set_config('tcp_keepalives_idle', '10', false), set_config('tcp_keepalives_interval', '5', false),
		set_config('tcp_keepalives_count', '3', false), set_config('tcp_user_timeout', '25000', false)`

	startEpochSQL = `INSERT INTO {worlds} AS w (world, server, since, writes) VALUES ($1, $2, clock_timestamp(), 0)
		ON CONFLICT (world) DO UPDATE SET server = $2, since = clock_timestamp()
		WHERE w.server = '' OR (w.server, w.since, w.writes) = ($3, $4, $5)
		RETURNING writes`
)

// A claim is a started epoch.
type claim struct {
	epoch      string
	writeCount int64
	previous   fence
}

// claimWorld starts an epoch, or returns store.ErrInUse if the current one's server is
// alive. A refusal changes nothing, so a caller may repeat it until that server is gone.
func claimWorld(ctx context.Context, s *session, world string) (claim, error) {
	const attempts, lockWaits = 2, 11 * time.Second // the two lock timeouts of startEpoch
	ctx, cancel := context.WithTimeout(ctx, attempts*(leaseTimeout+lockWaits)+s.host.ConnectTimeout)
	defer cancel()
	if !s.hasRows || !s.hasWorlds { // a role that may not create tables can still use them
		if _, err := s.conn.Exec(ctx, s.tables.expand(createTablesSQL)); err != nil {
			return claim{}, err
		}
	}
	c := claim{epoch: "throng " + rand.Text()}
	if s.pooled {
		c.epoch += pooledSuffix
	}
	for range attempts { // a killed server's last write may commit during the first
		if err := c.waitForExpiry(ctx, s, world); err != nil {
			return claim{}, err
		}
		started, err := c.startEpoch(ctx, s, world)
		if getErrorCode(err) == lockNotAvailable {
			return claim{}, c.describeLockHolder(ctx, s)
		} else if started || err != nil {
			return c, err
		}
	}
	return claim{}, store.ErrInUse
}

// waitForExpiry reads the fence into c.previous, and returns once its epoch is released or
// has missed its renewals. It counts polls, so time in which the database is frozen does not count.
func (c *claim) waitForExpiry(ctx context.Context, s *session, world string) error {
	const pollInterval = 100 * time.Millisecond
	readFence := func(into *fence) error { return into.scan(s.conn.QueryRow(ctx, s.tables.expand(readFenceSQL), world)) }
	if err := readFence(&c.previous); err != nil {
		return err
	}
	remaining := relockTimeout - max(c.previous.age, 0)
	if c.previous.restarted || strings.HasSuffix(c.previous.epoch, pooledSuffix) {
		remaining = leaseTimeout
	}
	for ; remaining > 0 && c.previous.epoch != ""; remaining -= pollInterval {
		time.Sleep(pollInterval)
		var current fence
		switch err := readFence(&current); {
		case err != nil:
			return err
		case current.epoch == "":
			c.previous = current
		case !current.renewedAt.Equal(c.previous.renewedAt):
			return store.ErrInUse
		}
	}
	return nil
}

// startEpoch reports false if the fence is no longer c.previous.
func (c *claim) startEpoch(ctx context.Context, s *session, world string) (started bool, err error) {
	batch := new(pgx.Batch)
	batch.Queue(beginSQL)
	batch.Queue(durableSQL)
	batch.Queue(`SET LOCAL lock_timeout = '1s'`) // the session of a server that was just killed may linger
	if s.pooled {
		batch.Queue(`SELECT pg_advisory_xact_lock(`+lockKeySQL+`)`, world, s.tables.rows)
	} else {
		batch.Queue(configureSessionSQL, c.epoch)
		batch.Queue(`SELECT pg_advisory_lock(`+lockKeySQL+`)`, world, s.tables.rows)
	}
	batch.Queue(`SET LOCAL lock_timeout = '10s'`) // its last write may still be running
	batch.Queue(s.tables.expand(startEpochSQL), world, c.epoch, c.previous.epoch, c.previous.renewedAt, c.previous.writeCount).Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, []any{&c.writeCount}, func() error {
			started = true
			return nil
		})
		return err
	})
	batch.Queue(`COMMIT`)
	err = s.conn.SendBatch(ctx, batch).Close()
	return started, err
}

// describeLockHolder tells a running server from a session that only holds the lock.
func (c *claim) describeLockHolder(ctx context.Context, s *session) error {
	if c.previous.epoch == "" || c.previous.age < leaseTimeout {
		return store.ErrInUse
	}
	holder := "a PostgreSQL session"
	var pid int
	_, _ = s.conn.Exec(ctx, `ROLLBACK`) // if this fails, so does the query
	if s.conn.QueryRow(ctx, `SELECT pid FROM pg_stat_activity WHERE application_name = $1`, c.previous.epoch).Scan(&pid) == nil {
		holder = fmt.Sprint("PostgreSQL's process ", pid)
	}
	return fmt.Errorf("%w, or was: %s holds the lock, but the lease was last renewed %v ago, so that process or its server may be frozen",
		store.ErrInUse, holder, c.previous.age.Round(time.Second))
}
