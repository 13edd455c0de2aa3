//go:build unix

package node_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/throng-go/throng/internal/arena"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/wire"
)

const (
	// freezeDuration is well over the cluster.timeout that launch sets.
	freezeDuration = 6 * time.Second
	hourInMillis   = 3_600_000
)

func TestFreeze_NATSIsAnOutageThatLosesNothing(t *testing.T) {
	t.Parallel()
	nats, natsProcess := startBrokerProcess(t)
	world, host, gateway := nats.startWorld(), nats.startNode("instances"), nats.startNode("gateway")
	direct, ada := world.join("camera", ""), gateway.join("camera", "")
	away := ada.spawnInInstance(ada.openInstance())

	natsProcess.sendSignal(syscall.SIGSTOP)
	jump := sendCommand(ada, arena.Act, arena.Action{Unit: away, Verb: "jump", At: pit.Area.Min})
	spawned := direct.spawnUnit(middle)
	time.Sleep(freezeDuration)
	expect.True(t, !gateway.isHealthy(), "a gateway without NATS is healthy")
	natsProcess.sendSignal(syscall.SIGCONT)

	expect.NoError(t, ada.waitForReply(jump))
	ada.waitForView(away, spawned)
	ada.waitForField(away, "orders", int64(2))
	expect.Equal(t, len(direct.queryState().Failures), 0)
	for _, p := range []*process{world, host, gateway} {
		p.waitForLog("NATS does not answer")
		p.expectNotLogged("has gone", "lost the world")
	}
}

func TestFreeze_NATSBeyondTheOutageLimitIsBlamed(t *testing.T) {
	t.Parallel()
	nats, natsProcess := startBrokerProcess(t)
	const limit = "--set=cluster.outage_limit=3s"
	world, gateway := nats.startWorld(limit), nats.startNode("gateway", limit)
	ada := gateway.join("camera", "")
	natsProcess.sendSignal(syscall.SIGSTOP)
	ada.waitForClose(wire.CloseTryLater)
	world.waitForLog("cluster.outage_limit, which is 3s")
	gateway.waitForLog("cluster.outage_limit, which is 3s")
	natsProcess.sendSignal(syscall.SIGCONT)
	expect.WaitUntil(t, "the gateway is healthy", gateway.isHealthy)
	expect.Equal(t, gateway.join("camera", ada.self().Token).self().Ref, ada.self().Ref)
}

func TestFreeze_EachSideLogsWhichProcessWasPaused(t *testing.T) {
	t.Parallel()
	for frozenRole, nodeRole := range map[string]string{"gateway": "gateway", "instances": "instances", "world": "gateway"} {
		t.Run(frozenRole, func(t *testing.T) {
			t.Parallel()
			nats := startBroker(t, server.Options{})
			const limit = "--set=cluster.outage_limit=3s" // which the pause exceeds
			world, node := nats.startWorld(limit), nats.startNode(nodeRole, limit)
			world.waitForLog("a node has joined")
			frozen, peer := node, world
			if frozenRole == "world" {
				frozen, peer = world, node
			}
			frozen.sendSignal(syscall.SIGSTOP)
			peer.waitForLog("it was silent for longer than cluster.timeout")
			time.Sleep(time.Second)
			frozen.sendSignal(syscall.SIGCONT)
			frozen.waitForLog(`cause="this process was paused for`)
			frozen.expectNotLogged("out of reach", "it was silent")
			expect.WaitUntil(t, "the node has joined again", func() bool { return node.log.count("joined the world") > 1 && node.isHealthy() })
		})
	}
}

func TestFreeze_PauseDuringATickFailsNoInstance(t *testing.T) {
	t.Parallel()
	world := startProcess(t, "plain", "--set=systems.instances.stall_limit=3s")
	ada := world.join("camera", "")
	unit := ada.spawnInInstance(ada.openInstance())
	expect.NoError(t, ada.runAction(arena.Action{Unit: unit, Verb: "slow_ticks", Count: 200})) // so it is always in a tick
	world.sendSignal(syscall.SIGSTOP)
	time.Sleep(4 * time.Second)
	world.sendSignal(syscall.SIGCONT)
	expect.NoError(t, ada.runAction(arena.Action{Unit: unit, Verb: "uncloak"}))
	expect.Equal(t, len(ada.queryState().Failures), 0)
}

func TestFreeze_WorldWhoseTickNeverEndsIsGone(t *testing.T) {
	t.Parallel()
	nats := startBroker(t, server.Options{})
	nats.startWorld()
	host, gateway := nats.startNode("instances"), nats.startNode("gateway")
	ada := gateway.join("camera", "")
	sendCommand(ada, arena.Act, arena.Action{Unit: ada.spawnUnit(middle), Verb: "hang", Count: hourInMillis})
	ada.waitForClose(wire.CloseTryLater)
	for _, node := range []*process{host, gateway} {
		node.waitForLog("its tick has not ended")
		expect.True(t, !node.isHealthy(), "a node of a stalled world is healthy")
	}

	second := nats.startWorld()
	expect.WaitUntil(t, "the gateway is healthy", gateway.isHealthy)
	gateway.join("camera", "").waitForView(second.join("camera", "").spawnUnit(middle))
}

func TestFreeze_TickThatNeverEndsOnAHostFailsOnlyItsInstance(t *testing.T) {
	t.Parallel()
	nats := startBroker(t, server.Options{})
	world, host := nats.startWorld("--set=systems.instances.stall_limit=2s"), nats.startNode("instances")
	ada := world.join("camera", "")
	stuck, other := ada.spawnInInstance(ada.openInstance()), ada.spawnInInstance(ada.openInstance())
	expect.Error(t, ada.runAction(arena.Action{Unit: stuck, Verb: "hang", Count: hourInMillis}), "instance has failed")
	expect.Contains(t, ada.waitForReturn(stuck).Failures[0], "stall_limit")
	expect.NoError(t, ada.runAction(arena.Action{Unit: other, Verb: "uncloak"}))
	host.stop()
	ada.waitForReturn(stuck, other)
}
