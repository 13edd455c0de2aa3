package guide

import (
	"testing"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
)

func TestAMarchEndsOrIsRefused(t *testing.T) {
	ends := map[ecs.Ref]error{}
	server := serve(t, func(w *ecs.World) {
		components.OnMarchEnd(w, func(ref ecs.Ref, err error) {
			ends[ref] = err // nil on arrival, or components.ErrUnreachable
		})
	})
	w, position := server.World, components.At(space.Point{X: 10, Y: 10})
	ground, unit := w.Resource[components.Terrain](), w.Spawn(position)
	ground.UseOpen(20)
	ground.Fill(space.Rect{Min: space.Point{X: 300}, Max: space.Point{X: 319, Y: w.Bounds().Max.Y}}, terrain.Wall)
	server.Step()

	expect.Equal(t, march(w, position, space.Point{X: 500}), components.ErrUnreachable)
	expect.NoError(t, march(w, position, space.Point{X: 200}))
	server.Run(3 * time.Second)
	expect.Equal(t, ends, map[ecs.Ref]error{unit: nil})
}

func march(w *ecs.World, position *components.Position, goal space.Point) error {
	ground := w.Resource[components.Terrain]()
	if !ground.Reachable(position.Point(), goal) {
		return components.ErrUnreachable // a command can refuse at once
	}
	position.March(goal, 150)
	return nil
}
