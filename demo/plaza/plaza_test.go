package plaza_test

import (
	"errors"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems/broadcast"
	"github.com/throng-go/throng/throngtest"
)

// startPlaza starts a server where Ada and Bob see each other on the farthest layer, and
// Cy is out of range.
func startPlaza(t *testing.T, settings ...string) (s *throngtest.Server, ada, bob, cy *throngtest.Client) {
	s = throngtest.NewServer(t, plaza.Game(), throng.Set(settings...))
	players := s.JoinAt(space.Point{X: 100, Y: 100}, space.Point{X: 600, Y: 100}, space.Point{X: 2000, Y: 1500})
	return s, players[0], players[1], players[2]
}

func getPosition(s *throngtest.Server, c *throngtest.Client) space.Point {
	return s.Get[components.Position](c.Ref()).Point()
}

func TestWalking_WalkSteerAndStop(t *testing.T) {
	s, ada, _, _ := startPlaza(t)
	expect.NoError(t, ada.Do(plaza.Walk, space.Point{X: 100, Y: 400}))
	s.Run(900 * time.Millisecond)
	expect.Equal(t, getPosition(s, ada), space.Point{X: 100, Y: 250})
	expect.NoError(t, ada.Do(plaza.Steer, plaza.Heading{Radians: math.Pi}))
	s.Run(2 * time.Second)
	expect.Equal(t, getPosition(s, ada), space.Point{X: 0, Y: 250})
	expect.NoError(t, ada.Do(plaza.Steer, plaza.Heading{Radians: math.Pi / 2}))
	expect.NoError(t, ada.Do(plaza.Stop, plaza.None{}))
	s.Run(time.Second)
	expect.Equal(t, getPosition(s, ada), space.Point{X: 0, Y: 265})
	expect.Error(t, ada.Do(plaza.Walk, space.Point{X: 2048}), "off the map, which runs from 0,0 to 2047,1535")
}

func TestChat_ReachesViewersOfTheSpeaker(t *testing.T) {
	s, ada, bob, cy := startPlaza(t)
	expect.NoError(t, ada.Do(plaza.Say, plaza.Words{Text: "<b>héllo</b>"}))
	for _, text := range []string{" ", "a\nb", strings.Repeat("x", 201)} {
		s.Run(time.Second)
		expect.Error(t, ada.Do(plaza.Say, plaza.Words{Text: text}), "one line of 1 to 200")
	}
	expect.Equal(t, bob.Events(plaza.Said), []plaza.Speech{{From: ada.Ref(), Name: s.Get[plaza.Avatar](ada.Ref()).Name(), Text: "<b>héllo</b>"}})
	expect.Equal(t, cy.Events(plaza.Said), nil)
}

func TestChat_RejectedWhenSystemIsDisabled(t *testing.T) {
	_, ada, _, _ := startPlaza(t, "systems.chat.enabled=false")
	expect.Error(t, ada.Do(plaza.Say, plaza.Words{Text: "hi"}), "its system is turned off")
}

func TestTeams_ShareManaAndReplaceCaptain(t *testing.T) {
	s, ada, bob, cy := startPlaza(t, "systems.teams.size=2")
	mana := func() any { return bob.Entities[ada.Ref()].Get("Avatar", "mana") }
	expect.Error(t, bob.Do(plaza.JoinTeam, plaza.Target{Ref: ada.Ref()}), "not recruiting")
	expect.NoError(t, ada.Do(plaza.FormTeam, plaza.None{}))
	expect.Equal(t, mana() != nil, false)
	expect.Equal(t, bob.Entities[ada.Ref()].Get("Recruiting") != nil, true)
	expect.NoError(t, bob.Do(plaza.JoinTeam, plaza.Target{Ref: ada.Ref()}))
	expect.Equal(t, mana(), any(int64(s.Get[plaza.Avatar](ada.Ref()).Mana())))
	expect.Error(t, cy.Do(plaza.JoinTeam, plaza.Target{Ref: ada.Ref()}), "not recruiting")
	expect.Error(t, bob.Do(plaza.FormTeam, plaza.None{}), "leave your team first")

	expect.NoError(t, ada.Do(plaza.LeaveTeam, plaza.None{}))
	expect.Equal(t, mana(), nil)
	expect.NoError(t, cy.Do(plaza.JoinTeam, plaza.Target{Ref: bob.Ref()}))
	bob.Leave()
	s.Step()
	expect.Equal(t, cy.Self().Get("Team", "capacity"), any(int64(2)))
	cy.Leave()
	s.Step()
	expect.Equal(t, s.World.Len(), 1)
}

func TestFriends_RequireMutualRequests(t *testing.T) {
	s, ada, bob, _ := startPlaza(t)
	layer := func() int { return ada.Entities[bob.Ref()].Access.Mask.Layer() }
	expect.Error(t, ada.Do(plaza.Befriend, plaza.Target{Ref: ada.Ref()}), "no such other player")
	expect.NoError(t, ada.Do(plaza.Befriend, plaza.Target{Ref: bob.Ref()}))
	expect.Equal(t, bob.Events(plaza.Asked), []plaza.Suitor{{Ref: ecs.FarRef(ada.Ref()), Name: s.Get[plaza.Avatar](ada.Ref()).Name()}})
	expect.Equal(t, layer(), 3)
	expect.NoError(t, bob.Do(plaza.Befriend, plaza.Target{Ref: ada.Ref()}))
	expect.Equal(t, layer(), 1)
	expect.NoError(t, bob.Do(plaza.Unfriend, plaza.Target{Ref: ada.Ref()}))
	expect.Equal(t, layer(), 3)

	ada.Send(plaza.Befriend, plaza.Target{Ref: bob.Ref()})
	expect.NoError(t, bob.Do(plaza.Befriend, plaza.Target{Ref: ada.Ref()}))
	s.World.Destroy(bob.Ref())
	expect.Equal(t, s.Get[components.Relations](ada.Ref()).Len(), 0)
}

func TestBag_ItemsReplicateOnlyToOwner(t *testing.T) {
	_, ada, bob, _ := startPlaza(t)
	expect.Equal(t, ada.Self().Get("Bag", "coins"), any(int64(100)))
	expect.Equal(t, ada.Self().Get("Bag", "items"), nil)
	open := broadcast.Subscription{Ref: ada.Ref(), Tag: plaza.TagBag}
	expect.NoError(t, errors.Join(ada.Do(broadcast.Subscribe, open), bob.Do(broadcast.Subscribe, open)))
	bag, _ := ada.Self().Component[plaza.Bag]()
	expect.True(t, bag.Items().Len() > 0, "the open bag is empty")
	expect.Equal(t, bob.Entities[ada.Ref()].Get("Bag"), nil)
}

func TestStalls_GoodsReplicateOnSubscription(t *testing.T) {
	s, vendor, buyer, far := startPlaza(t)
	vendorBag, buyerBag := s.Get[plaza.Bag](vendor.Ref()), s.Get[plaza.Bag](buyer.Ref())
	vendorBag.Items().Set("gem", 5)
	deal := func(count uint16, price uint32) plaza.Deal {
		return plaza.Deal{Item: "gem", Count: count, Price: price}
	}
	buy := func(c *throngtest.Client, d plaza.Deal) error {
		return c.Do(plaza.Buy, plaza.Purchase{Stall: vendor.Ref(), Deal: d})
	}
	onSale := func() any { return buyer.Entities[vendor.Ref()].Get("Stall", "goods", "gem", "count") }

	expect.Error(t, vendor.Do(plaza.Stock, deal(1, 1)), "you have no stall")
	expect.NoError(t, vendor.Do(plaza.OpenStall, plaza.Opening{Sign: "Gems"}))
	expect.Error(t, vendor.Do(plaza.Walk, space.Point{}), "close your stall first")
	expect.Error(t, vendor.Do(plaza.Stock, deal(6, 40)), "you have 5")
	expect.NoError(t, vendor.Do(plaza.Stock, deal(4, 40)))
	expect.Equal(t, onSale(), nil)
	expect.NoError(t, buyer.Do(broadcast.Subscribe, broadcast.Subscription{Ref: vendor.Ref(), Tag: plaza.TagGoods}))
	expect.Equal(t, onSale(), any(int64(4)))

	expect.Error(t, buy(far, deal(1, 40)), "you see no such stall")
	expect.Error(t, buy(buyer, deal(5, 40)), "does not have 5")
	expect.Error(t, buy(buyer, deal(1, 1)), "the price is 40")
	expect.Error(t, buy(buyer, deal(3, 40)), "costs 120 coins and you have 100")
	expect.NoError(t, buy(buyer, deal(2, 40)))
	expect.Equal(t, onSale(), any(int64(2)))
	expect.NoError(t, vendor.Do(plaza.CloseStall, plaza.None{}))
	unsold, _ := vendorBag.Items().Get("gem")
	bought, _ := buyerBag.Items().Get("gem")
	expect.Equal(t, vendorBag.Coins(), 180)
	expect.Equal(t, buyerBag.Coins(), 20)
	expect.Equal(t, unsold, 3)
	expect.Equal(t, bought, 2)
}

func TestStalls_OpeningWithPriceListsWholeBag(t *testing.T) {
	s, vendor, _, _ := startPlaza(t)
	bag := s.Get[plaza.Bag](vendor.Ref())
	carried, offered := maps.Collect(bag.Items().All()), map[string]int32{}
	expect.NoError(t, vendor.Do(plaza.OpenStall, plaza.Opening{Sign: "All must go", Price: 3}))
	for item, good := range s.Get[plaza.Stall](vendor.Ref()).Goods().All() {
		offered[item] = good.Count()
		expect.Equal(t, good.Price(), 3)
	}
	expect.Equal(t, offered, carried)
	expect.Equal(t, bag.Items().Len(), 0)
}

func TestStalls_ListingNeedsAPriceAndCanBeTakenBack(t *testing.T) {
	s, vendor, _, _ := startPlaza(t)
	items := s.Get[plaza.Bag](vendor.Ref()).Items()
	items.Set("gem", 5)
	expect.NoError(t, vendor.Do(plaza.OpenStall, plaza.Opening{Sign: "Gems"}))
	expect.Error(t, vendor.Do(plaza.Stock, plaza.Deal{Item: "gem", Count: 1}), "at least 1 coin")
	expect.NoError(t, vendor.Do(plaza.Stock, plaza.Deal{Item: "gem", Count: 3, Price: 9}))
	expect.NoError(t, vendor.Do(plaza.Unstock, plaza.Listing{Item: "gem"}))
	expect.Error(t, vendor.Do(plaza.Unstock, plaza.Listing{Item: "gem"}), `does not list "gem"`)
	gemCount, _ := items.Get("gem")
	expect.Equal(t, gemCount, 5)
}

func TestWalking_SteeringEndsWithTheConnection(t *testing.T) {
	s, dropped, replaced, walker := startPlaza(t)
	expect.NoError(t, errors.Join(
		dropped.Do(plaza.Steer, plaza.Heading{}), replaced.Do(plaza.Steer, plaza.Heading{}),
		walker.Do(plaza.Steer, plaza.Heading{}), walker.Do(plaza.Walk, space.Point{X: 1700, Y: 1500}),
	))
	dropped.Drop()
	walker.Drop()
	s.Rejoin(replaced)
	droppedAt, replacedAt := getPosition(s, dropped), getPosition(s, replaced)
	s.Run(3 * time.Second)
	expect.Equal(t, getPosition(s, dropped), droppedAt)
	expect.Equal(t, getPosition(s, replaced), replacedAt)
	expect.Equal(t, getPosition(s, walker), space.Point{X: 1700, Y: 1500})
}
