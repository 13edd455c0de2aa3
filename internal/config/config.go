// Package config binds TOML files and key=value overrides to the fields of
// structs, with errors that name the key, the line and the fix.
package config

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/throng-go/throng/internal/suggest"
)

// A Config is a set of sections, each bound to structs that hold its values.
type Config struct {
	sections    []*section
	origins     map[string]string       // where each key was last set
	assignments map[string][]assignment // every value that each key was given, in order
	notes       []Note
	errorCount  int
	bindings    []binding
	files       map[string]file // by path, as last read
}

// These limits keep the errors short, and fast to build, for a file that is not a config at all.
const maxErrors, maxKeyLength = 30, 200

type section struct {
	name       string
	settings   []setting
	validators []validator
}

// A validator checks a whole section. An error that starts with a setting's name and a colon is
// reported at that setting's line.
type validator interface{ Validate() error }

// Bind adds target's toml-tagged fields to the named section, with their current values as
// defaults. A target that is not a pointer to a struct has no settings.
func (c *Config) Bind(name string, target any) {
	c.bindings = append(c.bindings, binding{name, copyOf(target)})
	s := c.section(name)
	if s == nil {
		s = &section{name: name}
		c.sections = append(c.sections, s)
	}
	if v, ok := target.(validator); ok {
		s.validators = append(s.validators, v)
	}
	value := reflect.ValueOf(target)
	if value.Kind() != reflect.Pointer || value.Elem().Kind() != reflect.Struct {
		return
	}
	for _, field := range reflect.VisibleFields(value.Elem().Type()) {
		if key := keyOf(field); key != "" {
			s.settings = append(s.settings, setting{name: key, tag: field.Tag, value: value.Elem().FieldByIndex(field.Index)})
		}
	}
}

// keyOf returns the field's TOML key, or "" if it is not a setting.
func keyOf(field reflect.StructField) string {
	if key, _, _ := strings.Cut(field.Tag.Get("toml"), ","); key != "-" && field.IsExported() {
		return key
	}
	return ""
}

func hasSettings(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && slices.ContainsFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return keyOf(f) != "" })
}

// settings yields each setting with its dotted key.
func (c *Config) settings() iter.Seq2[string, *setting] {
	return func(yield func(string, *setting) bool) {
		for _, s := range c.sections {
			for i := range s.settings {
				if !yield(s.name+"."+s.settings[i].name, &s.settings[i]) {
					return
				}
			}
		}
	}
}

func (c *Config) section(name string) *section {
	if i := slices.IndexFunc(c.sections, func(s *section) bool { return s.name == name }); i >= 0 {
		return c.sections[i]
	}
	return nil
}

func (c *Config) setting(key string) *setting {
	section, name, _ := strings.CutLast(key, ".")
	if s := c.section(section); s != nil {
		if i := slices.IndexFunc(s.settings, func(s setting) bool { return s.name == name }); i >= 0 {
			return &s.settings[i]
		}
	}
	return nil
}

// Set applies one override, such as "systems.vision.cap=110". The value is TOML,
// but a string needs no quotes.
func (c *Config) Set(override string) error {
	key, text, found := strings.Cut(override, "=")
	if !found {
		return fmt.Errorf("--set %s: want key=value, such as systems.vision.cap=110", withoutPassword(override))
	}
	key, text = strings.TrimSpace(key), strings.TrimSpace(text)
	var parsed struct{ Value any }
	err := toml.Unmarshal([]byte("Value = "+text), &parsed)
	_, quoted := parsed.Value.(string)
	if s := c.setting(key); err != nil || s != nil && s.value.Kind() == reflect.String && !quoted {
		parsed.Value = text
	}
	return c.assign(key, parsed.Value, "", func(string) string { return setOrigin })
}

// assign stores a value or a table of them, from the file at path if that is not empty.
// locate says where a key was written.
func (c *Config) assign(key string, value any, path string, locate func(key string) string) error {
	if s := c.setting(key); s != nil {
		if c.origins == nil {
			c.origins, c.assignments = map[string]string{}, map[string][]assignment{}
		}
		c.origins[key] = locate(key)
		if err := s.set(key, value, locate); err != nil {
			return err
		}
		c.assignments[key] = append(c.assignments[key], assignment{path, c.origins[key], s.format(s.value)})
		return nil
	}
	table, isTable := value.(map[string]any)
	opensSection := func(s *section) bool { return key == "" || strings.HasPrefix(s.name+".", key+".") }
	switch known := slices.ContainsFunc(c.sections, opensSection); {
	case known && !isTable:
		return fmt.Errorf("%s: %s is a section, not a setting%s", locate(key), key, suggest.Hint(key+".enabled", c.keys()))
	case !known && (len(table) == 0 || len(key) > maxKeyLength):
		return fmt.Errorf("%s: unknown key %.*q%s", locate(key), maxKeyLength, withoutPassword(key), c.suggestKey(key, isTable))
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if c.errorCount >= maxErrors {
			break
		}
		if err := c.assign(strings.TrimPrefix(key+"."+name, "."), table[name], path, locate); err != nil {
			errs, c.errorCount = append(errs, err), c.errorCount+1
		}
	}
	return errors.Join(errs...)
}

func (c *Config) keys() (keys []string) {
	for key := range c.settings() {
		keys = append(keys, key)
	}
	return keys
}

// suggestKey suggests a replacement for an unknown key. It prefers a setting with the same name,
// since a key in the wrong section is the most common mistake after a typo.
func (c *Config) suggestKey(key string, isTable bool) string {
	choices := c.keys()
	if isTable {
		choices = nil
		for _, s := range c.sections {
			choices = append(choices, s.name)
		}
	}
	last := "." + key[strings.LastIndexByte(key, '.')+1:]
	if same := slices.DeleteFunc(slices.Clone(choices), func(k string) bool { return !strings.HasSuffix(k, last) }); len(same) > 0 {
		choices = same
	}
	return suggest.Hint(key, choices)
}

// WrapError prefixes err with key and the location where key was set. It returns nil if err is
// nil.
func (c *Config) WrapError(key string, err error) error {
	if err == nil {
		return nil
	}
	if origin := c.origins[key]; origin != "" {
		return fmt.Errorf("%s: %s: %w", origin, key, err)
	}
	return fmt.Errorf("%s: %w", key, err)
}

// WrapSectionError attributes err to a setting if it starts with that setting's name and a
// colon, and otherwise to the section.
func (c *Config) WrapSectionError(section string, err error) error {
	if name, rest, _ := strings.Cut(err.Error(), ": "); c.setting(section+"."+name) != nil {
		return c.WrapError(section+"."+name, errors.New(rest))
	}
	return c.WrapError(section, err)
}

// IsSet reports whether a file or an override has set key.
func (c *Config) IsSet(key string) bool { return c.origins[key] != "" }

// MarkAsDefaults makes the current values the defaults, so that IsSet is false for every key.
func (c *Config) MarkAsDefaults() {
	clear(c.origins)
	clear(c.assignments)
	for _, s := range c.settings() {
		s.defaultValue = copyValue(s.value)
	}
}

func copyValue(value reflect.Value) reflect.Value {
	copied := reflect.New(value.Type()).Elem()
	copied.Set(value)
	return copied
}

// Validate runs the sections' own checks, once everything is set.
func (c *Config) Validate() error {
	var errs []error
	for _, s := range c.sections {
		for _, v := range s.validators {
			if err := v.Validate(); err != nil {
				errs = append(errs, c.WrapSectionError(s.name, err))
			}
		}
	}
	return errors.Join(errs...)
}
