package node_test

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/time/rate"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/arena"
	"github.com/throng-go/throng/internal/expect"
)

// expectLargeUnitCrosses sends a unit of many packets to a host and back, and to a gateway's mirror.
func expectLargeUnitCrosses(t *testing.T, ada *player) {
	t.Helper()
	unit := ecs.Ref(queryGame(ada, arena.Spawn, arena.SpawnRequest{At: outside, Cargo: 300 << 10}).Made)
	expect.NoError(t, callCommand(ada, arena.Lend, arena.LendRequest{Unit: unit, Instance: ada.openInstance(), At: middle}))
	ada.waitForDestination(unit, middle)
	expect.NoError(t, ada.runAction(arena.Action{Unit: unit, Verb: "home", At: outside}))
	ada.waitForDestination(unit, outside)
	expect.Equal(t, len(ada.queryState().Failures), 0)
}

func TestMaxPayload_AccountLimitIsRespected(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"64KB", "2KB", "1KB"} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			file := filepath.Join(t.TempDir(), "nats.conf")
			config := "accounts { game { users: [{user: throng, password: secret}], limits { max_payload: " + limit + " } } }\nno_auth_user: throng\n"
			expect.NoError(t, os.WriteFile(file, []byte(config), 0o600))
			options, err := server.ProcessConfigFile(file)
			expect.NoError(t, err)
			nats := startBroker(t, *options)
			nats.startWorld()
			nats.startNode("instances")
			expectLargeUnitCrosses(t, nats.startNode("gateway").join("camera", ""))
		})
	}
}

func TestMaxPayload_LoweredByAReloadLosesNothing(t *testing.T) {
	t.Parallel()
	nats := startBroker(t, server.Options{})
	world, host, gateway := nats.startWorld(), nats.startNode("instances"), nats.startNode("gateway")
	ada := gateway.join("camera", "")
	nats.options.MaxPayload = 2 << 10
	expect.NoError(t, nats.ReloadOptions(nats.options.Clone()))
	unit := ecs.Ref(queryGame(world.join("camera", ""), arena.Spawn, arena.SpawnRequest{At: middle, Cargo: 100 << 10}).Made)
	ada.waitForView(unit)
	expectLargeUnitCrosses(t, ada)
	for _, p := range []*process{world, host} {
		p.waitForLog("reconnected after NATS closed the connection")
	}
	gateway.expectNotLogged("lost the world")
}

func TestMaxPayload_TooLowIsRefused(t *testing.T) {
	t.Parallel()
	nats := startBroker(t, server.Options{MaxPayload: 100})
	output, err := newCommand(t, "plain", "--role=instances", "--nats", nats.url).CombinedOutput()
	expect.Error(t, err, "exit status 1")
	expect.Contains(t, string(output), "max_payload", "at least 1024")
}

func TestCredentials_RotatedPasswordIsUsedToReconnect(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "password")
	expect.NoError(t, os.WriteFile(file, []byte("first password"), 0o600))
	nats := startBroker(t, server.Options{Username: "throng", Password: "first password", AuthTimeout: 20})
	login := []string{"--set=cluster.user=throng", "--set=cluster.password_file=" + file}
	nats.startWorld(login...)
	ada := nats.startNode("gateway", login...).join("avatar", "")
	nats.stop()
	nats.options.Password = "second password"
	expect.NoError(t, os.WriteFile(file, []byte(nats.options.Password), 0o600))
	nats.start()
	ada.waitForView(ada.spawnUnit(middle))
}

// startProxy returns a way to reach NATS that limits and counts the bytes from it.
func (b *broker) startProxy(bytesPerSecond rate.Limit) (proxy *broker, byteCount *atomic.Int64) {
	const bufferSize = 16 << 10
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(b.t, err)
	limiter, byteCount := rate.NewLimiter(bytesPerSecond, bufferSize), new(atomic.Int64)
	var tasks sync.WaitGroup
	forward := func(client net.Conn) {
		defer client.Close()
		upstream, err := net.Dial("tcp", b.Addr().String())
		if err != nil {
			return
		}
		tasks.Go(func() {
			defer upstream.Close()
			_, _ = io.Copy(upstream, client)
		})
		for buffer := make([]byte, bufferSize); err == nil; {
			var count int
			count, err = upstream.Read(buffer)
			byteCount.Add(int64(count))
			if err == nil {
				err = limiter.WaitN(b.t.Context(), count)
			}
			if err == nil {
				_, err = client.Write(buffer[:count])
			}
		}
	}
	tasks.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			tasks.Go(func() { forward(client) })
		}
	})
	b.t.Cleanup(func() {
		listener.Close()
		tasks.Wait()
	})
	return &broker{t: b.t, url: "nats://" + listener.Addr().String()}, byteCount
}

func TestSnapshot_SlowGatewayBecomesReadyWithoutLoadingOthers(t *testing.T) {
	t.Parallel()
	const unitCount, cargoSize = 25, 200 << 10
	const snapshotSize = unitCount * cargoSize
	nats := startBroker(t, server.Options{})
	ada := nats.startWorld().join("camera", "")
	unit := ada.spawnUnit(middle)
	for range unitCount {
		sendCommand(ada, arena.Spawn, arena.SpawnRequest{At: point(5, 5), Cargo: cargoSize})
		sendCommand(ada, arena.Act, arena.Action{Unit: unit, Verb: "breed", At: point(5, 5), Count: 31}) // so each is in a block of its own
	}
	expect.NoError(t, callCommand(ada, arena.Save, struct{}{}))
	fastNATS, fastBytes := nats.startProxy(rate.Inf)
	slowNATS, slowBytes := nats.startProxy(1 << 20)
	fast := fastNATS.startNode("gateway")
	before := fastBytes.Load()

	slow := slowNATS.startNode("gateway")
	slow.join("camera", "").waitForView(unit)
	slow.expectNotLogged("lost the world", "lost NATS")
	expect.True(t, slowBytes.Load() < snapshotSize*5/4, "a snapshot of %d bytes took %d", snapshotSize, slowBytes.Load())
	expect.True(t, fastBytes.Load()-before < snapshotSize/10, "the other gateway was sent %d bytes", fastBytes.Load()-before)
	expect.Equal(t, fast.fetchNodeStatus().Resyncs, 0)
}
