package pgstore

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// tables holds the schema-qualified names, since an unqualified one would find a table in
// any schema of the search path.
type tables struct{ worlds, rows string }

// expand replaces {worlds} and {rows} in sql.
func (t tables) expand(sql string) string {
	return strings.NewReplacer("{worlds}", t.worlds, "{rows}", t.rows).Replace(sql)
}

// The layout needs no migration, so a role that does not own the tables can use them.
const createTablesSQL = `
SELECT pg_advisory_xact_lock(hashtextextended('throng tables', 0));
CREATE TABLE IF NOT EXISTS {worlds} (
	world  text PRIMARY KEY,
	server text NOT NULL,
	since  timestamptz NOT NULL,
	writes bigint NOT NULL
);
CREATE TABLE IF NOT EXISTS {rows} (
	world text COLLATE "C",
	key   bytea,
	value bytea NOT NULL,
	PRIMARY KEY (world, key)
)`

var searchPathEntry = regexp.MustCompile(`"(?:[^"]|"")*"|[^,\s]+`)

// findTables names the tables in the first schema of the search path. PostgreSQL skips a
// schema that is missing or forbidden, which is intended only for $user.
func findTables(ctx context.Context, conn *pgx.Conn) (tables, error) {
	var path, schema, user string
	err := conn.QueryRow(ctx, `SELECT current_setting('search_path'), coalesce(current_schema(), ''), current_user`).Scan(&path, &schema, &user)
	if err != nil {
		return tables{}, err
	}
	for _, entry := range searchPathEntry.FindAllString(path, -1) {
		var name string
		const unquoteSQL = `SELECT (CASE WHEN $1 LIKE '"%"' THEN replace(substr($1, 2, length($1) - 2), '""', '"') ELSE lower($1 COLLATE "C") END)::name`
		if err := conn.QueryRow(ctx, unquoteSQL, entry).Scan(&name); err != nil {
			return tables{}, err
		}
		if schema != "" && (name == schema || name == "$user" && user == schema) {
			return tables{pgx.Identifier{schema, "throng_worlds"}.Sanitize(), pgx.Identifier{schema, "throng_rows"}.Sanitize()}, nil
		} else if name != "$user" {
			return tables{}, fmt.Errorf("schema %q is first in search_path, but does not exist or is not usable by role %q", name, user)
		}
	}
	return tables{}, errors.New("search_path names no schema that exists")
}

// A fence is a world's row in throng_worlds, as one database server has it.
type fence struct {
	exists     bool
	epoch      string    // column server: the current epoch's id, or empty after Close
	renewedAt  time.Time // column since
	writeCount int64     // column writes

	age       time.Duration // of renewedAt
	restarted bool          // PostgreSQL has started since renewedAt
}

const readFenceSQL = `SELECT pg_is_in_recovery(), world IS NOT NULL, coalesce(server, ''), coalesce(since, now()),
		coalesce(writes, 0), now() - coalesce(since, now()), coalesce(since < pg_postmaster_start_time(), false)
	FROM (SELECT) AS one LEFT JOIN {worlds} ON world = $1`

// scan reads the result of readFenceSQL. A pooler can switch an open connection to a standby.
func (f *fence) scan(row pgx.Row) error {
	var isStandby bool
	err := row.Scan(&isStandby, &f.exists, &f.epoch, &f.renewedAt, &f.writeCount, &f.age, &f.restarted)
	if err == nil && isStandby {
		return errStandby
	}
	return err
}
