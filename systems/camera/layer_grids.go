package camera

import (
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// layerGrids holds one spatial grid for each zoom layer. A grid contains only the entities visible
// on its layer, and its cell size suits that layer's view size. The grids are built lazily, so a
// game that uses neither cameras nor layers does not pay for them.
type layerGrids struct {
	world           *ecs.World
	positionChanges *components.PositionChanges
	cellSizes       [3]int32      // by layer, from 0
	grids           []*space.Grid // by layer, from 0; nil until built
}

func (g *layerGrids) init(w *ecs.World) {
	g.world, g.positionChanges = w, w.Resource[components.PositionChanges]()
	w.OnRemoveShown(func(ref ecs.Ref, _ *components.Position) {
		for _, grid := range g.grids {
			grid.Remove(w.Slot(ref))
		}
	})
}

func (g *layerGrids) update(hasCameras bool) {
	if g.grids == nil {
		// Build as soon as an entity uses layers, so that the cost falls on startup rather than on
		// the first login.
		layered := func(p components.PositionEntry) bool { return p.Layers() != components.AllLayers }
		if hasCameras || slices.ContainsFunc(g.positionChanges.Teleported, layered) || slices.ContainsFunc(g.positionChanges.TeleportedReplicas, layered) {
			g.build()
		}
		return
	}
	for _, entities := range listReinsertions(g.positionChanges) {
		for _, entity := range entities {
			g.insert(entity.Slot)
		}
	}
	for _, grid := range g.grids {
		for _, step := range g.positionChanges.Moved {
			if grid.Has(step.Slot) {
				grid.Put(step.Slot, step.Point)
			}
		}
	}
}

// listReinsertions returns the entities whose grid membership or position changed in this tick
// other than by walking.
func listReinsertions(positionChanges *components.PositionChanges) [3][]components.PositionEntry {
	return [...][]components.PositionEntry{positionChanges.Teleported, positionChanges.TeleportedReplicas, positionChanges.LayersChanged}
}

func (g *layerGrids) has(slot ecs.Slot) bool {
	return slices.ContainsFunc(g.grids, func(grid *space.Grid) bool { return grid.Has(slot) })
}

// resize derives each grid's cell size from sizes, the maximum view size of each layer.
func (g *layerGrids) resize(sizes [3]int32) {
	// Farther layers get more cells per view, because a smaller fraction of the view fills the
	// budget.
	for i, cellsAcross := range [...]int32{8, 16, 32} {
		cell := max(1, sizes[i]/cellsAcross)
		if g.grids != nil && cell != g.cellSizes[i] {
			g.grids[i].Resize(cell)
		}
		g.cellSizes[i] = cell
	}
}

func (g *layerGrids) build() {
	for _, cell := range g.cellSizes {
		g.grids = append(g.grids, space.NewGrid(g.world.Bounds(), cell))
	}
	for slot := range g.world.Slots() {
		g.insert(ecs.Slot(slot))
	}
}

func (g *layerGrids) insert(slot ecs.Slot) {
	position := g.positionChanges.At(slot)
	for i, grid := range g.grids {
		if position != nil && position.Layers().Has(i+1) {
			grid.Put(slot, g.world.Bounds().Clamp(position.Point()))
		} else {
			grid.Remove(slot)
		}
	}
}
