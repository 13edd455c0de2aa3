package lod_test

import (
	"fmt"
	"math"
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

// isValidLayer is the rule of docs/views.md for the default radius, with its 10% margin.
func isValidLayer(layer int, distance float64) bool {
	return (layer == 1 || distance > 200*float64(layer-1)) && (layer == 3 || distance <= 220.001*float64(layer))
}

func TestLOD_LayerFollowsDistanceWithinHalfASecond(t *testing.T) {
	for _, settings := range [][]string{
		{"world.tick_rate=10"},
		{"world.tick_rate=1"},
		{"world.tick_rate=25", "systems.vision.search_interval=5s"},
	} {
		t.Run(fmt.Sprint(settings), func(t *testing.T) {
			s := throngtest.NewServer(t, throng.Set(append(settings, "world.width=800", "world.height=800")...))
			random := rand.New(rand.NewPCG(1, 2))
			pickPoint := func() space.Point { return space.Point{X: random.Int32N(800), Y: random.Int32N(800)} }
			var refs []ecs.Ref
			for range 12 {
				refs = append(refs, s.JoinAt(pickPoint())[0].Ref(), s.World.Spawn(components.At(pickPoint())))
			}
			s.Run(time.Second)

			invalidSince, checkCount := map[[2]ecs.Ref]time.Duration{}, 0
			for range 30 * s.World.TickRate() {
				isResting := s.World.Now()%(10*time.Second) > 5*time.Second // so that checks stop and start again
				for _, ref := range refs {
					if isResting {
						s.Get[components.Position](ref).Walk(space.Point{}, 0)
					} else if roll := random.IntN(10 * s.World.TickRate()); roll == 0 {
						s.Get[components.Position](ref).Teleport(pickPoint())
					} else if roll < 10 {
						s.Get[components.Position](ref).Walk(pickPoint(), 150)
					}
				}
				s.Step()
				stillInvalid := map[[2]ecs.Ref]time.Duration{}
				for _, viewer := range s.Clients {
					origin := s.Get[components.Position](viewer.Ref()).Point()
					for ref, entity := range viewer.Entities {
						checkCount++
						distance := math.Sqrt(float64(origin.DistanceSquared(s.Get[components.Position](ref).Point())))
						pair, layer := [2]ecs.Ref{viewer.Ref(), ref}, entity.Access.Mask.Layer()
						if isValidLayer(layer, distance) {
							continue
						}
						since, known := invalidSince[pair]
						if !known {
							since = s.World.Now() - s.World.Interval()
						}
						stillInvalid[pair] = since
						expect.True(t, s.World.Now()-since < 500*time.Millisecond,
							"%d has %d on layer %d at distance %.0f, invalid for %v", pair[0], ref, layer, distance, s.World.Now()-since)
					}
				}
				invalidSince = stillInvalid
			}
			expect.True(t, checkCount > 3000, "only %d links were checked", checkCount)
		})
	}
}
