package instance

import (
	"errors"
	"fmt"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/hosting"
)

// System is the built-in "instances" system. With it off, none can be opened.
type System struct {
	Max        int           `toml:"max" min:"1" max:"100000" doc:"The most instances at once."`
	Local      bool          `toml:"local" doc:"Run new instances in this process while no instance host has joined. If false, they wait for one."`
	StallLimit time.Duration `toml:"stall_limit" min:"10ms" max:"1h" doc:"An instance fails if its set-up or one tick takes longer than this."`

	manager *manager
}

// New returns the system with its defaults.
func New() *System { return &System{Max: 1000, Local: true, StallLimit: 10 * time.Second} }

// Provide prepares a world for Open. The server calls it before any system's Setup.
func (s *System) Provide(w *ecs.World, kinds map[string]hosting.Kind, local *Runner, stopTimeout func() time.Duration) {
	s.manager = w.Resource[manager]()
	s.manager.settings, s.manager.kinds, s.manager.local, s.manager.stopTimeout = s, kinds, local, stopTimeout
	s.manager.hosts = []*hostState{{Host: local}}
}

// Setup implements ecs.System.
func (s *System) Setup(w *ecs.World) {
	if s.manager == nil {
		return
	}
	systemSwitch := w.Switch() // forwarding is timed as this system, whichever system owns the command
	w.Engine().SetForwarder(func(call ecs.Call) (outcome *ecs.Pending) {
		systemSwitch.Run(func() { outcome = s.manager.forwardCall(call) })
		return outcome
	})
}

// Update implements ecs.Updater.
func (s *System) Update(w *ecs.World) {
	mgr := s.manager
	if mgr == nil || len(mgr.instances) == 0 && len(mgr.hosts) == 1 {
		return
	}
	mgr.updateHosts() // first, so that a host has the stop timeout before it has an instance
	mgr.startPendingInstances()
	if w.Engine().InRealTime() {
		mgr.local.RunInRealTime()
	} else {
		mgr.local.StepTogether(w.Interval())
	}
	mgr.receiveReports()
}

// AddHost makes host available for new instances. Call it on the world's goroutine.
func (s *System) AddHost(host hosting.Host) {
	s.manager.hosts = append(s.manager.hosts, &hostState{Host: host})
}

// ErrRolledBack is wrapped by the error of a server or host that stops without the final
// state of all its instances.
var ErrRolledBack = errors.New("stopping lost the latest state of some instances, so their lent units are rolled back")

// Stop closes every instance, and waits for their units for up to the stop timeout. The
// server calls it in its last tick.
func (s *System) Stop(w *ecs.World) error {
	const pollInterval = 2 * time.Millisecond
	mgr, timeout := s.manager, s.manager.stopTimeout()
	mgr.stopping = true
	for _, inst := range mgr.instances {
		inst.closing = true
		inst.sendRequest(hosting.Request{Close: true, Stopping: true})
	}
	for start := time.Now(); len(mgr.instances) > 0 && time.Since(start) < timeout; {
		s.Update(w)
		if len(mgr.instances) > 0 {
			time.Sleep(pollInterval)
		}
	}
	for len(mgr.instances) > 0 {
		mgr.endInstance(mgr.instances[0], fmt.Errorf("it did not close within systems.persist.stop_timeout, which is %v", timeout))
	}
	mgr.local.Abandon()
	if len(mgr.stopFailures) > 0 {
		return fmt.Errorf("%w: %w", ErrRolledBack, errors.Join(mgr.stopFailures...))
	}
	return nil
}
