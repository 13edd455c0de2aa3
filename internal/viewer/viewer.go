// Package viewer serves the browser page of the game listener. Its scripts are
// built from web/viewer and web/generic.
package viewer

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"
)

//go:embed page
var builtInFiles embed.FS

// contentSecurityPolicy restricts the page to its own origin, and forbids creating markup from
// strings.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; media-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// downloadTimeout replaces the listener's write timeout, which is meant for a handshake.
const downloadTimeout = time.Minute

// A Directory is the directory Dir in the file system Files.
type Directory struct {
	Files fs.FS
	Dir   string
}

// validate returns an error if the directory overrides neither game.js nor index.html, and so
// would have no effect.
func (f Directory) validate() error {
	if !f.hasFile("game.js") && !f.hasFile("index.html") {
		return fmt.Errorf("the page's directory %q has neither game.js nor index.html: check what throng.Page is given", f.Dir)
	}
	return nil
}

func (f Directory) hasFile(name string) bool {
	info, err := fs.Stat(f.Files, path.Join(f.Dir, name))
	return err == nil && info.Mode().IsRegular()
}

// Handler serves each file from the first of directories that has it, or else from the
// built-in page.
func Handler(directories ...Directory) (http.Handler, error) {
	var problems []error
	for _, directory := range directories {
		problems = append(problems, directory.validate())
	}
	return overlayHandler(append(slices.Clone(directories), Directory{builtInFiles, "page"})), errors.Join(problems...)
}

// URL returns the page's address, given the WebSocket URL of the same listener.
func URL(socketURL string) string {
	return "http" + strings.TrimSuffix(strings.TrimPrefix(socketURL, "ws"), "ws")
}

type overlayHandler []Directory

func (s overlayHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-cache")
	name := path.Clean("/" + r.URL.Path)
	if name == "/" {
		name = "/index.html"
	}
	found := slices.IndexFunc(s, func(f Directory) bool { return f.hasFile(name) })
	if found < 0 || strings.Contains(name, "/.") { // such as .env or .git, in a directory on disk
		http.NotFound(w, r)
		return
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(downloadTimeout)) // fails only for a test's ResponseWriter
	http.ServeFileFS(w, r, s[found].Files, path.Join(s[found].Dir, name))
}
