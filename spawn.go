package throng

import (
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// defaultSpawnPoint returns the open point that is nearest to the centre of the world.
func defaultSpawnPoint(w *ecs.World) space.Point {
	corner := w.Bounds().Max
	return w.Resource[components.Terrain]().NearestOpen(space.Point{X: corner.X / 2, Y: corner.Y / 2})
}

// moveOutOfWall is for a returning avatar, since the terrain may have changed after its logout.
func moveOutOfWall(w *ecs.World, avatar ecs.Ref) {
	position, ok := w.Get[components.Position](avatar)
	if !ok {
		return
	}
	if open := w.Resource[components.Terrain]().NearestOpen(position.Point()); open != position.Point() {
		position.Teleport(open)
	}
}
