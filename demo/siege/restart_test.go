package siege_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

func TestSaving_BattleContinuesAfterRestart(t *testing.T) {
	data := throngtest.Data(t)
	start := func() *throngtest.Server {
		return throngtest.NewServer(t, siege.Game(), data, throng.Set(
			"world.width=300", "world.height=300", "systems.land.objects=50", "systems.alliances.lords=2", "systems.combat.damage=2000"))
	}
	captureArmies := func(s *throngtest.Server) map[ecs.Ref][3]int32 {
		all := map[ecs.Ref][3]int32{}
		for ref, has := range s.World.Each2[siege.Army, components.Position]() {
			all[ref] = [3]int32{has.A.Troops(), has.B.Point().X, has.B.Point().Y}
		}
		return all
	}
	first := start()
	bob, ada := first.Join("Bob"), first.Join("Ada")
	for _, lord := range []*throngtest.Client{bob, ada} {
		expect.NoError(t, lord.Do(siege.Enlist, siege.Enlistment{Alliance: 2}))
	}
	first.Run(10 * time.Second)
	first.Stop()

	second := start()
	expect.Equal(t, captureArmies(second), captureArmies(first))
	expect.Equal(t, second.World.Len(), first.World.Len())
	ada = second.Rejoin(ada)
	expect.NoError(t, second.Join("Cy").Do(siege.Enlist, siege.Enlistment{Alliance: 2})) // adds a seat
	expect.NoError(t, second.Rejoin(bob).Do(siege.Retreat, siege.RetreatOrder{}))

	lastRef := second.World.Engine().LastRef()
	second.Run(20 * time.Second)
	expect.True(t, second.World.Engine().LastRef() > lastRef, "no army has fallen")
	expect.Equal(t, len(captureArmies(second)), 45)
	for _, army := range second.Get[siege.Lord](ada.Ref()).Armies().All() {
		expect.Equal(t, second.Get[siege.Army](army).Lord(), "B2")
		expect.Equal(t, second.Get[components.Owner](army).Avatar(), ada.Ref())
		expect.Equal(t, second.Get[components.Team](army).ID(), second.Get[components.Team](ada.Ref()).ID())
	}
}

func TestSettings_CreationOnlyKeysAreReportedAsIgnored(t *testing.T) {
	data := throngtest.Data(t)
	startPeacefulSiege(t, data).Stop()
	s := startPeacefulSiege(t, data)
	result, err := s.Reload("systems.alliances.lords=3", "systems.land.objects=51", "systems.alliances.extra_lords=1")
	expect.NoError(t, err)
	expect.Equal(t, len(result.Ignored), 2)
	expect.Contains(t, fmt.Sprint(result.Ignored), "systems.alliances.lords", "created with 2;", "systems.land.objects", "created with 50;")
	expect.Equal(t, len(result.NeedRestart), 0)
	expect.Equal(t, len(result.Applied), 1)
	expect.Equal(t, len(result.Unconfirmed), 0)
}
