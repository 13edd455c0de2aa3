package attr_test

import (
	"math"
	"testing"

	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
)

func TestSetter_NaNReplacingNaNIsNoChange(t *testing.T) {
	scalars, list, floats := new(fixture.Scalars), new(attr.List[float32]), new(attr.Map[string, float64])
	list.Append(0)
	for _, expected := range []bool{true, false} {
		for _, tree := range []attr.Value{scalars, list, floats} {
			attr.Clear(tree, attr.Clients)
		}
		scalars.SetF32(float32(math.NaN()))
		scalars.SetF64(math.NaN())
		list.Set(0, float32(math.NaN()))
		floats.Set("key", math.NaN())
		for _, tree := range []attr.Value{scalars, list, floats} {
			expect.True(t, attr.Changed(tree, attr.Clients) == expected, "%T: changed is not %v", tree, expected)
		}
	}
}

// newChain returns the ends of a chain of heroes whose tree has depth levels.
func newChain(depth int) (first, last *fixture.Hero) {
	first = new(fixture.Hero)
	last = first
	for range depth - 2 { // each hero has a set below it
		last.SetSquire(new(fixture.Hero))
		last = last.Squire()
	}
	return first, last
}

func TestDepth_TreeIsRefusedWhereItCouldNotBeDecoded(t *testing.T) {
	army := new(fixture.Army)
	expect.NoError(t, attr.CanHold(army))
	first, last := newChain(attr.MaxDepth - 1)
	last.Skills().Add("deepest")
	army.SetLeader(first)
	expect.Panic(t, "more than 1000 deep", func() { last.SetSquire(new(fixture.Hero)) })
	expect.Equal(t, last.Squire(), nil)

	entity := append([]byte{0x92, 0xcd, 900 >> 8, 900 & 0xff}, attr.Copy(nil, army, attr.Everything)...)
	expect.NoError(t, new(attr.Record).Load(entity))
	entityType, err := attr.Describe(attr.Components(), attr.Everything).Entity()
	expect.NoError(t, err)
	expect.NoError(t, entityType.Parse(entity, func(*attr.Change) error { return nil }))

	army.SetLeader(nil)
	expect.Panic(t, "more than 1000 deep", func() { army.Reserve().Append(first) })
	expect.Equal(t, army.Reserve().Len(), 0)

	unlinked := new(fixture.Army)
	first, _ = newChain(attr.MaxDepth)
	unlinked.SetLeader(first)
	expect.Error(t, attr.CanHold(unlinked), "more than 1000 deep")
}
