package node_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/internal/arena"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems/camera"
)

// stallReads makes the client stop reading after its next frame, and then request far more data
// than its socket buffers hold.
func (c *player) stallReads(nextFrame func()) (lastRequest uint32, resume func()) {
	c.mutex.Lock()
	resume = sync.OnceFunc(c.mutex.Unlock)
	c.t.Cleanup(resume)
	nextFrame()
	for range 50 {
		lastRequest = sendCommand(c, arena.Query, struct{}{})
	}
	return lastRequest, resume
}

func TestGateway_SlowClientGetsCurrentStateAndStalledClientIsDropped(t *testing.T) {
	t.Parallel()
	nats := startBroker(t, server.Options{})
	// Under the race detector, the tick that spawns 3,000 units can take several seconds.
	const longTimeout = "--set=cluster.timeout=30s"
	world := nats.startWorld(longTimeout)
	gateway := nats.startNode("gateway", longTimeout, "--set=net.send_buffer_bytes=4096", "--set=net.stall_timeout=1h")
	ada, slow := gateway.join("avatar", ""), gateway.join("avatar", "")
	unit := ada.spawnUnit(middle)
	expect.NoError(t, ada.runAction(arena.Action{Unit: unit, Verb: "breed", At: point(5, 5), Count: 3000})) // for Count to list
	slow.waitForField(unit, "hp", int64(100))
	strike := func() { expect.NoError(t, ada.runAction(arena.Action{Unit: unit, Verb: "strike", Target: unit})) }

	request, resume := slow.stallReads(strike)
	before := len(slow.frames)
	const strikes = 40 // each in a tick of its own
	for range strikes {
		strike()
	}
	resume()
	expect.NoError(t, slow.waitForReply(request))
	slow.waitForField(unit, "hp", int64(99-strikes))
	slow.waitUntil("it has had no backlog", func() bool { return len(slow.frames)-before < strikes/2 })

	strict := nats.startNode("gateway", longTimeout, "--set=net.send_buffer_bytes=4096", "--set=net.stall_timeout=500ms")
	stuck, players := strict.join("avatar", ""), func() int { return fetchStatus[throng.Status](world).Players }
	expect.WaitUntil(t, "the world has three players", func() bool { return players() == 3 })
	stuck.waitForField(unit, "hp", int64(99-strikes))
	stuck.stallReads(strike)
	expect.WaitUntil(t, "the stuck one is dropped", func() bool { return players() == 2 && strict.fetchNodeStatus().Clients == 0 })
}

func TestStatus_CountsViewsOfEitherOwner(t *testing.T) {
	t.Parallel()
	nats := startBroker(t, server.Options{})
	world := nats.startWorld()
	gateway := &process{t: t}
	ctx, stop := context.WithCancel(t.Context())
	urls, ended := make(chan string), make(chan error)
	go func() {
		ended <- throng.ServeNode(ctx, func(url string) { urls <- url }, arena.Game(), throng.Logger(slog.New(slog.DiscardHandler)),
			throng.Set("cluster.role=gateway", "cluster.nats="+nats.ClientURL(), "net.listen=127.0.0.1:0"))
	}()
	select {
	case gateway.url = <-urls:
	case err := <-ended:
		t.Fatal(err)
	}
	expect.WaitUntil(t, "the gateway is healthy", gateway.isHealthy)

	ada := gateway.join("camera", "")
	for _, owner := range []string{"the gateway", "the world", "the gateway again"} {
		sendCommand(ada, camera.Look, camera.LookAt(overview)) // refused for an avatar
		unit := ada.spawnUnit(middle)
		ada.waitForField(unit, "hp", int64(100))
		ada.waitUntil("the view counts while "+owner+" keeps it", func() bool {
			return fetchStatus[throng.Status](world).ViewMean == float64(len(ada.replica.Entities))
		})
		expect.NoError(t, callCommand(ada, arena.ToggleCamera, struct{}{}))
	}
	stop()
	expect.NoError(t, <-ended)
}
