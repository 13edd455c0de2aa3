//go:build unix

package node_test

import (
	"crypto/tls"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/arena"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems/viewcommit"
)

func TestGateway_KilledGatewayClientsResumeOnAnother(t *testing.T) {
	t.Parallel()
	nats := startBroker(t, server.Options{})
	nats.startWorld()
	victim, other := nats.startNode("gateway"), nats.startNode("gateway")
	ada, bob := victim.join("camera", ""), victim.join("avatar", "")
	unit := ada.spawnUnit(middle)
	expect.WaitUntil(t, "the gateway keeps the camera's view", func() bool { return victim.fetchNodeStatus().Cameras == 1 && victim.fetchNodeStatus().Clients == 2 })
	victim.kill()
	adaAgain, bobAgain := other.join("camera", ada.self().Token), other.join("avatar", bob.self().Token)
	expect.Equal(t, adaAgain.self().Ref, ada.self().Ref)
	expect.Equal(t, bobAgain.self().Ref, bob.self().Ref)
	adaAgain.waitForView(unit, bob.self().Ref)
	bobAgain.waitForView(unit)
	expect.NoError(t, adaAgain.runAction(arena.Action{Unit: unit, Verb: "die"}))
	bobAgain.waitForView()

	other.stop()
	adaAgain.waitForClose(wire.CloseShuttingDown)
}

func TestHost_InstancesAreBalancedAndNoUnitIsLost(t *testing.T) {
	t.Parallel()
	nats := startBroker(t, server.Options{})
	world := nats.startWorld()
	victim := nats.startNode("instances")
	ada := world.join("camera", "")
	first := ada.spawnInInstance(ada.openInstance())
	leaving := nats.startNode("instances")
	ada.queryState() // waits one tick, in which the world registers the host
	second := ada.spawnInInstance(ada.openInstance())
	expect.Equal(t, victim.fetchNodeStatus().Instances, 1)
	expect.Equal(t, leaving.fetchNodeStatus().Instances, 1)
	expect.NoError(t, ada.runAction(arena.Action{Unit: first, Verb: "breed", At: middle, Count: 3}))

	victim.kill()
	expect.Contains(t, ada.waitForReturn(first).Failures[0], "cluster.timeout")
	ada.waitForView(first, second)
	ada.waitForField(first, "orders", int64(0))
	leaving.stop()
	expect.Equal(t, ada.waitForReturn(first, second).Failures[1], "")
	ada.waitForField(second, "orders", int64(1)) // a host that stops sends its units home first
}

func TestHost_LateReturnCannotDuplicateAUnit(t *testing.T) {
	t.Parallel()
	nats := startBroker(t, server.Options{})
	world, host := nats.startWorld(), nats.startNode("instances")
	ada := world.join("camera", "")
	unit := ada.spawnInInstance(ada.openInstance())
	expect.NoError(t, host.command.Process.Signal(syscall.SIGSTOP))
	expect.Error(t, ada.runAction(arena.Action{Unit: unit, Verb: "home"}), "instance has failed")
	expect.NoError(t, host.command.Process.Signal(syscall.SIGCONT))
	other := ada.spawnInInstance(ada.openInstance()) // succeeds only once the host has rejoined
	expect.Equal(t, ada.waitForReturn(unit).Away, []uint64{uint64(other)})
	ada.waitForView(unit, other)
	expect.Equal(t, host.fetchNodeStatus().Instances, 1)
}

func TestNATS_ReplicasConvergeAfterRestart(t *testing.T) {
	t.Parallel()
	nats := startBroker(t, server.Options{})
	world := nats.startWorld()
	nats.startNode("instances")
	gateway := nats.startNode("gateway")
	direct, ada, bob := world.join("camera", ""), gateway.join("camera", ""), gateway.join("avatar", "")
	away, victim, rogue := direct.spawnInInstance(direct.openInstance()), direct.spawnUnit(middle), direct.spawnUnit(middle)
	ada.waitForView(bob.self().Ref, away, victim, rogue)

	nats.stop()
	expect.WaitUntil(t, "the gateway is unhealthy", func() bool { return !gateway.isHealthy() })
	waiting := sendCommand(ada, arena.Spawn, arena.SpawnRequest{At: point(5, 5)})
	spawned := direct.spawnUnit(middle)
	direct.waitForField(spawned, "hp", int64(100))
	expect.NoError(t, direct.runAction(arena.Action{Unit: victim, Verb: "die"}))
	expect.NoError(t, direct.runAction(arena.Action{Unit: rogue, Verb: "cloak"}))
	expect.NoError(t, direct.runAction(arena.Action{Unit: rogue, Verb: "strike", Target: spawned}))
	jump := sendCommand(direct, arena.Act, arena.Action{Unit: away, Verb: "jump", At: pit.Area.Min})
	nats.start()

	expect.NoError(t, ada.waitForReply(waiting))
	expect.NoError(t, direct.waitForReply(jump))
	ada.waitForView(bob.self().Ref, away, spawned)
	bob.waitForView(spawned)
	for _, c := range []*player{ada, bob} {
		c.waitForField(spawned, "hp", int64(99))
		c.waitForField(spawned, "rival", ecs.Ref(0))
	}
	ada.waitForDestination(away, pit.Area.Min)
	expect.WaitUntil(t, "the gateway is healthy", gateway.isHealthy)
	state := direct.queryState()
	expect.True(t, gateway.fetchNodeStatus().Resyncs > 0 && len(state.Failures) == 0 && len(state.Home) == 3, "got %+v and %+v", gateway.fetchNodeStatus(), state)
}

func TestWorld_KilledWorldLosesOrDuplicatesNoUnit(t *testing.T) {
	t.Parallel()
	nats, data := startBroker(t, server.Options{}), "--data="+t.TempDir()
	gateway := startProcess(t, "plain", "--role=gateway", "--nats", nats.ClientURL())
	expect.True(t, !gateway.isHealthy(), "a gateway with no world is healthy")
	world := nats.startWorld(data)
	nats.startNode("instances")
	expect.WaitUntil(t, "the gateway is healthy", gateway.isHealthy)
	ada := gateway.join("camera", "")
	instanceRef := ada.openInstance()
	away, back, lost := ada.spawnInInstance(instanceRef), ada.spawnInInstance(instanceRef), ada.spawnInInstance(instanceRef)
	expect.NoError(t, ada.runAction(arena.Action{Unit: back, Verb: "home", At: outside}))
	expect.NoError(t, ada.runAction(arena.Action{Unit: lost, Verb: "die"}))
	expect.NoError(t, ada.runAction(arena.Action{Unit: away, Verb: "cloak"}))
	expect.NoError(t, callCommand(ada, arena.Save, struct{}{}))
	world.kill()

	world = nats.startWorld(data)
	ada.waitForClose(wire.CloseTryLater)
	expect.WaitUntil(t, "the gateway is healthy", gateway.isHealthy)
	ada = gateway.join("camera", ada.self().Token)
	ada.waitForReturn(away, back)
	ada.waitForField(away, "orders", int64(1)) // from the checkpoint taken when back returned
	ada.waitForField(back, "orders", int64(2))

	fresh := ada.spawnInInstance(ada.openInstance())
	world.stop()
	ada.waitForClose(wire.CloseShuttingDown)
	ada = startProcess(t, "plain", data).join("camera", ada.self().Token)
	ada.waitForReturn(away, back, fresh)
	ada.waitForField(fresh, "orders", int64(1))
}

func TestJoin_IncompatibleNodesAreRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	nats := startBroker(t, server.Options{})
	nats.startWorld()
	for role, want := range map[string]string{"gateway": "lacks its type Stray", "instances": "lacks its type Stray", "world": "has a world already"} {
		output, err := newCommand(t, "stray", "--listen=127.0.0.1:0", "--admin=", "--role", role, "--nats", nats.ClientURL()).CombinedOutput()
		expect.True(t, err != nil, "the %s ran", role)
		expect.Contains(t, string(output), want)
	}
}

func TestCredentials_PasswordAndTLSComeFromTheConfig(t *testing.T) {
	t.Parallel()
	site := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	site.Close()
	write := func(name string, content []byte) string {
		path := filepath.Join(t.TempDir(), name)
		expect.NoError(t, os.WriteFile(path, content, 0o600))
		return path
	}
	authority := "--set=cluster.tls_ca=" + write("ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw}))
	password := "--set=cluster.password_file=" + write("password", []byte("\ufeffopen sesame\r\n"))
	nats := startBroker(t, server.Options{Username: "throng", Password: "open sesame", TLSConfig: &tls.Config{Certificates: site.TLS.Certificates}, TLSTimeout: 20, AuthTimeout: 20})
	nats.startWorld(authority, password, "--set=cluster.user=throng")
	nats.startNode("gateway", authority, password, "--set=cluster.user=throng").join("camera", "").waitForView()

	wrongPasswordURL := strings.Replace(nats.ClientURL(), "://", "://throng:hunter2@", 1)
	for want, args := range map[string][]string{"certificate": {password, "--nats", nats.ClientURL()}, "Authorization": {authority, "--nats", wrongPasswordURL}} {
		output, err := newCommand(t, "plain", append(args, "--role=instances")...).CombinedOutput()
		expect.True(t, err != nil && !strings.Contains(string(output), "hunter2"), "it said %s", output)
		expect.Contains(t, string(output), want, "[cluster]")
	}
}

func TestGateway_FollowsWorldSettingsAndRanking(t *testing.T) {
	t.Parallel()
	nats, file := startBroker(t, server.Options{}), filepath.Join(t.TempDir(), "throng.toml")
	expect.NoError(t, os.WriteFile(file, []byte("systems.ranking.enabled = false\nsystems.camera.budget = 2\n"), 0o600))
	startProcess(t, "ranked", "--role=world", "--nats", nats.ClientURL(), "--config", file)
	gateway := nats.startNode("gateway")
	ada := gateway.join("camera", "")
	near, between, far := ada.spawnUnit(point(1075, 1075)), ada.spawnUnit(middle), ada.spawnUnit(point(1240, 1240))
	ada.waitForView(near)
	expect.NoError(t, os.WriteFile(file, []byte("systems.ranking.enabled = false\nsystems.camera.budget = 3\n"), 0o600))
	ada.waitForView(near, between)

	expect.NoError(t, os.WriteFile(file, []byte("systems.camera.budget = 3\n"), 0o600))
	expect.WaitUntil(t, "the world takes the view back", func() bool { return gateway.fetchNodeStatus().Cameras == 0 })
	expect.NoError(t, callCommand(ada, viewcommit.ViewSize, viewcommit.ViewSizeRequest{Size: 2}))
	ada.waitForView(far)
}
