package node

import (
	"context"
	"log/slog"
	"time"

	"github.com/throng-go/throng/internal/watchdog"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/cluster"
)

// maxIdleTime is the longest that a node's loop waits between steps.
const maxIdleTime = 50 * time.Millisecond

// A Watched node fails its health check, and is dropped by the world, while its loop is stuck.
type Watched struct {
	Node
	watchdog *watchdog.Watchdog
	log      *slog.Logger
}

// Watch puts a node under a watchdog.
func Watch(n Node, config watchdog.Config, log *slog.Logger) *Watched {
	role := n.Status().Role
	return &Watched{n, watchdog.New(config, log, func() string { return "(" + role + ")" }), log}
}

// Health implements net.Acceptor.
func (w *Watched) Health() *net.HealthError {
	if err := w.watchdog.Err(); err != nil {
		return &net.HealthError{Summary: "a tick is stuck", Cause: err}
	}
	return w.Node.Health()
}

// Run serves one world after another, until the context ends or a world refuses the node.
// It also returns an error if the loop is stuck then, or if stopping loses an instance's state.
func (w *Watched) Run(ctx context.Context, bus *cluster.Bus) error {
	reportProgress := func() {
		w.watchdog.End()
		w.watchdog.Begin()
		bus.KeepAlive(maxIdleTime)
	}
	_, err := w.watchdog.Run(ctx, func() error {
		return joinRepeatedly(ctx, bus, w.log, func(world *cluster.Membership) error {
			w.watchdog.Begin()
			defer w.watchdog.End()
			reportProgress()
			return w.Serve(ctx, bus, world, reportProgress)
		})
	})
	return err
}
