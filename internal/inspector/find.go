package inspector

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// A match is an entity in a list.
type match struct {
	Ref   ecs.Ref `json:"ref"`
	Label string  `json:"label"`
}

type matches struct {
	Total int     `json:"total"`
	First []match `json:"first"`
}

const maxMatches = 50

// A search yields the entities that it finds, and whether each is an exact match.
type search = iter.Seq2[ecs.Ref, bool]

// find runs the search that a query asks for, and lists the exact matches first.
func find(q *query) matches {
	w, name := q.world, strings.ToLower(strings.TrimSpace(q.Get("name")))
	area := q.parseArea()
	var results search
	switch {
	case name != "":
		results = searchByName(w, name)
	case q.Has("area") || q.Has("all"):
		results = searchArea(w, area, q.Has("all"))
	default:
		results = searchViewers(w)
	}
	found := matches{First: []match{}}
	var exact, partial []ecs.Ref
	for ref, isExact := range results {
		found.Total++
		if isExact {
			exact = append(exact, ref)
		} else if len(partial) < maxMatches {
			partial = append(partial, ref)
		}
	}
	slices.Sort(partial)
	for _, ref := range append(exact, partial...)[:min(found.Total, maxMatches)] {
		found.First = append(found.First, match{ref, formatLabel(w, ref)})
	}
	return found
}

// searchByName finds the entity whose ref is text, and the players with text in a name.
// text must be in lower case.
func searchByName(w *ecs.World, text string) search {
	return func(yield func(ecs.Ref, bool) bool) {
		number, _ := strconv.ParseUint(strings.TrimPrefix(text, "#"), 10, 53)
		if w.Slot(ecs.Ref(number)) != 0 && !yield(ecs.Ref(number), true) {
			return
		}
		var names []string
		for ref, player := range w.Each[components.Player]() {
			names = appendNames(names[:0], w, ref, player)
			isMatch := slices.ContainsFunc(names, func(name string) bool { return strings.Contains(strings.ToLower(name), text) })
			if !isMatch || ref == ecs.Ref(number) {
				continue
			}
			if !yield(ref, slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, text) })) {
				return
			}
		}
	}
}

func searchArea(w *ecs.World, area space.Rect, all bool) search {
	return func(yield func(ecs.Ref, bool) bool) {
		for slot, point := range entityLocations(w, all) {
			if area.Contains(point) && !yield(w.RefAt(slot), false) {
				return
			}
		}
	}
}

// searchViewers includes those with no known location, such as cameras behind a gateway.
func searchViewers(w *ecs.World) search {
	return func(yield func(ecs.Ref, bool) bool) {
		for ref := range w.Each[components.ViewSet]() {
			if !yield(ref, false) {
				return
			}
		}
	}
}
