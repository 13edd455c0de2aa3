package pathfinding_test

import (
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/internal/expect"
)

func TestMarch_RestartsWhenPathfindingIsToggled(t *testing.T) {
	f := newWalledWorld(t, throng.Set("systems.pathfinding.enabled=false"))
	routed := f.spawnMarcher(west, east)
	f.Run(time.Second)
	f.Set("systems.pathfinding.enabled=true")
	f.runMarch(routed)
	f.expectArrival(routed, east)

	straight := f.spawnMarcher(west, east)
	f.Run(time.Second / 2)
	f.Set("systems.pathfinding.enabled=false")
	f.Step()
	expect.Equal(t, straight.Path().To, east)
	f.Run(5 * time.Second)
	f.expectArrival(straight, east)
}

func TestMarch_ResumesAfterMovementIsReenabled(t *testing.T) {
	f := newWalledWorld(t)
	u := f.spawnMarcher(west, east)
	for range 4 {
		f.Run(time.Second)
		f.Set("systems.movement.enabled=false")
		f.Run(time.Second / 2)
		f.Set("systems.movement.enabled=true")
	}
	f.runMarch(u)
	f.expectArrival(u, east)
}
