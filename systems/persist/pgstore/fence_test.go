package pgstore_test

import (
	"context"
	"errors"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems/persist/pgstore"
	"github.com/throng-go/throng/systems/persist/store"
	"github.com/throng-go/throng/systems/persist/storetest"
)

func openWorld(t *testing.T, url, world string) store.Store {
	t.Helper()
	db, err := pgstore.Open(t.Context(), url, world)
	expect.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func writeRows(t *testing.T, db store.Store, rows ...string) {
	t.Helper()
	expect.NoError(t, db.Write(t.Context(), storetest.Batch(rows...)))
}

func writeWithRetry(t *testing.T, db store.Store, rows ...string) {
	t.Helper()
	expect.WaitUntil(t, "a write succeeds", func() bool {
		err := db.Write(t.Context(), storetest.Batch(rows...))
		expect.True(t, !errors.Is(err, store.ErrFatal) && !errors.Is(err, store.ErrInUse), "got %v", err)
		return err == nil
	})
}

func readRows(t *testing.T, url, world string) []string {
	t.Helper()
	reader, err := pgstore.Read(url, world)
	expect.NoError(t, err)
	defer reader.Close()
	return storetest.Rows(t, reader, "")
}

func expectFatal(t *testing.T, err error, reason string) {
	t.Helper()
	expect.True(t, errors.Is(err, store.ErrFatal), "got %v", err)
	expect.Error(t, err, reason)
}

// expectStopped waits for an idle store to fail, and checks that it then neither writes nor reads.
func expectStopped(t *testing.T, db store.Store, reason string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	watcher, ok := db.(store.Watcher)
	expect.True(t, ok, "the store is no Watcher")
	expectFatal(t, watcher.Watch(ctx), reason)
	expectFatal(t, db.Write(ctx, storetest.Batch("late=1")), reason)
	expectFatal(t, db.Scan(ctx, nil, func(_, _ []byte) error { return nil }), reason)
}

// createRole returns the URL of a new role that may use the tables, but not alter them.
func createRole(server *storetest.Postgres, name string) string {
	server.Query(`CREATE ROLE ` + name + ` LOGIN PASSWORD '` + storetest.Password + `';
		GRANT SELECT, INSERT, UPDATE, DELETE ON throng_worlds, throng_rows TO ` + name)
	return strings.Replace(server.URL, "throng:", name+":", 1)
}

func TestFence_OneServer(t *testing.T) {
	t.Parallel()
	server := storetest.StartPostgres(t)
	// The first release's tables, as a killed server left them.
	server.Query(`CREATE TABLE throng_worlds (world text PRIMARY KEY, server text NOT NULL, since timestamptz NOT NULL, writes bigint NOT NULL);
		CREATE TABLE throng_rows (world text COLLATE "C", key bytea, value bytea NOT NULL, PRIMARY KEY (world, key));
		INSERT INTO throng_worlds VALUES ('old', 'throng ABC', now(), 7);
		INSERT INTO throng_rows VALUES ('old', 'a', '1')`)

	t.Run("OpenWithoutWriteChangesNothing", func(t *testing.T) {
		const dump = `SELECT * FROM throng_worlds ORDER BY 1; SELECT * FROM throng_rows ORDER BY 1, 2`
		before := server.Query(dump)
		for _, world := range []string{"old", "new"} {
			expect.NoError(t, openWorld(t, server.URL, world).Close())
		}
		expect.Equal(t, server.Query(dump), before)
	})

	t.Run("FirstReleaseTablesOpen", func(t *testing.T) {
		db := openWorld(t, createRole(server, "restricted"), "old")
		writeRows(t, db, "b=2")
		expect.Equal(t, storetest.Rows(t, db, ""), []string{"a=1", "b=2"})
	})

	t.Run("OvertakenIdleServerStops", func(t *testing.T) {
		first := openWorld(t, createRole(server, "first"), t.Name())
		writeRows(t, first, "a=first")
		server.Query(`ALTER ROLE first NOLOGIN`)
		server.Query(`SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'first'`)
		second := openWorld(t, server.URL, t.Name())
		server.Query(`ALTER ROLE first LOGIN`)
		expectStopped(t, first, "another server")
		expect.NoError(t, first.Close())
		writeRows(t, second, "b=second")
		expect.Equal(t, storetest.Rows(t, second, ""), []string{"a=first", "b=second"})
	})

	t.Run("WriteChecksTheFenceItself", func(t *testing.T) {
		for change, reason := range map[string]string{
			`UPDATE throng_worlds SET server = 'throng OTHER'`: "another server",
			`UPDATE throng_worlds SET writes = writes - 1`:     "has lost saves",
			`DELETE FROM throng_worlds`:                        "was deleted",
			`DELETE FROM throng_rows`:                          "was deleted",
		} {
			world := strings.ReplaceAll(change, "'", "")
			db := openWorld(t, server.URL, world)
			writeRows(t, db, "a=1")
			server.Query(change + ` WHERE world = '` + world + `'`)
			before := readRows(t, server.URL, world)
			expectFatal(t, db.Write(t.Context(), storetest.Batch("a", "b=2")), reason)
			expect.Equal(t, readRows(t, server.URL, world), before)
		}
	})

	t.Run("ScanChecksTheFenceItself", func(t *testing.T) {
		db := openWorld(t, server.URL, "scanned")
		writeRows(t, db, "a=1")
		server.Query(`UPDATE throng_worlds SET writes = writes - 1 WHERE world = 'scanned'`)
		expectFatal(t, db.Scan(t.Context(), nil, func(key, _ []byte) error {
			t.Errorf("row %s was visited", key)
			return nil
		}), "has lost saves")
	})

	t.Run("UnacknowledgedCommitIsTolerated", func(t *testing.T) {
		db := openWorld(t, server.URL, "unacknowledged")
		writeRows(t, db, "a=1")
		server.Query(`UPDATE throng_worlds SET writes = writes + 1 WHERE world = 'unacknowledged'; DELETE FROM throng_rows WHERE world = 'unacknowledged'`)
		writeRows(t, db, "a", "b=2")
		expect.Equal(t, storetest.Rows(t, db, ""), []string{"b=2"})
	})

	t.Run("EveryExecModeReadsTheSame", func(t *testing.T) {
		for _, mode := range []string{"exec", "simple_protocol", "describe_exec", "cache_statement&statement_cache_capacity=0", "cache_describe&description_cache_capacity=0"} {
			url := server.URL + "&default_query_exec_mode=" + mode
			db, rows := openWorld(t, url, mode), []string{"a\x00\xff=\\x00'", "b=2"}
			writeRows(t, db, rows...)
			expect.Equal(t, storetest.Rows(t, db, ""), rows)
			expect.Equal(t, readRows(t, url, mode), rows)
			expect.NoError(t, db.Close())
		}
	})

	t.Run("FirstSchemaIsUsed", func(t *testing.T) {
		server.Query(`CREATE SCHEMA staging; CREATE SCHEMA "Odd ""$1"", name"`)
		for _, path := range []string{"STAGING,public", `"$user", "Odd ""$1"", name", public`} {
			url := server.URL + "&search_path=" + url.PathEscape(path)
			expect.Equal(t, readRows(t, url, "old"), nil)
			db := openWorld(t, url, "old")
			writeRows(t, db, "staged=1")
			expect.Equal(t, storetest.Rows(t, db, ""), []string{"staged=1"})
		}
		_, err := pgstore.Open(t.Context(), server.URL+"&search_path=stagign,public", "old")
		expect.Error(t, err, `schema "stagign"`, "does not exist")
		expect.Equal(t, readRows(t, server.URL, "old"), []string{"a=1", "b=2"})
	})

	t.Run("DroppedSchemaIsFatal", func(t *testing.T) {
		server.Query(`CREATE SCHEMA dropped`)
		db := openWorld(t, server.URL+"&search_path=dropped,public", "old")
		server.Query(`DROP SCHEMA dropped CASCADE`)
		expectStopped(t, db, "was deleted")
	})

	t.Run("FrozenSessionsAreNotAnotherServer", func(t *testing.T) {
		db := openWorld(t, createRole(server, "frozen")+"&connect_timeout=2", t.Name())
		writeRows(t, db, "a=1")
		pids := strings.Fields(server.Query(`SELECT pid FROM pg_stat_activity WHERE usename = 'frozen'`))
		signal := func(name string) error {
			return exec.Command("sh", "-c", "kill -"+name+" "+strings.Join(pids, " ")).Run()
		}
		conn, err := pgx.Connect(t.Context(), server.URL)
		expect.NoError(t, err)
		_, err = conn.Exec(t.Context(), `BEGIN; SELECT FROM throng_worlds FOR UPDATE`) // so that no renewal freezes with the row locked
		expect.NoError(t, err)
		expect.NoError(t, signal("STOP"))
		defer func() { _ = signal("CONT") }() // some have been terminated
		expect.NoError(t, conn.Close(t.Context()))
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		expect.Error(t, db.Write(ctx, storetest.Batch("a=late")), "did not answer in time")
		writeWithRetry(t, db, "a=2") // while a frozen session holds the lock
		_ = signal("CONT")
		expect.WaitUntil(t, "the late write has run", func() bool {
			return server.Query(`SELECT count(*) FROM pg_stat_activity WHERE query NOT LIKE 'SELECT count%' AND state <> 'idle' AND pid IN (`+strings.Join(pids, ",")+`)`) == "0"
		})
		expect.Equal(t, readRows(t, server.URL, t.Name()), []string{"a=2"})
	})
}

func TestFence_PgBouncer(t *testing.T) {
	t.Parallel()
	server := storetest.StartPostgres(t)
	pooled, _ := server.StartPgBouncer(t)
	storetest.Run(t, func(name string) (store.Store, error) { return pgstore.Open(t.Context(), pooled, name) })

	for world, urls := range map[string][2]string{"pooled first": {pooled, server.URL}, "direct first": {server.URL, pooled}} {
		first := openWorld(t, urls[0], world)
		_, err := pgstore.Open(t.Context(), urls[1], world)
		expect.True(t, errors.Is(err, store.ErrInUse), "%s: the second server got %v", world, err)
		writeRows(t, first, "a=1")
	}

	other, stopOther := server.StartPgBouncer(t)
	writeRows(t, openWorld(t, other, "disconnected"), "a=1")
	stopOther()
	expect.Equal(t, storetest.Rows(t, openWorld(t, pooled, "disconnected"), ""), []string{"a=1"})
}

func TestFence_Failover(t *testing.T) {
	t.Parallel()
	primary := storetest.StartPostgres(t)
	standby, url := primary.StartStandby()
	db, lagging := openWorld(t, url, "world"), openWorld(t, url, "lagging")
	writeRows(t, db, "coins=100")
	writeRows(t, lagging, "coins=100")
	position := primary.Query(`SELECT pg_current_wal_lsn()`)
	expect.WaitUntil(t, "the standby has replayed the writes", func() bool {
		return standby.Query(`SELECT pg_last_wal_replay_lsn() >= '`+position+`'`) == "t"
	})
	_, err := pgstore.Open(t.Context(), standby.URL+"&target_session_attrs=any", "world")
	expect.Error(t, err, "is a standby")

	standby.Stop()
	writeRows(t, lagging, "coins=60")
	primary.Stop()
	standby.Start()
	standby.Promote()
	expectStopped(t, lagging, "has lost saves")
	writeWithRetry(t, db, "coins=60")

	expectPromotedIsUsed := func(row string) {
		t.Helper()
		standby.Query(`SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`)
		writeWithRetry(t, db, row)
		expect.WaitUntil(t, "a read succeeds", func() bool { return db.Scan(t.Context(), nil, func(_, _ []byte) error { return nil }) == nil })
		expect.Equal(t, readRows(t, url, "world"), []string{row})
		expect.NoError(t, db.Close())
		db = openWorld(t, url, "world")
		expect.Equal(t, storetest.Rows(t, db, ""), []string{row})
	}
	primary.Start() // writable, and without the last writes
	expectPromotedIsUsed("coins=50")
	primary.Stop()
	primary.StartAsStandby()
	expectPromotedIsUsed("coins=40")
}
