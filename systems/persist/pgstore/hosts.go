package pgstore

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const closeTimeout = time.Second

var (
	errStandby  = errors.New("the server is a standby, which may lack confirmed saves: data.url must include the primary")
	errReadOnly = errors.New("the server is read-only")
)

// A cluster is the hosts of a URL, one of which is selected for all pooled connections.
type cluster struct {
	config   *pgxpool.Config
	world    string
	tables   tables // set by connectToNewest
	selected atomic.Pointer[pgx.ConnConfig]
}

func newCluster(url, world string, writable bool) (*cluster, error) {
	config, err := parse(url)
	if err != nil {
		return nil, err
	}
	// This replaces target_session_attrs. It also applies to each address of one host name.
	config.ConnConfig.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		results, err := conn.Exec(ctx, `SELECT pg_is_in_recovery(), current_setting('transaction_read_only')`).ReadAll()
		switch {
		case err != nil:
			return err
		case string(results[0].Rows[0][0]) == "t":
			return errStandby
		case writable && string(results[0].Rows[0][1]) == "on":
			return errReadOnly
		}
		return nil
	}
	return &cluster{config: config, world: world}, nil
}

// listHosts returns one config for each host and port, with that host's TLS fallbacks.
func (c *cluster) listHosts() (hosts []*pgx.ConnConfig) {
	all := c.config.ConnConfig
	first := &pgconn.FallbackConfig{Host: all.Host, Port: all.Port, TLSConfig: all.TLSConfig}
	for _, target := range append([]*pgconn.FallbackConfig{first}, all.Fallbacks...) {
		index := slices.IndexFunc(hosts, func(host *pgx.ConnConfig) bool { return host.Host == target.Host && host.Port == target.Port })
		if index >= 0 {
			hosts[index].Fallbacks = append(hosts[index].Fallbacks, target)
			continue
		}
		host := all.Copy()
		host.Host, host.Port, host.TLSConfig, host.Fallbacks = target.Host, target.Port, target.TLSConfig, nil
		hosts = append(hosts, host)
	}
	return hosts
}

// A session is a connection to a primary, with what that primary held when it was made.
type session struct {
	conn      *pgx.Conn
	host      *pgx.ConnConfig
	pooled    bool // a pooler is in between, so session state is unusable
	tables    tables
	hasRows   bool // the table exists
	hasWorlds bool // the table exists, and may be read
	fence     fence
}

func (c *cluster) connect(ctx context.Context, host *pgx.ConnConfig) (*session, error) {
	conn, err := pgx.ConnectConfig(ctx, host)
	if err != nil {
		return nil, err
	}
	s := &session{conn: conn, host: host, tables: c.tables}
	ctx, cancel := context.WithTimeout(ctx, host.ConnectTimeout)
	defer cancel()
	if err := s.inspect(ctx, c.world); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) inspect(ctx context.Context, world string) (err error) {
	if s.tables == (tables{}) {
		if s.tables, err = findTables(ctx, s.conn); err != nil {
			return err
		}
	}
	var backend uint32
	err = s.conn.QueryRow(ctx, `SELECT pg_backend_pid(), to_regclass($1) IS NOT NULL, coalesce(has_table_privilege(to_regclass($2), 'SELECT'), false)`,
		s.tables.rows, s.tables.worlds).Scan(&backend, &s.hasRows, &s.hasWorlds)
	s.pooled = backend != s.conn.PgConn().PID() // a pooler sends a cancellation key of its own
	if err != nil || !s.hasWorlds {
		return err
	}
	return s.fence.scan(s.conn.QueryRow(ctx, s.tables.expand(readFenceSQL), world))
}

func (s *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = s.conn.Close(ctx) // the socket closes in any case
}

// selectHost connects to all hosts at once, and selects the first primary that isPreferred
// accepts. Otherwise it selects the one with the most writes, since a former primary that
// has come back is writable too.
func (c *cluster) selectHost(ctx context.Context, isPreferred func(fence) bool) (*session, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	hosts := c.listHosts()
	sessions, errs := make([]*session, len(hosts)), make([]error, len(hosts))
	var group sync.WaitGroup
	for index, host := range hosts {
		group.Go(func() {
			sessions[index], errs[index] = c.connect(ctx, host)
			if errs[index] == nil && isPreferred(sessions[index].fence) {
				cancel()
			}
		})
	}
	group.Wait()
	sessions = slices.DeleteFunc(sessions, func(s *session) bool { return s == nil })
	if len(sessions) == 0 {
		return nil, errors.Join(errs...)
	}
	best := sessions[0]
	for _, s := range sessions[1:] {
		if !isPreferred(best.fence) && (isPreferred(s.fence) || s.fence.writeCount > best.fence.writeCount) {
			best, s = s, best
		}
		s.close()
	}
	return best, nil
}

// connectToNewest selects the primary with the most writes, and the tables for good.
func (c *cluster) connectToNewest(ctx context.Context) (*session, error) {
	s, err := c.selectHost(ctx, func(fence) bool { return false })
	if err != nil {
		return nil, wrapError("connect to", err)
	}
	c.tables = s.tables
	c.selected.Store(s.host)
	return s, nil
}

// newPool returns a pool that connects to the selected host only.
func (c *cluster) newPool(maxConns int32) (*pgxpool.Pool, error) {
	config := c.config.Copy()
	config.MaxConns, config.MinConns, config.MinIdleConns = maxConns, 0, 0
	config.BeforeConnect = func(_ context.Context, config *pgx.ConnConfig) error {
		*config = *c.selected.Load().Copy()
		return nil
	}
	return pgxpool.NewWithConfig(context.Background(), config)
}

// closePools waits at most closeTimeout, since a pool waits long for a frozen server.
func closePools(pools ...*pgxpool.Pool) {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		for _, pool := range pools {
			pool.Close()
		}
	}()
	select {
	case <-closed:
	case <-time.After(closeTimeout):
	}
}
