package ecs

import (
	"iter"
	"reflect"
	"slices"
	"sync"

	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
)

// Every query collects its matches before it yields the first, and rechecks each just before
// yielding it. A loop body may therefore spawn, destroy, add and remove.
var snapshots = sync.Pool{New: func() any { return new([]Slot) }}

func (w *World) visitMatches(list func(dst []Slot) []Slot, yield func(Slot) bool) {
	snapshot := snapshots.Get().(*[]Slot)
	defer snapshots.Put(snapshot)
	*snapshot = list((*snapshot)[:0])
	for _, slot := range *snapshot {
		if w.RefAt(slot) != 0 && !yield(slot) {
			return
		}
	}
}

// All yields every entity. It is for tools and tests, not for every tick.
func (w *World) All() iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		w.visitMatches(func(dst []Slot) []Slot { return w.store.appendMatching(dst, w.store.base) }, func(slot Slot) bool { return yield(w.RefAt(slot)) })
	}
}

// Each yields every entity that has a T. Its cost is proportional to their number.
func (w *World) Each[T any]() iter.Seq2[Ref, *T] {
	return func(yield func(Ref, *T) bool) {
		k := w.store.types[reflect.TypeFor[T]()]
		w.visitMatches(func(dst []Slot) []Slot { return w.store.appendMatching(dst, k) }, func(slot Slot) bool {
			c := w.accessComponent[T](k, w.store.get(slot, k))
			return c == nil || yield(w.RefAt(slot), c)
		})
	}
}

// A Pair holds two components of one entity.
type Pair[A, B any] struct {
	A *A
	B *B
}

// Each2 yields every entity that has both an A and a B.
func (w *World) Each2[A, B any]() iter.Seq2[Ref, Pair[A, B]] {
	return func(yield func(Ref, Pair[A, B]) bool) {
		a, b := w.store.types[reflect.TypeFor[A]()], w.store.types[reflect.TypeFor[B]()]
		w.visitMatches(func(dst []Slot) []Slot { return w.store.appendMatching(dst, a, b) }, func(slot Slot) bool {
			pair := Pair[A, B]{w.accessComponent[A](a, w.store.get(slot, a)), w.accessComponent[B](b, w.store.get(slot, b))}
			return pair.A == nil || pair.B == nil || yield(w.RefAt(slot), pair)
		})
	}
}

// Changed returns a query for the entities whose T was added or edited since the query last
// ran, so a system that runs it every tick misses nothing, whatever its position in the
// schedule. Create the query once, in Setup.
func (w *World) Changed[T any, P interface {
	*T
	attr.Value
}]() iter.Seq2[Ref, *T] {
	return w.changed[T](w.ensureComponentType(reflect.TypeFor[T]()))
}

func (w *World) changed[T any](k *componentType) iter.Seq2[Ref, *T] {
	queue := new(Queue)
	k.changeQueues = append(k.changeQueues, queue)
	for _, slot := range w.store.appendMatching(nil, k) {
		queue.Push(slot)
	}
	return func(yield func(Ref, *T) bool) {
		slots, more := queue.Take(), true
		if w.transaction.isActive {
			w.requeueOnRollback(queue, slices.Clone(slots))
		}
		for _, slot := range slots {
			if !more {
				queue.Push(slot)
			} else if c := w.store.get(slot, k); c != nil && w.RefAt(slot) != 0 {
				more = yield(w.RefAt(slot), w.accessComponent[T](k, c))
			}
		}
	}
}

// requeueOnRollback pushes slots back to queue if the transaction that consumed them is rolled
// back.
func (w *World) requeueOnRollback(queue *Queue, slots []Slot) {
	w.OnRollback(func() {
		for _, slot := range slots {
			queue.Push(slot)
		}
	})
}

// Within yields the entities that were inside a shape when the region system
// last ran. A system that uses it should declare Needs("region").
func (w *World) Within(shape space.Shape) iter.Seq[Ref] {
	grid := w.Grid()
	return func(yield func(Ref) bool) { w.within(grid, shape, yield) }
}

func (w *World) within(grid *space.Grid, shape space.Shape, yield func(Ref) bool) {
	list := func(dst []Slot) []Slot {
		for _, members := range grid.Regions(make([][]Slot, 0, 16), shape) {
			for _, slot := range members {
				if shape.Contains(grid.Point(slot)) {
					dst = append(dst, slot)
				}
			}
		}
		return dst
	}
	w.visitMatches(list, func(slot Slot) bool { return !grid.Has(slot) || yield(w.RefAt(slot)) })
}

// Grid returns the grid that the region system keeps.
func (w *World) Grid() *space.Grid {
	if w.grid == nil {
		panic(`ecs: a spatial query needs the "region" system: turn it on, and search after Setup`)
	}
	return w.grid
}

// SetGrid sets the grid that Within searches. The region system, or a game's replacement for
// it, calls it.
func (w Engine) SetGrid(grid *space.Grid) { w.grid = grid }
