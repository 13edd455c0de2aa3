package persist_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/faulty"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/systems/persist"
)

// writeRow stores a row in the format of docs/saving.md, to simulate data from another build.
func writeRow(d *faulty.Disk, key string, value []byte) {
	sum := crc32.Checksum(append([]byte(key), value...), crc32.MakeTable(crc32.Castagnoli))
	d.Rows[key] = string(binary.BigEndian.AppendUint32(value, sum))
}

func writeEntity(d *faulty.Disk, ref ecs.Ref, rows ...[]any) {
	for row, items := range rows {
		value, _ := msgpack.Marshal(items)
		writeRow(d, string(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64([]byte("e"), uint64(ref)), uint32(row))), value)
	}
}

func TestFormat_UnknownFieldsSurviveSavesCompactionsAndMoves(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d)
	from, to := r.Spawn(), r.Spawn(new(fixture.Army))
	expect.NoError(t, r.Close())
	type l = []any
	const army, heroes, squire, name = 900, 3, 7, 1
	writeEntity(d, from,
		l{army, l{77, "top", heroes, l{5, l{name, "Ada", squire, l{78, l{0, l{"a"}}, 79, "old"}}}}, 950, l{1, "whole"}, 951, l{}},
		l{army, l{heroes, l{5, l{squire, l{78, l{1, l{"b"}}, 79, "new"}}}}, 950, l{2, "change"}},
	)

	r = startRun(t, d)
	hero, _ := getComponent[fixture.Army](r, from).Heroes().Delete(5)
	getComponent[fixture.Army](r, to).SetLeader(attr.Clone(hero))
	getComponent[fixture.Army](r, to).Reserve().Append(hero)
	for i := range int32(100) {
		getComponent[fixture.Army](r, from).SetTroops(i)
		getComponent[fixture.Army](r, to).SetTroops(i)
		r.waitForSave()
	}
	expect.True(t, r.system.Stats().Records >= 2, "no record was compacted")
	inspectJSON := func(ref ecs.Ref) string {
		entity, err := persist.Inspect(t.Context(), d, ref)
		expect.NoError(t, err)
		text, _ := json.Marshal(entity)
		return string(text)
	}
	expect.Contains(t, inspectJSON(from), fmt.Sprintf(`"#77":"a3%x"`, "top"), fmt.Sprintf(`"#950":"9201a5%x9202a6%x"`, "whole", "change"))
	expect.Equal(t, strings.Count(inspectJSON(to), fmt.Sprintf(`"#78":"920091a161920191a162","#79":"a3%x"`, "new")), 2)
	expect.Contains(t, inspectJSON(from), `"#951":"90"`)

	forClients := r.Engine().Copy(nil, r.Slot(to), attr.Deny(attr.Server), false)
	expect.True(t, !bytes.Contains(forClients, []byte("new")), "an unknown field goes to clients")
}

func TestFormat_PreservedDeltasApplyInABuildThatKnowsTheField(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d)
	ref := r.Spawn()
	expect.NoError(t, r.Close())
	type l = []any
	writeEntity(d, ref, l{900, l{4, l{0, l{1, 2}}, 4, l{0, nil, 1, l{3}}}}) // as a build without the route compacts it
	route := getComponent[fixture.Army](startRun(t, d), ref).Route()
	expect.Equal(t, route.Len(), 2)
	expect.Equal(t, route.At(0), 2)
	expect.Equal(t, route.At(1), 3)
}

func TestFormat_ConflictingTypesAndNewerFormatsAreRejectedUnchanged(t *testing.T) {
	intact := faulty.NewDisk()
	r := startRun(t, intact)
	r.Spawn(new(fixture.Army))
	expect.NoError(t, r.Close())
	key := intact.Keys("m/type/900/")[0]
	earlierBuild := func(from, to string) *faulty.Disk {
		d, schema := intact.Clone(), intact.Rows[key][:len(intact.Rows[key])-crc32.Size]
		expect.Contains(t, schema, from)
		writeRow(d, key+"0", []byte(strings.ReplaceAll(schema, from, to)))
		return d
	}
	expectRejected := func(d *faulty.Disk, parts ...string) {
		before := d.Clone().Rows
		_, err := tryStartRun(t, d)
		expect.Error(t, err, parts...)
		expect.Equal(t, d.Rows, before)
	}
	startRun(t, earlierBuild(`"Hero"`, `"Champion"`))
	startRun(t, earlierBuild(`"number":2,"name":"level"`, `"number":99,"name":"rank"`))
	expectRejected(earlierBuild(`"level","type":{"kind":"int32"}`, `"level","type":{"kind":"string"}`), "Hero.level is int32", "saved as string")

	d := intact.Clone()
	d.Rows["m/format"] = "2"
	expectRejected(d, "format 2", "up to 1")
}

var writeFixture = flag.Bool("write-fixture", false, "write the fixture of a new format; never replace an old one")

func storeFixture(t *testing.T, path string) {
	d := faulty.NewDisk()
	r := startRun(t, d)
	editor := fixture.Editor{Rand: rand.New(rand.NewPCG(1, 1))}
	r.Once("army", func() { r.Spawn(new(fixture.Army), components.At(space.Point{X: 10, Y: 20}), new(fixture.Flag)) })
	r.spawnPlayer("ada", true, new(fixture.Army), components.CaptainOf(1, 5))
	getComponent[components.Position](r, 1).Walk(space.Point{X: 1010, Y: 20}, 100)
	for _, edits := range []int{300, 10, 10} {
		for range edits {
			editor.Edit(getComponent[fixture.Army](r, 1))
			editor.Edit(getComponent[fixture.Army](r, 2))
		}
		r.runFor(time.Second)
	}
	secret, err := r.Secret("key")
	expect.NoError(t, err)
	expect.NoError(t, r.Close())
	var backup bytes.Buffer
	_, err = persist.Backup(t.Context(), &backup, d, "fixture", nil)
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(path+".backup", backup.Bytes(), 0o600))
	expect.NoError(t, os.WriteFile(path+".txt", fmt.Appendf(nil, "%s\n%s\n%x\n", describeEntity(r.World, 1), describeEntity(r.World, 2), secret), 0o600))
}

func TestFormat_EveryFixtureLoads(t *testing.T) {
	for format := 1; format <= persist.Format; format++ {
		path := fmt.Sprint("testdata/format", format)
		if *writeFixture && format == persist.Format {
			storeFixture(t, path)
		}
		backup, err := os.ReadFile(path + ".backup")
		expect.NoError(t, err)
		want, err := os.ReadFile(path + ".txt")
		expect.NoError(t, err)
		d := faulty.NewDisk()
		_, err = persist.RestoreBackup(t.Context(), bytes.NewReader(backup), d, "fixture", false)
		expect.NoError(t, err)

		r := startRun(t, d)
		r.Once("army", func() { t.Error("Once ran again") })
		secret, err := r.Secret("key")
		expect.NoError(t, err)
		world := describeEntity(r.World, 1)
		expect.Equal(t, fmt.Sprintf("%s\n%s\n%x\n", world, describeEntity(r.World, r.mustLoadPlayer("ada")), secret), strings.ReplaceAll(string(want), "\r", ""))
		expect.Equal(t, getComponent[components.Team](r, 2).Capacity(), 5)
	}
}
