package plaza

import (
	"errors"
	"fmt"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// The commands for trade. A buyer sees what a stall sells by subscribing to the tag
// "goods". Buy is durable: the reply is sent once the trade is saved.
var (
	OpenStall  = ecs.NewCommand[Opening]("open_stall", ecs.PerSecond(1))
	CloseStall = ecs.NewCommand[None]("close_stall", ecs.PerSecond(1))
	Stock      = ecs.NewCommand[Deal]("stock", ecs.PerSecond(10))
	Unstock    = ecs.NewCommand[Listing]("unstock", ecs.PerSecond(10))
	Buy        = ecs.NewCommand[Purchase]("buy", ecs.PerSecond(10), ecs.Durable)
)

// Stall is a player's shop.
//
//attr:component 19
type Stall struct {
	attr.Node
	sign  string                  `attr:"1,layer2"`
	goods attr.Map[string, *Good] `attr:"2,goods"`
}

// A Good is one kind of item for sale.
type Good struct {
	attr.Node
	price int64 `attr:"1"`
	count int32 `attr:"2"`
}

// An Opening is the payload of OpenStall.
type Opening struct {
	Sign string `json:"sign"`
	// Price, unless it is 0, puts all the wares in the bag on sale for that much each.
	Price uint32 `json:"price,omitempty"`
}

// Validate runs before the handler.
func (o *Opening) Validate() error { return validateText("a sign", o.Sign, 40) }

// A Deal is some items at a price for each.
type Deal struct {
	Item  string `json:"item"`
	Count uint16 `json:"count"`
	Price uint32 `json:"price"`
}

// A Listing names an item on the sender's stall.
type Listing struct {
	Item string `json:"item"`
}

// A Purchase is the payload of Buy. It includes the price, so that it fails if the vendor
// has changed that meanwhile.
type Purchase struct {
	Stall ecs.Ref `json:"stall"`
	Deal  Deal    `json:"deal"`
}

// Stalls lets players open stalls, stock them from their bags, and buy.
type Stalls struct{ world *ecs.World }

var errNoStall = errors.New("you have no stall")

// Setup implements ecs.System.
func (s *Stalls) Setup(w *ecs.World) {
	s.world = w
	OpenStall.Handle(w, s.openStall)
	CloseStall.Handle(w, s.closeStall)
	Stock.Handle(w, s.stockItem)
	Unstock.Handle(w, s.unstockItem)
	Buy.Handle(w, s.buyItem)
}

func (s *Stalls) openStall(from ecs.Ref, opening Opening) error {
	stall, hasStall := s.world.Get[Stall](from)
	if !hasStall {
		if position, ok := s.world.Get[components.Position](from); ok {
			position.Stop()
		}
		stall = new(Stall)
		if err := errors.Join(s.world.Add(from, stall), s.world.Add(from, new(components.Vendor))); err != nil {
			return err
		}
	}
	stall.SetSign(opening.Sign)
	if bag, ok := s.world.Get[Bag](from); ok && opening.Price > 0 {
		for _, item := range wares {
			if ownedCount, _ := bag.Items().Get(item); ownedCount > 0 {
				stall.listItems(bag, item, ownedCount, opening.Price)
			}
		}
	}
	return nil
}

// listItems moves count of item from bag to the stall, and sets its price.
func (s *Stall) listItems(bag *Bag, item string, count int32, price uint32) {
	good, stocked := s.Goods().Get(item)
	if !stocked {
		good = new(Good)
		s.Goods().Set(item, good)
	}
	bag.addItems(item, -count)
	good.SetCount(good.Count() + count)
	good.SetPrice(int64(price))
}

func (s *Stalls) closeStall(from ecs.Ref, _ None) error {
	stall, hasStall := s.world.Get[Stall](from)
	if !hasStall {
		return errNoStall
	}
	if bag, ok := s.world.Get[Bag](from); ok {
		for item, good := range stall.Goods().All() {
			bag.addItems(item, good.Count())
		}
	}
	s.world.Remove[Stall](from)
	s.world.Remove[components.Vendor](from)
	return nil
}

func (s *Stalls) stockItem(from ecs.Ref, deal Deal) error {
	stall, hasStall := s.world.Get[Stall](from)
	bag, hasBag := s.world.Get[Bag](from)
	if !hasStall || !hasBag {
		return errNoStall
	}
	if deal.Price == 0 { // which is also what a missing price decodes as
		return errors.New("the price must be at least 1 coin")
	}
	count := int32(deal.Count)
	if ownedCount, _ := bag.Items().Get(deal.Item); count == 0 || count > ownedCount {
		return fmt.Errorf("you cannot stock %d of %.40q: you have %d", count, deal.Item, ownedCount)
	}
	stall.listItems(bag, deal.Item, count, deal.Price)
	return nil
}

// unstockItem returns all that is left of a listing to the bag.
func (s *Stalls) unstockItem(from ecs.Ref, listing Listing) error {
	stall, hasStall := s.world.Get[Stall](from)
	bag, hasBag := s.world.Get[Bag](from)
	if !hasStall || !hasBag {
		return errNoStall
	}
	good, listed := stall.Goods().Delete(listing.Item)
	if !listed {
		return fmt.Errorf("your stall does not list %.40q", listing.Item)
	}
	bag.addItems(listing.Item, good.Count())
	return nil
}

func (s *Stalls) buyItem(from ecs.Ref, purchase Purchase) error {
	stall, hasStall := s.world.Get[Stall](purchase.Stall)
	if !hasStall || !components.Sees(s.world, from, purchase.Stall) {
		return errors.New("you see no such stall")
	}
	bag, hasBag := s.world.Get[Bag](from)
	vendorBag, vendorHasBag := s.world.Get[Bag](purchase.Stall)
	deal := purchase.Deal
	good, stocked := stall.Goods().Get(deal.Item)
	count, cost := int32(deal.Count), int64(deal.Count)*int64(deal.Price)
	switch {
	case !hasBag || !vendorHasBag:
		return errUnavailable
	case !stocked || count == 0 || count > good.Count():
		return fmt.Errorf("the stall does not have %d of %.40q", count, deal.Item)
	case int64(deal.Price) != good.Price():
		return fmt.Errorf("the price is %d", good.Price())
	}
	if err := bag.transferCoins(vendorBag, cost); err != nil {
		return err
	}
	bag.addItems(deal.Item, count)
	good.SetCount(good.Count() - count)
	if good.Count() == 0 {
		stall.Goods().Delete(deal.Item)
	}
	return nil
}
