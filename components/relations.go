package components

import (
	"iter"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// A Relation is a bit set of relationship kinds.
type Relation uint32

// The built-in kinds. A game numbers its own from CustomRelation, doubling each time.
const (
	Friend Relation = 1 << iota
	Partner
	Spouse
	Mentor
	Apprentice

	CustomRelation Relation = 1 << 8
)

// Relations lists the entities that this one always sees while they are in range, in full
// detail, however crowded the view. It is enough for one of the two to list the other.
//
//attr:component 2
//attr:private
type Relations struct {
	attr.Node
	with attr.Map[ecs.Ref, Relation] `attr:"1,owner"`
}

// With returns the kinds of relationship with other, or 0.
func (r *Relations) With(other ecs.Ref) Relation {
	kinds, _ := r.with.Get(other)
	return kinds
}

// Add adds kinds to the relationship with other.
func (r *Relations) Add(other ecs.Ref, kinds Relation) { r.set(other, r.With(other)|kinds) }

// Remove removes kinds from the relationship with other.
func (r *Relations) Remove(other ecs.Ref, kinds Relation) { r.set(other, r.With(other)&^kinds) }

// Len returns the number of related entities.
func (r *Relations) Len() int { return r.with.Len() }

// All yields the related entities.
func (r *Relations) All() iter.Seq2[ecs.Ref, Relation] { return r.with.All() }

func (r *Relations) set(other ecs.Ref, kinds Relation) {
	if kinds == 0 {
		r.with.Delete(other)
	} else {
		r.with.Set(other, kinds)
	}
}
