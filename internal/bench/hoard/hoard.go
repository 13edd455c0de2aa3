// Package hoard is the game that "server bench saves" runs. Each player has a large inventory,
// of which only a small part changes.
package hoard

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/net/bot"
)

//go:generate go tool attrgen

const (
	itemCount = 2000 // of about 50 bytes each
	hotItems  = itemCount * 4 / 100
)

// Hoard is a player's inventory: about 100 KB of items.
//
//attr:component 15
type Hoard struct {
	attr.Node `attr:"server"`
	items     attr.Map[int32, *Item] `attr:"1"`
}

// An Item is one entry of the inventory.
type Item struct {
	attr.Node
	name  string           `attr:"1"`
	count int32            `attr:"2"`
	wear  int32            `attr:"3"`
	used  int64            `attr:"4"`
	gems  attr.List[int32] `attr:"5"`
}

// System gives each player a Hoard. Every one to five seconds, from a twentieth to
// a third of its hot items change; one in ten of those is replaced whole.
type System struct{}

// Setup implements ecs.System.
func (*System) Setup(w *ecs.World) {
	random := w.Rand()
	components.Equip(w, func(ecs.Ref, *components.Player) *components.Position {
		return components.At(space.Point{X: random.Int32N(w.Bounds().Max.X + 1), Y: random.Int32N(w.Bounds().Max.Y + 1)})
	})
	components.Equip(w, func(ecs.Ref, *components.Player) *Hoard {
		h := new(Hoard)
		for key := range int32(itemCount) {
			h.items.Set(key, newItem(random))
		}
		var changeAndReschedule func()
		changeAndReschedule = func() {
			h.changeHotItems(random)
			w.After(time.Second+random.N(4*time.Second), changeAndReschedule)
		}
		changeAndReschedule()
		return h
	})
}

func newItem(random *rand.Rand) *Item {
	item := &Item{name: fmt.Sprintf("%016x%03x", random.Uint64(), random.IntN(1<<12))}
	item.randomize(random)
	item.gems.Append(1000+random.Int32N(1000), 1000+random.Int32N(1000), 1000+random.Int32N(1000))
	return item
}

func (i *Item) randomize(random *rand.Rand) {
	i.SetCount(1 + random.Int32N(100))
	i.SetWear(1000 + random.Int32N(9000))
	i.SetUsed(1<<30 + random.Int64N(1<<30))
}

func (h *Hoard) changeHotItems(random *rand.Rand) {
	for range hotItems/20 + random.IntN(hotItems/3-hotItems/20+1) {
		key := random.Int32N(hotItems) * (itemCount / hotItems)
		if item, _ := h.items.Get(key); random.IntN(10) > 0 {
			item.randomize(random)
		} else {
			h.items.Set(key, newItem(random))
		}
	}
}

// Workload has idle clients, spread over a map so large that they rarely see each other.
var Workload = bot.Workload{
	Name: "saves", Settings: []string{"world.width=50000", "world.height=50000"},
	Cast: func(count int, _ *rand.Rand) []bot.Script {
		scripts := make([]bot.Script, count)
		for i := range scripts {
			scripts[i] = idleScript{}
		}
		return scripts
	},
}

type idleScript struct{}

func (idleScript) Step(*bot.Bot) time.Duration { return time.Hour }
