// Package inspector shows a running world to its developers. It does nothing but
// answer requests, between ticks, so it costs nothing while no page is open.
package inspector

import (
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/admin"
	"github.com/throng-go/throng/net"
)

// The script and the styles are built from web/inspector.
//
//go:embed page
var page embed.FS

// Routes returns the handler of the page and its API. No tick may run while tickMutex is held.
// The result of status is passed to the page; status is called without tickMutex.
func Routes(w *ecs.World, hub *net.Hub, tickMutex sync.Locker, status func() any) *http.ServeMux {
	routes, heatMaps, traffic := http.NewServeMux(), new(heatMapCache), newTrafficSampler(w, hub, tickMutex)
	files, _ := fs.Sub(page, "page") // the name is valid
	for _, path := range []string{"{$}", "inspector.js", "inspector.css"} {
		routes.Handle("GET /"+path, http.FileServerFS(files))
	}
	handle := func(path string, handler func(*query) any) {
		routes.Handle("GET /api/"+path, admin.JSON(func(r *http.Request) (any, error) {
			q := &query{Values: r.URL.Query(), world: w}
			value := handler(q)
			return value, q.err
		}))
	}
	betweenTicks := func(handler func(*query) any) func(*query) any {
		return func(q *query) any {
			tickMutex.Lock()
			defer tickMutex.Unlock()
			return handler(q)
		}
	}
	heat := betweenTicks(func(q *query) any { return heatMaps.get(w, q.parseArea(), q.Has("all")) })
	handle("overview", func(q *query) any {
		return map[string]any{"status": status(), "crowd": heat(q), "traffic": traffic.report()}
	})
	handle("find", betweenTicks(func(q *query) any { return find(q) }))
	handle("entity", betweenTicks(func(q *query) any {
		details, err := describeEntity(w, q.parseRef("ref"))
		q.fail(err)
		return details
	}))
	handle("why", betweenTicks(func(q *query) any { return Explain(w, q.parseRef("a"), q.parseRef("b")) }))
	return routes
}

// A query holds a request's parameters, and the first error in parsing them.
type query struct {
	url.Values
	world *ecs.World
	err   error
}

func (q *query) fail(err error) {
	if q.err == nil {
		q.err = err
	}
}

func (q *query) parseRef(name string) ecs.Ref {
	ref, err := strconv.ParseUint(q.Get(name), 10, 53)
	if err != nil {
		q.fail(fmt.Errorf("%s: want an entity's ref, such as 12, got %.40q", name, q.Get(name)))
	}
	return ecs.Ref(ref)
}

// parseArea returns the area parameter clamped to the map, or the whole map if it is absent.
func (q *query) parseArea() space.Rect {
	var area space.Rect
	bounds := q.world.Bounds()
	if !q.Has("area") {
		return bounds
	}
	_, err := fmt.Sscanf(q.Get("area"), "%d,%d,%d,%d", &area.Min.X, &area.Min.Y, &area.Max.X, &area.Max.Y)
	if err != nil || area.Min.X > area.Max.X || area.Min.Y > area.Max.Y {
		q.fail(fmt.Errorf("area: want left,top,right,bottom in whole units, got %.60q", q.Get("area")))
		return space.Rect{Min: bounds.Min, Max: bounds.Min}
	}
	return space.Rect{Min: bounds.Clamp(area.Min), Max: bounds.Clamp(area.Max)}
}
