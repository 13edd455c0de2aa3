package client

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/net/wire"
)

// An Object is a struct decoded by the schema alone.
//
// A value is a bool, int64, uint64, float64, string, []byte, ecs.Ref, *Object,
// []any for a list, or map[any]any for a map or set; a set's values are true. A
// field that the client may not have, or an optional one that is absent, is nil.
type Object struct {
	Type   *attr.Type
	Values []any // one for each of Type.Fields
}

// Get follows a path of field names, list indexes and map keys, and returns nil
// if there is nothing there. Any Go integer serves as an index or key.
func (o *Object) Get(path ...any) any { return o.get(nil, path) }

func (o *Object) get(names localNames, path []any) any {
	var value any = o
	t := o.Type
	for _, step := range path {
		switch node := value.(type) {
		case *Object:
			name, _ := step.(string)
			fieldIndex := names.findField(t, name)
			if fieldIndex < 0 {
				return nil
			}
			value, t = node.Values[fieldIndex], t.Fields[fieldIndex].Type
		case []any:
			index, ok := toKey(step, attr.KindInt64).(int64)
			if !ok || uint64(index) >= uint64(len(node)) {
				return nil
			}
			value, t = node[index], t.Elem
		case map[any]any:
			value, t = node[toKey(step, t.Key.Kind)], t.Elem
		default:
			return nil
		}
	}
	return value
}

// Plain returns a copy made of maps by field name, for printing or JSON.
func (o *Object) Plain() map[string]any { return toPlain(o).(map[string]any) }

func (o *Object) String() string {
	text, err := json.Marshal(o.Plain())
	if err != nil {
		return fmt.Sprint(o.Plain())
	}
	return string(text)
}

func toPlain(value any) any {
	fields := map[string]any{}
	switch node := value.(type) {
	case *Object:
		for fieldIndex, v := range node.Values {
			if v != nil {
				fields[node.Type.Fields[fieldIndex].Name] = toPlain(v)
			}
		}
	case map[any]any:
		for key, v := range node {
			fields[fmt.Sprint(key)] = toPlain(v)
		}
	case []any:
		elements := make([]any, len(node))
		for i, v := range node {
			elements[i] = toPlain(v)
		}
		return elements
	default:
		return value
	}
	return fields
}

func newObject(t *attr.Type, access wire.Access) *Object {
	o := &Object{Type: t, Values: make([]any, len(t.Fields))}
	applyAccess(o, access)
	return o
}

func newZeroValue(t *attr.Type, access wire.Access) any {
	switch t.Kind {
	case attr.KindStruct:
		return newObject(t, access)
	case attr.KindList:
		return []any{}
	case attr.KindMap, attr.KindSet:
		return map[any]any{}
	case attr.KindBool:
		return false
	case attr.KindString:
		return ""
	case attr.KindBytes:
		return []byte{}
	case attr.KindFloat32, attr.KindFloat64:
		return 0.0
	default:
		return toKey(0, t.Kind)
	}
}

// applyAccess clears the fields that access does not allow, and sets those that it newly
// allows to their zero values, which the server does not send.
func applyAccess(value any, access wire.Access) {
	switch node := value.(type) {
	case *Object:
		for fieldIndex := range node.Values {
			switch field := &node.Type.Fields[fieldIndex]; {
			case !access.Allows(field):
				node.Values[fieldIndex] = nil
			case node.Values[fieldIndex] == nil && !field.Optional:
				node.Values[fieldIndex] = newZeroValue(field.Type, access)
			default:
				applyAccess(node.Values[fieldIndex], access)
			}
		}
	case []any:
		for _, element := range node {
			applyAccess(element, access)
		}
	case map[any]any:
		for _, element := range node {
			applyAccess(element, access)
		}
	}
}

// mergeValue applies a parsed value to old, which may be nil, and returns the result.
func mergeValue(old any, t *attr.Type, value any, access wire.Access) (result any, err error) {
	change, isNode := value.(*attr.Change)
	if !isNode {
		return value, nil
	}
	if old == nil {
		old = newZeroValue(t, access)
	}
	switch node := old.(type) {
	case *Object:
		return node, node.merge(change, access)
	case []any:
		return mergeList(node, t, change, access)
	}
	entries := old.(map[any]any)
	if change.Reset {
		clear(entries)
	}
	for _, edit := range change.Edits {
		if edit.Value == nil {
			delete(entries, edit.Key)
		} else if entries[edit.Key], err = mergeValue(entries[edit.Key], t.Elem, edit.Value, access); err != nil {
			break
		}
	}
	return entries, err
}

func (o *Object) merge(change *attr.Change, access wire.Access) (err error) {
	if change.Reset {
		clear(o.Values)
		applyAccess(o, access)
	}
	for _, edit := range change.Edits {
		fieldIndex := edit.Key.(int)
		field := &o.Type.Fields[fieldIndex]
		if !access.Allows(field) {
			return fmt.Errorf("%s.%s was sent without its tags %v", o.Type.Name, field.Name, field.Tags)
		}
		if o.Values[fieldIndex], err = mergeValue(o.Values[fieldIndex], field.Type, edit.Value, access); err != nil {
			return err
		}
	}
	return nil
}

func mergeList(list []any, t *attr.Type, change *attr.Change, access wire.Access) ([]any, error) {
	if change.Reset {
		list = []any{}
	}
	for _, edit := range change.Edits {
		length, err := edit.Fits(len(list))
		if err != nil {
			return list, err
		}
		index := edit.Key.(int)
		if length < len(list) {
			list = slices.Delete(list, index, index+1)
			continue
		}
		if length > len(list) {
			list = slices.Insert(list, index, newZeroValue(t.Elem, access))
		}
		if edit.Value != attr.Blank {
			if list[index], err = mergeValue(list[index], t.Elem, edit.Value, access); err != nil {
				return list, err
			}
		}
	}
	return list, nil
}
