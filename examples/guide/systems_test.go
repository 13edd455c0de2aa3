package guide

import (
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

type Purchase struct {
	Troops int32 `json:"troops"`
}

var buy = ecs.NewCommand[Purchase]("buy", ecs.PerSecond(10), ecs.Durable)

func game() throng.Option {
	return throng.Use("shop", ecs.SetupFunc(func(w *ecs.World) {
		components.Equip(w, func(ecs.Ref, *components.Player) *Army { return new(Army) })
		buy.Handle(w, func(from ecs.Ref, purchase Purchase) error {
			army, _ := w.Get[Army](from)
			army.SetTroops(army.Troops() + purchase.Troops)
			return nil
		})
	}))
}

func TestAPurchaseOutlivesARestart(t *testing.T) {
	data := throngtest.Data(t)
	server := throngtest.NewServer(t, game(), data)
	ada := server.Join("Ada")
	err := ada.Do(buy, Purchase{Troops: 3})
	server.Stop()
	ada = throngtest.NewServer(t, game(), data).Rejoin(ada)

	expect.NoError(t, err)
	army, _ := ada.Self().Component[Army]()
	expect.Equal(t, army.Troops(), 3)
}
