package node_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/hosting"
	"github.com/throng-go/throng/internal/node"
	"github.com/throng-go/throng/internal/watchdog"
	"github.com/throng-go/throng/net/cluster"
)

func blockUntilTestEnds(t *testing.T) error {
	<-t.Context().Done()
	return t.Context().Err()
}

func TestWatchdog_StuckNodeIsUnhealthyAndDroppedAndStillStops(t *testing.T) {
	t.Parallel()
	for role, stuck := range map[string]node.Node{
		cluster.Gateway: &node.Gateway{NewReplicaWorld: func(string, []string) (*ecs.World, func([]string) error, error) {
			return nil, nil, blockUntilTestEnds(t)
		}},
		cluster.Instances: &node.Host{Builder: func(string) (hosting.Builder, error) { return nil, blockUntilTestEnds(t) }},
	} {
		t.Run(role, func(t *testing.T) {
			nats, config, output := startBroker(t, server.Options{}), cluster.DefaultConfig(), new(logBuffer)
			world, log := nats.startWorld(), slog.New(slog.NewTextHandler(output, nil))
			config.Role, config.NATS, config.Timeout = role, nats.url, 2*time.Second
			bus, err := cluster.Connect(config, log)
			expect.NoError(t, err)
			defer bus.Close("the test has ended")
			watched, result := node.Watch(stuck, watchdog.Config{Timeout: time.Second}, log), make(chan error, 1)
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			go func() { result <- watched.Run(ctx, bus) }()

			expect.WaitUntil(t, "the health check names the stall", func() bool {
				healthErr := watched.Health()
				return healthErr != nil && healthErr.Summary == "a tick is stuck"
			})
			expect.Contains(t, output.String(), "blockUntilTestEnds")
			world.waitForLog("its tick has not ended")
			stop()
			expect.Error(t, <-result, "watchdog.timeout")
		})
	}
}
