package wire_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/systems/broadcast"
	"github.com/throng-go/throng/systems/camera"
	"github.com/throng-go/throng/systems/viewcommit"
	"github.com/throng-go/throng/throngtest"
)

// An edgeCasePayload has the values that a JavaScript client is most likely to decode
// wrongly.
type edgeCasePayload struct {
	Far      ecs.FarRef    `json:"far"`
	Signed   []int64       `json:"signed"`
	Unsigned []uint64      `json:"unsigned"`
	Fraction float64       `json:"fraction"`
	Text     string        `json:"text"`
	Data     []byte        `json:"data"`
	Points   []space.Point `json:"points"`
}

var (
	edgeCaseEvent = ecs.NewEvent[edgeCasePayload]("omen", ecs.High)
	edgeCases     = edgeCasePayload{
		Far:      1<<53 - 1,
		Signed:   []int64{-1, math.MinInt32, math.MinInt32 - 1, math.MinInt64},
		Unsigned: []uint64{0, math.MaxUint32, math.MaxUint32 + 1, 1<<53 + 1, math.MaxUint64},
		Fraction: 0.1, Text: "é中🦊", Data: []byte{0, 255}, Points: []space.Point{{X: 1, Y: -2}},
	}
)

// playNesting edits attribute trees of every shape, on entities with refs of every encoded
// width, while the player's access to them keeps changing.
func playNesting(t *testing.T, seed uint64) (*throngtest.Server, *throngtest.Client) {
	s := throngtest.NewServer(t, throng.Set("systems.vision.search_interval=200ms"))
	w, random := s.World, rand.New(rand.NewPCG(seed, 0))
	player := s.JoinAt(space.Point{X: 500, Y: 500})[0]
	randomPoint := func() space.Point { return space.Point{X: random.Int32N(1100), Y: random.Int32N(1100)} }
	team, refs := player.Ref(), []ecs.Ref{player.Ref()}
	for _, last := range []ecs.Ref{0, 1 << 16, 1 << 32, 1<<53 - 100} {
		w.Engine().Resume(w.Tick(), last)
		refs = append(refs, w.Spawn(components.At(randomPoint())))
	}
	for _, ref := range refs {
		s.Add(ref, new(fixture.Army)).Loot().Add(math.MinInt64)
		s.Add(ref, new(fixture.Grudges))
		s.Add(ref, new(fixture.Health)).SetHP(7)
	}
	s.Add(player.Ref(), components.MemberOf(team))
	editor, randomRef := fixture.Editor{Rand: random}, func() ecs.Ref { return refs[random.IntN(len(refs))] }
	for range 150 {
		for range 4 {
			editor.Edit(s.Get[fixture.Army](randomRef()))
			s.Get[fixture.Grudges](randomRef()).Edit(random, randomRef)
		}
		s.Get[components.Position](randomRef()).Walk(randomPoint(), 170)
		subscription := broadcast.Subscription{Ref: randomRef(), Tag: []attr.Tag{fixture.TagPouch, fixture.TagDiary}[random.IntN(2)]}
		switch other := refs[1+random.IntN(len(refs)-1)]; random.IntN(12) {
		case 0:
			s.Get[components.Position](other).Teleport(randomPoint())
		case 1:
			toggleComponent(s, other, components.MemberOf(team))
		case 2:
			toggleComponent(s, other, components.OwnedBy(player.Ref()))
		case 3:
			toggleComponent(s, other, new(fixture.Flag))
		case 4:
			toggleComponent(s, other, components.Cloaked())
		case 5, 6:
			player.Send(broadcast.Subscribe, subscription)
		case 7:
			player.Send(broadcast.Unsubscribe, subscription)
		case 8:
			edgeCaseEvent.Emit(w, ecs.To(player.Ref()), edgeCases)
			player.Request("unheard_of", nil)
		}
		player.Stalled = random.IntN(15) == 0
		s.Step()
	}
	return s, player
}

func toggleComponent[C any](s *throngtest.Server, ref ecs.Ref, component *C) {
	if !s.World.Remove[C](ref) {
		s.Add(ref, component)
	}
}

// playSiege zooms a camera through every layer, and past the last, over a small battle.
func playSiege(t *testing.T, seed uint64) (*throngtest.Server, *throngtest.Client) {
	s := throngtest.NewServer(t, siege.Game(), throng.Set(
		fmt.Sprint("world.seed=", seed), "world.width=10000", "world.height=10000",
		"systems.land.objects=1000", "systems.alliances.lords=15", "systems.battlefields.count=1"))
	player := s.Join("")
	player.Send(siege.Enlist, siege.Enlistment{})
	player.Send(viewcommit.ViewSize, viewcommit.ViewSizeRequest{Size: 40})
	for army, half := range []int32{500, 1200, 4000, 20_000, 400} {
		x, y := 5000+50*int32(army), int32(5000)
		player.Send(camera.Look, camera.LookAt([4]space.Point{
			{X: x - half/2, Y: y - half}, {X: x + half/2, Y: y - half}, {X: x + half, Y: y + half}, {X: x - half, Y: y + half}}))
		player.Send(siege.Retreat, siege.RetreatOrder{Army: uint8(army)})
		s.Run(1500 * time.Millisecond)
	}
	return s, player
}
