package throng

import (
	"fmt"
	"slices"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/config"
	"github.com/throng-go/throng/internal/hosting"
	"github.com/throng-go/throng/systems"
	"github.com/throng-go/throng/systems/instance"
	"github.com/throng-go/throng/systems/persist"
)

// Instance declares a kind of instance, which [instance.Open] then opens. parts returns its
// [Use] and [Set] options, with new systems on each call. An instance also has the built-in
// terrain, pathfinding, movement, region and stealth systems. The config file sets all of them
// under [instances.KIND].
func Instance(kind string, parts func() []Option) Option {
	return func(r *optionSet) { r.kinds = append(r.kinds, instanceKind{kind, parts}) }
}

type instanceKind struct {
	name       string
	newOptions func() []Option
}

// An instanceTemplate is a new set of an instance kind's systems, bound to their settings.
type instanceTemplate struct {
	name     string
	world    instanceConfig
	schedule ecs.Schedule
	settings config.Config
}

type instanceConfig struct {
	TickRate   int `toml:"tick_rate" min:"1" max:"120" doc:"Ticks per second, which need not be the main world's."`
	Workers    int `toml:"workers" min:"0" max:"256" doc:"Goroutines for each instance's parallel work; 0 means one per core."`
	SpawnBurst int `toml:"spawn_burst" min:"1" max:"16000000" doc:"How many entities one may spawn at once, before the main world grants it more refs."`
}

func (k instanceKind) newTemplate() (*instanceTemplate, error) {
	parts := collectOptions(k.newOptions())
	b := &instanceTemplate{name: k.name, world: instanceConfig{TickRate: 10, Workers: 1, SpawnBurst: 75_000}, schedule: mergeSchedules(systems.ForInstance(), parts.systems)}
	if err := b.bind(&b.settings, ""); err != nil {
		return nil, err
	}
	for _, apply := range parts.settings {
		if err := apply(&b.settings); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (b *instanceTemplate) bind(c *config.Config, prefix string) error {
	c.Bind(prefix+"world", &b.world)
	return bindSystems(c, prefix, b.schedule)
}

// loadWorldConfig loads the kind's map file, if any, and returns its world config. The size is a
// placeholder, as each instance's area determines it.
func (b *instanceTemplate) loadWorldConfig() (ecs.Config, error) {
	world := ecs.Config{Width: 1, Height: 1, TickRate: b.world.TickRate, Workers: b.world.Workers}
	order, err := b.schedule.Order()
	for _, entry := range order {
		if loader, ok := entry.System.(mapLoader); ok && err == nil {
			_, _, err = loader.Load(world)
		}
	}
	return world, err
}

// bindKinds creates one template for each kind. These never run: they only hold the
// [instances.KIND] settings.
func (p *serverConfig) bindKinds() error {
	for i, kind := range p.declaredKinds {
		if !systemNamePattern.MatchString(kind.name) || slices.IndexFunc(p.declaredKinds, func(k instanceKind) bool { return k.name == kind.name }) != i {
			return fmt.Errorf("each kind of instance needs a name of its own, of letters, digits, - and _, which %q is not", kind.name)
		}
		b, err := kind.newTemplate()
		if err == nil {
			p.templates, err = append(p.templates, b), b.bind(&p.settings, "instances."+kind.name+".")
		}
		if err != nil {
			return fmt.Errorf("instances.%s: %w", kind.name, err)
		}
	}
	return nil
}

func (p *serverConfig) checkKinds() error {
	for _, b := range p.templates {
		if _, err := b.loadWorldConfig(); err != nil {
			return fmt.Errorf("instances.%s: %w", b.name, err)
		}
	}
	return nil
}

func newInstanceBuilder(kinds []instanceKind) hosting.Builder {
	return func(name string, settings []string) (ecs.Config, ecs.Schedule, error) {
		i := slices.IndexFunc(kinds, func(k instanceKind) bool { return k.name == name })
		if i < 0 {
			return ecs.Config{}, nil, fmt.Errorf("its host has no kind %q: build every node from the same source", name)
		}
		b, err := kinds[i].newTemplate()
		if err == nil {
			err = b.settings.SetAll(settings)
		}
		if err != nil {
			return ecs.Config{}, nil, err
		}
		world, err := b.loadWorldConfig()
		return world, b.schedule, err
	}
}

func (s *Server) provideInstances() {
	p, entry := s.config, s.config.schedule.Find("instances")
	system, isBuiltin := entry.System.(*instance.System)
	if !isBuiltin || !entry.Enabled {
		return
	}
	kinds := map[string]hosting.Kind{}
	for _, b := range p.templates {
		kinds[b.name] = hosting.Kind{Name: b.name, Settings: b.settings.Assignments(""), SpawnBurst: b.world.SpawnBurst}
	}
	s.instances = system
	system.Provide(s.world, kinds, instance.NewRunner(newInstanceBuilder(p.declaredKinds), p.log), p.stopTimeout)
}

// stopTimeout returns systems.persist.stop_timeout, or its default if that system is replaced.
func (p *serverConfig) stopTimeout() time.Duration {
	if system, isBuiltin := p.schedule.Find("persist").System.(*persist.System); isBuiltin {
		return system.StopTimeout
	}
	return persist.New().StopTimeout
}

// stopInstances runs in the last tick. It returns an error if an instance's state is lost.
func (s *Server) stopInstances() error {
	if s.instances == nil {
		return nil
	}
	if s.cluster != nil {
		s.cluster.KeepAlive(s.config.stopTimeout())
	}
	return s.instances.Stop(s.world)
}
