package throng

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/config"
)

// A SettingNote is a setting's Key, with the Reason why it has, or may have, no effect.
type SettingNote = config.Note

// A SettingsIgnorer is a system whose settings may have no effect on a particular world,
// such as one that only shapes a new world. The log and the inspector show its reasons.
type SettingsIgnorer interface {
	ecs.System
	// IgnoredSettings returns a reason for each setting, by its name, whose value is not the
	// one in use. It runs between ticks, after Setup and at each reload, and must change
	// nothing. At a reload the fields briefly also hold values that are waiting for a restart.
	IgnoredSettings(w *ecs.World) map[string]string
}

const (
	reasonUnconfirmed = `the system has the new value, but may have read it only in Setup: restart to be sure, or tag its field restart:"false" or restart:"true"`
	reasonSystemOff   = "the system is off"
	reasonPanicked    = "a system panicked during this reload"
	reasonOwnLogger   = "this program supplies its own logger"
)

// supportsReload reports whether system is known to apply changes to its reloadable settings.
func supportsReload(system ecs.System) bool {
	if _, ok := system.(ecs.Reconfigurer); ok {
		return true
	}
	t := reflect.TypeOf(system)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	builtinPrefix := reflect.TypeFor[Server]().PkgPath() + "/systems/"
	return strings.HasPrefix(t.PkgPath(), builtinPrefix) && !strings.HasSuffix(t.PkgPath(), "_test")
}

// findUnconfirmed returns a note for each applied change whose effect is not certain.
func (p *serverConfig) findUnconfirmed(applied []Change, hasPanicked bool) (notes []SettingNote) {
	for _, change := range applied {
		section, name, _ := strings.CutLast(change.Key, ".")
		systemName, isSystem := strings.CutPrefix(section, "systems.")
		var reason string
		switch {
		case section == "log" && p.hasOwnLogger:
			reason = reasonOwnLogger
		case !isSystem:
		case hasPanicked:
			reason = reasonPanicked
		case name != "enabled" && !p.schedule.Find(systemName).Enabled:
			reason = reasonSystemOff
		case !p.settings.IsConfirmed(change.Key):
			reason = reasonUnconfirmed
		}
		if reason != "" {
			notes = append(notes, SettingNote{Key: change.Key, Reason: reason})
		}
	}
	return notes
}

// findIgnored asks the systems which settings have no effect. If candidate is not nil, it asks
// about the values that a restart would apply.
func (s *Server) findIgnored(candidate *config.Config) (notes []SettingNote) {
	if reason := s.explainIgnoredSeed(candidate); reason != "" {
		notes = append(notes, SettingNote{Key: seedKey, Reason: reason})
	}
	for _, entry := range s.config.schedule {
		ignorer, ok := entry.System.(SettingsIgnorer)
		if !ok || !entry.Enabled {
			continue
		}
		section := "systems." + entry.Name
		var reasons map[string]string
		s.config.settings.WithValuesOf(candidate, section, func() {
			s.world.Engine().RunTransaction("IgnoredSettings", func() { reasons = ignorer.IgnoredSettings(s.world) })
		})
		for _, name := range slices.Sorted(maps.Keys(reasons)) {
			notes = append(notes, SettingNote{Key: section + "." + name, Reason: reasons[name]})
		}
	}
	return notes
}

// reportSettings logs the settings that have no effect, once the systems are set up.
func (s *Server) reportSettings() {
	s.logSeed()
	ignored := mergeNotes(s.findIgnored(nil), s.config.settings.OverriddenBySet())
	s.config.settings.SetNotes(ignored)
	s.logIgnored(ignored)
	s.reloader.history.Store(&reloadHistory{Ignored: ignored})
}

// assessReload completes the result of a reload that has just been adopted. It returns all
// settings that have no effect, including those that this reload did not change.
func (s *Server) assessReload(candidate *config.Config, result *Reloaded, hasPanicked bool) (allIgnored []SettingNote) {
	p, r := s.config, &s.reloader
	ignored := s.findIgnored(candidate)
	changes := slices.Concat(result.Applied, result.NeedRestart)
	changedAndIgnored := slices.DeleteFunc(slices.Clone(ignored), func(note SettingNote) bool {
		return !slices.ContainsFunc(changes, func(change Change) bool { return change.Key == note.Key })
	})
	result.Ignored = mergeNotes(changedAndIgnored, result.Ignored)
	isIgnored := func(change Change) bool { return hasNote(ignored, change.Key) }
	result.Applied = slices.DeleteFunc(result.Applied, isIgnored)
	result.NeedRestart = slices.DeleteFunc(result.NeedRestart, isIgnored)
	result.Unconfirmed = p.findUnconfirmed(result.Applied, hasPanicked)

	// A key stays unconfirmed until its next change, unless the only reason was that its system
	// is off.
	r.unconfirmed = slices.DeleteFunc(r.unconfirmed, func(note SettingNote) bool {
		return slices.ContainsFunc(result.Applied, func(change Change) bool { return change.Key == note.Key })
	})
	for _, note := range result.Unconfirmed {
		if note.Reason != reasonSystemOff {
			r.unconfirmed = append(r.unconfirmed, note)
		}
	}
	allIgnored = mergeNotes(result.Ignored, ignored, p.settings.OverriddenBySet())
	p.settings.SetNotes(mergeNotes(allIgnored, r.unconfirmed))
	return allIgnored
}

func (s *Server) logIgnored(notes []SettingNote) {
	for _, note := range notes {
		s.config.log.Warn("setting has no effect", "key", note.Key, "reason", note.Reason)
	}
}

func hasNote(notes []SettingNote, key string) bool {
	return slices.ContainsFunc(notes, func(note SettingNote) bool { return note.Key == key })
}

// mergeNotes keeps the first note for each key.
func mergeNotes(lists ...[]SettingNote) (merged []SettingNote) {
	for _, note := range slices.Concat(lists...) {
		if !hasNote(merged, note.Key) {
			merged = append(merged, note)
		}
	}
	return merged
}
