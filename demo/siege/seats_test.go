package siege_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/throngtest"
)

// peacefulSettings describe a small siege with one battlefield, in which no army moves or falls.
var peacefulSettings = []string{
	"world.width=10000", "world.height=10000", "systems.land.objects=50", "systems.alliances.lords=2", "systems.battlefields.count=1",
	"systems.combat.enabled=false", "systems.tactics.enabled=false",
	"instances.battlefield.systems.combat.enabled=false", "instances.battlefield.systems.tactics.enabled=false",
}

// startPeacefulSiege returns once the battlefield's first round has begun.
func startPeacefulSiege(t *testing.T, options ...throng.Option) *throngtest.Server {
	s := throngtest.NewServer(t, append([]throng.Option{siege.Game(), throng.Set(peacefulSettings...)}, options...)...)
	s.Run(time.Second)
	return s
}

func joinAsLord(t *testing.T, s *throngtest.Server, enlistment siege.Enlistment) *throngtest.Client {
	t.Helper()
	c := s.Join("")
	expect.NoError(t, c.Do(siege.Enlist, enlistment))
	return c
}

// listArmies returns the armies that the client is told it commands.
func listArmies(c *throngtest.Client) (armies []ecs.Ref) {
	if lord, enlisted := c.Self().Component[siege.Lord](); enlisted {
		for _, army := range lord.Armies().All() {
			armies = append(armies, army)
		}
	}
	return armies
}

// expectExclusiveArmies checks that every lord's armies exist, belong to that lord, and
// take orders. It returns the number of lords.
func expectExclusiveArmies(t *testing.T, s *throngtest.Server, clients ...*throngtest.Client) (lordCount int) {
	t.Helper()
	s.Run(time.Second)
	for _, c := range clients {
		armies := listArmies(c)
		for _, army := range armies {
			owner, exists := s.World.Shown[components.Owner](army)
			expect.True(t, exists && owner.Avatar() == c.Ref(), "army %d of lord %d has owner %v", army, c.Ref(), owner)
		}
		if len(armies) > 0 {
			lordCount++
			expect.NoError(t, c.Do(siege.Retreat, siege.RetreatOrder{}))
		}
	}
	return lordCount
}

// A botLink runs a bot's script on an in-memory client.
type botLink struct{ client *throngtest.Client }

func (l botLink) Request(name string, payload any) { l.client.Request(name, payload) }
func (botLink) Position() space.Point              { return space.Point{} }
func (botLink) IsChecked() bool                    { return false }
func (botLink) Foe(*rand.Rand) ecs.Ref             { return 0 }

// joinBots logs in count bots of the siege's workload, and runs each one's first step.
func joinBots(s *throngtest.Server, count int) []*throngtest.Client {
	crowd, clients := bot.NewCrowd(siege.Spectators, count, 1), make([]*throngtest.Client, count)
	for i := range clients {
		clients[i] = s.Join(bot.Name(i))
		crowd.Join(i, clients[i].Ref(), &clients[i].Welcome.Game, botLink{clients[i]})
	}
	crowd.Step(0, count, 0)
	s.Step()
	return clients
}

func TestSeats_LordKeepsArmiesAcrossLogoutAndRestart(t *testing.T) {
	for name, enlistment := range enlistmentsByFront {
		t.Run(name, func(t *testing.T) {
			data := throngtest.Data(t)
			s := startPeacefulSiege(t, data)
			ada := joinAsLord(t, s, enlistment)
			want := listArmies(ada)
			for _, restart := range []bool{true, false} {
				ada.Leave()
				s.Run(time.Second)
				if restart {
					s.Stop()
					s = startPeacefulSiege(t, data)
				}
				others := append(joinBots(s, 10), joinAsLord(t, s, enlistment))
				ada = s.Rejoin(ada)
				expect.Equal(t, listArmies(ada), want)
				expectExclusiveArmies(t, s, append(others, ada)...)
			}
		})
	}
}

func TestSeats_VisitorPlaysWhileBotsKeepTheirWorkload(t *testing.T) {
	const initialSeats = 8
	data := throngtest.Data(t)
	for run := range 3 { // every run's bots are new guests
		s := startPeacefulSiege(t, data, throng.Set("systems.battlefields.count=0"))
		bots := joinBots(s, initialSeats+4)
		visitor := joinAsLord(t, s, siege.Enlistment{Alliance: 2})
		expect.Equal(t, expectExclusiveArmies(t, s, visitor), 1)
		expect.Equal(t, expectExclusiveArmies(t, s, bots...), initialSeats)
		expect.Equal(t, len(maps.Collect(s.World.Each[siege.Army]())), 5*(initialSeats+run+1))
		s.Stop()
	}
}

func TestSeats_VisitorJoinsFullBattlefieldMidRound(t *testing.T) {
	s := startPeacefulSiege(t)
	var lords []*throngtest.Client
	for range 21 {
		lords = append(lords, joinAsLord(t, s, siege.Enlistment{Alliance: 3, Battlefield: 1}))
	}
	expect.Equal(t, expectExclusiveArmies(t, s, lords...), len(lords))
	expect.True(t, !slices.ContainsFunc(listArmies(lords[20]), s.World.Alive), "the added seat's armies were not lent to the battlefield")
}

func TestSeats_ReleasedWhenOwnerCannotReturn(t *testing.T) {
	const limit = "systems.alliances.extra_lords=0"
	for name, test := range map[string]struct {
		store throng.Option
		wait  time.Duration
	}{
		"no store":      {throng.Set(), 5 * time.Second},
		"expired guest": {throngtest.Data(t), 11 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			s := startPeacefulSiege(t, test.store, throng.Set(limit, "systems.alliances.lords=1", "systems.battlefields.count=0",
				"world.tick_rate=1", "systems.persist.guest_expiry=1m"))
			ada, bob := joinAsLord(t, s, siege.Enlistment{Alliance: 1}), s.Join("")
			want := listArmies(ada)
			expect.Error(t, bob.Do(siege.Enlist, siege.Enlistment{Alliance: 1}), "no room")
			ada.Leave()
			s.Run(test.wait)
			expect.NoError(t, bob.Do(siege.Enlist, siege.Enlistment{Alliance: 1}))
			expect.Equal(t, listArmies(bob), want)
		})
	}
}

func TestSeats_EnlistmentThatPanicsLeavesTheSeatVacant(t *testing.T) {
	for _, initialSeats := range []string{"0", "1"} {
		s := startPeacefulSiege(t, throng.Set("systems.alliances.lords="+initialSeats, "systems.battlefields.count=0"))
		shouldPanic := true
		s.World.OnAdd(func(ecs.Ref, *siege.Lord) {
			if shouldPanic {
				panic("a faulty mod")
			}
		})
		expect.Error(t, s.Join("").Do(siege.Enlist, siege.Enlistment{Alliance: 1}))
		shouldPanic = false
		c := joinAsLord(t, s, siege.Enlistment{Alliance: 1})
		expect.Equal(t, s.Get[siege.Lord](c.Ref()).Name(), "Lord A1")
		expect.Equal(t, expectExclusiveArmies(t, s, c), 1)
	}
}
