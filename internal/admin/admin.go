// Package admin implements the operators' HTTP listener and its access control.
package admin

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"net/url"
	"sync"
	"time"

	"github.com/throng-go/throng/internal/connlimit"
	"github.com/throng-go/throng/net/auth"
)

const (
	maxConnections = 64
	requestTimeout = 5 * time.Second
	// responseTimeout applies until a request is authorized.
	responseTimeout = 30 * time.Second
)

// Config is the [admin] section of the config file.
type Config struct {
	Listen    string `toml:"listen" doc:"Address of the inspector, metrics, profiles and backups; empty turns it off. Any but loopback needs token_file."`
	TokenFile string `toml:"token_file" doc:"A file with one line of at least 32 bytes, which replaces the generated token. Every request must then bring it, also for metrics. The file is read again whenever it changes."`
}

// Validate refuses an address at which other hosts could read the metrics with no token.
func (c *Config) Validate() error {
	host, _, err := net.SplitHostPort(c.Listen)
	if c.Listen != "" && (err != nil || !auth.IsLoopbackHost(host) && c.TokenFile == "") {
		return fmt.Errorf("listen: want a loopback address such as \"127.0.0.1:7778\", got %q; for other hosts, set admin.token_file too", c.Listen)
	}
	if c.TokenFile == "" {
		return nil
	}
	_, err = loadTokenFile(c.TokenFile, slog.New(slog.DiscardHandler))
	return err
}

// Options are what a Listener serves, and where it stores its token.
type Options struct {
	// Routes need the token, except for the paths in pagePaths and scrapePaths.
	Routes *http.ServeMux
	// Store, if not nil, serves /store and does its own authorization.
	Store http.Handler
	// DataDirectory, if not empty, keeps the generated token across restarts.
	DataDirectory string
}

// A Listener serves the admin routes and the profiles. The zero value is one that is turned off.
type Listener struct {
	address      string
	token        token
	server       *http.Server
	serving      sync.WaitGroup
	stopWatching func()
}

// Listen starts serving, unless config.Listen is empty.
func Listen(config Config, options Options, log *slog.Logger) (*Listener, error) {
	if config.Listen == "" {
		return new(Listener), nil
	}
	socket, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address with --admin", err)
	}
	token, err := openToken(config.TokenFile, options.DataDirectory, log)
	if err != nil {
		_ = socket.Close() // err is the one to report
		return nil, err
	}
	options.Routes.HandleFunc("GET /debug/pprof/", pprof.Index)
	options.Routes.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	options.Routes.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	all := http.NewServeMux()
	all.Handle("/", requireToken(token, options.Routes))
	if options.Store != nil {
		all.Handle("GET /store", options.Store)
	}
	l := &Listener{address: socket.Addr().String(), token: token, stopWatching: token.watch()}
	l.server = &http.Server{
		Handler: rejectCrossOrigin(all), MaxHeaderBytes: 32 << 10,
		ReadTimeout: requestTimeout, WriteTimeout: responseTimeout, IdleTimeout: time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelError),
	}
	limits := connlimit.Limits{Total: maxConnections, Description: fmt.Sprintf("the admin listener allows %d connections", maxConnections)}
	limited := connlimit.Wrap(socket, l.server, limits, log)
	l.serving.Go(func() { _ = l.server.Serve(limited) }) // it ends only when it is closed
	return l, nil
}

// Address returns the host and port, or "" if the listener is off.
func (l *Listener) Address() string { return l.address }

// InspectorURL returns the page's link, or "" if the listener is off. A generated token
// is in the fragment, which a browser sends in no request and no Referer.
func (l *Listener) InspectorURL() string {
	switch {
	case l.address == "":
		return ""
	case l.token.isGenerated:
		return "http://" + l.address + "/#token=" + url.QueryEscape(string(l.token.getValue()))
	default:
		return "http://" + l.address + "/"
	}
}

// ProfilesURL returns the link to the profiles, or "" if the listener is off. A generated
// token is its password, which go tool pprof accepts.
func (l *Listener) ProfilesURL() string {
	if l.address == "" {
		return ""
	}
	link := url.URL{Scheme: "http", Host: l.address, Path: "/debug/pprof/"}
	if l.token.isGenerated {
		link.User = url.UserPassword("admin", string(l.token.getValue()))
	}
	return link.String()
}

// ReloadToken reads the token's file now, if there is one.
func (l *Listener) ReloadToken() {
	if l.token.file != nil {
		l.token.file.Reload()
	}
}

// Close stops the listener and closes its connections.
func (l *Listener) Close() {
	if l.server == nil {
		return
	}
	_ = l.server.Close() // it can only repeat the socket's error
	l.serving.Wait()
	l.stopWatching()
}

// JSON returns a handler that responds with handle's result as JSON, or with status 422 and its
// error as text.
func JSON(handle func(*http.Request) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		value, err := handle(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value) // fails only if the reader has gone
	})
}
