package guide

import (
	"testing"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems/camera"
	"github.com/throng-go/throng/systems/viewcommit"
	"github.com/throng-go/throng/throngtest"
)

type (
	Castle  struct{}
	Burning struct{}
)

var p = space.Point{X: 700, Y: 700}

func giveCameras(w *ecs.World) {
	w.OnAdd(func(ref ecs.Ref, _ *components.Player) { _ = w.Add(ref, new(components.Camera)) })
}

// look points a camera at a square around p, and returns how many objects it is sent.
func look(t *testing.T, server *throngtest.Server, c *throngtest.Client, side int32) int {
	box := space.Circle{Center: p, Radius: side / 2}.Bounds()
	corners := [4]space.Point{box.Min, {X: box.Max.X, Y: box.Min.Y}, box.Max, {X: box.Min.X, Y: box.Max.Y}}
	expect.NoError(t, c.Do(camera.Look, camera.LookAt(corners)))
	server.Run(time.Second)
	return len(c.Entities) - 1
}

func TestTreesShowOnlyFromCloseBy(t *testing.T) {
	server := serve(t, giveCameras)
	w, c := server.World, server.Join("")
	player, side := c.Ref(), w.Spawn()

	w.Spawn(components.At(p).On(components.Ground), &Tree{})                                  // seen only from close by
	w.Spawn(components.At(p), components.OwnedBy(player), components.MemberOf(side), &Army{}) // seen on every layer

	expect.Equal(t, [2]int{look(t, server, c, 200), look(t, server, c, 1300)}, [2]int{2, 1})
}

func TestACastleOutranksWhatIsNearer(t *testing.T) {
	server := serve(t, func(w *ecs.World) {
		giveCameras(w)
		components.RankBy(w, func(s components.Sighting) float32 {
			if s.Standing == components.Own || w.Has[Castle](s.Object) {
				return 1
			}
			return -float32(s.Distance)
		})
	})
	server.World.Spawn(components.At(p))
	castle, c := server.World.Spawn(components.At(space.Point{X: p.X + 80, Y: p.Y}), new(Castle)), server.Join("")
	expect.NoError(t, c.Do(viewcommit.ViewSize, viewcommit.ViewSizeRequest{Size: 2}))
	expect.Equal(t, [2]any{look(t, server, c, 200), c.Sees(castle)}, [2]any{1, true})
}

func TestFireAndRefereesSeeThroughACloak(t *testing.T) {
	var refereesTeam ecs.Ref
	server := serve(t, func(w *ecs.World) {
		refereesTeam = w.Spawn()
		giveCameras(w)
		components.HideBy(w, func(ref ecs.Ref, veil *components.Veil) {
			veil.Hidden = veil.Hidden && !w.Has[Burning](ref)
			veil.Seers = append(veil.Seers, refereesTeam)
		})
	})
	server.World.Spawn(components.At(p), components.Cloaked())
	server.World.Spawn(components.At(p), components.Cloaked(), new(Burning))
	stranger, referee := server.Join(""), server.Join("")
	server.Add(referee.Ref(), components.MemberOf(refereesTeam))
	expect.Equal(t, [2]int{look(t, server, stranger, 200), look(t, server, referee, 200)}, [2]int{1, 2})
}
