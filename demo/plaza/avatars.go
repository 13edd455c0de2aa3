package plaza

import (
	"cmp"
	"fmt"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// Avatar is a player's public state. Nearer viewers receive more of its fields.
//
//attr:component 16
type Avatar struct {
	attr.Node
	look   uint16 `attr:"1"`
	name   string `attr:"2,layer2"`
	level  uint8  `attr:"3,layer2"`
	health int32  `attr:"4,layer1"`
	mana   int32  `attr:"5,team"`
}

// Bag is a player's inventory. Its items are sent only while the owner subscribes to the
// tag "bag".
//
//attr:component 17
type Bag struct {
	attr.Node `attr:"owner"`
	coins     int64                   `attr:"1"`
	items     attr.Map[string, int32] `attr:"2,bag"` // how many of each
	spent     int64                   `attr:"3"`     // a lifetime total of coins, like earned
	earned    int64                   `attr:"4"`
}

const fullHealth, fullMana = 100, 100

var wares = []string{"apple", "bread", "candle", "cloak", "lantern", "rope"}

// Avatars equips each new player.
type Avatars struct {
	Coins int64 `toml:"coins" min:"0" max:"1000000000" restart:"false" doc:"Coins that a new player has."`
}

// Setup implements ecs.System.
func (a *Avatars) Setup(w *ecs.World) {
	const lookCount, maxLevel, initialItemCount = 1000, 60, 5
	random := w.Rand()
	components.Equip(w, func(ecs.Ref, *components.Player) *Bag {
		bag := &Bag{coins: a.Coins}
		for range initialItemCount {
			bag.addItems(wares[random.IntN(len(wares))], 1)
		}
		return bag
	})
	components.Equip(w, func(ecs.Ref, *components.Player) *components.Position {
		return components.At(w.Resource[components.Terrain]().NearestOpen(randomPoint(random, w.Bounds())))
	})
	components.Equip(w, func(ref ecs.Ref, player *components.Player) *Avatar {
		return &Avatar{
			look: uint16(1 + random.IntN(lookCount)), level: uint8(1 + random.IntN(maxLevel)),
			name: cmp.Or(player.Name, fmt.Sprint("guest", ref)), health: fullHealth, mana: fullMana,
		}
	})
}

// getName returns a player's name, or "" if ref has no Avatar.
func getName(w *ecs.World, ref ecs.Ref) string {
	if avatar, ok := w.Get[Avatar](ref); ok {
		return avatar.Name()
	}
	return ""
}

// addItems adds count of item to the bag, or removes them if count is negative.
func (b *Bag) addItems(item string, count int32) {
	if oldCount, _ := b.items.Get(item); oldCount+count > 0 {
		b.items.Set(item, oldCount+count)
	} else {
		b.items.Delete(item)
	}
}

// transferCoins moves coins to another bag, or returns an error if b has too few.
func (b *Bag) transferCoins(to *Bag, coins int64) error {
	if coins > b.coins {
		return fmt.Errorf("that costs %d coins and you have %d", coins, b.coins)
	}
	b.SetCoins(b.coins - coins)
	b.SetSpent(b.spent + coins)
	to.SetCoins(to.coins + coins)
	to.SetEarned(to.earned + coins)
	return nil
}
