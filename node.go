package throng

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/admin"
	"github.com/throng-go/throng/internal/config"
	"github.com/throng-go/throng/internal/hosting"
	"github.com/throng-go/throng/internal/node"
	"github.com/throng-go/throng/internal/viewer"
	"github.com/throng-go/throng/net/cluster"
	"github.com/throng-go/throng/systems"
)

// ServeNode runs a gateway or an instance host, according to cluster.role, until ctx ends or the
// world refuses it. The game and its settings come from the world. listening, if not nil, is
// called with the URL of the node's listener, if it has one.
func ServeNode(ctx context.Context, listening func(url string), options ...Option) error {
	p, err := newServerConfig(options)
	if err != nil {
		return err
	}
	if !p.isNode() {
		return fmt.Errorf("cluster.role is %q: ServeNode runs only a gateway or instances", p.cluster.Role)
	}
	return p.serveNode(ctx, options, func(_ node.Node, url, _ string) {
		if listening != nil && url != "" {
			listening(url)
		}
	})
}

func (p *serverConfig) isNode() bool {
	return p.cluster.Role == cluster.Gateway || p.cluster.Role == cluster.Instances
}

// serveNode opens only the listeners that the role requires or that are configured explicitly,
// since a world on the same machine may be using the default addresses.
func (p *serverConfig) serveNode(ctx context.Context, options []Option, started func(n node.Node, url, profilesURL string)) error {
	gateway := &node.Gateway{Log: p.log}
	var page atomic.Pointer[http.Handler] // replaced with the page of the world's game on joining
	page.Store(new(p.net.Page))
	p.net.Page = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*page.Load()).ServeHTTP(w, r) })
	gateway.NewReplicaWorld = func(game string, settings []string) (*ecs.World, func([]string) error, error) {
		if r, err := resolveNodeOptions(game, options); err == nil { // for an unknown game, the gateway keeps its current page
			handler, err := viewer.Handler(r.pages...)
			if err != nil {
				return nil, nil, err
			}
			page.Store(&handler)
		}
		return p.newReplicaWorld(settings)
	}
	n := node.Node(gateway)
	if p.cluster.Role == cluster.Instances {
		host := &node.Host{Log: p.log, Builder: func(game string) (hosting.Builder, error) {
			r, err := resolveNodeOptions(game, options)
			return newInstanceBuilder(r.kinds), err
		}}
		if p.settings.IsSet("systems.persist.stop_timeout") {
			host.StopTimeout = p.stopTimeout()
		}
		n = host
	}
	watched := node.Watch(n, p.watchdog, p.log)
	bus, err := cluster.Connect(p.cluster, p.log)
	if err != nil {
		return err
	}
	defer bus.Close("it has stopped")
	adminListener, err := p.listenForNodeAdmin(nodeRoutes(watched))
	if err != nil {
		return err
	}
	defer adminListener.Close()
	url := ""
	if p.cluster.Role == cluster.Gateway || p.settings.IsSet("net.listen") {
		listener, err := p.listenForPlayers(watched)
		if err != nil {
			return err
		}
		defer listener.Close()
		gateway.Flush, url = listener.Flush, listener.URL()
	}
	started(n, url, adminListener.ProfilesURL())
	return watched.Run(ctx, bus)
}

// resolveNodeOptions returns the instance kinds and pages of the named game.
func resolveNodeOptions(game string, options []Option) (optionSet, error) {
	inner, outer, err := selectGame(append(slices.Clone(options), Play(game)))
	if err != nil {
		return optionSet{}, err
	}
	return optionSet{kinds: slices.Concat(inner.kinds, outer.kinds), pages: slices.Concat(outer.pages, inner.pages)}, nil
}

func (p *serverConfig) newReplicaWorld(settings []string) (*ecs.World, func([]string) error, error) {
	var c config.Config
	world, schedule := p.world, systems.ForGateway()
	c.Bind("world", &world)
	if err := bindSystems(&c, "", schedule); err != nil {
		return nil, nil, err
	}
	if err := c.SetAll(settings); err != nil {
		return nil, nil, err
	}
	w := ecs.NewWorld(world, p.log)
	w.Resource[components.Views]()
	return w, func(settings []string) error {
		if err := c.SetAll(settings); err != nil {
			return err
		}
		return w.Engine().Reconfigure()
	}, w.Engine().Install(schedule)
}

func nodeRoutes(n node.Node) *http.ServeMux {
	routes := http.NewServeMux()
	routes.Handle("GET /status", admin.JSON(func(*http.Request) (any, error) { return n.Status(), nil }))
	routes.Handle("GET /metrics", newMetricsHandler(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		const gauge = prometheus.GaugeValue
		status, m := n.Status(), metricWriter{out: out}
		m.put(gauge, "node_healthy", oneIf(n.Health() == nil), "1 while /healthz succeeds.")
		m.put(gauge, "node_instances", float64(status.Instances), "Instances on this host.")
		m.put(gauge, "node_clients", float64(status.Clients), "Clients of this gateway.")
		m.put(gauge, "node_cameras", float64(status.Cameras), "Those whose views it keeps.")
		m.put(gauge, "node_entities", float64(status.Entities), "Entities in its mirror.")
		m.put(prometheus.CounterValue, "node_resyncs_total", float64(status.Resyncs), "Times that its mirror has missed updates.")
	})))
	return routes
}
