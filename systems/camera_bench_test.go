package systems_test

import (
	"math/rand/v2"
	"testing"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/cputime"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/net/wire"
)

type discardOutbox struct{}

func (discardOutbox) Ready() bool                   { return true }
func (discardOutbox) Send(frame *wire.FrameBuilder) { frame.Message() }

// BenchmarkCameras measures 2,000 cameras over 3,600 moving entities, each of which changes once a
// second, in workloads that the siege demo does not cover.
func BenchmarkCameras(b *testing.B) {
	const cameras, walkers = 2000, 3600
	type workload struct {
		side, spacing          int32 // the side of the populated square; the unused slots between moving entities
		sides, ranked, jumping bool
	}
	for name, config := range map[string]workload{
		"plain":            {side: 2000},
		"scattered slots":  {side: 2000, spacing: 100},
		"all on one spot":  {side: 1},
		"all take sides":   {side: 2000, sides: true},
		"a game's ranking": {side: 2000, ranked: true},
		"all jump":         {side: 2000, jumping: true},
	} {
		b.Run(name, func(b *testing.B) {
			w, random := newTestWorld(b, "world.width=3000", "world.height=3000", "systems.camera.ground_size=1000").World, rand.New(rand.NewPCG(1, 1))
			within := func(side int32) space.Point {
				return newPoint(1500-side/2+random.Int32N(side), 1500-side/2+random.Int32N(side))
			}
			if config.ranked {
				components.RankBy(w, func(s components.Sighting) float32 { return -float32(s.Distance) })
			}
			positions, healths, cameraComponents := make([]*components.Position, walkers), make([]*fixture.Health, walkers), make([]*components.Camera, cameras)
			for i := range walkers {
				positions[i], healths[i] = components.At(within(config.side)), new(fixture.Health)
				w.Spawn(positions[i], healths[i], components.MemberOf(ecs.Ref(1+i%4)))
				for range config.spacing {
					w.Spawn()
				}
			}
			look := func(cameraComponent *components.Camera) {
				box := space.Circle{Center: within(700), Radius: 500}.Bounds()
				square, _ := space.NewTrapezoid([4]space.Point{box.Min, newPoint(box.Max.X, box.Min.Y), box.Max, newPoint(box.Min.X, box.Max.Y)})
				cameraComponent.Look(square)
			}
			for i := range cameraComponents {
				cameraComponents[i] = new(components.Camera)
				look(cameraComponents[i])
				if ref := w.Spawn(cameraComponents[i], new(components.ViewSet), &wire.Recipient{Outbox: discardOutbox{}}); config.sides {
					_ = w.Add(ref, components.MemberOf(ecs.Ref(1+i%4)))
				}
			}
			tick := func() {
				for i := int(w.Tick() % 10); i < walkers; i += 10 {
					healths[i].SetHP(int32(w.Tick()))
					if i%4 == 0 {
						positions[i].Walk(within(config.side), 30)
					}
				}
				for i := 0; config.jumping && i < cameras; i++ {
					look(cameraComponents[i])
				}
				w.Engine().Step(nil)
			}
			for range 30 {
				tick()
			}
			start := cputime.Used()
			for b.Loop() {
				tick()
			}
			b.ReportMetric((cputime.Used()-start).Seconds()*1e6/cameras/float64(b.N), "cpu-µs/camera")
		})
	}
}
