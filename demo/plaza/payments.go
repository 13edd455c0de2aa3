package plaza

import (
	"errors"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/bot/ledger"
	"github.com/throng-go/throng/net/client"
)

// Pay gives coins to a player anywhere on the map. It is durable: the reply is sent once
// the payment is saved.
var Pay = ecs.NewCommand[Payment]("pay", ecs.PerSecond(10), ecs.Durable)

// A Payment is the payload of Pay.
type Payment struct {
	To    ecs.Ref `json:"to"`
	Coins uint32  `json:"coins"`
}

// Payments lets players give each other coins.
type Payments struct{}

// Setup implements ecs.System.
func (*Payments) Setup(w *ecs.World) {
	Pay.Handle(w, func(from ecs.Ref, payment Payment) error {
		payerBag, payerHasBag := w.Get[Bag](from)
		payeeBag, payeeHasBag := w.Get[Bag](payment.To)
		switch {
		case !payerHasBag:
			return errUnavailable
		case !payeeHasBag || payment.To == from:
			return errors.New("there is no such other player")
		}
		return payerBag.transferCoins(payeeBag, int64(payment.Coins))
	})
}

// Economy is how the ledger's bots trade in the plaza.
var Economy = ledger.Economy{
	Pay: func(c *client.Client, to ecs.Ref, coins int64) (uint32, error) {
		return c.Send(Pay, Payment{To: to, Coins: uint32(coins)})
	},
	Balance: func(self *client.Entity) (ledger.Balance, bool) {
		bag, ok := self.Component[Bag]()
		if !ok {
			return ledger.Balance{}, false
		}
		return ledger.Balance{Coins: bag.Coins(), Spent: bag.Spent(), Earned: bag.Earned()}, true
	},
}
