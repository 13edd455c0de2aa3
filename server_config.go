package throng

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/admin"
	"github.com/throng-go/throng/internal/config"
	"github.com/throng-go/throng/internal/viewer"
	"github.com/throng-go/throng/internal/watchdog"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/auth"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/net/cluster"
	"github.com/throng-go/throng/systems"
)

// A serverConfig is a server's resolved and validated configuration, before the world is built.
type serverConfig struct {
	world         ecs.Config
	net           net.Config
	login         auth.Config
	admin         admin.Config
	data          dataConfig
	cluster       cluster.Config
	watchdog      watchdog.Config
	game          string
	templates     []*instanceTemplate
	declaredKinds []instanceKind
	storeName     string
	schedule      ecs.Schedule
	order         ecs.Schedule
	workloads     []bot.Workload
	settings      config.Config
	logging       logConfig
	log           *slog.Logger

	repeatable   bool
	hasOwnLogger bool // so [log] does not apply

	gameSettings, userSettings []func(*config.Config) error

	credentials credentialSet
}

var systemNamePattern = regexp.MustCompile(`^[A-Za-z0-9_-]+$`) // a bare TOML key

func newServerConfig(options []Option) (*serverConfig, error) {
	inner, outer, err := selectGame(options)
	if err != nil {
		return nil, err
	}
	p := &serverConfig{
		world: ecs.DefaultConfig(), net: net.DefaultConfig(), login: auth.DefaultConfig(), admin: admin.Config{Listen: "127.0.0.1:7778"},
		schedule: mergeSchedules(systems.BuiltIn(), inner.systems, outer.systems),
		data:     dataConfig{Dir: outer.dataDir}, storeName: storeName(inner.name),
		cluster: cluster.DefaultConfig(), game: inner.name, declaredKinds: slices.Concat(inner.kinds, outer.kinds),
		workloads: slices.Concat(inner.workloads, outer.workloads),
		logging:   defaultLogConfig(), gameSettings: inner.settings, userSettings: outer.settings,
	}
	p.watchdog = watchdog.DefaultConfig()
	p.repeatable = inner.repeatable || outer.repeatable
	p.world.Seed = 0 // a server's default is a secret seed
	if p.net.Page, err = viewer.Handler(slices.Concat(outer.pages, inner.pages)...); err != nil {
		return nil, err
	}
	p.settings.Bind("world", &p.world)
	p.settings.Bind("net", &p.net)
	p.settings.Bind("login", &p.login)
	p.settings.Bind("admin", &p.admin)
	p.settings.Bind("log", &p.logging)
	p.settings.Bind("data", &p.data)
	p.settings.Bind("cluster", &p.cluster)
	p.settings.Bind("watchdog", &p.watchdog)
	if err := cmp.Or(bindSystems(&p.settings, "", p.schedule), p.bindKinds()); err != nil {
		return nil, err
	}
	p.markReloadable()
	if err := cmp.Or(p.applySettings(&p.settings), p.checkDependencies(&p.settings)); err != nil {
		return nil, err
	}
	p.hasOwnLogger = outer.log != nil || inner.log != nil
	p.log = cmp.Or(outer.log, inner.log, p.logging.newLogger())
	p.order, err = p.schedule.Order()
	if err != nil {
		return nil, err
	}
	if p.repeatable {
		p.makeRepeatable()
	}
	return p, cmp.Or(p.loadMap(), p.checkKinds())
}

// A mapLoader is a system, such as terrain, whose map file determines the world's size.
type mapLoader interface {
	Load(world ecs.Config) (width, height int32, err error)
}

func (p *serverConfig) loadMap() error {
	for _, entry := range p.order {
		loader, ok := entry.System.(mapLoader)
		if !ok {
			continue
		}
		width, height, err := loader.Load(p.world)
		if err != nil {
			return p.settings.WrapSectionError("systems."+entry.Name, err)
		}
		if err := errors.Join(p.applyMapSize("world.width", &p.world.Width, width), p.applyMapSize("world.height", &p.world.Height, height)); err != nil {
			return err
		}
	}
	return nil
}

// applyMapSize sets *side to the map's length. It fails if key was explicitly set to another
// value.
func (p *serverConfig) applyMapSize(key string, side *int32, length int32) error {
	if *side != length && p.settings.IsSet(key) {
		return p.settings.WrapError(key, fmt.Errorf("it is %d, but the map's is %d: set it to %[2]d, or change systems.terrain.cell_size", *side, length))
	}
	*side = length
	return nil
}

// mergeSchedules adds each layer's systems to schedule. A system replaces the one of the same
// name, or else is inserted after the gameplay systems added so far.
func mergeSchedules(schedule ecs.Schedule, layers ...ecs.Schedule) ecs.Schedule {
	end := 1 // terrain stays first
	for _, added := range layers {
		for _, entry := range added {
			if old := schedule.Find(entry.Name); old != nil && added.Find(entry.Name) == entry {
				old.Replace(entry)
			} else {
				schedule, end = slices.Insert(schedule, end, entry), end+1
			}
		}
	}
	return schedule
}

// bindSystems binds each system to the section prefix + "systems.NAME".
func bindSystems(c *config.Config, prefix string, schedule ecs.Schedule) error {
	for _, entry := range schedule {
		if !systemNamePattern.MatchString(entry.Name) {
			return fmt.Errorf("system name %q may hold only letters, digits, - and _", entry.Name)
		}
		c.Bind(prefix+"systems."+entry.Name, entry)
		c.Bind(prefix+"systems."+entry.Name, entry.System)
	}
	return nil
}

// encodeTOML returns the effective config as a file that ConfigFile accepts, and the keys whose
// secrets were redacted.
func (p *serverConfig) encodeTOML(withSecrets bool) (text string, redactedKeys []string, err error) {
	text, redactedKeys, err = p.settings.TOML(withSecrets)
	return "# Systems run in this order: " + strings.Join(p.order.Names(), ", ") + "\n" + text, redactedKeys, err
}
