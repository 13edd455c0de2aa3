package plaza

import (
	"time"

	"github.com/throng-go/throng/ecs"
)

const defaultVitalsInterval = 10 * time.Second

// Vitals simulates combat by changing players' health and mana at random intervals.
type Vitals struct {
	Every time.Duration `toml:"every" min:"100ms" max:"24h" restart:"false" doc:"Mean time between changes to one player's health and mana."`

	avatars        []*Avatar
	indexes        map[*Avatar]int
	pendingChanges float64 // changes that are due, with the fraction carried over
}

// Setup keeps a list of avatars, so that a tick visits only those that change.
func (v *Vitals) Setup(w *ecs.World) {
	v.indexes = map[*Avatar]int{}
	w.OnAdd(func(_ ecs.Ref, avatar *Avatar) {
		v.indexes[avatar], v.avatars = len(v.avatars), append(v.avatars, avatar)
	})
	w.OnRemove(func(_ ecs.Ref, avatar *Avatar) {
		index, last := v.indexes[avatar], v.avatars[len(v.avatars)-1]
		v.avatars[index], v.indexes[last] = last, index
		v.avatars = v.avatars[:len(v.avatars)-1]
		delete(v.indexes, avatar)
	})
}

// Update implements ecs.Updater.
func (v *Vitals) Update(w *ecs.World) {
	random := w.Rand()
	pickDifferentValue := func(value, full int32) int32 { return 1 + (value+random.Int32N(full-1))%full }
	v.pendingChanges += float64(len(v.avatars)) * float64(w.Interval()) / float64(v.Every)
	for ; v.pendingChanges >= 1; v.pendingChanges-- {
		avatar := v.avatars[random.IntN(len(v.avatars))]
		avatar.SetHealth(pickDifferentValue(avatar.Health(), fullHealth))
		avatar.SetMana(pickDifferentValue(avatar.Mana(), fullMana))
	}
}
