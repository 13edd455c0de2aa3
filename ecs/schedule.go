package ecs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/throng-go/throng/internal/suggest"
)

// A System is one part of a game's rules. Its fields with toml tags are its section of the
// config file, and their values are the defaults. If it has a method Validate() error, that
// checks the configured values. A reload changes the fields between ticks, so tag one that
// only Setup reads with restart:"true".
type System interface {
	// Setup runs once: before the first tick, or when the system is first turned on.
	Setup(w *World)
}

// An Updater is a System with work to do in every tick.
type Updater interface {
	System
	Update(w *World)
}

// SetupFunc makes a System of a function.
type SetupFunc func(w *World)

// Setup calls f.
func (f SetupFunc) Setup(w *World) { f(w) }

// UpdateFunc makes an Updater of a function.
type UpdateFunc func(w *World)

// Setup does nothing.
func (UpdateFunc) Setup(*World) {}

// Update calls f.
func (f UpdateFunc) Update(w *World) { f(w) }

// An Entry is a system with its name and its ordering rules in a Schedule.
type Entry struct {
	Name    string
	System  System
	Enabled bool `toml:"enabled"`

	after, before, needs []string
}

// A Rule constrains a system's position in the running order, or which other systems must be
// enabled.
type Rule func(*Entry)

// After runs a system later in the tick than the named ones.
func After(names ...string) Rule { return func(e *Entry) { e.after = append(e.after, names...) } }

// Before runs a system earlier in the tick than the named ones.
func Before(names ...string) Rule { return func(e *Entry) { e.before = append(e.before, names...) } }

// Needs rejects a config in which a named system is disabled. It does not affect the order.
func Needs(names ...string) Rule { return func(e *Entry) { e.needs = append(e.needs, names...) } }

// NewEntry returns an enabled entry.
func NewEntry(name string, system System, rules ...Rule) *Entry {
	e := &Entry{Name: name, System: system, Enabled: true}
	for _, rule := range rules {
		rule(e)
	}
	return e
}

// Replace replaces e's system and Needs rules with those of with. The ordering rules of both
// entries apply.
func (e *Entry) Replace(with *Entry) {
	e.System, e.needs = with.System, with.needs
	e.after, e.before = append(e.after, with.after...), append(e.before, with.before...)
}

// A Schedule lists systems. Where no rule says otherwise, they run in its order.
type Schedule []*Entry

// Find returns the entry with a name, or nil.
func (s Schedule) Find(name string) *Entry {
	if i := slices.IndexFunc(s, func(e *Entry) bool { return e.Name == name }); i >= 0 {
		return s[i]
	}
	return nil
}

// Names returns the systems' names.
func (s Schedule) Names() []string {
	names := make([]string, len(s))
	for i, e := range s {
		names[i] = e.Name
	}
	return names
}

// Order checks the rules and returns the enabled systems in running order. Disabled systems
// take part in the sort, so disabling one does not reorder the others.
func (s Schedule) Order() (Schedule, error) {
	order, err := s.sortTopologically()
	return slices.DeleteFunc(order, func(e *Entry) bool { return !e.Enabled }), err
}

func (s Schedule) sortTopologically() (Schedule, error) {
	if err := s.checkRules(); err != nil {
		return nil, err
	}
	var order Schedule
	for waiting := slices.Clone(s); len(waiting) > 0; {
		next := slices.IndexFunc(waiting, func(e *Entry) bool { return waiting.findPredecessor(e) == nil })
		if next < 0 {
			return nil, fmt.Errorf("these systems must each run after the next, which cannot be: %s; drop an After or Before",
				strings.Join(waiting.findCycle().Names(), ", "))
		}
		order = append(order, waiting[next])
		waiting = slices.Delete(waiting, next, next+1)
	}
	return order, nil
}

func (s Schedule) checkRules() error {
	for _, e := range s {
		if s.Find(e.Name) != e {
			return fmt.Errorf("two systems are named %q: rename one", e.Name)
		}
		for _, name := range slices.Concat(e.after, e.before, e.needs) {
			if s.Find(name) == nil {
				return fmt.Errorf("system %q refers to %q, which this game does not have%s", e.Name, name, suggest.Hint(name, s.Names()))
			}
		}
		for _, name := range e.needs {
			if e.Enabled && !s.Find(name).Enabled {
				return &NeedError{System: e.Name, Needs: name}
			}
		}
	}
	return nil
}

// A NeedError says that a system is on while one that it needs is off.
type NeedError struct{ System, Needs string }

func (e *NeedError) Error() string {
	return fmt.Sprintf("system %q needs %q, which is turned off: set systems.%[2]s.enabled = true, or systems.%[1]s.enabled = false",
		e.System, e.Needs)
}

// findPredecessor returns a system in s that must run before e, or nil.
func (s Schedule) findPredecessor(e *Entry) *Entry {
	for _, other := range s {
		if slices.Contains(e.after, other.Name) || slices.Contains(other.before, e.Name) {
			return other
		}
	}
	return nil
}

// findCycle returns a dependency cycle. Every system in s must have a predecessor in s.
func (s Schedule) findCycle() Schedule {
	var path Schedule
	e := s[0]
	for ; !slices.Contains(path, e); e = s.findPredecessor(e) {
		path = append(path, e)
	}
	return append(path[slices.Index(path, e):], e)
}
