package persist

import (
	"context"
	"fmt"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/systems/persist/store"
)

// A ref is allocated only if the store has reserved it, and a restart after a crash skips
// all reserved refs. Each save reserves components.RefGap refs past its last one.

// raiseRefLimit lets the world allocate refs up to limit, which must be durable.
func (b *backend) raiseRefLimit(limit ecs.Ref) {
	b.refLimit = max(b.refLimit, limit)
	b.world.Engine().LimitRefs(b.refLimit, b.reserveRefs)
}

// reserveRefs runs when the reservation is exhausted, after a long store outage or in a
// very large burst. It blocks the tick, for at most stop_timeout.
func (b *backend) reserveRefs(lastNeeded ecs.Ref) error {
	if b.closed {
		return errClosed
	}
	limit := lastNeeded + components.RefGap
	var batch store.Batch
	putJSON(&batch, refLimitKey, limit)
	err := b.runWithTimeout(b.settings.StopTimeout, func(ctx context.Context) error {
		return b.retry(ctx, func() error { return b.write(ctx, &batch) })
	})
	if err != nil {
		return fmt.Errorf("all reserved refs are used, and the store could not reserve more within systems.persist.stop_timeout (%v): %w",
			b.settings.StopTimeout, err)
	}
	b.raiseRefLimit(limit)
	return nil
}
