//go:build unix

package node_test

import (
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/throng-go/throng/internal/arena"
	"github.com/throng-go/throng/internal/expect"
)

func TestStop_WaitsForInstancesUntilStopTimeout(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name                 string
		hasHost, stopsHost   bool
		closeMillis          int
		stopTimeout          string
		wantExit, wantOrders int
	}{
		{"slow local instance", false, false, 4500, "20s", 0, 2},
		{"slow remote instance", true, false, 4500, "20s", 0, 2},
		{"slow instance of a stopping host", true, true, 4500, "20s", 0, 2},
		{"stuck local instance", false, false, hourInMillis, "2s", 1, 0},
		{"stuck remote instance", true, false, hourInMillis, "2s", 1, 0},
		{"stuck instance of a stopping host", true, true, hourInMillis, "2s", 1, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			nats, data := startBroker(t, server.Options{}), "--data="+t.TempDir()
			world := nats.startNode("world", data, "--set=systems.persist.stop_timeout="+test.stopTimeout, "--set=systems.instances.stall_limit=3s")
			stopping := world
			if test.hasHost {
				host := nats.startNode("instances")
				world.waitForLog("a node has joined")
				if test.stopsHost {
					stopping = host
				}
			}
			ada := world.join("camera", "")
			unit := ada.spawnInInstance(ada.openInstance())
			expect.NoError(t, ada.runAction(arena.Action{Unit: unit, Verb: "delay_close", Count: test.closeMillis}))

			stopping.sendSignal(syscall.SIGTERM)
			expect.Equal(t, stopping.waitForExit(), test.wantExit)
			if test.wantExit != 0 {
				expect.Contains(t, stopping.log.String(), "rolled back", "stop_timeout, which is "+test.stopTimeout)
			}
			if stopping == world {
				ada = startProcess(t, "plain", data).join("camera", ada.self().Token)
			}
			ada.waitForReturn(unit)
			ada.waitForField(unit, "orders", int64(test.wantOrders))
		})
	}
}

func TestStop_HostWhoseUnitsCannotReachTheWorldFails(t *testing.T) {
	t.Parallel()
	nats := startBroker(t, server.Options{})
	world, host := nats.startWorld(), nats.startNode("instances", "--set=systems.persist.stop_timeout=500ms")
	ada := world.join("camera", "")
	ada.spawnInInstance(ada.openInstance())
	nats.stop()
	host.sendSignal(syscall.SIGTERM)
	expect.Equal(t, host.waitForExit(), 1)
	expect.Contains(t, host.log.String(), "rolled back", "stop_timeout, which is 500ms")
}
