package guide

import (
	"testing"

	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/expect"
)

func newArmy() *Army {
	army := &Army{troops: 10, seed: 99}
	army.Heroes().Set(7, new(Hero))
	return army
}

func TestAChangeDeepInATreeIsSmall(t *testing.T) {
	army := newArmy()
	attr.Clear(army, attr.Spare)

	army.SetTroops(army.Troops() - 1)
	hero, _ := army.Heroes().Get(7)
	hero.SetLevel(12) // a few bytes, however many heroes there are

	change := attr.Collect(nil, army, attr.Spare, attr.Everything)
	expect.True(t, len(change) > 0 && len(change) < 16, "the change is % x", change)
}

func TestAReplicaFollowsWhatItMaySee(t *testing.T) {
	army, replica := newArmy(), new(Army)

	visible := attr.Allow(attr.Layer2, attr.Team).Deny(attr.Transient)

	whole := attr.Copy(nil, army, visible)
	attr.Clear(army, attr.Spare) // this consumer now starts from the copy
	err := attr.Build(replica, whole)
	expect.NoError(t, err)

	army.SetTroops(5)
	change := attr.Collect(nil, army, attr.Spare, visible)
	err = attr.Merge(replica, change)
	expect.NoError(t, err)
	expect.Equal(t, [3]int{int(replica.Troops()), int(replica.Seed()), replica.Heroes().Len()}, [3]int{5, 0, 0})
}
