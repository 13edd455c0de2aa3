package siege_test

import (
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems/camera"
	"github.com/throng-go/throng/throngtest"
)

// startSmallSiege starts a siege with few armies on a map no larger than its field, and
// enlists one player.
func startSmallSiege(t *testing.T, settings ...string) (*throngtest.Server, *throngtest.Client) {
	s := throngtest.NewServer(t, siege.Game(), throng.Set(append([]string{
		"world.width=1001", "world.height=1001", "systems.land.objects=50", "systems.alliances.lords=2",
	}, settings...)...))
	c := s.Join("Ada")
	c.Send(camera.Look, camera.LookAt([4]space.Point{{}, {X: 1000}, {X: 1000, Y: 1000}, {Y: 1000}}))
	expect.NoError(t, c.Do(siege.Enlist, siege.Enlistment{Alliance: 1}))
	s.Run(time.Second)
	return s, c
}

func getArmy(s *throngtest.Server, c *throngtest.Client, number int) (ecs.Ref, *siege.Army, *components.Position) {
	lord, _ := c.Self().Component[siege.Lord]()
	ref := lord.Armies().At(number)
	return ref, s.Get[siege.Army](ref), s.Get[components.Position](ref)
}

func clearTerrain(s *throngtest.Server) *components.Terrain {
	ground := s.World.Resource[components.Terrain]()
	ground.Fill(s.World.Bounds(), terrain.Open)
	return ground
}

func TestEnlist_LordOwnsFiveArmiesUntilDeleted(t *testing.T) {
	s, c := startSmallSiege(t, "systems.combat.enabled=false", "systems.alliances.extra_lords=0")
	for number := range 5 {
		ref, _, _ := getArmy(s, c, number)
		expect.Equal(t, s.Get[components.Owner](ref).Avatar(), c.Ref())
	}
	expect.Error(t, c.Do(siege.Enlist, siege.Enlistment{}), "enlisted already")
	expect.Error(t, c.Do(siege.Retreat, siege.RetreatOrder{Army: 5}), "0 to 4")

	second, third := s.Join("Bob"), s.Join("Cy")
	expect.NoError(t, second.Do(siege.Enlist, siege.Enlistment{Alliance: 1}))
	expect.Error(t, third.Do(siege.Enlist, siege.Enlistment{Alliance: 1}), "no room")
	expect.Error(t, third.Do(siege.March, siege.MarchOrder{}), "enlist first")
	s.World.Destroy(second.Ref())
	s.Run(time.Second)
	expect.NoError(t, third.Do(siege.Enlist, siege.Enlistment{Alliance: 1}))
}

func TestOrders_MarchAvoidsWallsAndRejectsUnreachableGoal(t *testing.T) {
	s, c := startSmallSiege(t, "systems.combat.enabled=false", "systems.tactics.enabled=false")
	_, army, position := getArmy(s, c, 0)
	clearTerrain(s).Fill(space.Rect{Min: space.Point{X: 140, Y: 60}, Max: space.Point{X: 150, Y: 140}}, terrain.Wall)
	position.Teleport(space.Point{X: 100, Y: 100})
	expect.Error(t, c.Do(siege.March, siege.MarchOrder{To: space.Point{X: 145, Y: 100}}), "unreachable")
	expect.Error(t, c.Do(siege.March, siege.MarchOrder{To: space.Point{X: -1}}), "off the map")
	goal := space.Point{X: 200, Y: 100}
	expect.NoError(t, c.Do(siege.March, siege.MarchOrder{To: goal}))
	s.Run(8 * time.Second)
	expect.Equal(t, position.Point(), goal)
	expect.Equal(t, army.Order(), siege.AtWill)
}

func TestOrders_AttackDestroysTargetWhichIsReplaced(t *testing.T) {
	s, c := startSmallSiege(t)
	clearTerrain(s)
	attacker, army, position := getArmy(s, c, 0)
	friend, _, _ := getArmy(s, c, 1)
	expect.Error(t, c.Do(siege.Attack, siege.AttackOrder{Target: friend}), "no such enemy")
	s.Run(time.Second)
	for target, other := range s.World.Each[siege.Army]() {
		if other.Alliance() == 2 && c.Sees(target) {
			other.SetTroops(1)
			army.SetTroops(10_000)
			position.Teleport(s.Get[components.Position](target).Point())
			expect.NoError(t, c.Do(siege.Attack, siege.AttackOrder{Target: target}))
			s.Run(15 * time.Second)
			expect.True(t, !s.World.Alive(target) && s.World.Alive(attacker), "the target survived, or the attacker fell")
			break
		}
	}
	armies := 0
	for range s.World.Each[siege.Army]() {
		armies++
	}
	expect.Equal(t, armies, 4*2*5)
	expect.True(t, len(c.Events(siege.Fell)) > 0 && len(c.Events(siege.Hit)) > 0, "the lord received no Fell or no Hit event")
}

func TestOrders_RetreatRestoresTroopsAtCamp(t *testing.T) {
	s, c := startSmallSiege(t, "systems.combat.enabled=false")
	clearTerrain(s)
	_, army, position := getArmy(s, c, 0)
	army.SetTroops(5)
	position.Teleport(space.Point{X: 100, Y: 100})
	expect.NoError(t, c.Do(siege.Retreat, siege.RetreatOrder{}))
	for range 100 {
		if army.Order() == siege.Retreating {
			s.Step()
		}
	}
	expect.Equal(t, position.Point(), space.Point{})
	expect.Equal(t, army.Troops(), 10_000)
}
