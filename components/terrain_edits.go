package components

import (
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
)

// A saved world's terrain has two layers. The base map is what Setup makes in every run,
// from a file or in code, and is not saved. Edits are all later changes, and those inside
// Saves.Once. They are saved, and override the base map.

// TrackEdits applies edits, and records later ones in it. The persist system calls it
// before any Setup.
func (t *Terrain) TrackEdits(edits *terrain.Edits) {
	t.edits = edits
	switch header := edits.Header; {
	case header.ReplacesMap():
		t.install(terrain.New(header.Columns, header.Rows), header.CellSize)
	case !edits.IsEmpty():
		t.installOpen(header.CellSize)
		t.isPlaceholder = true
	}
}

// isEditing reports whether a change made now is an edit, and not part of the base map.
func (t *Terrain) isEditing() bool {
	return t.edits != nil && (!t.engine.InSetup() || t.saves.onceDepth > 0)
}

// applyEdits applies all edits to a map that has just been installed.
func (t *Terrain) applyEdits() {
	if t.edits == nil {
		return
	}
	t.scaledEdits = t.edits
	if t.edits.Header.CellSize != t.cellSize {
		t.scaledEdits = t.edits.Resample(t.cellSize)
	}
	t.cells.Apply(t.scaledEdits, space.Rect{Max: t.cellAt(t.world.Max)})
}

// fillCells is terrain.Map.Fill on the right layer.
func (t *Terrain) fillCells(cells space.Rect, kind terrain.Kind) (affected space.Rect, changed bool) {
	affected, changed = t.cells.Fill(cells, kind)
	if t.edits == nil {
		return affected, changed
	}
	// In a new world's Setup, edits can only come from an earlier Once, and the later call wins.
	if t.isEditing() || t.engine.Tick() == 0 && t.scaledEdits.Overlaps(cells) {
		if t.scaledEdits != t.edits { // only now, so that a start with a mistaken cell size loses nothing
			t.edits.Assign(t.scaledEdits)
			t.scaledEdits = t.edits
		}
		t.edits.Fill(cells, kind)
	} else if restored, ok := t.cells.Apply(t.scaledEdits, cells); ok {
		affected = affected.Union(restored)
	}
	return affected, changed
}
