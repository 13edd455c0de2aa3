package attr

import (
	"iter"
	"reflect"
)

// A Set holds distinct keys and tracks each addition and removal. K is as for a Map. The zero
// value is empty.
type Set[K comparable] struct{ members Map[K, bool] }

// Len returns the number of members.
func (s *Set[K]) Len() int { return s.members.Len() }

// Has reports whether key is a member.
func (s *Set[K]) Has(key K) bool { return s.members.Has(key) }

// Add makes key a member.
func (s *Set[K]) Add(key K) { s.members.Set(key, true) }

// Delete removes key, and reports whether it was a member.
func (s *Set[K]) Delete(key K) bool {
	_, oldIndex := s.members.Delete(key)
	return oldIndex
}

// Clear removes every member.
func (s *Set[K]) Clear() { s.members.Clear() }

// All yields the members as [Map.All] yields keys.
func (s *Set[K]) All() iter.Seq[K] {
	return func(yield func(K) bool) {
		for key := range s.members.All() {
			if !yield(key) {
				return
			}
		}
	}
}

func (s *Set[K]) asNode() *node { return &s.members.self }

func (s *Set[K]) describe() (Kind, reflect.Type, reflect.Type, func(*node) collection) {
	_, key, elem, open := s.members.describe()
	return KindSet, key, elem, open
}
