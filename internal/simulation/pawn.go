package simulation

import (
	"fmt"
	"math/rand/v2"
	"regexp"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

//go:generate go tool attrgen

//attr:tags bag

// A Pawn is a player or a unit. It has a string field for each visibility tag. Each holds a
// canary: a text that names its entity and its tags, so that a leak shows in a frame's raw
// bytes.
//
//attr:component 930
type Pawn struct {
	attr.Node
	coins   int32                    `attr:"1,owner"`
	name    string                   `attr:"2"`
	secret  string                   `attr:"3,server"`
	diary   string                   `attr:"4,owner"`
	plans   attr.List[string]        `attr:"5,team"`
	cargo   string                   `attr:"6,bag"`
	stash   string                   `attr:"7,owner,bag"`
	face    string                   `attr:"8,layer1"`
	rival   ecs.Ref                  `attr:"9"`
	grudges attr.Map[ecs.Ref, int32] `attr:"10,layer2"`
}

// canaryPattern matches the result of formatCanary, and captures the tags and the ref.
var canaryPattern = regexp.MustCompile(`<<([a-z0-9,]*) (\d+) `)

func formatCanary(tags string, ref ecs.Ref, version int) string {
	return fmt.Sprintf("<<%s %d %d", tags, ref, version)
}

// randomizeTexts writes a new canary to about half of the string fields.
func (p *Pawn) randomizeTexts(ref ecs.Ref, random *rand.Rand) {
	const maxPlans = 3
	write := func(tags string, set func(string)) {
		if random.IntN(2) == 0 {
			set(formatCanary(tags, ref, random.IntN(100)))
		}
	}
	write("", p.SetName)
	write("server", p.SetSecret)
	write("owner", p.SetDiary)
	write("bag", p.SetCargo)
	write("owner,bag", p.SetStash)
	write("layer1", p.SetFace)
	write("team", func(plan string) {
		p.plans.Append(plan)
		if p.plans.Len() > maxPlans {
			p.plans.Remove(random.IntN(maxPlans))
		}
	})
}

func (p *Pawn) transferCoins(to *Pawn, coins int32) {
	coins = min(coins, p.coins)
	p.SetCoins(p.coins - coins)
	to.SetCoins(to.coins + coins)
}
