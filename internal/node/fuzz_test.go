package node_test

import (
	"log/slog"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/arena"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/mirror"
	"github.com/throng-go/throng/internal/node"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems"
)

// A pairFixture is a gateway and a world with two logged-in clients: a camera and an avatar.
type pairFixture struct {
	*node.Pair
	server     *throng.Server
	source     *mirror.Source
	camera     func(message []byte)
	ups, downs [][]byte
}

func (d *pairFixture) Setup(w *ecs.World) { d.source = mirror.NewSource(w) }
func (d *pairFixture) Update(*ecs.World)  { d.FeedUpdate(d.source) }

func newPairFixture(t testing.TB) *pairFixture {
	logger := slog.New(slog.DiscardHandler)
	d, world := new(pairFixture), node.NewWorld(nil, func() bool { return true }, logger)
	late := []ecs.Rule{ecs.After("lod"), ecs.Before("broadcast")}
	var err error
	d.server, err = throng.NewServer(arena.Game(), throng.Logger(logger), throng.Use("cluster", world, late...), throng.Use("feed", d, late...))
	expect.NoError(t, err)
	replica := ecs.NewWorld(ecs.Config{Width: 2000, Height: 2000, TickRate: 10, Workers: 1}, logger)
	replica.Resource[components.Views]()
	expect.NoError(t, replica.Engine().Install(systems.ForGateway()))
	d.Pair = node.NewPair(world, d.server.Hub(), replica)
	d.runRoundTrip(t)
	d.camera = d.NewClient()
	d.camera(encodeRequest(t, "hello", map[string]any{"version": wire.Version, "name": "camera"}))
	d.NewClient()(encodeRequest(t, "hello", map[string]any{"version": wire.Version, "name": "avatar"}))
	d.runRoundTrip(t)
	d.runRoundTrip(t)
	_, kept := d.CountCameras()
	expect.Equal(t, kept, 1)
	return d
}

func encodeRequest(t testing.TB, name string, payload any) []byte {
	message, err := msgpack.Marshal([]any{name, payload, 1})
	expect.NoError(t, err)
	return message
}

func (d *pairFixture) runRoundTrip(t testing.TB) {
	up := d.TakeUpstream()
	expect.NoError(t, d.DeliverToWorld(up))
	d.server.Step()
	down := d.TakeBatch()
	expect.NoError(t, d.DeliverToGateway(down))
	d.ups, d.downs = append(d.ups, up), append(d.downs, down)
}

// recordTraffic hands the view over and back, so that the recorded messages cover most record
// types.
func recordTraffic(f *testing.F) *pairFixture {
	d := newPairFixture(f)
	for _, command := range []string{"count", "morph", "morph"} {
		d.camera(encodeRequest(f, command, nil))
		for range 4 {
			d.runRoundTrip(f)
		}
	}
	return d
}

func FuzzMessagesFromAGateway(f *testing.F) {
	for _, message := range recordTraffic(f).ups {
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		d := newPairFixture(t)
		_ = d.DeliverToWorld(message)
		d.server.Step()
		d.Disconnect()
		d.server.Step()
		expect.Equal(t, d.server.Hub().Players(), 0)
		expect.Equal(t, d.server.World().Engine().Panics(), 0)
	})
}

func FuzzBatchesFromTheWorld(f *testing.F) {
	for _, batch := range recordTraffic(f).downs {
		f.Add(batch)
	}
	f.Fuzz(func(t *testing.T, batch []byte) {
		d := newPairFixture(t)
		if d.DeliverToGateway(batch) == nil {
			d.camera(encodeRequest(t, "view_size", map[string]any{"size": 5}))
			d.runRoundTrip(t)
			counted, kept := d.CountCameras()
			expect.Equal(t, counted, kept)
		}
	})
}
