package cmd_test

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems/broadcast"
)

func joinPlayer(t *testing.T, url, token string) *client.Client {
	t.Helper()
	c, err := client.Dial(t.Context(), url, client.Options{Token: token})
	expect.NoError(t, err)
	t.Cleanup(c.Close)
	stop := time.AfterFunc(time.Minute, c.Close) // so that a test fails instead of hanging
	t.Cleanup(func() { stop.Stop() })
	expect.NoError(t, readUntil(c, func() bool { return c.Self() != nil }))
	return c
}

func readUntil(c *client.Client, done func() bool) (err error) {
	for err == nil && !done() {
		_, err = c.Next()
	}
	return err
}

// callCommand sends a command, and waits for its reply.
func callCommand[T any](c *client.Client, command *ecs.Command[T], request T) error {
	_, err := c.Send(command, request)
	for err == nil {
		var frame *wire.Frame
		frame, err = c.Next()
		if err == nil && len(frame.Replies) > 0 {
			if refusal := frame.Replies[0].Refusal; refusal != nil {
				return refusal
			}
			return nil
		}
	}
	return err
}

// A market is two vendors who sell one item back and forth, for a coin.
type market struct {
	t         *testing.T
	vendors   [2]*client.Client
	inventory map[string]int64 // the items and coins of both
	item      string
	sales     int64 // confirmed
}

func openMarket(t *testing.T, url string) *market {
	m := &market{t: t, vendors: [2]*client.Client{joinPlayer(t, url, ""), joinPlayer(t, url, "")}}
	for _, c := range m.vendors {
		expect.NoError(t, callCommand(c, plaza.OpenStall, plaza.Opening{Sign: "Swaps"}))
	}
	expect.NoError(t, callCommand(m.vendors[0], plaza.Pay, plaza.Payment{To: m.vendors[1].Self().Ref})) // now both are saved
	m.inventory, _ = m.countInventory()
	m.item = slices.Min(slices.Collect(maps.Keys(m.inventory)))
	return m
}

func (m *market) countInventory() (inventory map[string]int64, spent int64) {
	inventory = map[string]int64{}
	for _, c := range m.vendors {
		for _, tag := range []attr.Tag{plaza.TagBag, plaza.TagGoods} {
			expect.NoError(m.t, callCommand(c, broadcast.Subscribe, broadcast.Subscription{Ref: c.Self().Ref, Tag: tag}))
		}
		bag, _ := c.Self().Component[plaza.Bag]()
		stall, open := c.Self().Component[plaza.Stall]()
		expect.True(m.t, open, "a stall is lost")
		inventory["~coins"], spent = inventory["~coins"]+bag.Coins(), spent+bag.Spent()
		for item, count := range bag.Items().All() {
			inventory[item] += int64(count)
		}
		for item, good := range stall.Goods().All() {
			inventory[item] += int64(good.Count())
		}
	}
	return inventory, spent
}

// tradeUntilDisconnected trades until the server dies. A sale by a vendor who lacks the item is
// refused, which is harmless.
func (m *market) tradeUntilDisconnected() {
	deal := plaza.Deal{Item: m.item, Count: 1, Price: 1}
	for turn := 0; ; turn++ {
		seller, buyer := m.vendors[turn%2], m.vendors[1-turn%2]
		_ = callCommand(seller, plaza.Stock, deal)
		err := callCommand(buyer, plaza.Buy, plaza.Purchase{Stall: seller.Welcome.You.Ref, Deal: deal})
		_, refused := errors.AsType[*wire.Refusal](err)
		if err == nil {
			m.sales++
		} else if !refused {
			return
		}
	}
}

// rejoinAndVerify logs the vendors in again, and checks that each item and coin exists once.
func (m *market) rejoinAndVerify(url string) {
	for i, before := range m.vendors {
		m.vendors[i] = joinPlayer(m.t, url, before.Welcome.You.Token)
	}
	inventory, spent := m.countInventory()
	expect.Equal(m.t, inventory, m.inventory)
	expect.True(m.t, spent == m.sales || spent == m.sales+1, "%d sales were confirmed, and %d were saved", m.sales, spent)
	m.sales = spent
}
