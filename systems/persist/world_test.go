package persist_test

import (
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/faulty"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/systems/persist"
	"github.com/throng-go/throng/systems/persist/pebblestore"
)

func newHealth(hp int32) *fixture.Health {
	h := new(fixture.Health)
	h.SetHP(hp)
	return h
}

func TestRefs_NeverReusedAfterACrash(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d)
	kept := r.Spawn(newHealth(1))
	r.Destroy(r.Spawn(newHealth(2)))
	r.waitForSave()
	d.Set(func() { d.Down = true })
	var last ecs.Ref
	for range 1000 { // clients may have seen these, though the store never did
		last = r.Spawn(newHealth(3))
	}
	r.runFor(time.Second)

	for range 2 { // the second crash comes before any save
		d = d.Clone()
		r = startRun(t, d)
		expect.Equal(t, getComponent[fixture.Health](r, kept).HP(), 1)
		fresh := r.Spawn()
		expect.True(t, fresh > last, "ref %d follows %d", fresh, last)
		last = fresh
	}
	expect.NoError(t, r.Close())
	expect.Equal(t, startRun(t, d).Spawn(), last+1) // a clean shutdown skips no refs
}

func TestCompaction_StoreSizeIsProportionalToLiveData(t *testing.T) {
	expect.SkipUnderRace(t)
	dir := t.TempDir()
	db, err := pebblestore.Open(dir, slog.New(slog.DiscardHandler))
	expect.NoError(t, err)
	r := startRun(t, db, withSettings(func(s *persist.System) { s.Interval = 0 }))
	var armies []*fixture.Army
	for range 100 {
		army := new(fixture.Army)
		army.Route().Append(make([]int32, 200)...)
		armies = append(armies, army)
		r.Spawn(army)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		for i := range 1000 {
			armies[i%100].Route().Set(random.IntN(200), random.Int32())
		}
		r.Engine().Step(nil)
	}
	live, rows := 100*200*5, 0
	expect.NoError(t, db.Scan(t.Context(), nil, func(key, value []byte) error { rows += len(key) + len(value); return nil }))
	expect.True(t, rows < 3*live, "%d bytes of rows hold %d of data", rows, live)
	expect.NoError(t, r.Close())

	var files int64
	expect.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); filepath.Ext(path) != ".log" { // the logs are a few, of a fixed size
			files += info.Size()
		}
		return err
	}))
	expect.True(t, files < r.system.Stats().Bytes/5, "%d bytes of tables are left of %d written", files, r.system.Stats().Bytes)
}

func TestSave_IdleAndSteadilyMovingEntitiesWriteNothing(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d)
	for range 100 {
		r.Spawn(components.At(space.Point{X: 9, Y: 9}), newHealth(1))
	}
	getComponent[components.Position](r, 1).Walk(space.Point{X: 2000, Y: 9}, 10)
	r.waitForSave()
	before := r.system.Stats()
	r.runFor(10 * time.Second)
	expect.Equal(t, r.system.Stats().Changes+r.system.Stats().Records, before.Changes+before.Records)

	r = startRun(t, d.Clone())
	r.runFor(time.Second)
	expect.Equal(t, r.system.Stats().Changes+r.system.Stats().Records, 1) // the walker's path restarts
}

func TestLoad_MovementAndClockResume(t *testing.T) {
	wall := withSetup(func(w *ecs.World, _ *components.Saves) {
		ground := w.Resource[components.Terrain]()
		ground.UseOpen(32)
		ground.Fill(space.Rect{Min: space.Point{X: 500, Y: 0}, Max: space.Point{X: 560, Y: 600}}, terrain.Wall)
	})
	d, from, goal := faulty.NewDisk(), space.Point{X: 100, Y: 100}, space.Point{X: 1000, Y: 100}
	r := startRun(t, d, wall)
	walker, marcher, avatar := r.Spawn(components.At(from)), r.Spawn(components.At(from)), r.spawnPlayer("ada", false, components.At(from))
	getComponent[components.Position](r, walker).Walk(goal, 100)
	getComponent[components.Position](r, avatar).Walk(goal, 100)
	getComponent[components.Position](r, marcher).March(goal, 100)
	r.runFor(3 * time.Second)
	expect.NoError(t, r.Close())
	before := r

	r = startRun(t, d, wall, func(c *ecs.Config, _ *persist.System, _ *ecs.Schedule) { c.TickRate = 20 })
	expect.Equal(t, r.Now(), before.Now()+r.Interval())
	for _, ref := range []ecs.Ref{walker, marcher} {
		expect.Equal(t, getComponent[components.Position](r, ref).Point(), getComponent[components.Position](before, ref).Point())
	}
	var ended []error
	components.OnMarchEnd(r.World, func(_ ecs.Ref, err error) { ended = append(ended, err) })
	for range r.Ticks(15 * time.Second) {
		r.Engine().Step(nil)
		at := getComponent[components.Position](r, marcher).Point()
		expect.True(t, r.World.Resource[components.Terrain]().At(at) != terrain.Wall, "the marcher is in the wall at %v", at)
	}
	expect.Equal(t, ended, []error{nil})
	expect.Equal(t, getComponent[components.Position](r, walker).Point(), goal)
	expect.Equal(t, getComponent[components.Position](r, marcher).Point(), goal)

	r.mustLoadPlayer("ada")
	r.runFor(time.Second)
	expect.Equal(t, getComponent[components.Position](r, avatar).Point(), getComponent[components.Position](before, avatar).Point())
}

func TestLoad_RestoresRelationsAndTeams(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d)
	team, here := r.Spawn(new(fixture.Flag)), space.Point{X: 50, Y: 50}
	pet := r.Spawn(components.At(here), components.MemberOf(team))
	relations := new(components.Relations)
	relations.Add(pet, components.Friend)
	ada := r.spawnPlayer("ada", false, relations, components.CaptainOf(team, 5), new(components.ViewSet))
	r.waitForSave()

	r = startRun(t, d.Clone())
	expect.Equal(t, r.Alive(ada), false)
	expect.Equal(t, r.mustLoadPlayer("ada"), ada)
	expect.Equal(t, getComponent[components.Relations](r, ada).With(pet), components.Friend)
	expect.Equal(t, getComponent[components.Team](r, ada).Capacity(), 5)
	expect.Equal(t, getComponent[components.Team](r, pet).ID(), team)
	expect.Equal(t, r.Has[components.ViewSet](ada), false)
}

func TestOnce_SetupSpawnsAreNeitherDuplicatedNorLost(t *testing.T) {
	game := func(parts ...string) option {
		return withSetup(func(w *ecs.World, saves *components.Saves) {
			w.Spawn(newHealth(1), new(components.Unsaved))
			w.Spawn() // with nothing to save
			for _, name := range parts {
				saves.Once(name, func() { w.Spawn(newHealth(100)) })
			}
		})
	}
	total := func(r *testRun) (sum int32) {
		for _, h := range r.Each[fixture.Health]() {
			sum += h.HP()
		}
		return sum
	}
	d := faulty.NewDisk()
	startRun(t, d, game("boss")) // it crashes before its first save
	r := startRun(t, d, game("boss"))
	getComponent[fixture.Health](r, r.Engine().LastRef()).SetHP(50)
	r.waitForSave()
	expect.Equal(t, total(startRun(t, d.Clone(), game("boss"))), 51)
	expect.Equal(t, total(startRun(t, d.Clone(), game("boss", "a later version's"))), 151)

	r.Destroy(r.Engine().LastRef())
	r.waitForSave()
	expect.Equal(t, total(startRun(t, d.Clone(), game("boss"))), 1)

	d = faulty.NewDisk()
	_, err := tryStartRun(t, d, withSetup(func(w *ecs.World, _ *components.Saves) { w.Spawn(newHealth(1)) }))
	expect.Error(t, err, `system "game"`, "Health", "Once(", "Unsaved")
	expect.Equal(t, len(d.Keys("e")), 0)
}

func TestSecret_SurvivesARestart(t *testing.T) {
	d := faulty.NewDisk()
	secrets := func() string {
		r := startRun(t, d)
		a, err := r.Secret("a")
		expect.NoError(t, err)
		b, err := r.Secret("b")
		expect.NoError(t, err)
		expect.True(t, len(a) == 32 && string(a) != string(b), "got %x and %x", a, b)
		return string(a) + string(b)
	}
	expect.Equal(t, secrets(), secrets())
}
