package admin

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/throng-go/throng/internal/connlimit"
	"github.com/throng-go/throng/net/auth"
)

// With a generated token, these paths do not need it. They serve no private data.
var (
	pagePaths   = []string{"/", "/inspector.js", "/inspector.css"}
	scrapePaths = []string{"/metrics", "/status"}
)

// rejectCrossOrigin refuses requests from other sites' pages. A browser would send those from
// loopback, with any password that it has cached.
func rejectCrossOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if isCrossOrigin(r) {
			http.Error(w, "the admin listener does not answer other sites' pages: type its address yourself", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func isCrossOrigin(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	// A proxy may have replaced Host. Another origin cannot send the inspector's header
	// without a CORS preflight, which fails.
	origin := r.Header.Get("Origin")
	return origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host && !isFromInspector(r)
}

func isFromInspector(r *http.Request) bool { return r.Header.Get("X-Requested-With") == "inspector" }

// requireToken trusts no address, since a request from loopback may be any local user's, or a proxy's.
func requireToken(token token, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case HasToken(r, token.getValue()):
			KeepOpen(w, r)
			next.ServeHTTP(w, r)
		case !token.isGenerated:
			w.Header().Set("WWW-Authenticate", basicChallenge)
			http.Error(w, "give the line in admin.token_file, as a bearer token or as the password", http.StatusUnauthorized)
		case slices.Contains(pagePaths, r.URL.Path):
			next.ServeHTTP(w, r)
		case isProxiedOrRebound(r):
			http.Error(w, generatedTokenHelp, http.StatusForbidden)
		case slices.Contains(scrapePaths, r.URL.Path):
			next.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", chooseChallenge(r))
			http.Error(w, generatedTokenHelp, http.StatusUnauthorized)
		}
	})
}

const (
	basicChallenge     = `Basic realm="Throng admin", charset="UTF-8"`
	generatedTokenHelp = "This needs the admin token. Open the link that the server printed at start-up, " +
		"or send the line in " + tokenFileName + ", in its data directory, as a bearer token or as the password."
)

// chooseChallenge spares the inspector a password dialog at each poll: it shows generatedTokenHelp instead.
func chooseChallenge(r *http.Request) string {
	if isFromInspector(r) {
		return `Bearer realm="Throng admin"`
	}
	return basicChallenge
}

// isProxiedOrRebound reports whether r's headers show that it came through a proxy or by DNS
// rebinding.
func isProxiedOrRebound(r *http.Request) bool {
	return r.Header.Get("Forwarded") != "" || r.Header.Get("X-Forwarded-For") != "" || !auth.IsLoopbackHost((&url.URL{Host: r.Host}).Hostname())
}

// KeepOpen lets an authorized request, such as a profile or a backup, take any time:
// it has no write deadline, and other connections cannot evict it.
func KeepOpen(w http.ResponseWriter, r *http.Request) {
	connlimit.GetEntry(r).Pin()
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // fails only on a closed connection
}

// HasToken reports whether r carries token, as its bearer token or its basic-auth password.
func HasToken(r *http.Request, token []byte) bool {
	_, given, isBasic := r.BasicAuth()
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); !isBasic && strings.EqualFold(scheme, "Bearer") {
		given = rest
	}
	return subtle.ConstantTimeCompare([]byte(given), token) == 1
}
