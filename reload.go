package throng

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/config"
	"github.com/throng-go/throng/systems/instance"
)

// A Change is a setting's Key, with its old (From) and new (To) values in TOML.
type Change = config.Change

// Reloaded is the outcome of a reload.
type Reloaded struct {
	Applied     []Change `json:"applied"`
	NeedRestart []Change `json:"need_restart"` // every restart-only setting that differs from its running value
	// Unconfirmed lists the changes in Applied that are not known to have taken effect.
	Unconfirmed []SettingNote `json:"unconfirmed"`
	// Ignored lists the edits that have no effect, even after a restart.
	Ignored []SettingNote `json:"ignored"`
}

type reloader struct {
	mutex       sync.Mutex        // one reload at a time
	overrides   map[string]string // assignments, by key
	unconfirmed []SettingNote     // from all reloads so far
	history     atomic.Pointer[reloadHistory]
}

// A reloadHistory is the reload state that the inspector and the metrics show.
type reloadHistory struct {
	Reloaded
	At       time.Time `json:"at,omitzero"`
	Error    string    `json:"error"`
	Accepted int       `json:"accepted"`
	Refused  int       `json:"refused"`
}

func (r *reloader) last() reloadHistory { return *cmp.Or(r.history.Load(), new(reloadHistory)) }

// Reload re-reads the config files, and applies the changes between two ticks. The overrides,
// each key=value, take precedence in this and later reloads. An invalid config changes nothing.
// It may be called from any goroutine, but not from a system.
//
// Serve reloads by itself whenever a config file is saved.
// Reload also reads the login keys, the TLS certificate and the admin token again.
func (s *Server) Reload(overrides ...string) (Reloaded, error) {
	s.config.credentials.reloadAll()
	return s.reload(overrides, false)
}

func (s *Server) reload(assignments []string, onSave bool) (result Reloaded, err error) {
	r := &s.reloader
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var allIgnored []SettingNote
	defer func() { s.recordReload(result, allIgnored, err) }()
	overrides := map[string]string{}
	maps.Copy(overrides, r.overrides)
	for _, assignment := range assignments {
		key, _, _ := strings.Cut(assignment, "=")
		overrides[strings.TrimSpace(key)] = assignment
	}
	candidate, result, err := s.config.loadCandidateConfig(slices.Sorted(maps.Values(overrides)), onSave)
	if err != nil {
		return Reloaded{}, err
	}
	r.overrides = overrides
	s.tickMutex.Lock()
	defer s.tickMutex.Unlock()
	if s.closed {
		return Reloaded{}, errors.New("the server has stopped")
	}
	err = s.applyReload(candidate, result.Applied)
	allIgnored = s.assessReload(candidate, &result, err != nil)
	return result, err
}

// loadCandidateConfig loads and validates the current files into a copy of the config, and
// compares that with the running one, which it does not modify.
func (p *serverConfig) loadCandidateConfig(overrides []string, onSave bool) (candidate *config.Config, result Reloaded, err error) {
	candidate = p.settings.NewCandidate()
	err = p.applySettings(candidate, collectOptions([]Option{Set(overrides...)}).settings...)
	if path := p.settings.FindEmptiedFile(candidate); onSave && path != "" {
		err = fmt.Errorf("%s is empty, as if a save were under way: to go back to the defaults, leave a comment in it", path)
	}
	if err = cmp.Or(err, p.checkDependencies(candidate)); err != nil {
		return nil, result, err
	}
	result.Applied, result.NeedRestart = p.settings.Compare(candidate)
	if len(result.NeedRestart) > 0 {
		if err := cmp.Or(candidate.Validate(), p.checkDependencies(candidate)); err != nil {
			return nil, result, fmt.Errorf("%w; that is because only a restart can apply %v", err, result.NeedRestart)
		}
	}
	result.Ignored = p.settings.OverriddenEdits(candidate)
	return candidate, result, nil
}

// applySettings applies the game's settings, the user's and then more to c, and validates the
// result.
func (p *serverConfig) applySettings(c *config.Config, more ...func(*config.Config) error) error {
	var errs []error
	for _, layer := range [][]func(*config.Config) error{p.gameSettings, slices.Concat(p.userSettings, more)} {
		c.MarkAsDefaults() // a game's own settings are its defaults
		for _, apply := range layer {
			errs = append(errs, apply(c))
		}
	}
	c.RecordValues()
	return cmp.Or(errors.Join(errs...), c.Validate())
}

// checkDependencies checks that the systems which c enables can be ordered, and that none needs
// a disabled one.
func (p *serverConfig) checkDependencies(c *config.Config) error {
	var schedule ecs.Schedule
	for _, entry := range p.schedule {
		copied := *entry
		copied.Enabled = c.Value("systems." + entry.Name + ".enabled").(bool)
		schedule = append(schedule, &copied)
	}
	_, err := schedule.Order()
	if need, ok := errors.AsType[*ecs.NeedError](err); ok {
		return c.WrapError("systems."+need.Needs+".enabled", err)
	}
	return err
}

// markReloadable marks the settings that a reload may change. All others need a restart.
func (p *serverConfig) markReloadable() {
	p.settings.AllowLive("log")
	for _, entry := range p.schedule {
		section := "systems." + entry.Name
		if !supportsReload(entry.System) {
			p.settings.MarkUnconfirmed(section, "enabled")
		}
		switch entry.System.(type) {
		case mapLoader:
		case ecs.Restorer, *instance.System:
			p.settings.AllowLive(section, "enabled")
		default:
			p.settings.AllowLive(section)
		}
	}
}

// applyReload applies changes from candidate, and reconfigures the systems. The caller must hold
// s.tickMutex.
func (s *Server) applyReload(candidate *config.Config, changes []Change) error {
	s.config.settings.ApplyChanges(candidate, changes)
	s.config.logging.apply()
	if !slices.ContainsFunc(changes, func(c Change) bool { return strings.HasPrefix(c.Key, "systems.") }) {
		return nil
	}
	s.world.Engine().SetBeforeHookDestroy(func(ref ecs.Ref) {
		if s.world.Has[components.Player](ref) {
			s.world.Resource[components.Saves]().UnloadPlayer(ref)
		}
	})
	defer s.hub.RefreshWelcome()
	defer s.configureGateways()
	return s.world.Engine().Reconfigure()
}

func (s *Server) recordReload(result Reloaded, allIgnored []SettingNote, err error) {
	log, history := s.config.log, s.reloader.last()
	history.At, history.Applied, history.Error = time.Now(), result.Applied, ""
	history.Unconfirmed = result.Unconfirmed
	if err != nil {
		history.Error = err.Error()
	}
	if err != nil && len(result.Applied) == 0 {
		history.Refused++
		log.Error("config not reloaded, so nothing has changed", "error", err)
	} else {
		history.NeedRestart, history.Accepted = result.NeedRestart, history.Accepted+1
		history.Ignored = allIgnored
		log.Info("config reloaded", "changes", len(result.Applied))
		if err != nil {
			log.Error("a system failed to apply the new config", "error", err)
		}
	}
	for _, c := range result.Applied {
		if index := slices.IndexFunc(result.Unconfirmed, func(note SettingNote) bool { return note.Key == c.Key }); index >= 0 {
			log.Warn("setting may have no effect", "key", c.Key, "from", c.From, "to", c.To, "reason", result.Unconfirmed[index].Reason)
		} else {
			log.Info("setting changed", "key", c.Key, "from", c.From, "to", c.To)
		}
	}
	s.logIgnored(allIgnored)
	for _, c := range result.NeedRestart {
		log.Warn("setting needs a restart", "key", c.Key, "in_force", c.From, "wanted", c.To)
	}
	s.reloader.history.Store(&history)
}

// watchConfig reloads after each save, until stop is called.
func (s *Server) watchConfig() (stop func()) {
	s.reloader.mutex.Lock()
	defer s.reloader.mutex.Unlock()
	files := s.config.settings.Files()
	if len(files) == 0 {
		return func() {}
	}
	watcher, err := config.NewWatcher(files)
	if err != nil {
		s.config.log.Warn("cannot watch the config: reload it with SIGHUP or from the inspector", "error", err)
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	missed := s.config.settings.HasChangedFiles() // a file may have been saved while the world was loading
	var watching sync.WaitGroup
	watching.Go(func() {
		saved := func() { _, _ = s.reload(nil, true) } // it logs the outcome
		if missed {
			saved()
		}
		watcher.Run(ctx, saved)
	})
	return func() {
		cancel()
		watching.Wait()
	}
}
