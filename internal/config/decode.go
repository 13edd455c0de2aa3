package config

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/throng-go/throng/internal/suggest"
)

// A decoder converts one setting's parsed TOML value. It descends into tables and lists
// itself, so that a value at any depth is checked like a setting and reported at its own line.
type decoder struct {
	locate   func(key string) string
	isSecret bool
	errs     []error
}

// set stores a parsed TOML value, or leaves the setting as it was.
func (s *setting) set(key string, parsed any, locate func(key string) string) error {
	d := decoder{locate: locate, isSecret: s.isSecret()}
	value := reflect.New(s.value.Type()).Elem()
	d.decode(key, s.tag, value, parsed)
	if len(d.errs) == 0 {
		s.value.Set(value)
	}
	return errors.Join(d.errs...)
}

func (d *decoder) report(key string, err error) {
	if len(d.errs) < maxErrors {
		d.errs = append(d.errs, fmt.Errorf("%s: %.*s: %w", d.locate(key), maxKeyLength, withoutPassword(key), err))
	}
}

// decode fills target, which is zero. The tag of a list or map applies to its elements.
func (d *decoder) decode(key string, tag reflect.StructTag, target reflect.Value, parsed any) {
	table, isTable := parsed.(map[string]any)
	list, isList := parsed.([]any)
	switch kind := target.Kind(); {
	case len(d.errs) >= maxErrors:
	case reflect.PointerTo(target.Type()).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) && !isTable && !isList:
		d.decodeScalar(key, tag, target, parsed)
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		d.decode(key, tag, target.Elem(), parsed)
	case kind == reflect.Struct && isTable:
		d.decodeStruct(key, target, table)
	case kind == reflect.Map && isTable:
		d.decodeMap(key, tag, target, table)
	case kind == reflect.Array && isList && len(list) > target.Len():
		d.report(key, fmt.Errorf("want a list of at most %d values, got %d", target.Len(), len(list)))
	case (kind == reflect.Slice || kind == reflect.Array) && isList:
		if kind == reflect.Slice {
			target.Set(reflect.MakeSlice(target.Type(), len(list), len(list)))
		}
		for index, element := range list {
			d.decode(elementKey(key, index), tag, target.Index(index), element)
		}
	default:
		d.decodeScalar(key, tag, target, parsed)
	}
}

func elementKey(key string, index int) string { return fmt.Sprintf("%s[%d]", key, index) }

func (d *decoder) decodeScalar(key string, tag reflect.StructTag, target reflect.Value, parsed any) {
	s := &setting{name: key, tag: tag, value: target}
	var err error
	if s.isDuration() {
		text, _ := parsed.(string)
		var duration time.Duration
		duration, err = time.ParseDuration(text)
		target.SetInt(int64(duration))
	} else {
		err = convert(parsed, target)
	}
	if err == nil && s.inRange(target) {
		return
	}
	got := secretPlaceholder
	if !d.isSecret {
		got = s.redact(s.format(reflect.ValueOf(parsed)))
	}
	d.report(key, fmt.Errorf("want %s, got %.80s", s.describeExpected(), got))
}

// convert has the library decode a parsed value again, now into target's type.
func convert(parsed any, target reflect.Value) error {
	holder := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "Value", Type: target.Type()}}))
	text, err := toml.Marshal(map[string]any{"Value": parsed})
	if err != nil {
		return err
	}
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(holder.Interface()); err != nil {
		return err
	}
	target.Set(holder.Elem().Field(0))
	return nil
}

func (d *decoder) decodeMap(key string, tag reflect.StructTag, target reflect.Value, table map[string]any) {
	target.Set(reflect.MakeMapWithSize(target.Type(), len(table)))
	keyType := target.Type().Key()
	for _, name := range slices.Sorted(maps.Keys(table)) {
		keys := reflect.New(reflect.MapOf(keyType, reflect.TypeFor[bool]())).Elem()
		if err := convert(map[string]any{name: true}, keys); err != nil || keys.Len() != 1 {
			d.report(key+"."+name, fmt.Errorf("want a key that fits %v", keyType))
			continue
		}
		element := reflect.New(target.Type().Elem()).Elem()
		d.decode(key+"."+name, tag, element, table[name])
		target.SetMapIndex(keys.MapKeys()[0], element)
	}
}

func (d *decoder) decodeStruct(key string, target reflect.Value, table map[string]any) {
	fields, errorCount := tableFields(target.Type()), len(d.errs)
	for _, name := range slices.Sorted(maps.Keys(table)) {
		field, found := findField(fields, name)
		if !found {
			var names []string
			for _, field := range fields {
				names = append(names, field.Name)
			}
			d.report(key+"."+name, fmt.Errorf("unknown key%s", suggest.Hint(name, names)))
			continue
		}
		value := target
		for _, index := range field.Index {
			if value.Kind() == reflect.Pointer && value.IsNil() {
				value.Set(reflect.New(value.Type().Elem()))
			}
			value = reflect.Indirect(value).Field(index)
		}
		d.decode(key+"."+name, field.Tag, value, table[name])
	}
	if v, ok := target.Addr().Interface().(validator); ok && len(d.errs) == errorCount {
		d.validate(key, v, fields)
	}
}

// validate reports an error that starts with a field's name and a colon at that field.
func (d *decoder) validate(key string, v validator, fields []reflect.StructField) {
	err := v.Validate()
	if err == nil {
		return
	}
	name, rest, _ := strings.Cut(err.Error(), ": ")
	if _, isField := findField(fields, name); isField {
		key, err = key+"."+name, errors.New(rest)
	}
	d.report(key, err)
}

// tableFields returns the fields of a struct inside a setting, with each Name set to its
// key. As in go-toml, an untagged field has its Go name, and an embedded struct is flattened.
func tableFields(t reflect.Type) (fields []reflect.StructField) {
	var embedded []reflect.StructField
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
		inner := field.Type
		if inner.Kind() == reflect.Pointer && field.IsExported() { // an unexported pointer cannot be allocated
			inner = inner.Elem()
		}
		switch {
		case field.Tag.Get("toml") == "-":
		case field.Anonymous && name == "" && inner.Kind() == reflect.Struct && inner != t:
			for _, promoted := range tableFields(inner) {
				promoted.Index = slices.Concat(field.Index, promoted.Index)
				embedded = append(embedded, promoted)
			}
		case field.IsExported():
			if name != "" {
				field.Name = name
			}
			fields = append(fields, field)
		}
	}
	for _, promoted := range embedded {
		if !slices.ContainsFunc(fields, func(f reflect.StructField) bool { return f.Name == promoted.Name }) {
			fields = append(fields, promoted)
		}
	}
	return fields
}

// findField prefers an exact match to one in another case.
func findField(fields []reflect.StructField, name string) (reflect.StructField, bool) {
	index := slices.IndexFunc(fields, func(f reflect.StructField) bool { return f.Name == name })
	if index < 0 {
		index = slices.IndexFunc(fields, func(f reflect.StructField) bool { return strings.EqualFold(f.Name, name) })
	}
	if index < 0 {
		return reflect.StructField{}, false
	}
	return fields[index], true
}

// hasNestedTag reports whether a struct field at any depth in t has a tag that is "true".
func hasNestedTag(t reflect.Type, tag string) bool {
	visited := map[reflect.Type]bool{}
	var visit func(t reflect.Type) bool
	visit = func(t reflect.Type) bool {
		if visited[t] {
			return false
		}
		visited[t] = true
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			return visit(t.Elem())
		case reflect.Struct:
			return slices.ContainsFunc(tableFields(t), func(f reflect.StructField) bool { return f.Tag.Get(tag) == "true" || visit(f.Type) })
		default:
			return false
		}
	}
	return visit(t)
}
