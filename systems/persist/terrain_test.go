package persist_test

import (
	"bytes"
	"testing"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/faulty"
	"github.com/throng-go/throng/systems/persist"
)

func (r *testRun) terrain() *components.Terrain { return r.Resource[components.Terrain]() }

// cellAt returns an area inside one cell of the row at y = 100.
func cellAt(x int32) space.Rect {
	return space.Rect{Min: space.Point{X: x, Y: 100}, Max: space.Point{X: x, Y: 100}}
}

func (r *testRun) getKinds(xs ...int32) (kinds []terrain.Kind) {
	for _, x := range xs {
		kinds = append(kinds, r.terrain().At(cellAt(x).Min))
	}
	return kinds
}

// withBaseMap generates a map in Setup, as a game does unless a map file is configured.
func withBaseMap(cellSize int32, wallXs ...int32) option {
	return withSetup(func(w *ecs.World, _ *components.Saves) {
		ground := w.Resource[components.Terrain]()
		if ground.Loaded() {
			return
		}
		ground.UseOpen(cellSize)
		for _, x := range wallXs {
			ground.Fill(cellAt(x), terrain.Wall)
		}
	})
}

func TestTerrain_EditsSurviveACrashAndABackup(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d)
	r.terrain().Fill(cellAt(100), terrain.Wall)
	r.terrain().Fill(cellAt(200), terrain.Bush)
	r.waitForSave()

	var backup bytes.Buffer
	_, err := persist.Backup(t.Context(), &backup, d, "game", nil)
	expect.NoError(t, err)
	restored := faulty.NewDisk()
	_, err = persist.RestoreBackup(t.Context(), bytes.NewReader(backup.Bytes()), restored, "game", false)
	expect.NoError(t, err)
	for _, disk := range []*faulty.Disk{d.Clone(), restored} {
		var inSetup terrain.Kind
		r = startRun(t, disk, withSetup(func(w *ecs.World, _ *components.Saves) {
			inSetup = w.Resource[components.Terrain]().At(cellAt(100).Min)
		}))
		expect.Equal(t, inSetup, terrain.Wall)
		expect.Equal(t, r.getKinds(100, 200, 300), []terrain.Kind{terrain.Wall, terrain.Bush, terrain.Open})
		expect.True(t, r.terrain().Loaded() && r.terrain().Bush(cellAt(200).Min) != 0, "the map is not loaded, or its bush has no number")
	}
}

func TestTerrain_EditsAreInTheSameBatchAsEntities(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d)
	r.waitForSave()
	var builder ecs.Ref
	for tick := range 12 {
		if tick == 2 {
			builder = r.Spawn(newHealth(1))
			r.terrain().Fill(cellAt(100), terrain.Wall)
		}
		r.Engine().Step(nil)
		r.Engine().AwaitJobs()
		afterCrash := startRun(t, d.Clone())
		expect.Equal(t, afterCrash.getKinds(100)[0] == terrain.Wall, afterCrash.Alive(builder))
	}
	expect.Equal(t, startRun(t, d.Clone()).Alive(builder), true)
}

func TestTerrain_EditsOverrideAChangedBaseMap(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d, withBaseMap(20, 100, 200))
	r.waitForSave()
	expect.Equal(t, len(d.Keys("t")), 0)
	r.terrain().Fill(cellAt(100), terrain.Open)
	r.terrain().Fill(cellAt(300), terrain.Wall)
	expect.NoError(t, r.Close())
	expect.Equal(t, len(d.Keys("t")), 1)
	expect.True(t, len(d.Rows[d.Keys("t")[0]]) < 32, "two cells take %d bytes", len(d.Rows[d.Keys("t")[0]]))

	for _, cellSize := range []int32{20, 50, 7, 20} {
		r = startRun(t, d, withBaseMap(cellSize, 100, 400))
		expect.Equal(t, r.getKinds(100, 200, 300, 400), []terrain.Kind{terrain.Open, terrain.Open, terrain.Wall, terrain.Wall})
		expect.Equal(t, r.getKinds(340)[0] == terrain.Wall, cellSize == 50) // only cells of 50 widen the wall
		expect.NoError(t, r.Close())
	}

	r = startRun(t, d, withBaseMap(5))
	r.terrain().Fill(cellAt(500), terrain.Bush)
	expect.NoError(t, r.Close())
	expect.Equal(t, startRun(t, d, withBaseMap(5)).getKinds(319, 320, 500, 505), []terrain.Kind{terrain.Wall, terrain.Open, terrain.Bush, terrain.Open})
}

func TestTerrain_ChangesInsideOnceAreSaved(t *testing.T) {
	game := withSetup(func(w *ecs.World, saves *components.Saves) {
		ground := w.Resource[components.Terrain]()
		saves.Once("map", func() {
			ground.Use(terrain.Draw(50, 50, func(x, _ int) terrain.Kind { return terrain.Kind(x % 3) }), 10)
			ground.Fill(cellAt(30), terrain.Bush)
		})
		ground.Fill(cellAt(40), terrain.Open)
	})
	d := faulty.NewDisk()
	for range 2 {
		r := startRun(t, d, game)
		expect.Equal(t, r.terrain().CellSize(), 10)
		expect.Equal(t, r.getKinds(0, 10, 20, 30, 40, 600), []terrain.Kind{terrain.Open, terrain.Wall, terrain.Bush, terrain.Bush, terrain.Open, terrain.Wall})
		expect.NoError(t, r.Close())
	}
}

func TestTerrain_UseAfterSetupReplacesTheBaseMap(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d, withBaseMap(1, 100))
	r.terrain().Fill(cellAt(1500), terrain.Wall)
	r.waitForSave()
	r.terrain().UseOpen(64)
	expect.NoError(t, r.Close())
	expect.Equal(t, len(d.Keys("t")), 1)
	r = startRun(t, d, withSetup(func(w *ecs.World, _ *components.Saves) {
		w.Resource[components.Terrain]().UseOpen(1)
		w.Resource[components.Terrain]().Fill(cellAt(100), terrain.Wall)
	}))
	expect.Equal(t, r.terrain().CellSize(), 64)
	expect.Equal(t, r.getKinds(100, 1500), []terrain.Kind{terrain.Open, terrain.Open})
}

func TestTerrain_DamageStopsStartUp(t *testing.T) {
	intact := faulty.NewDisk()
	r := startRun(t, intact)
	r.terrain().Fill(cellAt(100), terrain.Wall)
	expect.NoError(t, r.Close())
	key := intact.Keys("t")[0]
	for _, damage := range []func(d *faulty.Disk){
		func(d *faulty.Disk) { d.Rows[key] = d.Rows[key][1:] },
		func(d *faulty.Disk) { writeRow(d, key, []byte{1, 0, 0, 0}) },
		func(d *faulty.Disk) { writeRow(d, "m/terrain", []byte(`{"cell_size":0}`)) },
		func(d *faulty.Disk) { delete(d.Rows, "m/terrain") },
	} {
		d := intact.Clone()
		damage(d)
		_, err := tryStartRun(t, d)
		expect.Error(t, err, "damaged")
		expect.Equal(t, d.AppliedWrites, 0)
	}
}

func TestTerrain_NewOnceKeepsTheGridOfSavedEdits(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d, withBaseMap(5))
	r.terrain().Fill(cellAt(100), terrain.Wall)
	expect.NoError(t, r.Close())
	r = startRun(t, d, withSetup(func(w *ecs.World, saves *components.Saves) {
		ground := w.Resource[components.Terrain]()
		saves.Once("hedge", func() { ground.Fill(cellAt(200), terrain.Bush) })
		ground.UseOpen(5)
	}))
	expect.Equal(t, r.getKinds(100, 105, 200, 205), []terrain.Kind{terrain.Wall, terrain.Open, terrain.Bush, terrain.Open})
}

func TestTerrain_RolledBackEditIsNotSaved(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d, withBaseMap(20))
	r.After(0, func() {
		r.terrain().Fill(cellAt(100), terrain.Wall)
		panic("test")
	})
	r.After(0, func() { r.terrain().Fill(cellAt(200), terrain.Wall) })
	r.Engine().Step(nil)
	r.waitForSave()
	expect.Equal(t, startRun(t, d.Clone(), withBaseMap(20)).getKinds(100, 200), []terrain.Kind{terrain.Open, terrain.Wall})
}
