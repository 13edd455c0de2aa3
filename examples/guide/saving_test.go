package guide

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

var glade, gate = space.Point{X: 100}, space.Point{X: 200}

type Forest struct{ growth *ecs.Phase }

func (f *Forest) Setup(w *ecs.World) {
	saves := w.Resource[components.Saves]()
	saves.Once("forest", func() { // only if this world has not had it yet
		w.Spawn(components.At(glade), new(Tree))
	})
	w.Spawn(components.At(gate), new(Signpost), new(components.Unsaved)) // afresh in every run

	w.OnAdd(func(ref ecs.Ref, _ *Tree) { f.growth.Every(ref, time.Minute, time.Minute) })
}

func TestAForestGrowsOnThroughRestarts(t *testing.T) {
	data := throngtest.Data(t)
	for run := range int32(2) {
		forest := new(Forest)
		server := throngtest.NewServer(t, data, throng.Use("growth", ecs.SetupFunc(func(w *ecs.World) {
			forest.growth = ecs.NewPhase(w, func(ecs.Ref, *rand.Rand) int32 { return 1 }, func(ref ecs.Ref, more int32) {
				tree, _ := w.Get[Tree](ref)
				tree.SetHeight(tree.Height() + more)
			})
		})), throng.Use("forest", forest))
		server.Run(61 * time.Second)

		var heights []int32
		for _, tree := range server.World.Each[Tree]() {
			heights = append(heights, tree.Height())
		}
		for range server.World.Each[Signpost]() {
			heights = append(heights, 0)
		}
		expect.Equal(t, heights, []int32{run + 1, 0})
		server.Stop()
	}
}
