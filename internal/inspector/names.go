package inspector

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// A nameField locates a component's string field that is called "name".
type nameField struct {
	component reflect.Type
	index     []int
}

var getNameFields = sync.OnceValue(func() map[*attr.Type]nameField {
	fields := map[*attr.Type]nameField{}
	for _, t := range attr.Components() {
		if index := t.FieldIndex("name"); index >= 0 && t.Fields[index].Type.Kind == attr.KindString {
			goType := reflect.TypeOf(t.New()).Elem()
			if field, ok := goType.FieldByName("name"); ok {
				fields[t] = nameField{goType, field.Index}
			}
		}
	}
	return fields
})

// appendNames appends a player's distinct names: the one from the login, those that the
// game shows, and the account. A client that resumes by its token need not send the first.
// Reflection reads just the one field, where encoding would copy each player's inventory.
func appendNames(names []string, w *ecs.World, ref ecs.Ref, player *components.Player) []string {
	add := func(name string) {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	add(player.Name)
	nameFields := getNameFields()
	w.Engine().EachComponent(w.Slot(ref), func(t *attr.Type, value attr.Value) {
		if field, ok := nameFields[t]; ok {
			component := reflect.NewAt(field.component, reflect.ValueOf(value).UnsafePointer())
			add(component.Elem().FieldByIndex(field.index).String())
		}
	})
	add(player.Account)
	return names
}

// formatLabel returns a player's names or, for another entity, the names of its game-defined
// components.
func formatLabel(w *ecs.World, ref ecs.Ref) string {
	if player, ok := w.Get[components.Player](ref); ok {
		return cmp.Or(strings.Join(appendNames(nil, w, ref, player), " · "), "a player with no name")
	}
	var names []string
	w.Engine().EachComponent(w.Slot(ref), func(t *attr.Type, _ attr.Value) {
		if t.Component >= firstGameComponent {
			names = append(names, t.Name)
		}
	})
	return cmp.Or(strings.Join(names, ", "), "an entity")
}
