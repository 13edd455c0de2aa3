package components

import "github.com/throng-go/throng/ecs/space"

// restoreOnRollback makes a rollback restore the current map, its edits and the given cells.
func (t *Terrain) restoreOnRollback(cells space.Rect) {
	if !t.engine.InTransaction() {
		return
	}
	if t.cells == nil { // systems do not expect a map to be removed again
		t.installOpen(DefaultCellSize)
	}
	if t.edits != nil {
		t.engine.OnRollback(t.edits.Checkpoint(cells))
	}
	if t.scaledEdits != t.edits {
		t.engine.OnRollback(t.scaledEdits.Checkpoint(cells))
	}
	before, restoreCells := *t, t.cells.Checkpoint(cells)
	t.engine.OnRollback(func() {
		wasReplaced := t.cells != before.cells
		t.cells, t.cellSize, t.isPlaceholder, t.scaledEdits = before.cells, before.cellSize, before.isPlaceholder, before.scaledEdits
		if affected, changed := restoreCells(); wasReplaced {
			t.notifyRollback(t.world)
		} else if changed {
			t.notifyRollback(t.areaOf(affected))
		}
	})
}

// notifyRollback is notifyChange that recovers from panics, since the hook that caused the
// rollback may panic again.
func (t *Terrain) notifyRollback(area space.Rect) {
	for _, hook := range t.hooks {
		func() {
			defer t.engine.RecoverReadOnly("a hook that a rollback called")
			hook(area)
		}()
	}
}
