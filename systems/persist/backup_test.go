package persist_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"strings"
	"testing"

	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/faulty"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/systems/persist"
	"github.com/throng-go/throng/systems/persist/store"
)

// A singleWriteDisk goes down after its first write.
type singleWriteDisk struct{ *faulty.Disk }

func (o singleWriteDisk) Write(ctx context.Context, batch *store.Batch) error {
	defer o.Set(func() { o.Down = true })
	return o.Disk.Write(ctx, batch)
}

func TestRestore_ReplacesDataOnlyOnRequestAndFromAValidBackup(t *testing.T) {
	original, other := faulty.NewDisk(), faulty.NewDisk()
	r := startRun(t, original)
	for range 3 { // enough for several batches
		army := new(fixture.Army)
		army.SetBanner(strings.Repeat("x", 1<<20))
		r.Spawn(army)
	}
	expect.NoError(t, r.Close())
	var backup bytes.Buffer
	_, err := persist.Backup(t.Context(), &backup, original, "game", nil)
	expect.NoError(t, err)
	restore := func(data []byte, into store.Store, game string, replace bool) error {
		_, err := persist.RestoreBackup(t.Context(), bytes.NewReader(data), into, game, replace)
		return err
	}
	r = startRun(t, other)
	r.spawnPlayer("ada", true)
	expect.NoError(t, r.Close())
	before, snapshot := other.Clone().Rows, backup.Bytes()
	flipped := bytes.Clone(snapshot)
	flipped[len(snapshot)-6] ^= 1

	expect.True(t, errors.Is(restore(snapshot, other, "game", false), persist.ErrNotEmpty), "a world was overwritten")
	expect.Error(t, restore(snapshot, other, "another", true), `"game"`, `"another"`)
	expect.Error(t, restore(snapshot[:len(snapshot)-1], other, "game", true), "damaged or truncated")
	expect.Error(t, restore(flipped, other, "game", true), "damaged or truncated")
	expect.Error(t, restore([]byte("hello"), other, "game", true), "not a Throng backup")
	expect.Equal(t, other.Rows, before)

	expect.Error(t, restore(snapshot, singleWriteDisk{other}, "game", true), "down")
	other = other.Clone()
	_, err = tryStartRun(t, other)
	expect.Error(t, err, "a restore was interrupted")
	expect.NoError(t, restore(snapshot, other, "game", false))
	expect.Equal(t, other.Rows, original.Rows)
}

// encodeBackup writes the documented format, whatever the rows are.
func encodeBackup(t *testing.T, d *faulty.Disk) *bytes.Reader {
	var file bytes.Buffer
	zip := gzip.NewWriter(&file)
	zip.Name, zip.Comment = "game", "Throng backup"
	for _, key := range d.Keys("") {
		for _, part := range []string{key, d.Rows[key]} {
			_, err := zip.Write(append(binary.AppendUvarint(nil, uint64(len(part))), part...))
			expect.NoError(t, err)
		}
	}
	expect.NoError(t, zip.Close())
	return bytes.NewReader(file.Bytes())
}

func createSavedWorld(t *testing.T) *faulty.Disk {
	d := faulty.NewDisk()
	r := startRun(t, d)
	army := new(fixture.Army)
	r.Once("army", func() { r.Spawn(army) })
	r.spawnPlayer("ada", true, new(fixture.Army))
	for troops := range int32(3) {
		army.SetTroops(troops)
		r.waitForSave()
	}
	expect.NoError(t, r.Close())
	return d
}

func TestBackup_ChecksEveryRow(t *testing.T) {
	intact := createSavedWorld(t)
	entityKeys := intact.Keys("e")
	changes := map[string]func(*faulty.Disk){
		"no first row":  func(d *faulty.Disk) { delete(d.Rows, entityKeys[0]) },
		"no avatar":     func(d *faulty.Disk) { delete(d.Rows, d.Keys("a")[0]) },
		"no clock":      func(d *faulty.Disk) { delete(d.Rows, "m/clock") },
		"no format":     func(d *faulty.Disk) { delete(d.Rows, "m/format") },
		"early clock":   func(d *faulty.Disk) { writeRow(d, "m/clock", []byte(`{"millis":1,"last_ref":0,"closed":true}`)) },
		"bad entity":    func(d *faulty.Disk) { writeRow(d, entityKeys[0], []byte{0xc1}) },
		"bad avatar":    func(d *faulty.Disk) { writeRow(d, d.Keys("a")[0], []byte{0xc1}) },
		"bad player":    func(d *faulty.Disk) { writeRow(d, "p/ada", []byte("{")) },
		"bad terrain":   func(d *faulty.Disk) { writeRow(d, "t\x00\x00\x00\x00", []byte{0xc1}) },
		"malformed key": func(d *faulty.Disk) { writeRow(d, "e1", []byte{0x90}) },
	}
	for key, value := range intact.Rows {
		changes["flipped value of "+key] = func(d *faulty.Disk) { d.Rows[key] = string([]byte{value[0] ^ 0x40}) + value[1:] }
		changes["flipped key "+key] = func(d *faulty.Disk) {
			delete(d.Rows, key)
			d.Rows[string([]byte{key[0] ^ 0x20})+key[1:]] = value
		}
	}
	for name, change := range changes {
		damaged, target := intact.Clone(), intact.Clone()
		change(damaged)
		_, err := persist.Backup(t.Context(), io.Discard, damaged, "game", nil)
		expect.True(t, err != nil && strings.Contains(err.Error(), "is damaged"), "%q: Backup returned %v", name, err)
		_, err = persist.RestoreBackup(t.Context(), encodeBackup(t, damaged), target, "game", true)
		expect.True(t, err != nil && strings.Contains(err.Error(), "is damaged"), "%q: RestoreBackup returned %v", name, err)
		expect.Equal(t, target.Rows, intact.Rows)
	}
	expect.NoError(t, persist.CheckBackup(encodeBackup(t, intact), "game"))
}

func TestBackup_OfAnotherBuildsTypesIsMadeButNotRestored(t *testing.T) {
	d, target := createSavedWorld(t), createSavedWorld(t)
	key, before := d.Keys("m/type/900/")[0], target.Clone().Rows
	schema := d.Rows[key][:len(d.Rows[key])-crc32.Size]
	writeRow(d, key, []byte(strings.ReplaceAll(schema, `"level","type":{"kind":"int32"}`, `"level","type":{"kind":"string"}`)))
	var backup bytes.Buffer
	_, err := persist.Backup(t.Context(), &backup, d, "game", nil)
	expect.NoError(t, err)
	_, err = persist.RestoreBackup(t.Context(), bytes.NewReader(backup.Bytes()), target, "game", true)
	expect.Error(t, err, "would not load", "saved as string")
	expect.Equal(t, target.Rows, before)
}
