package space

// Resize rebuilds the grid with regions of regionSize.
func (g *Grid) Resize(regionSize int32) {
	old := *g
	*g = *NewGrid(g.bounds, regionSize)
	for _, members := range old.regions {
		for _, slot := range members {
			g.Put(slot, old.points[slot])
		}
	}
}
