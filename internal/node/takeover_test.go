//go:build unix

package node_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/throng-go/throng/internal/arena"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems/persist/storetest"
)

func TestTakeover_OvertakenWorldExitsAndNodesFollowItsSuccessor(t *testing.T) {
	t.Parallel()
	database := storetest.StartPostgres(t)
	nats, data := startBroker(t, server.Options{}), "--set=data.url="+database.URL
	first := nats.startWorld(data)
	gateway := nats.startNode("gateway", "--set=cluster.timeout=10m") // so only the epoch can move it
	nats.startNode("instances", "--set=cluster.timeout=10m")
	direct, ada := first.join("camera", ""), gateway.join("camera", "")
	unit := ada.spawnUnit(middle)
	expect.NoError(t, callCommand(ada, arena.Save, struct{}{}))

	first.sendSignal(syscall.SIGSTOP)
	admin, err := pgx.Connect(t.Context(), database.URL)
	expect.NoError(t, err)
	defer admin.Close(t.Context())
	_, err = admin.Exec(t.Context(), `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`)
	expect.NoError(t, err)
	second := nats.startWorld(data)
	ada.waitForClose(wire.CloseTryLater)
	gateway.waitForLog("overtaken")

	first.sendSignal(syscall.SIGCONT)
	late := nats.startNode("gateway")
	expect.Equal(t, first.waitForExit(), 1)
	direct.waitUntil("the overtaken world has closed its player", func() bool { return direct.readErr != nil })
	expect.WaitUntil(t, "the gateway is healthy", gateway.isHealthy)
	fresh := second.join("camera", "").spawnUnit(middle)
	late.join("camera", "").waitForView(unit, fresh)
	gateway.join("camera", ada.self().Token).spawnInInstance(late.join("camera", "").openInstance())
}

func TestTakeover_SecondWorldIsRefusedAndDisturbsNothing(t *testing.T) {
	t.Parallel()
	nats, data, copied := startBroker(t, server.Options{}), t.TempDir(), t.TempDir()
	nats.startWorld("--data=" + data).stop()
	expect.NoError(t, os.CopyFS(copied, os.DirFS(data)))
	nats.startWorld("--data=" + data)
	gateway := nats.startNode("gateway")
	ada := gateway.join("camera", "")
	for directory, want := range map[string]string{"": "does not share", t.TempDir(): "does not share", copied: "only a copy"} {
		output, err := newCommand(t, "plain", "--listen=127.0.0.1:0", "--admin=", "--role=world", "--nats", nats.url, "--data="+directory).CombinedOutput()
		expect.Error(t, err, "exit status 1")
		expect.Contains(t, string(output), "has a world already", want, "cluster.name")
	}
	ada.waitForView(ada.spawnUnit(middle))
	gateway.expectNotLogged("lost the world")
}

func TestTakeover_WorldWithNoStoreReplacesADeadOne(t *testing.T) {
	t.Parallel()
	nats := startBroker(t, server.Options{})
	first, gateway := nats.startWorld("--data="), nats.startNode("gateway")
	ada := gateway.join("camera", "")
	first.kill()
	second := nats.startWorld("--data=")
	ada.waitForClose(wire.CloseTryLater)
	expect.WaitUntil(t, "the gateway is healthy", gateway.isHealthy)
	gateway.join("camera", "").waitForView(second.join("camera", "").spawnUnit(middle))
}

func TestTakeover_FrozenWorldIsReplacedAndExitsWhenResumed(t *testing.T) {
	t.Parallel()
	nats := startBroker(t, server.Options{})
	first := nats.startWorld()
	first.sendSignal(syscall.SIGSTOP)
	second := nats.startWorld()
	first.sendSignal(syscall.SIGCONT)
	gateway := nats.startNode("gateway")
	expect.Equal(t, first.waitForExit(), 1)
	expect.Contains(t, first.log.String(), "overtaken")
	gateway.join("camera", "").waitForView(second.join("camera", "").spawnUnit(middle))
}
