package persist_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/faulty"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/systems/persist"
)

var withShortTimeouts = withSettings(func(s *persist.System) { s.MaxLag, s.StopTimeout = 10*time.Millisecond, 10*time.Millisecond })

func TestOutage_GameContinuesWithBoundedMemory(t *testing.T) {
	for name, fault := range map[string]func(*faulty.Disk) (repair func()){
		"down":                  func(d *faulty.Disk) func() { d.Down = true; return func() { d.Down = false } },
		"lost acknowledgements": func(d *faulty.Disk) func() { d.DropAcks = true; return func() { d.DropAcks = false } },
		"blocked": func(d *faulty.Disk) func() {
			d.BlockWrites = make(chan struct{})
			return func() { close(d.BlockWrites) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			d, army := faulty.NewDisk(), new(fixture.Army)
			r := startRun(t, d, withShortTimeouts)
			ref, ada := r.Spawn(army), r.spawnPlayer("ada", false, newHealth(1))
			r.waitForSave()
			r.Engine().RunInRealTime()
			var repair func()
			d.Set(func() { repair = fault(d) })
			confirmed := false
			r.Commit(func() { confirmed = true })
			expect.WaitUntil(t, "the store to be unhealthy", func() bool { r.Engine().Step(nil); return r.Err() != nil })

			steps := 0
			expect.FlatMemory(t, 20_000, func(int) {
				steps++
				army.Route().Append(int32(steps))
				if army.Route().Len() > 3 {
					army.Route().Remove(0)
				}
				r.Destroy(r.Spawn(newHealth(1)))
				getComponent[fixture.Health](r, ada).SetHP(int32(steps))
				r.UnloadPlayer(ada)
				r.Engine().Step(nil)
				expect.Equal(t, r.mustLoadPlayer("ada"), ada)
			})
			expect.Equal(t, confirmed, false)

			d.Set(repair)
			r.stepUntil(&confirmed)
			r.waitForSave()
			expect.NoError(t, r.Err())
			r = startRun(t, d.Clone())
			expect.Equal(t, savedFields.Army(getComponent[fixture.Army](r, ref)), savedFields.Army(army))
			expect.Equal(t, getComponent[fixture.Health](r, r.mustLoadPlayer("ada")).HP(), int32(steps))
		})
	}
}

func TestOutage_LoginFailsInsteadOfCreatingAPlayer(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d)
	d.Set(func() { d.Down = true })
	_, err := r.loadPlayer("ada")
	expect.Error(t, err, "down")
}

func TestOutage_LogoutBacklogRejectsLogins(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d)
	r.Engine().RunInRealTime()
	d.Set(func() { d.BlockWrites = make(chan struct{}) })
	defer close(d.BlockWrites)
	for i := range 65 {
		army := new(fixture.Army)
		army.SetBanner(strings.Repeat("x", 1<<20))
		r.UnloadPlayer(r.spawnPlayer(fmt.Sprint(i), true, army))
	}
	_, err := r.loadPlayer("another")
	expect.Error(t, err, "too far behind")
}

func TestClose_ReportsWhetherTheLastSaveSucceeded(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d)
	d.Set(func() { d.Down = true })
	r.runFor(time.Second)
	ref := r.Spawn(newHealth(1))
	time.AfterFunc(50*time.Millisecond, func() { d.Set(func() { d.Down = false }) })
	expect.NoError(t, r.Close())

	r = startRun(t, d, withShortTimeouts)
	expect.Equal(t, r.Alive(ref), true)
	d.Set(func() { d.Down = true })
	expect.Error(t, r.Close(), "the last save failed", "down")

	d = faulty.NewDisk()
	r = startRun(t, d, withShortTimeouts)
	d.Set(func() { d.BlockWrites = make(chan struct{}) })
	defer close(d.BlockWrites)
	expect.Error(t, r.Close(), "the last save failed")
}

func TestLoad_DamagedRecordIsReportedAndUnchanged(t *testing.T) {
	intact := faulty.NewDisk()
	r := startRun(t, intact)
	refs := []ecs.Ref{r.Spawn(newHealth(0)), r.spawnPlayer("ada", false, newHealth(0))}
	for hp := range int32(3) {
		for _, ref := range refs {
			getComponent[fixture.Health](r, ref).SetHP(1 + hp)
		}
		r.waitForSave()
	}
	world, avatar := intact.Keys("e"), intact.Keys("a")
	corruptRow := func(d *faulty.Disk, key string) { d.Rows[key] = "\x01" + d.Rows[key][1:] }
	deleteRow := func(d *faulty.Disk, key string) { delete(d.Rows, key) }

	for _, corrupt := range []func(*faulty.Disk, string){corruptRow, deleteRow} {
		for _, key := range world[:2] {
			d := intact.Clone()
			corrupt(d, key)
			before := d.Clone().Rows
			_, err := tryStartRun(t, d)
			expect.Error(t, err, "damaged", fmt.Sprintf("%x (entity 1,", key))
			expect.Equal(t, d.Rows, before)
		}
		for _, key := range avatar[:2] {
			d := intact.Clone()
			corrupt(d, key)
			before := d.Keys("a")
			r := startRun(t, d)
			_, err := r.loadPlayer("ada")
			expect.Error(t, err, "damaged", fmt.Sprintf("%x (entity 2,", key))
			expect.NoError(t, r.Close())
			expect.Equal(t, d.Keys("a"), before)
		}
	}
	corruptRow(intact, "p/ada")
	_, err := startRun(t, intact.Clone()).loadPlayer("ada")
	expect.Error(t, err, "damaged", `"p/ada"`)
}

func TestSave_LargeFirstBatchMayExceedMaxLag(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d, withShortTimeouts, withSetup(func(w *ecs.World, saves *components.Saves) {
		army := new(fixture.Army)
		army.SetBanner(strings.Repeat("x", 20<<20))
		saves.Once("large", func() { w.Spawn(army) })
	}))
	r.Engine().RunInRealTime()
	d.Set(func() { d.BlockWrites = make(chan struct{}) })
	defer close(d.BlockWrites)
	r.Engine().Step(nil)
	time.Sleep(3 * r.system.MaxLag)
	expect.NoError(t, r.Err())
}

// Otherwise a tick would race with the write, and a run with a failing store would not be deterministic.
func TestErr_ChangesOnlyWhenATickCompletesTheWrite(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d, withSettings(func(s *persist.System) { s.MaxLag = time.Hour }))
	d.Set(func() { d.Down = true })
	r.Engine().Step(nil)
	r.Engine().AwaitJobs()
	expect.True(t, d.FailedWrites == 1 && r.Err() == nil, "after %d failed writes, Err is %v", d.FailedWrites, r.Err())
	r.Engine().Step(nil)
	expect.Error(t, r.Err(), "the store is down")
}
