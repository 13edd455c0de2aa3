package client

import (
	"reflect"
	"slices"

	"github.com/throng-go/throng/ecs/attr"
)

// Component returns a copy of a component as the game's own type, if the
// client has it. Fields that the client may not have are zero. A nil entity has
// no components.
func (e *Entity) Component[T any, P interface {
	*T
	attr.Value
}]() (*T, bool) {
	if e == nil {
		return nil, false
	}
	component := P(new(T))
	localType := attr.TypeOf(component)
	fieldIndex := findFieldIndex(e.Type, localType.Component)
	if fieldIndex < 0 || e.Values[fieldIndex] == nil || attr.Reconcile(localType, e.Type.Fields[fieldIndex].Type) != nil {
		return nil, false
	}
	return component, attr.Apply(component, toChange(e.Values[fieldIndex], localType).(*attr.Change)) == nil
}

func findFieldIndex(t *attr.Type, number int) int {
	return slices.IndexFunc(t.Fields, func(f attr.Field) bool { return f.Number == number })
}

// toChange converts a decoded value to the attr.Change that builds it in localType. It
// returns a scalar unchanged.
func toChange(value any, localType *attr.Type) any {
	change := new(attr.Change)
	add := func(key, value any, t *attr.Type) {
		change.Edits = append(change.Edits, attr.Edit{Key: key, Value: toChange(value, t)})
	}
	switch node := value.(type) {
	case *Object:
		for fieldIndex, field := range localType.Fields {
			if serverIndex := findFieldIndex(node.Type, field.Number); serverIndex >= 0 && node.Values[serverIndex] != nil {
				add(fieldIndex, node.Values[serverIndex], field.Type)
			}
		}
	case []any:
		for index, element := range node {
			add(index, element, localType.Elem)
		}
	case map[any]any:
		for key, element := range node {
			add(key, element, localType.Elem)
		}
	default:
		return value
	}
	return change
}

// toKey converts any Go integer to the type that decoded keys of kind have.
func toKey(key any, kind attr.Kind) any {
	var bits uint64
	switch v := reflect.ValueOf(key); {
	case v.CanInt():
		bits = uint64(v.Int())
	case v.CanUint():
		bits = v.Uint()
	default:
		return key
	}
	switch {
	case kind == attr.KindRef:
		return attr.Ref(bits)
	case kind <= attr.KindInt64:
		return int64(bits)
	default:
		return bits
	}
}
