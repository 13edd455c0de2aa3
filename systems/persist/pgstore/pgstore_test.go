package pgstore_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems/persist/pgstore"
	"github.com/throng-go/throng/systems/persist/store"
	"github.com/throng-go/throng/systems/persist/storetest"
)

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	server := storetest.StartPostgres(t)
	open := func(t *testing.T) *pgstore.Store {
		db, err := pgstore.Open(t.Context(), server.URL, t.Name())
		expect.NoError(t, err)
		t.Cleanup(func() { db.Close() })
		expect.NoError(t, db.Write(t.Context(), storetest.Batch("opened=yes")))
		return db
	}

	storetest.Run(t, func(name string) (store.Store, error) { return pgstore.Open(t.Context(), server.URL, name) })

	t.Run("a server keeps its world across a restart of the database", func(t *testing.T) {
		db := open(t)
		server.Stop()
		err := db.Write(t.Context(), storetest.Batch("a=1"))
		expect.True(t, err != nil && !strings.Contains(err.Error(), storetest.Password), "got %v", err)
		server.Start()
		second := make(chan error)
		go func() {
			_, err := pgstore.Open(t.Context(), server.URL, t.Name())
			second <- err
		}()
		writeWithRetry(t, db, "a=1")
		expect.True(t, errors.Is(<-second, store.ErrInUse), "the second server was not refused")
		expect.Equal(t, storetest.Rows(t, db, "a"), []string{"a=1"})
	})

	t.Run("a batch that fails leaves nothing", func(t *testing.T) {
		db := open(t)
		server.Query(`ALTER TABLE throng_rows ADD CHECK (value <> 'refused')`)
		expect.Error(t, db.Write(t.Context(), storetest.Batch("opened", "a=1", "b=refused")))
		expect.Equal(t, storetest.Rows(t, db, ""), []string{"opened=yes"})
	})

	t.Run("a wrong password is not repeated", func(t *testing.T) {
		_, err := pgstore.Open(t.Context(), strings.Replace(server.URL, storetest.Password, "hunter2", 1), "world")
		expect.Error(t, err, "password authentication failed")
		expect.True(t, !strings.Contains(err.Error(), "hunter2"), "got %v", err)
	})
}

func TestCheckURL_RejectsAMalformedURLWithoutItsPassword(t *testing.T) {
	for _, url := range []string{
		"postgres://u:hunter2@127.0.0.1:x/db", "postgres://u:12/hunter2@127.0.0.1/db", "postgres://u:a@hunter2@127.0.0.1/db",
		"postgres://u:12?hunter2@127.0.0.1/db", "postgres://u:%hunter2@127.0.0.1/db", "mysql://u:hunter2@127.0.0.1/db",
	} {
		err := pgstore.CheckURL(url)
		expect.True(t, err != nil && !strings.Contains(err.Error(), "hunter2"), "%s gave %v", url, err)
	}
	for _, url := range []string{"postgres://u:a%40b%2F@127.0.0.1/db", "postgresql://u@127.0.0.1/db?sslmode=disable", "postgres:///db?host=/run/postgresql"} {
		expect.NoError(t, pgstore.CheckURL(url))
	}
}
