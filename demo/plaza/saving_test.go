package plaza_test

import (
	"errors"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

func startPlazaWithNeighbours(t *testing.T, options ...throng.Option) (s *throngtest.Server, ada, bob, cy *throngtest.Client) {
	s = throngtest.NewServer(t, append(options, plaza.Game())...)
	players := s.JoinAt(space.Point{X: 100, Y: 100}, space.Point{X: 200, Y: 100}, space.Point{X: 300, Y: 100})
	return s, players[0], players[1], players[2]
}

func befriend(t *testing.T, a, b *throngtest.Client) {
	expect.NoError(t, errors.Join(a.Do(plaza.Befriend, plaza.Target{Ref: b.Ref()}), b.Do(plaza.Befriend, plaza.Target{Ref: a.Ref()})))
}

func logOut(s *throngtest.Server, players ...*throngtest.Client) {
	for _, c := range players {
		c.Leave()
	}
	s.Step()
}

func TestSaving_StateSurvivesRestart(t *testing.T) {
	data := throngtest.Data(t)
	s, ada, bob, cy := startPlazaWithNeighbours(t, data, throng.Set("systems.vitals.enabled=false"))
	s.Get[plaza.Bag](ada.Ref()).Items().Set("gem", 5)
	befriend(t, ada, cy)
	expect.NoError(t, errors.Join(
		ada.Do(plaza.OpenStall, plaza.Opening{Sign: "Gems"}),
		ada.Do(plaza.Stock, plaza.Deal{Item: "gem", Count: 3, Price: 40}),
		bob.Do(plaza.Buy, plaza.Purchase{Stall: ada.Ref(), Deal: plaza.Deal{Item: "gem", Count: 1, Price: 40}}),
		cy.Do(plaza.Pay, plaza.Payment{To: bob.Ref(), Coins: 7}),
		bob.Do(plaza.FormTeam, plaza.None{}),
		cy.Do(plaza.JoinTeam, plaza.Target{Ref: bob.Ref()}),
	))
	captureState := func(c *throngtest.Client) []any {
		bag := s.Get[plaza.Bag](c.Ref())
		gems, _ := bag.Items().Get("gem")
		self := c.Self()
		return []any{
			c.Ref(), bag.Coins(), gems, bag.Items().Len(), getPosition(s, c), self.Get("Avatar", "name"), self.Get("Avatar", "look"), self.Get("Relations", "with"),
			self.Get("Team", "id"), self.Get("Team", "capacity"), self.Get("Recruiting") != nil, self.Get("Stall", "sign"), self.Get("Vendor") != nil,
		}
	}
	before := [][]any{captureState(ada), captureState(bob), captureState(cy)}
	s.Stop()

	s = throngtest.NewServer(t, plaza.Game(), data)
	cy, bob, ada = s.Rejoin(cy), s.Rejoin(bob), s.Rejoin(ada)
	expect.Equal(t, [][]any{captureState(ada), captureState(bob), captureState(cy)}, before)
	expect.Equal(t, s.World.Len(), 3)
	last := plaza.Purchase{Stall: ada.Ref(), Deal: plaza.Deal{Item: "gem", Count: 2, Price: 40}}
	expect.NoError(t, cy.Do(plaza.Buy, last))
	expect.Error(t, bob.Do(plaza.Buy, last), "does not have 2")
	expect.Error(t, cy.Do(plaza.Pay, plaza.Payment{To: bob.Ref(), Coins: 14}), "you have 13")
}

func TestSaving_UnfriendAppliesToOfflinePlayer(t *testing.T) {
	s, ada, bob, cy := startPlazaWithNeighbours(t, throngtest.Data(t))
	countFriends := func(c *throngtest.Client) int { return s.Get[components.Relations](c.Ref()).Len() }
	befriend(t, ada, bob)
	befriend(t, ada, cy)
	logOut(s, bob, cy)
	expect.Equal(t, countFriends(ada), 2)
	expect.NoError(t, errors.Join(ada.Do(plaza.Unfriend, plaza.Target{Ref: bob.Ref()}), ada.Do(plaza.Unfriend, plaza.Target{Ref: cy.Ref()})))
	expect.Equal(t, countFriends(s.Rejoin(bob)), 0)
	logOut(s, ada)
	cy = s.Rejoin(cy)
	expect.Equal(t, countFriends(s.Rejoin(ada)), 0)
	expect.Equal(t, countFriends(cy), 0)
}

func TestSaving_MemberRejoinsTeamUnlessFull(t *testing.T) {
	s, ada, bob, cy := startPlazaWithNeighbours(t, throngtest.Data(t), throng.Set("systems.teams.size=2"))
	expect.NoError(t, errors.Join(ada.Do(plaza.FormTeam, plaza.None{}), bob.Do(plaza.JoinTeam, plaza.Target{Ref: ada.Ref()})))
	logOut(s, ada)
	expect.Equal(t, bob.Self().Get("Team", "capacity"), any(int64(2)))
	ada = s.Rejoin(ada)
	expect.Equal(t, ada.Self().Get("Team", "capacity"), any(int64(2)))
	expect.Equal(t, bob.Self().Get("Team", "capacity"), any(int64(0)))
	logOut(s, ada)
	expect.NoError(t, cy.Do(plaza.JoinTeam, plaza.Target{Ref: bob.Ref()}))
	expect.Equal(t, s.Rejoin(ada).Self().Get("Team"), nil)
}

func TestSaving_ExpiredGuestsAreRemovedFromFriendLists(t *testing.T) {
	s, ada, bob, cy := startPlazaWithNeighbours(t, throngtest.Data(t), throng.Set("systems.persist.guest_expiry=1h", "world.tick_rate=1"))
	isListed := func(by, friend *throngtest.Client) bool {
		return s.Get[components.Relations](by.Ref()).With(friend.Ref()) != 0
	}
	befriend(t, ada, bob)
	befriend(t, ada, cy)
	befriend(t, bob, cy)
	logOut(s, bob)
	s.Run(55 * time.Minute)
	expect.True(t, isListed(ada, bob), "a logged-out guest was removed before guest_expiry")
	logOut(s, cy)
	s.Run(30 * time.Minute)
	expect.Equal(t, isListed(ada, bob), false)
	expect.Equal(t, isListed(ada, cy), true)
	cy = s.Rejoin(cy)
	s.Run(3 * time.Second)
	expect.Equal(t, isListed(cy, bob), false)
	expect.Equal(t, isListed(cy, ada), true)
}
