package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A binding records a call of Bind, with a copy of the target as it was at that call.
type binding struct {
	section string
	initial any
}

// copyOf copies the struct that target points to, and the structs that it embeds by pointer, so
// that setting a field of the copy does not affect the original.
func copyOf(target any) any {
	value := reflect.ValueOf(target)
	if value.Kind() != reflect.Pointer || value.Elem().Kind() != reflect.Struct {
		return target
	}
	copied := reflect.New(value.Elem().Type())
	copied.Elem().Set(value.Elem())
	for _, field := range reflect.VisibleFields(value.Elem().Type()) {
		if inner, err := copied.Elem().FieldByIndexErr(field.Index); err == nil && field.Anonymous && inner.Kind() == reflect.Pointer && !inner.IsNil() && hasSettings(inner.Type().Elem()) {
			inner = reflect.NewAt(field.Type, inner.Addr().UnsafePointer()).Elem() // its type may be unexported
			own := reflect.New(field.Type.Elem())
			own.Elem().Set(inner.Elem())
			inner.Set(own)
		}
	}
	return copied.Interface()
}

// AllowLive lets a reload change a section's settings, except those tagged restart:"true" at any
// depth and those named in except. A change to any other section needs a restart.
func (c *Config) AllowLive(section string, except ...string) {
	for i := range c.section(section).settings {
		s := &c.section(section).settings[i]
		s.live = s.tag.Get("restart") != "true" && !hasNestedTag(s.value.Type(), "restart")
	}
	for _, name := range except {
		c.setting(section + "." + name).live = false
	}
}

// MarkUnconfirmed records that a section's owner may not re-read its settings after a reload. It
// skips settings tagged restart:"false" and those named in except.
func (c *Config) MarkUnconfirmed(section string, except ...string) {
	for i := range c.section(section).settings {
		s := &c.section(section).settings[i]
		s.unconfirmed = s.tag.Get("restart") != "false" && !slices.Contains(except, s.name)
	}
}

// IsConfirmed reports whether a reload that changes a setting is known to take effect.
func (c *Config) IsConfirmed(key string) bool { return !c.setting(key).unconfirmed }

// RecordValues copies the configured values as the baseline for Compare, since their owners may
// modify the fields afterwards.
func (c *Config) RecordValues() {
	for _, s := range c.settings() {
		s.configured = copyValue(s.value)
	}
}

// NewCandidate returns a config with the same settings at their defaults, bound to copies of the
// structs. Loading and validating it does not affect the running config.
func (c *Config) NewCandidate() *Config {
	candidate := &Config{files: maps.Clone(c.files)}
	for _, b := range c.bindings {
		candidate.Bind(b.section, copyOf(b.initial))
	}
	return candidate
}

// A Change is a setting with its old and new values, in TOML.
type Change struct {
	Key  string `json:"key"`
	From string `json:"from"`
	To   string `json:"to"`
}

// String formats the change for a log or an error.
func (c Change) String() string { return fmt.Sprintf("%s = %s (was %s)", c.Key, c.To, c.From) }

// Compare returns the settings whose recorded values differ in candidate, split by whether they
// need a restart. It resets those that do to their running values in candidate.
func (c *Config) Compare(candidate *Config) (live, restart []Change) {
	for key, s := range c.settings() {
		next := candidate.setting(key)
		if reflect.DeepEqual(s.configured.Interface(), next.configured.Interface()) {
			continue
		}
		change := Change{key, s.format(s.configured), s.format(next.configured)}
		if change.From == change.To { // such as no list and an empty one
			continue
		}
		change.From, change.To = s.redact(change.From), s.redact(change.To)
		if s.live {
			live = append(live, change)
			continue
		}
		restart = append(restart, change)
		next.value.Set(s.configured)
		if candidate.origins != nil {
			candidate.origins[key] = c.origins[key]
		}
	}
	return live, restart
}

// ApplyChanges applies changes, a subset of Compare's result, with the values from candidate.
func (c *Config) ApplyChanges(candidate *Config, changes []Change) {
	for _, change := range changes {
		s, next := c.setting(change.Key), candidate.setting(change.Key)
		s.value.Set(next.value)
		s.configured.Set(next.configured)
	}
	c.origins, c.assignments, c.files = candidate.origins, candidate.assignments, candidate.files
}

// WithValuesOf calls do while section holds candidate's values, including those that need a
// restart. If candidate is nil it only calls do.
func (c *Config) WithValuesOf(candidate *Config, section string, do func()) {
	for i, s := range c.section(section).settings {
		if candidate == nil {
			break
		}
		if given := candidate.section(section).settings[i].configured; !reflect.DeepEqual(given.Interface(), s.configured.Interface()) {
			defer s.value.Set(copyValue(s.value))
			s.value.Set(given)
		}
	}
	do()
}

// RecordedValue returns the value of key as of RecordValues.
func (c *Config) RecordedValue(key string) any { return c.setting(key).configured.Interface() }

// SetNotes replaces the notes that Describe shows.
func (c *Config) SetNotes(notes []Note) { c.notes = notes }

// Value returns the current value of key.
func (c *Config) Value(key string) any { return c.setting(key).value.Interface() }

// A Description is a setting's value and metadata, for the inspector, completion and the docs.
type Description struct {
	Key    string `json:"key"`
	Value  string `json:"value"`  // in TOML
	Origin string `json:"origin"` // empty for a default
	Doc    string `json:"doc"`
	Range  string `json:"range"`
	Live   bool   `json:"live"`
	// Confirmed is true if a reload that changes the setting is known to take effect.
	Confirmed bool   `json:"confirmed"`
	Note      string `json:"note"` // why the value has, or may have, no effect
}

// Describe returns the current settings, with secrets redacted.
func (c *Config) Describe() (all []Description) {
	for key, s := range c.settings() {
		description := Description{
			Key: key, Value: s.redact(s.format(s.value)), Origin: c.origins[key], Doc: s.tag.Get("doc"), Range: s.describeRange(),
			Live: s.live, Confirmed: s.live && !s.unconfirmed,
		}
		if index := slices.IndexFunc(c.notes, func(note Note) bool { return note.Key == key }); index >= 0 {
			description.Note = c.notes[index].Reason
		}
		all = append(all, description)
	}
	return all
}

func (s *setting) format(value reflect.Value) string {
	line, err := (&setting{name: "_", value: value}).encodeTOML()
	if err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(strings.TrimPrefix(string(line), "_ = "))
}

func (s *setting) describeRange() string {
	minText, maxText := s.tag.Get("min"), s.tag.Get("max")
	switch {
	case minText != "" && maxText != "":
		return minText + " to " + maxText
	case minText != "":
		return minText + " or more"
	case maxText != "":
		return "up to " + maxText
	}
	return ""
}
