package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/throng-go/throng/systems/persist/store"
)

// Run runs the conformance suite on a store. open must return the same data for the same name,
// and separate data for different names.
func Run(t *testing.T, open func(name string) (store.Store, error)) {
	for name, test := range map[string]func(*storeTest){
		"rows come in order, by prefix":     testScan,
		"the last write to a key wins":      testLastWrite,
		"rows survive a reopen":             testReopen,
		"a second server is refused":        testSecondServer,
		"worlds are isolated":               testWorldIsolation,
		"a scan sees batches atomically":    testSnapshot,
		"a scan stops at a visitor's error": testStop,
	} {
		t.Run(name, func(t *testing.T) {
			s := &storeTest{T: t, name: name, opener: open}
			s.Store = s.open(name)
			test(s)
		})
	}
}

type storeTest struct {
	*testing.T
	store.Store
	name   string
	opener func(name string) (store.Store, error)
}

func (s *storeTest) open(name string) store.Store {
	db, err := s.opener(name)
	must(s, err)
	s.Cleanup(func() { _ = db.Close() })
	return db
}

// Batch returns a batch of "key=value" pairs. A pair without a value is a deletion.
func Batch(pairs ...string) *store.Batch {
	batch := new(store.Batch)
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		batch.Put([]byte(key), []byte(value))
	}
	return batch
}

// Rows returns a store's rows as "key=value".
func Rows(t testing.TB, db store.Reader, prefix string) (rows []string) {
	t.Helper()
	must(t, db.Scan(t.Context(), []byte(prefix), func(key, value []byte) error {
		rows = append(rows, string(key)+"="+string(value))
		return nil
	}))
	return rows
}

func (s *storeTest) write(pairs ...string) { must(s, s.Write(s.Context(), Batch(pairs...))) }

func (s *storeTest) expectRows(prefix string, want ...string) {
	s.Helper()
	if got := Rows(s, s.Store, prefix); !slices.Equal(got, want) {
		s.Fatalf("under %q there is %.40q, want %.40q", prefix, got, want)
	}
}

func testScan(s *storeTest) {
	s.expectRows("")
	const sql = "b'); DROP TABLE throng_rows; --=%_\\"
	s.write("c=4", "b\xff\xff=\x00", sql, "b\x00=\xff", "B=1", "b=2")
	s.expectRows("", "B=1", "b=2", "b\x00=\xff", sql, "b\xff\xff=\x00", "c=4")
	s.expectRows("b\xff", "b\xff\xff=\x00")
	s.expectRows("a")
}

func testLastWrite(s *storeTest) {
	s.write("old=1")
	for range 2 { // as in a retry after a lost acknowledgement
		s.write("a=1", "a=2", "b=1", "b", "c", "c=3", "old", "never")
		s.expectRows("", "a=2", "c=3")
	}
}

func testReopen(s *storeTest) {
	large := "large=" + strings.Repeat("0123456789", 600_000)
	s.write(large, "small=1")
	s.write("small=2")
	must(s, s.Close())
	if s.Write(s.Context(), Batch("small=3")) == nil {
		s.Fatal("a closed store accepted a write")
	}
	s.Store = s.open(s.name)
	s.expectRows("", large, "small=2")
}

func testSecondServer(s *storeTest) {
	if _, err := s.opener(s.name); !errors.Is(err, store.ErrInUse) {
		s.Fatalf("the second open returned %v", err)
	}
	s.write("first=still here")
}

func testWorldIsolation(s *storeTest) {
	s.write("a=ours", "b=ours")
	must(s, s.open("another").Write(s.Context(), Batch("a=theirs", "b", "c=theirs")))
	s.expectRows("", "a=ours", "b=ours")
}

func testSnapshot(s *storeTest) {
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for round := range 30 {
			var batch store.Batch
			for key := range 200 {
				batch.Put(fmt.Append(nil, key), fmt.Append(nil, round))
			}
			if err := s.Write(s.Context(), &batch); err != nil {
				s.Error(err)
			}
		}
	})
	for range 100 {
		var first []byte
		must(s, s.Scan(s.Context(), nil, func(key, value []byte) error {
			if first == nil {
				first = bytes.Clone(value)
			} else if !bytes.Equal(value, first) {
				return fmt.Errorf("row %s is of batch %s, and the first of %s", key, value, first)
			}
			return nil
		}))
	}
}

func testStop(s *storeTest) {
	s.write("a=1", "b=2")
	errStop, visits := errors.New("stop"), 0
	if err := s.Scan(s.Context(), nil, func(_, _ []byte) error { visits++; return errStop }); !errors.Is(err, errStop) || visits != 1 {
		s.Fatalf("got %v after %d visits", err, visits)
	}
}
