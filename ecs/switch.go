package ecs

import (
	"errors"
	"fmt"
	"iter"
	"slices"
)

// A Reconfigurer is a System that derives state from its settings. One that reads its settings
// on each use does not need this method.
type Reconfigurer interface {
	System
	// Reconfigure runs between ticks while the system is on, after any system's
	// settings have changed or any system has been switched.
	Reconfigure(w *World)
}

// A DisabledUpdater is a system that handles being disabled itself, as the built-in ones do.
// While disabled it is still set up and reconfigured, and its hooks and timers run. Its
// commands are refused, and Idle runs instead of Update.
type DisabledUpdater interface {
	Updater
	Idle(w *World)
}

// A Switch holds whether a system is enabled in a world. It is for a resource that stores
// systems' callbacks, and must not call those of a disabled system. A nil Switch is always on.
type Switch struct {
	world           *World
	entry           *Entry
	updater         Updater         // nil if it has no Update
	disabledUpdater DisabledUpdater // nil unless the system implements it
	account         *Account

	isOn, isSetUp, failed bool
	listeners             []func()
	postponedTimers       []Timer // that came due while the system was disabled
	backlog               hookBacklog
}

// Switch returns the running system's Switch, or nil if that system is never paused.
func (w *World) Switch() *Switch {
	s := w.switches[w.running]
	if s == nil || s.disabledUpdater != nil {
		return nil
	}
	if _, restores := s.entry.System.(Restorer); restores {
		return nil
	}
	return s
}

// On reports whether the system is on.
func (s *Switch) On() bool { return s == nil || s.isOn }

// Run calls do unless the system is disabled. Timers that do sets belong to the system, and
// its time is charged to the system. As in any hook, a panic is rolled back.
func (s *Switch) Run(do func()) {
	if s == nil {
		do()
	} else if s.isOn {
		s.runTransaction("a hook", do)
	}
}

// OnChange calls listener each time the system is enabled or disabled.
func (s *Switch) OnChange(listener func()) {
	if s != nil {
		s.listeners = append(s.listeners, listener)
	}
}

// runAsSystem calls do with s as the running system, to which its time and any panic are
// attributed.
func (s *Switch) runAsSystem(do func()) {
	w, returned := s.world, false
	defer func(running string, charged *Account) {
		if !returned && w.panickedSystem == "" {
			w.panickedSystem = s.entry.Name
		}
		w.running = running
		w.profiler.chargeTime(charged)
	}(w.running, w.profiler.current)
	w.running = s.entry.Name
	w.profiler.chargeTime(s.account)
	do()
	returned = true
}

// IsOff reports whether the named system is installed and disabled.
func (w *World) IsOff(name string) bool {
	s := w.switches[name]
	return s != nil && !s.entry.Enabled
}

// Runs reports whether the named system is enabled and has an Update method.
func (w *World) Runs(name string) bool {
	s := w.switches[name]
	return s != nil && s.isOn && s.updater != nil
}

// Systems yields every installed system, on or off, with its name, in running order.
func (w Engine) Systems() iter.Seq2[string, System] {
	return func(yield func(string, System) bool) {
		for _, s := range w.systems {
			if !yield(s.entry.Name, s.entry.System) {
				return
			}
		}
	}
}

// disabledSwitch returns the Switch of system if it is disabled, and otherwise nil.
func (w *World) disabledSwitch(system string) *Switch {
	if len(w.disabledSwitches) == 0 {
		return nil
	}
	return w.disabledSwitches[system]
}

// pausedSwitch is like disabledSwitch, but returns nil for a DisabledUpdater.
func (w *World) pausedSwitch(system string) *Switch {
	if s := w.disabledSwitch(system); s != nil && s.disabledUpdater == nil {
		return s
	}
	return nil
}

func (s *Switch) setEnabled(on bool) {
	s.isOn = on
	delete(s.world.disabledSwitches, s.entry.Name)
	if !on {
		s.world.disabledSwitches[s.entry.Name] = s
	}
	for _, listener := range s.listeners {
		listener()
	}
}

// Install sets up the systems of a schedule, in running order. One that is off is
// set up when [Engine.Reconfigure] first finds it on.
func (w Engine) Install(schedule Schedule) error {
	order, err := schedule.sortTopologically()
	if err != nil {
		return err
	}
	w.isInstalling = true
	defer func() { w.running, w.isInstalling = "", false }()
	first := len(w.systems)
	var restorers []Restorer
	for _, e := range order {
		s := w.addSwitch(e)
		if restorer, ok := e.System.(Restorer); ok && s.isOn {
			w.running, restorers = e.Name, append(restorers, restorer)
			if err := restorer.Restore(w.World); err != nil {
				return err
			}
		}
	}
	for _, s := range w.systems[first:] {
		if !s.isOn && s.disabledUpdater == nil {
			continue
		}
		w.running, s.isSetUp = s.entry.Name, true
		w.runSetup(s.entry)
		for _, restorer := range restorers {
			if err := restorer.CheckSetup(w.World, s.entry.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *World) addSwitch(e *Entry) *Switch {
	s := &Switch{world: w, entry: e, account: w.profiler.addAccount(e.Name)}
	s.updater, _ = e.System.(Updater)
	s.disabledUpdater, _ = e.System.(DisabledUpdater)
	if w.switches == nil {
		w.switches, w.disabledSwitches = map[string]*Switch{}, map[string]*Switch{}
	}
	w.systems, w.switches[e.Name] = append(w.systems, s), s
	s.setEnabled(e.Enabled)
	return s
}

func (w *World) updateSystems() {
	for _, s := range w.systems {
		if w.Engine().HaltErr() != nil {
			return
		}
		if s.updater == nil || !s.isOn && s.disabledUpdater == nil {
			continue
		}
		w.running = s.entry.Name
		w.profiler.chargeTime(s.account)
		if s.isOn {
			s.updater.Update(w)
		} else {
			s.disabledUpdater.Idle(w)
		}
	}
}

// Reconfigure enables or disables each system according to its Entry, and has each
// [Reconfigurer] apply its settings. Call it between ticks. A system whose Setup panics stays
// disabled until a restart.
//
// While a system is disabled, its commands are refused, its events are dropped, and its
// Update, timers, job callbacks and hooks are postponed or skipped. The exception is a
// [World.OnRemove] hook for a component that existed while the system was enabled.
func (w Engine) Reconfigure() error {
	for _, s := range w.systems {
		if s.isOn != s.entry.Enabled && (s.isOn || s.disabledUpdater != nil) {
			s.setEnabled(s.entry.Enabled)
		}
	}
	var errs []error
	for _, s := range w.systems {
		if s.entry.Enabled && !s.isOn {
			errs = append(errs, s.enable())
		}
		reconfigurer, ok := s.entry.System.(Reconfigurer)
		if ok && (s.isOn || s.disabledUpdater != nil) && !s.runTransaction("Reconfigure", func() { reconfigurer.Reconfigure(w.World) }) {
			errs = append(errs, fmt.Errorf("system %q panicked in Reconfigure, as the log shows", s.entry.Name))
		}
	}
	return errors.Join(errs...)
}

func (s *Switch) runTransaction(description string, do func()) (returned bool) {
	s.runAsSystem(func() { returned = s.world.Engine().RunTransaction(description, do) })
	return returned
}

func (s *Switch) enable() error {
	w := s.world
	w.isEnablingSystem = true
	defer func() { w.isEnablingSystem = false }()
	if !s.isSetUp {
		s.setEnabled(true)
		s.isSetUp, s.failed = true, !s.runTransaction("Setup", func() { w.runSetup(s.entry) })
	}
	if s.failed {
		s.entry.Enabled = false
		s.setEnabled(false)
		return fmt.Errorf("system %q stays off until a restart, since its Setup panicked, as the log shows", s.entry.Name)
	}
	s.setEnabled(true)
	for _, timer := range slices.DeleteFunc(s.postponedTimers, func(t Timer) bool { return !t.Pending() }) {
		w.timers.schedule(timer.node, w.tick+1)
	}
	s.postponedTimers = nil
	s.runMissedAddHooks()
	return nil
}

// postponeIfPaused reports whether a due timer must not run because its system is paused. A
// repeating timer skips this period; a one-shot timer runs once the system is enabled.
func (w *World) postponeIfPaused(timer Timer) bool {
	a := timer.node
	system := a.system
	if a.phase != nil {
		system = a.phase.system
	}
	s := w.pausedSwitch(system)
	if s != nil && a.period == 0 {
		if len(s.postponedTimers) == cap(s.postponedTimers) {
			s.postponedTimers = slices.DeleteFunc(s.postponedTimers, func(t Timer) bool { return !t.Pending() })
			s.postponedTimers = slices.Grow(s.postponedTimers, len(s.postponedTimers))
		}
		s.postponedTimers = append(s.postponedTimers, timer)
	}
	return s != nil
}
