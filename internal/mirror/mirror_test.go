package mirror_test

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/arena"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/mirror"
	"github.com/throng-go/throng/systems"
)

func newWorld(t expect.T, schedule ecs.Schedule) *ecs.World {
	w := ecs.NewWorld(ecs.Config{Width: 300, Height: 300, TickRate: 10, Workers: 1}, slog.New(slog.DiscardHandler))
	expect.NoError(t, w.Engine().Install(schedule))
	return w
}

// describeEntities returns, for each entity, all the state that a camera could receive.
func describeEntities(w *ecs.World) map[ecs.Ref]string {
	all, visibility := map[ecs.Ref]string{}, w.Resource[components.VisibilityIndex]()
	for slot := range ecs.Slot(w.Slots()) {
		if ref := w.RefAt(slot); ref != 0 {
			for _, t := range attr.Components() { // by number, since worlds order them differently
				var record attr.Record
				record.Live = true
				_ = record.Load(w.Engine().Copy(nil, slot, attr.Deny(attr.Server), false))
				if i := slices.IndexFunc(record.Components, func(c attr.Value) bool { return attr.TypeOf(c) == t }); i >= 0 {
					all[ref] += fmt.Sprintf("%s %x", t.Name, attr.Copy(nil, record.Components[i], attr.Everything))
				}
			}
			if position, ok := w.Shown[components.Position](ref); ok {
				all[ref] += fmt.Sprint(position.Path(), position.Point(), position.Layers())
			}
			all[ref] += fmt.Sprint(visibility.IsSlotHidden(slot), slices.Compact(slices.Sorted(slices.Values(visibility.AppendSeers(nil, ref)))))
		}
	}
	return all
}

func applyRandomEdit(t *rapid.T, w *ecs.World) {
	point := space.Point{X: rapid.Int32Range(0, 299).Draw(t, "x"), Y: rapid.Int32Range(0, 299).Draw(t, "y")}
	ref := rapid.SampledFrom(append(slices.Sorted(w.All()), 0)).Draw(t, "ref")
	unit, isAlive := w.Get[arena.Unit](ref)
	position, hasPosition := w.Get[components.Position](ref)
	switch action := rapid.IntRange(0, 8).Draw(t, "action"); {
	case !isAlive:
		w.Spawn(new(arena.Unit), components.At(point), new(components.Stealth), components.MemberOf(ecs.Ref(1+point.X%3)))
	case !hasPosition:
		_ = w.Add(ref, components.At(point))
	case action == 0:
		w.Destroy(ref)
	case action == 1:
		position.Walk(point, 50)
	case action == 2:
		position.Teleport(point)
	case action == 3:
		position.On(components.Layers(point.X % 8))
	case action == 4:
		w.Remove[components.Position](ref)
	case action == 5 && !w.Remove[components.Stealth](ref):
		_ = w.Add(ref, components.Cloaked())
	case action == 6:
		position.Stop()
	default:
		unit.Scars().Insert(0, point.X)
		unit.SetHP(point.Y % 2)
		unit.SetSecret(arena.Secret)
	}
}

func TestMirror_EqualsItsSourceWheneverCurrent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		origin, copied := newWorld(t, systems.ForInstance()), newWorld(t, systems.ForGateway())
		origin.Resource[components.Terrain]().Fill(space.Rect{Max: space.Point{X: 150, Y: 150}}, terrain.Bush)
		source, m := mirror.NewSource(origin), mirror.New(copied)
		ticks := rapid.IntRange(1, 30).Draw(t, "ticks")
		for tick := range ticks + 1 {
			origin.Engine().Step(func() {
				for range rapid.IntRange(0, 5).Draw(t, "edits") {
					applyRandomEdit(t, origin)
				}
			})
			update := source.Update(nil)
			var chunk []byte
			if tick == ticks || rapid.IntRange(0, 3).Draw(t, "snapshot") == 0 {
				chunk = source.AppendChunk(nil, new(mirror.Snapshot), 1<<20)
			}
			if tick < ticks && rapid.IntRange(0, 5).Draw(t, "loss") == 0 {
				m.MarkDesynced()
				continue
			}
			copied.Engine().Resume(origin.Tick()-1, 0)
			copied.Engine().Step(func() { expect.NoError(t, m.ApplyWithChunk(update, chunk, origin.Tick())) })
			if m.IsCurrent() {
				expect.Equal(t, describeEntities(copied), describeEntities(origin))
			}
		}
		expect.True(t, m.IsCurrent(), "a snapshot has not made it current")
	})
}

// Each mirror starts in a different tick and has a different budget, so they share some
// blocks, and take them in different orders.
func TestSnapshot_ConcurrentMirrorsConvergeWhileTheWorldChanges(t *testing.T) {
	origin := newWorld(t, systems.ForInstance())
	source := mirror.NewSource(origin)
	var units []*arena.Unit
	for range 20_000 {
		units = append(units, new(arena.Unit))
		origin.Spawn(units[len(units)-1])
	}
	origin.Engine().Step(nil)
	source.Skip()
	type replica struct {
		*mirror.Mirror
		world    *ecs.World
		snapshot mirror.Snapshot
		budget   int
	}
	var replicas []*replica
	budgets := []int{10 << 10, 1 << 20, 30 << 10}
	tickCount := 0
	for ; tickCount < len(budgets) || slices.ContainsFunc(replicas, func(r *replica) bool { return !r.IsCurrent() }); tickCount++ {
		expect.True(t, tickCount < 1000, "a snapshot has not ended")
		if tickCount < len(budgets) {
			world := newWorld(t, systems.ForGateway())
			replicas = append(replicas, &replica{Mirror: mirror.New(world), world: world, budget: budgets[tickCount]})
			replicas[tickCount].MarkDesynced()
		}
		origin.Engine().Step(func() {
			units[0].Scars().Append(1)
			units[len(units)-1].Scars().Append(1)
			origin.Destroy(ecs.Ref(2 + tickCount))
			origin.Spawn(new(arena.Unit))
		})
		update := source.Update(nil)
		for _, r := range replicas {
			var chunk []byte
			if !r.snapshot.IsComplete() {
				chunk = source.AppendChunk(nil, &r.snapshot, r.budget)
			}
			expect.True(t, len(chunk) < r.budget+2048, "a chunk has %d bytes, with a budget of %d", len(chunk), r.budget)
			r.world.Engine().Step(func() { expect.NoError(t, r.ApplyWithChunk(update, chunk, r.world.Tick())) })
		}
	}
	for _, r := range replicas {
		expect.Equal(t, r.world.Engine().Mirrored(), origin.Len())
		for _, ref := range []ecs.Ref{1, ecs.Ref(len(units))} {
			unit, _ := r.world.Shown[arena.Unit](ref)
			expect.Equal(t, unit.Scars().Len(), tickCount)
		}
	}
}

func FuzzUpdate(f *testing.F) {
	origin := newWorld(f, systems.ForInstance())
	source, unit, position := mirror.NewSource(origin), new(arena.Unit), components.At(space.Point{X: 5, Y: 5})
	ref := origin.Spawn(unit, position, components.Cloaked(), components.OwnedBy(9))
	origin.Engine().Step(nil)
	first := source.Update(nil)
	origin.Engine().Step(func() {
		unit.Scars().Append(3)
		position.Walk(space.Point{X: 90}, 10)
		arena.Struck.Emit(origin, ecs.Around(ref), arena.Strike{From: ref, To: 9})
	})
	f.Add(first, []byte{})
	f.Add(source.Update(nil), source.AppendChunk(nil, new(mirror.Snapshot), 1<<20))
	f.Fuzz(func(t *testing.T, update, chunk []byte) {
		w := newWorld(t, systems.ForGateway())
		m := mirror.New(w)
		w.Engine().Step(func() { expect.NoError(t, m.Apply(first, 1)) })
		w.Engine().Step(func() { expect.Equal(t, m.ApplyWithChunk(update, chunk, 2) != nil, m.NeedsSnapshot()) })
		w.Engine().Step(m.Clear)
		expect.Equal(t, w.Engine().Mirrored(), 0)
	})
}
