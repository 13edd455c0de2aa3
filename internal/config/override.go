package config

import (
	"fmt"
	"slices"
)

// setOrigin is the origin of a value from Set.
const setOrigin = "--set"

// An assignment is one of the values that a key has been given.
type assignment struct {
	path   string // of the file; empty for Set
	origin string
	text   string
}

// A Note says why a setting has, or may have, no effect.
type Note struct {
	Key    string `json:"key"`
	Reason string `json:"reason"`
}

// findOverrides returns a note for each key with a value in a file that a later value
// overrides and that include accepts.
func (c *Config) findOverrides(include func(key string, s *setting, overridden, last assignment) bool) (notes []Note) {
	for key, s := range c.settings() {
		history := c.assignments[key]
		for _, a := range slices.Backward(history) {
			if last := history[len(history)-1]; a.path != "" && a.text != last.text && include(key, s, a, last) {
				notes = append(notes, Note{key, fmt.Sprintf("its value in %s is overridden by %s", a.origin, last.origin)})
				break
			}
		}
	}
	return notes
}

// OverriddenBySet returns the keys whose value in a file Set overrides. It leaves out
// default values, since a file from `server check` lists every key.
func (c *Config) OverriddenBySet() []Note {
	return c.findOverrides(func(_ string, s *setting, overridden, last assignment) bool {
		return last.path == "" && (!s.defaultValue.IsValid() || overridden.text != s.format(s.defaultValue))
	})
}

// OverriddenEdits returns the keys whose value in a file has changed from c to candidate, and is
// overridden there by a later file or by Set.
func (c *Config) OverriddenEdits(candidate *Config) []Note {
	return candidate.findOverrides(func(key string, _ *setting, overridden, _ assignment) bool {
		return !slices.ContainsFunc(c.assignments[key], func(old assignment) bool {
			return old.path == overridden.path && old.text == overridden.text
		})
	})
}
