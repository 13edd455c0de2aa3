package throng

import (
	"net/http"

	"github.com/throng-go/throng/internal/admin"
	"github.com/throng-go/throng/internal/config"
	"github.com/throng-go/throng/internal/inspector"
)

// AdminURL returns the inspector's link, once Serve is listening, or "" if the admin
// listener is off. Unless admin.token_file is set, the link is a secret: it ends with
// "#token=" and the token that the server generated.
func (s *Server) AdminURL() string { return s.adminURL }

func (s *Server) listenForAdmin() (stop func(), err error) {
	routes := inspector.Routes(s.world, s.hub, &s.tickMutex, func() any {
		return map[string]any{"game": s.config.storeName, "vitals": s.stats.latest.Load(), "reload": s.reloader.last()}
	})
	routes.Handle("GET /metrics", s.metricsHandler())
	routes.Handle("GET /status", admin.JSON(func(*http.Request) (any, error) { return s.Status(), nil }))
	routes.Handle("GET /api/config", admin.JSON(func(*http.Request) (any, error) { return s.describeConfig(), nil }))
	routes.Handle("POST /api/reload", admin.JSON(func(*http.Request) (any, error) { return s.Reload() }))

	access, store := s.config.newStoreAccess()
	listener, err := s.config.openAdminListener(admin.Options{Routes: routes, Store: store, DataDirectory: s.config.data.Dir})
	if err != nil {
		return nil, err
	}
	s.adminURL = listener.InspectorURL()
	if err := access.writeFile(listener.Address()); err != nil {
		listener.Close()
		return nil, err
	}
	return listener.Close, nil
}

// listenForNodeAdmin opens a gateway's or a host's admin listener, if admin.listen is
// given. Such a node stores its token only if data.dir is given too.
func (p *serverConfig) listenForNodeAdmin(routes *http.ServeMux) (*admin.Listener, error) {
	if !p.settings.IsSet("admin.listen") {
		return new(admin.Listener), nil
	}
	options := admin.Options{Routes: routes}
	if p.settings.IsSet("data.dir") {
		options.DataDirectory = p.data.Dir
	}
	return p.openAdminListener(options)
}

func (p *serverConfig) openAdminListener(options admin.Options) (*admin.Listener, error) {
	listener, err := admin.Listen(p.admin, options, p.log)
	if err == nil {
		p.credentials.register(listener.ReloadToken)
	}
	return listener, err
}

func (s *Server) describeConfig() []config.Description {
	s.tickMutex.Lock()
	defer s.tickMutex.Unlock()
	return s.config.settings.Describe()
}
