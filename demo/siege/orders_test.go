package siege_test

import (
	"math"
	"testing"
	"time"

	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
)

func TestOrders_EveryArmyTakesAnOrderInEveryTick(t *testing.T) {
	s, c := startSmallSiege(t, "systems.combat.enabled=false")
	clearTerrain(s)
	var requestIDs []uint32
	for click := range int32(30) {
		for army := range uint8(5) {
			requestIDs = append(requestIDs, c.Send(siege.March, siege.MarchOrder{Army: army, To: space.Point{X: 10 * click}}))
		}
		s.Step()
	}
	for _, id := range requestIDs {
		expect.NoError(t, c.Reply(id))
	}
}

func TestOrders_ApproachStopsShortOfWallsAndMapEdges(t *testing.T) {
	s, c := startSmallSiege(t, "systems.combat.enabled=false", "systems.tactics.enabled=false")
	clearTerrain(s).Fill(space.Rect{Min: space.Point{X: 200, Y: 60}, Max: space.Point{X: 299, Y: 139}}, terrain.Wall)
	_, _, position := getArmy(s, c, 0)
	for goal, want := range map[space.Point]space.Rect{
		{X: 260, Y: 100}:           {Min: space.Point{X: 180, Y: 100}, Max: space.Point{X: 199, Y: 100}},
		{X: math.MinInt32, Y: 100}: {Min: space.Point{Y: 100}, Max: space.Point{Y: 100}},
		{X: 123, Y: 45}:            {Min: space.Point{X: 123, Y: 45}, Max: space.Point{X: 123, Y: 45}},
	} {
		position.Teleport(space.Point{X: 100, Y: 100})
		expect.NoError(t, c.Do(siege.March, siege.MarchOrder{To: goal, Approach: true}))
		s.Run(5 * time.Second)
		expect.True(t, want.Contains(position.Point()), "a march to %v ended at %v, want within %v", goal, position.Point(), want)
	}
}
