package node_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/arena"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems/viewcommit"
)

// readViews has a timer read the sender's view in every way, and report each result or panic.
var (
	readViews = ecs.NewCommand[struct{}]("read_views", ecs.PerSecond(100))
	viewsRead = ecs.NewEvent[viewReadings]("views_read", ecs.High)
)

type viewReadings struct{ Results []string }

// viewReaderGame leaves cluster.gateway_views at its default. Every player has a camera.
func viewReaderGame() throng.Option {
	return throng.Game("reader", throng.Set("world.width=2000", "world.height=2000"), throng.Instance("pit", func() []throng.Option { return nil }),
		throng.Use("reader", ecs.SetupFunc(func(w *ecs.World) {
			target := w.Spawn(new(arena.Unit), components.At(middle), new(components.Unsaved))
			w.OnAdd(func(ref ecs.Ref, _ *components.Player) { _ = w.Add(ref, new(components.Camera)) })
			readViews.Handle(w, func(from ecs.Ref, _ struct{}) error {
				w.After(time.Millisecond, func() { viewsRead.Emit(w, ecs.To(from), readEveryWay(w, from, target)) })
				return nil
			})
		})))
}

func readEveryWay(w *ecs.World, viewer, target ecs.Ref) (readings viewReadings) {
	camera, _ := w.Get[components.Camera](viewer)
	view, _ := w.Get[components.ViewSet](viewer)
	for _, read := range []func() any{
		func() any { return components.Sees(w, viewer, target) },
		func() any { return view.Has(target) },
		func() any { return view.Len() },
		func() any { return view.Layer(target) },
		func() any { return view.Limit() },
		func() any { return view.Subscribe(target, arena.TagPack) },
		func() any { return view.Subscriptions(target) },
		func() any { return new(camera.Shape()).Corners() == overview },
		func() any { return camera.Layer() },
		func() any { return camera.Budget() },
		func() any { return camera.Clamped() },
	} {
		func() {
			defer func() {
				if cause := recover(); cause != nil {
					readings.Results = append(readings.Results, fmt.Sprint(cause))
				}
			}()
			readings.Results = append(readings.Results, fmt.Sprint(read()))
		}()
	}
	return readings
}

func readViewsThroughGateway(t *testing.T, worldArgs ...string) []string {
	nats := startBroker(t, server.Options{})
	startProcess(t, "reader", append(worldArgs, "--role=world", "--nats", nats.url)...)
	return readViewsAt(nats.startNode("gateway"))
}

func readViewsAt(p *process) []string {
	ada := p.join("camera", "")
	expect.NoError(p.t, callCommand(ada, viewcommit.ViewSize, viewcommit.ViewSizeRequest{Size: 7}))
	ada.waitUntil("the target is in view", func() bool { return len(ada.replica.Entities) == 2 })
	expect.NoError(p.t, callCommand(ada, readViews, struct{}{}))
	expect.WaitUntil(p.t, "the timer has run", func() bool { return len(receivedEvents(ada, viewsRead)) > 0 })
	return receivedEvents(ada, viewsRead)[0].Results
}

func TestViews_GameplayReadsTheSameBehindAGateway(t *testing.T) {
	t.Parallel()
	want := []string{"true", "true", "1", "1", "7", "<nil>", "[pack]", "true", "1", "7", "false"}
	expect.Equal(t, readViewsAt(startProcess(t, "reader")), want)
	expect.Equal(t, readViewsThroughGateway(t), want)
}

func TestViews_ReadingOneThatAGatewayKeepsIsRefused(t *testing.T) {
	t.Parallel()
	for _, result := range readViewsThroughGateway(t, "--set=cluster.gateway_views=true") {
		expect.Contains(t, result, "a gateway keeps that view", "cluster.gateway_views")
	}
}
