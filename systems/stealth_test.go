package systems_test

import (
	"bytes"
	"encoding/binary"
	"testing"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/systems/broadcast"
	"github.com/throng-go/throng/throngtest"
)

// A stealthScenario has a cloaked attacker next to its target, observed by an enemy camera, an
// enemy avatar and an allied camera.
type stealthScenario struct {
	testWorld
	attacker, target ecs.Ref
	enemies          []*throngtest.Client
	ally             *throngtest.Client
}

const attackerTeam, enemyTeam = 7, 8

func newStealthScenario(t *testing.T) stealthScenario {
	a := stealthScenario{testWorld: newTestWorld(t)}
	a.enemies, a.ally = []*throngtest.Client{a.joinCamera(t, 380), a.joinAt(newPoint(900, 750))}, a.joinCamera(t, 380)
	a.Add(a.ally.Ref(), components.MemberOf(attackerTeam))
	for _, enemy := range a.enemies {
		a.Add(enemy.Ref(), components.MemberOf(enemyTeam))
	}
	for a.attacker < 70_000 { // a ref that encodes to five bytes cannot match other data by accident
		a.World.Destroy(a.attacker)
		a.attacker = a.World.Spawn()
	}
	army := new(fixture.Army)
	army.SetBanner("the attacker's banner")
	a.Add(a.attacker, army)
	a.Add(a.attacker, components.At(center))
	a.Add(a.attacker, components.Cloaked())
	a.Add(a.attacker, components.MemberOf(attackerTeam))
	a.target = a.World.Spawn(components.At(center), new(fixture.Army))
	a.Run(time.Second)
	return a
}

func (a stealthScenario) wasAttackerSentTo(c *throngtest.Client) bool {
	for _, frame := range c.Frames {
		if bytes.Contains(frame.Bytes, binary.BigEndian.AppendUint32(nil, uint32(a.attacker))) || bytes.Contains(frame.Bytes, []byte("attacker")) {
			return true
		}
	}
	return false
}

func (a stealthScenario) runAndCheckEnemyViews() [2]bool {
	a.Run(time.Second)
	return [2]bool{a.enemies[0].Sees(a.attacker), a.enemies[1].Sees(a.attacker)}
}

func TestStealth_HiddenAttackerIsAbsentFromFramesEvenOnDeath(t *testing.T) {
	a := newStealthScenario(t)
	a.Server.Get[fixture.Army](a.target).SetTarget(a.attacker)
	a.position(a.attacker).Walk(newPoint(1020, 750), 50)
	strike := func() {
		hitEvent.Emit(a.World, ecs.Around(a.target), hitPayload{a.attacker, a.target, ecs.FarRef(a.attacker)})
		hitEvent.Emit(a.World, ecs.Around(a.attacker), hitPayload{})
	}
	strike()
	a.Run(time.Second)
	strike()
	a.World.Destroy(a.attacker)
	a.Run(3 * time.Second)
	a.enemies = append(a.enemies, a.joinCamera(t, 380))

	for i, enemy := range a.enemies {
		expect.True(t, enemy.Sees(a.target) && !a.wasAttackerSentTo(enemy), "enemy %d received data of the hidden attacker", i)
	}
	expect.Equal(t, a.enemies[0].Events(hitEvent), []hitPayload{{To: a.target}, {To: a.target}})
	expect.Equal(t, a.enemies[1].Events(hitEvent), []hitPayload{{To: a.target}, {To: a.target}})
	expect.Equal(t, a.ally.Events(hitEvent)[:2], []hitPayload{{a.attacker, a.target, ecs.FarRef(a.attacker)}, {}})
	expect.True(t, a.wasAttackerSentTo(a.ally), "the ally received no data of the attacker, so the test cannot detect a leak")

	a.Server.Get[fixture.Army](a.target).SetTarget(0)
	a.Run(time.Second)
	expect.True(t, !a.World.Resource[components.VisibilityIndex]().AnyHidden(), "the destroyed attacker's tombstone was never released")
}

func TestStealth_QueriesAboutHiddenUnitRevealNothing(t *testing.T) {
	a := newStealthScenario(t)
	for _, enemy := range a.enemies {
		expect.Error(t, enemy.Do(broadcast.Subscribe, broadcast.Subscription{Ref: a.attacker, Tag: fixture.TagDiary}), "not in view")
		expect.Equal(t, components.Sees(a.World, enemy.Ref(), a.attacker), false)
		expect.Equal(t, components.IsHidden(a.World, a.attacker, enemy.Ref()), true)
	}
}

func TestStealth_RefIsMaskedWhileUnitIsCloaked(t *testing.T) {
	a := newStealthScenario(t)
	a.Server.Get[fixture.Army](a.target).SetTarget(a.attacker)
	for _, want := range []ecs.Ref{0, a.attacker, 0} {
		a.Server.Get[components.Stealth](a.attacker).SetCloaked(want == 0)
		a.Step()
		for _, enemy := range a.enemies {
			expect.Equal(t, enemy.Entities[a.target].Get("Army", "target"), any(want))
			expect.True(t, want != 0 || !enemy.Sees(a.attacker), "the attacker is still in view in the tick in which it cloaked")
		}
		expect.Equal(t, a.ally.Entities[a.target].Get("Army", "target"), any(a.attacker))
	}
}

func TestStealth_DetectorOrSharedBushReveals(t *testing.T) {
	a, hidden, seen := newStealthScenario(t), [2]bool{}, [2]bool{true, true}
	scout := a.World.Spawn(components.At(newPoint(1100, 750)), components.MemberOf(enemyTeam), components.Detecting(60))
	expect.Equal(t, a.runAndCheckEnemyViews(), hidden)
	a.position(scout).Walk(newPoint(1060, 750), 100)
	expect.Equal(t, a.runAndCheckEnemyViews(), seen)

	a.World.Remove[components.Detector](scout)
	worldTerrain := a.World.Resource[components.Terrain]()
	worldTerrain.Fill(space.Rect{Min: center, Max: newPoint(1060, 750)}, terrain.Bush)
	expect.Equal(t, a.runAndCheckEnemyViews(), hidden) // sharing a bush does not reveal a cloaked unit
	a.Server.Get[components.Stealth](a.attacker).SetCloaked(false)
	expect.Equal(t, a.runAndCheckEnemyViews(), seen)
	worldTerrain.Fill(space.Rect{Min: newPoint(1030, 750), Max: newPoint(1030, 750)}, terrain.Open) // now there are two bushes
	expect.Equal(t, a.runAndCheckEnemyViews(), hidden)
	a.position(a.attacker).Walk(newPoint(1000, 850), 200)
	expect.Equal(t, a.runAndCheckEnemyViews(), seen)
}

func TestStealth_HideByOverridesBuiltInRule(t *testing.T) {
	a, night := newStealthScenario(t), true
	components.HideBy(a.World, func(_ ecs.Ref, veil *components.Veil) {
		veil.Hidden, veil.Seers = night, append(veil.Seers, a.enemies[1].Ref())
	})
	expect.Equal(t, a.runAndCheckEnemyViews(), [2]bool{false, true})
	night = false
	expect.Equal(t, a.runAndCheckEnemyViews(), [2]bool{true, true})
}

func TestStealth_CloakedAvatarStillSeesOthers(t *testing.T) {
	s := newTestWorld(t)
	players := s.JoinAt(center, center)
	s.Add(players[0].Ref(), components.Cloaked())
	s.Step()
	expect.Equal(t, players[0].Sees(players[1].Ref()), true)
	expect.Equal(t, players[1].Sees(players[0].Ref()), false)
	expect.True(t, s.view(players[1].Ref()).Has(players[0].Ref()), "the link is not symmetric")
}
