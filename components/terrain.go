package components

import (
	"fmt"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
)

// DefaultCellSize is the side of a cell, in units, where nothing else decides it.
const DefaultCellSize = 32

// Terrain is the resource that holds the world's walls and bushes, in world
// units. Until it has a map, everything is open. All but Use, Fill and OnChange
// may be called from a parallel phase.
type Terrain struct {
	cells    *terrain.Map
	cellSize int32
	world    space.Rect
	hooks    []func(space.Rect)
	engine   ecs.Engine
	saves    *Saves

	edits         *terrain.Edits // nil with no store
	scaledEdits   *terrain.Edits // edits, or a copy that is resampled to cellSize
	isPlaceholder bool           // cells only holds saved edits, until Setup makes a base map
}

// Init is called by World.Resource.
func (t *Terrain) Init(w *ecs.World) {
	t.world, t.engine, t.saves = w.Bounds(), w.Engine(), w.Resource[Saves]()
}

// Use takes ownership of m, and aligns it with the world's minimum corner, with cells of
// cellSize units a side. Any area that only the map or only the world covers is wall. In
// Setup it sets the base map, which saved edits override. Later, or in Saves.Once, the whole
// map is saved.
func (t *Terrain) Use(m *terrain.Map, cellSize int32) {
	if cellSize < 1 || cellSize > space.MaxSide {
		panic(fmt.Errorf("components: a terrain cell is 1 to %d units wide, not %d", space.MaxSide, cellSize))
	}
	t.restoreOnRollback(space.Rect{})
	if t.isEditing() {
		t.edits.Assign(m.ToEdits(cellSize))
	} else if t.edits != nil && t.edits.Header.ReplacesMap() {
		return
	}
	t.install(m, cellSize)
}

func (t *Terrain) install(m *terrain.Map, cellSize int32) {
	t.cells, t.cellSize, t.isPlaceholder = m, cellSize, false
	t.applyEdits()
	last, far := t.cellAt(t.world.Max), space.Point{X: terrain.MaxSide, Y: terrain.MaxSide}
	m.Fill(space.Rect{Min: space.Point{X: last.X + 1}, Max: far}, terrain.Wall)
	m.Fill(space.Rect{Min: space.Point{Y: last.Y + 1}, Max: far}, terrain.Wall)
	t.notifyChange(t.world)
}

// UseOpen covers the world with an open map. It panics if that would have more
// than terrain.MaxSide cells a side.
func (t *Terrain) UseOpen(cellSize int32) { t.Use(t.newOpenMap(cellSize), cellSize) }

func (t *Terrain) newOpenMap(cellSize int32) *terrain.Map {
	far := t.world.Max.Minus(t.world.Min)
	return terrain.New(int(far.X/cellSize)+1, int(far.Y/cellSize)+1)
}

// installOpen uses cells of minCellSize, or larger ones if the world needs them.
func (t *Terrain) installOpen(minCellSize int32) {
	far := t.world.Max.Minus(t.world.Min)
	cellSize := max(minCellSize, max(far.X, far.Y)/terrain.MaxSide+1)
	t.install(t.newOpenMap(cellSize), cellSize)
}

// Loaded reports whether there is a map. In Setup, saved edits alone do not count as one.
func (t *Terrain) Loaded() bool { return t.cells != nil && (!t.isPlaceholder || !t.engine.InSetup()) }

// CellSize returns the side of a cell in units, or 0 if there is no map.
func (t *Terrain) CellSize() int32 { return t.cellSize }

// cellAt returns the cell that contains p, after clamping p to the world as positions are.
func (t *Terrain) cellAt(p space.Point) space.Point {
	p = t.world.Clamp(p).Minus(t.world.Min)
	return space.Point{X: int32(uint32(p.X) / uint32(t.cellSize)), Y: int32(uint32(p.Y) / uint32(t.cellSize))}
}

// At returns what is at a point.
func (t *Terrain) At(p space.Point) terrain.Kind {
	if t.cells == nil {
		return terrain.Open
	}
	return t.cells.At(t.cellAt(p))
}

// Bush returns 0 outside bushes, and otherwise a number that is shared by one
// connected patch. A change nearby may give a patch another number.
func (t *Terrain) Bush(p space.Point) int32 {
	if t.cells == nil {
		return 0
	}
	return t.cells.Bush(t.cellAt(p))
}

// Reachable reports, with no search, whether a march between two points would
// find a path.
func (t *Terrain) Reachable(from, to space.Point) bool {
	if t.cells == nil {
		return true
	}
	if t.At(from) == terrain.Wall {
		walls := t.Snapshot()
		from, _ = walls.Exit(t.world.Clamp(from)) // with no exit, the goal is a wall too
	}
	return t.cells.Connected(t.cellAt(from), t.cellAt(to))
}

// NearestOpen returns the nearest point that is not in a wall, which is usually p. It
// returns p if the map has only walls.
func (t *Terrain) NearestOpen(p space.Point) space.Point {
	if t.At(p) != terrain.Wall {
		return p
	}
	walls := t.Snapshot()
	if open, ok := walls.Exit(t.world.Clamp(p)); ok {
		return t.world.Clamp(open)
	}
	return p
}

// Snapshot returns the walls as they are now, for background work. There must
// be a map.
func (t *Terrain) Snapshot() terrain.Snapshot { return t.cells.Snapshot(t.cellSize, t.world) }

// Fill changes every cell that area overlaps. With no map yet, it starts
// from an open one with cells of DefaultCellSize, or larger if the world needs it.
// In Setup it changes the base map. Later, or in Saves.Once, it is an edit, which is saved.
func (t *Terrain) Fill(area space.Rect, kind terrain.Kind) {
	if area.Min.X > area.Max.X || area.Min.Y > area.Max.Y || !area.Overlaps(t.world) {
		return
	}
	if t.cells == nil || !t.Loaded() && !t.isEditing() { // an edit keeps the grid of the saved edits
		t.installOpen(DefaultCellSize)
	}
	cells := space.Rect{Min: t.cellAt(area.Min), Max: t.cellAt(area.Max)}
	t.restoreOnRollback(cells)
	if affected, changed := t.fillCells(cells, kind); changed {
		t.notifyChange(t.areaOf(affected))
	}
}

// areaOf returns the part of the world that some cells cover.
func (t *Terrain) areaOf(cells space.Rect) space.Rect {
	last := t.cellAt(t.world.Max)
	return space.Rect{
		Min: space.Point{X: cells.Min.X * t.cellSize, Y: cells.Min.Y * t.cellSize}.Plus(t.world.Min),
		Max: t.world.Clamp(space.Point{X: (min(cells.Max.X, last.X)+1)*t.cellSize - 1, Y: (min(cells.Max.Y, last.Y)+1)*t.cellSize - 1}.Plus(t.world.Min)),
	}
}

// OnChange calls hook after each Use, and each Fill that changes something, with
// the area in which At or Bush may now answer differently. A system that was off
// meanwhile gets one call, for the whole world, when it is turned on.
func (t *Terrain) OnChange(hook func(area space.Rect)) {
	system, missed := t.engine.Switch(), false
	notify := func(area space.Rect) {
		missed = !system.On()
		runHook(t.engine.World, system, func() { hook(area) })
	}
	t.hooks = append(t.hooks, notify)
	system.OnChange(func() {
		if missed {
			notify(t.world)
		}
	})
}

func (t *Terrain) notifyChange(area space.Rect) {
	for _, hook := range t.hooks {
		hook(area)
	}
}
