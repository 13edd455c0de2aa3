package pebblestore

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems/persist/store"
	"github.com/throng-go/throng/systems/persist/storetest"
)

// A snapshot maps the names of a directory's files to their content.
type snapshot map[string]string

type storeFixture struct {
	files snapshot
	rows  []string
}

func readSnapshot(t testing.TB, dir fs.FS) snapshot {
	entries, err := fs.ReadDir(dir, ".")
	expect.NoError(t, err)
	files := snapshot{}
	for _, entry := range entries {
		content, err := fs.ReadFile(dir, entry.Name())
		if !errors.Is(err, fs.ErrNotExist) && entry.Name() != "LOCK" { // Pebble deletes in the background; Windows cannot read a held lock
			expect.NoError(t, err)
		}
		files[entry.Name()] = string(content)
	}
	return files
}

func writeSnapshot(t *testing.T, files snapshot) string {
	dir := t.TempDir()
	for name, content := range files {
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func expectUnchanged(t *testing.T, dir string, want snapshot) {
	t.Helper()
	got := readSnapshot(t, os.DirFS(dir))
	expect.True(t, maps.Equal(got, want), "files changed from %v to %v", slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)))
}

func expectRows(t *testing.T, dir string, want ...string) {
	t.Helper()
	db, err := Open(dir, quiet)
	expect.NoError(t, err)
	expect.Equal(t, storetest.Rows(t, db, ""), want)
	expect.NoError(t, db.Close())
}

func skipOnWindows(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("open files cannot be deleted")
	}
}

// createFixtures returns a store after three runs, the last with two flushes: as a kill
// leaves it, and closed.
func createFixtures(t *testing.T) map[string]storeFixture {
	dir, fixtures := t.TempDir(), map[string]storeFixture{}
	var rows []string
	for run := range 3 {
		db, err := Open(dir, quiet)
		expect.NoError(t, err)
		for index := range 9 {
			rows = append(rows, fmt.Sprintf("run%d/%d=value %d", run, index, len(rows)))
			expect.NoError(t, db.Write(t.Context(), storetest.Batch(rows[len(rows)-1])))
			if run == 2 && (index == 2 || index == 5) {
				expect.NoError(t, db.db.Flush())
			}
		}
		fixtures["killed"] = storeFixture{readSnapshot(t, os.DirFS(dir)), rows}
		expect.NoError(t, db.Close())
	}
	fixtures["closed"] = storeFixture{readSnapshot(t, os.DirFS(dir)), rows}
	return fixtures
}

// readUnsequencedFixture returns a store that the first release wrote in three runs and
// closed. Its last run is only in the log.
func readUnsequencedFixture(t testing.TB) storeFixture {
	archive, err := zip.OpenReader("testdata/unsequenced.zip")
	expect.NoError(t, err)
	defer archive.Close()
	fixture := storeFixture{files: readSnapshot(t, archive)}
	for index := range 27 {
		fixture.rows = append(fixture.rows, fmt.Sprintf("run%d/%d=value %d", index/9, index%9, index))
	}
	return fixture
}

// listDamages returns damaged versions of a file, by description.
func listDamages(name, content string) map[string]string {
	damages := map[string]string{"with bytes appended": content + "\x01garbage"}
	step := max(1, len(content)/24)
	for offset := len(content) - 1; offset >= 0; offset -= step {
		flipped := []byte(content)
		flipped[offset] ^= 1 << (offset % 8)
		damages[fmt.Sprint("with a bit flipped in byte ", offset)] = string(flipped)
	}
	if strings.HasPrefix(name, "MANIFEST") {
		step = 1 // includes every record boundary
	}
	for size := len(content) - 1; size > 0; size -= step {
		damages[fmt.Sprint("truncated to ", size)] = content[:size]
	}
	damages["halved"], damages["emptied"] = content[:len(content)/2], ""
	return damages
}

// expectIntactOrRejected reports whether the store opened.
func expectIntactOrRejected(t *testing.T, description string, files snapshot, want []string) bool {
	t.Helper()
	dir := writeSnapshot(t, files)
	defer os.RemoveAll(dir)
	db, err := Open(dir, quiet)
	if err != nil {
		expect.True(t, strings.Contains(err.Error(), "is damaged, and was left as it is"), "%s: got %v", description, err)
		expectUnchanged(t, dir, files)
		return false
	}
	got := storetest.Rows(t, db, "")
	expect.True(t, slices.Equal(got, want), "%s: the store opened with %d of %d rows", description, len(got), len(want))
	expect.NoError(t, db.Close())
	expectUnchanged(t, dir, files) // a caller may still refuse the rows
	return true
}

func TestDamage_StoreIsIntactOrRejectedUnchanged(t *testing.T) {
	for state, fixture := range createFixtures(t) {
		expect.True(t, expectIntactOrRejected(t, state, fixture.files, fixture.rows), "the intact %s store was refused", state)
		for name, content := range fixture.files {
			files := maps.Clone(fixture.files)
			for damage, damaged := range listDamages(name, content) {
				files[name] = damaged
				expectIntactOrRejected(t, fmt.Sprint(state, ", ", name, " ", damage), files, fixture.rows)
			}
			delete(files, name)
			if expectIntactOrRejected(t, fmt.Sprint(state, ", without ", name), files, fixture.rows) {
				expectWritable(t, files, fixture.rows)
			}
			for other := range fixture.files {
				pair := maps.Clone(files)
				delete(pair, other)
				expectIntactOrRejected(t, fmt.Sprint(state, ", without ", name, " and ", other), pair, fixture.rows)
			}
			expectIntactOrRejected(t, fmt.Sprint(state, ", only ", name), snapshot{name: content}, fixture.rows)
		}
	}
}

func expectWritable(t *testing.T, files snapshot, rows []string) {
	t.Helper()
	dir := writeSnapshot(t, files)
	db, err := Open(dir, quiet)
	expect.NoError(t, err)
	expect.NoError(t, db.Write(t.Context(), storetest.Batch("z=1")))
	expect.NoError(t, db.Close())
	expectRows(t, dir, append(slices.Clone(rows), "z=1")...)
}

func TestClose_LeavesNothingOnlyInTheLog(t *testing.T) {
	fixture := createFixtures(t)["closed"]
	maps.DeleteFunc(fixture.files, func(name, _ string) bool { return strings.HasSuffix(name, ".log") })
	expectWritable(t, fixture.files, fixture.rows)
}

func TestOpen_IgnoresOtherFiles(t *testing.T) {
	expectWritable(t, snapshot{".gitkeep": "", "server.log": "text"}, nil)
}

func TestDamage_UnsequencedStoreIsIntactOrRejectedUnchanged(t *testing.T) {
	fixture := readUnsequencedFixture(t)
	expectWritable(t, fixture.files, fixture.rows)
	for name, content := range fixture.files {
		files := maps.Clone(fixture.files)
		for damage, damaged := range listDamages(name, content) {
			if strings.HasSuffix(name, ".log") && len(damaged) < len(content) && damage != "halved" {
				continue // at or just after a record boundary, it equals the log of a killed server
			}
			files[name] = damaged
			expectIntactOrRejected(t, name+" "+damage, files, fixture.rows)
		}
		delete(files, name)
		expectIntactOrRejected(t, "without "+name, files, fixture.rows)
		expectIntactOrRejected(t, "only "+name, snapshot{name: content}, fixture.rows)
	}
}

func TestWrite_FailsOnceFilesAreLost(t *testing.T) {
	skipOnWindows(t)
	other := createFixtures(t)["closed"].files
	forEachFile := func(pattern string, change func(path string) error) func(dir string) error {
		return func(dir string) (err error) {
			paths, _ := filepath.Glob(filepath.Join(dir, pattern))
			for _, path := range paths {
				err = errors.Join(err, change(path))
			}
			return err
		}
	}
	for name, test := range map[string]struct {
		change    func(dir string) error
		recovered bool
	}{
		"directory deleted": {change: os.RemoveAll},
		"directory replaced": {change: func(dir string) error {
			return errors.Join(os.Rename(dir, dir+".old"), os.Rename(writeSnapshot(t, other), dir))
		}},
		"files overwritten": {change: func(dir string) (err error) {
			for name, content := range other {
				err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
			}
			return err
		}},
		"files deleted":    {change: forEachFile("*", os.Remove)},
		"table deleted":    {change: forEachFile("*.sst", os.Remove)},
		"manifest deleted": {change: forEachFile("MANIFEST-*", os.Remove)},
		"log deleted":      {change: forEachFile("*.log", os.Remove), recovered: true},
		"log truncated":    {change: forEachFile("*.log", func(path string) error { return os.Truncate(path, 0) }), recovered: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "store")
			db, err := Open(dir, quiet)
			expect.NoError(t, err)
			expect.NoError(t, db.Write(t.Context(), storetest.Batch("a=1")))
			expect.NoError(t, db.db.Flush())
			expect.NoError(t, db.Write(t.Context(), storetest.Batch("b=2")))
			expect.NoError(t, test.change(dir))
			for _, size := range []int{1, 9 << 20} { // the second would rotate the log
				err := db.Write(t.Context(), storetest.Batch("c="+strings.Repeat("x", size)))
				expect.True(t, errors.Is(err, store.ErrFatal), "got %v", err)
			}
			expect.NoError(t, db.Close())
			if test.recovered {
				expectRows(t, dir, "a=1", "b=2")
			} else if name == "directory replaced" {
				expectUnchanged(t, dir, other)
			}
		})
	}
}

func TestRead_SharesTheStoreAndCreatesNoFile(t *testing.T) {
	skipOnWindows(t)
	fixture := createFixtures(t)["killed"]
	delete(fixture.files, "LOCK")
	dir := writeSnapshot(t, fixture.files)
	for range 2 {
		reader, err := Read(dir, quiet)
		expect.NoError(t, err)
		defer reader.Close()
		expect.Equal(t, storetest.Rows(t, reader, ""), fixture.rows)
	}
	_, err := Open(dir, quiet)
	expect.Error(t, err, "a backup or show command")
	expectUnchanged(t, dir, fixture.files)
}
