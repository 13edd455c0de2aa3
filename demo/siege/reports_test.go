package siege_test

import (
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

var enlistmentsByFront = map[string]siege.Enlistment{"siege": {Alliance: 1}, "battlefield": {Alliance: 1, Battlefield: 1}}

func getReport(c *throngtest.Client, index int) *siege.ArmyReport {
	lord, _ := c.Self().Component[siege.Lord]()
	return lord.Reports().At(index)
}

func TestReports_FollowArmiesThatAreOutOfView(t *testing.T) {
	for name, enlistment := range enlistmentsByFront {
		t.Run(name, func(t *testing.T) {
			s := startPeacefulSiege(t)
			c := joinAsLord(t, s, enlistment)
			expectCurrentReports := func() {
				t.Helper()
				for index, ref := range listArmies(c) {
					army, _ := s.World.Shown[siege.Army](ref)
					position, _ := s.World.Shown[components.Position](ref)
					report, point := getReport(c, index), position.Point()
					expect.Equal(t, c.Sees(ref), false)
					expect.Equal(t, report.Troops(), army.Troops())
					expect.Equal(t, report.Order(), army.Order())
					expect.Equal(t, report.X(), point.X/50*50)
					expect.Equal(t, report.Y(), point.Y/50*50)
				}
			}
			expectCurrentReports()
			expect.NoError(t, c.Do(siege.Retreat, siege.RetreatOrder{Army: 1}))
			s.Run(600 * time.Millisecond)
			expect.Equal(t, getReport(c, 1).Order(), siege.Retreating)
			s.Run(70 * time.Second)
			expect.Equal(t, getReport(c, 1).Troops(), 10_000)
			expectCurrentReports()
		})
	}
}

func TestReports_CountEveryLossAndNoRoundChange(t *testing.T) {
	for name, enlistment := range enlistmentsByFront {
		t.Run(name, func(t *testing.T) {
			s := throngtest.NewServer(t, siege.Game(), throng.Set(
				"world.width=10000", "world.height=10000", "systems.land.objects=0", "systems.alliances.lords=20", "systems.battlefields.count=1",
				"systems.battlefields.round=10s", "systems.combat.damage=20000", "instances.battlefield.systems.combat.damage=20000"))
			s.Run(time.Second)
			c := joinAsLord(t, s, enlistment)
			previous, totalLosses := listArmies(c), uint32(0)
			losses := make([]uint32, len(previous))
			for range s.World.Ticks(30 * time.Second) {
				s.Step()
				for index, ref := range listArmies(c) {
					if ref != previous[index] {
						previous[index] = ref
						losses[index]++
						totalLosses++
					}
					expect.Equal(t, getReport(c, index).Losses(), losses[index])
				}
			}
			expect.True(t, totalLosses > 0, "no army fell")
		})
	}
}
