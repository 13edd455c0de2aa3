package config

import (
	"bytes"
	"encoding"
	"reflect"
	"time"

	"github.com/pelletier/go-toml/v2"
)

// toml returns the setting as one line that Load reads back.
func (s *setting) encodeTOML() ([]byte, error) {
	var text bytes.Buffer
	err := toml.NewEncoder(&text).SetTablesInline(true).Encode(map[string]any{s.name: toEncodable(s.value)})
	return text.Bytes(), err
}

// toEncodable returns value with each duration in it as a string, which go-toml would
// write as nanoseconds. It returns nil for a nil pointer, which is then left out.
func toEncodable(value reflect.Value) any {
	switch kind := value.Kind(); {
	case (kind == reflect.Pointer || kind == reflect.Interface) && value.IsNil():
		return nil
	case value.Type() == reflect.TypeFor[time.Duration]():
		return time.Duration(value.Int()).String()
	case value.Type().Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return value.Interface()
	case reflect.PointerTo(value.Type()).Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		pointer := reflect.New(value.Type())
		pointer.Elem().Set(value)
		return pointer.Interface()
	case kind == reflect.Pointer || kind == reflect.Interface:
		return toEncodable(value.Elem())
	case kind == reflect.Slice || kind == reflect.Array:
		list := make([]any, value.Len())
		for index := range list {
			list[index] = toEncodable(value.Index(index))
		}
		return list
	case kind == reflect.Map:
		table := reflect.MakeMap(reflect.MapOf(value.Type().Key(), reflect.TypeFor[any]()))
		for key, element := range value.Seq2() {
			table.SetMapIndex(key, reflect.ValueOf(toEncodable(element)))
		}
		return table.Interface()
	case kind == reflect.Struct:
		return toTable(value)
	default:
		return value.Interface()
	}
}

// toTable leaves out a zero field that is below its min tag, since Load would refuse it
// and gives an absent field that same value.
func toTable(value reflect.Value) map[string]any {
	table := map[string]any{}
	for _, field := range tableFields(value.Type()) {
		inner, err := value.FieldByIndexErr(field.Index)
		if err != nil || inner.IsZero() && !(&setting{name: field.Name, tag: field.Tag, value: inner}).inRange(inner) {
			continue
		}
		if encodable := toEncodable(inner); encodable != nil {
			table[field.Name] = encodable
		}
	}
	return table
}
