// Package pgstore is the shared store: rows in PostgreSQL, for any number of worlds.
//
// A world's row in throng_worlds is its fence. Each Open starts an epoch by putting a unique
// id there, and each batch increments the row's write count in the batch's own statement,
// only if the id and the count are the expected ones. So a server that was overtaken, a
// statement that arrives late and a database that has lost commits all fail the same
// comparison. Safety rests on that alone. The lease only decides when an epoch may start.
package pgstore

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// CheckURL returns an error if the URL cannot be used. No error repeats any of it.
func CheckURL(url string) error {
	_, err := parse(url)
	return err
}

// unambiguousURL matches only where the end of the password is unambiguous. Otherwise part could be
// taken for the host or the database, which errors do name.
var unambiguousURL = regexp.MustCompile(`^postgres(ql)?://([^@/?#]*@)?[^@]*$`)

func parse(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil || !unambiguousURL.MatchString(url) {
		return nil, errors.New("want a URL such as postgres://USER:PASSWORD@HOST:5432/DATABASE, with signs in the password percent-encoded, and any files that it names readable")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	// Whatever the URL asks for: unnamed statements work behind any pooler, and described
	// ones send bytea in binary.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	config.ConnConfig.DescriptionCacheCapacity = 32
	return config, nil
}

// wrapError names the operation that failed, and reports a timeout as such.
func wrapError(operation string, err error) error {
	if pgconn.Timeout(err) && !errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("cannot %s PostgreSQL, which did not answer in time: %w", operation, err)
	}
	return fmt.Errorf("cannot %s PostgreSQL: %w", operation, err)
}

// SQLSTATE codes.
const (
	lockNotAvailable = "55P03"
	undefinedTable   = "42P01"
	undefinedSchema  = "3F000"
	unknownDatabase  = "3D000"
)

func getErrorCode(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}
