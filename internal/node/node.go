package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/cluster"
	"github.com/throng-go/throng/systems/instance"
)

// A Node is a gateway or an instance host.
type Node interface {
	net.Acceptor
	// Serve serves one world until the link or ctx ends. It calls reportProgress after each
	// iteration of its loop, which waits for at most maxIdleTime.
	Serve(ctx context.Context, bus *cluster.Bus, world *cluster.Membership, reportProgress func()) error
	// Status may be called from any goroutine.
	Status() Status
}

// Status is a snapshot of a node's counters.
type Status struct {
	Role      string `json:"role"`
	Instances int    `json:"instances"`
	Tick      int64  `json:"tick"`     // the last world tick applied to the mirror
	Entities  int    `json:"entities"` // in the mirror
	Clients   int    `json:"clients"`
	Cameras   int    `json:"cameras"` // clients whose views this gateway computes
	Resyncs   int    `json:"resyncs"` // mirror resynchronizations since the start
}

// String formats the node's status line.
func (s Status) String() string {
	if s.Role == cluster.Instances {
		return fmt.Sprintf("%d instances", s.Instances)
	}
	return fmt.Sprintf("tick %d | %d clients, %d with cameras | %d entities mirrored | %d resyncs", s.Tick, s.Clients, s.Cameras, s.Entities, s.Resyncs)
}

// joinRepeatedly calls serve for one world after another.
func joinRepeatedly(ctx context.Context, bus *cluster.Bus, log *slog.Logger, serve func(*cluster.Membership) error) error {
	for {
		world, err := bus.Join(ctx, componentSchema())
		if err == nil {
			log.Info("joined the world", "game", world.Game, "world", world.Name, "epoch", world.Epoch)
			err = serve(world)
			world.Close(fmt.Sprintf("it has left: %v", err))
		}
		_, refused := errors.AsType[*cluster.Refusal](err)
		switch {
		case errors.Is(err, instance.ErrRolledBack):
			return err
		case ctx.Err() != nil:
			return nil
		case refused || world == nil:
			return err
		}
		log.Warn("lost the world, and will join again", "cause", err)
		time.Sleep(time.Second / 2)
	}
}
