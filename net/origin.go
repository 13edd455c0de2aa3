package net

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/throng-go/throng/net/auth"
)

// allowsOrigin keeps other sites' pages out. Programs send no Origin. A page cannot set
// any header of a WebSocket handshake, so those that are read here are from its browser
// or from a proxy.
func (l *connectionLimiter) allowsOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	isAllowed := func(allowed string) bool { return allowed == "*" || strings.EqualFold(allowed, origin) }
	if origin == "" || slices.ContainsFunc(l.config.Origins, isAllowed) {
		return true
	}
	page, err := url.Parse(origin)
	if err != nil || page.Host == "" || l.mayBeDNSRebinding(r) {
		return false
	}
	return matchesHost(page, r.Host) || matchesHost(page, r.Header.Get("X-Forwarded-Host")) ||
		r.Header.Get("Sec-Fetch-Site") == "same-origin" || hasPageCookie(r, page)
}

// mayBeDNSRebinding reports whether r could be from a site that has pointed its own name at
// a loopback listener, and so appears to be the same origin. Such a request has no proxy's
// header, and its Host has a port unless the listener's is a default one.
func (l *connectionLimiter) mayBeDNSRebinding(r *http.Request) bool {
	host := url.URL{Host: r.Host}
	if !l.address.IP.IsLoopback() || auth.IsLoopbackHost(host.Hostname()) || hasProxyHeader(r) {
		return false
	}
	return host.Port() != "" || l.address.Port == 80 || l.address.Port == 443
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// matchesHost reports whether page is at host, the value of a Host header.
func matchesHost(page *url.URL, host string) bool {
	other, defaultPort := url.URL{Host: host}, defaultPorts[page.Scheme]
	return strings.EqualFold(page.Hostname(), other.Hostname()) && cmp.Or(page.Port(), defaultPort) == cmp.Or(other.Port(), defaultPort)
}

// setPageCookie lets a page connect from behind a proxy that replaces the Host header, as
// nginx does by default. The page's requests for its scripts reveal its public origin, and
// the response sets a cookie that is named after it. Browsers neither store nor send a
// SameSite=Strict cookie for another site's page.
func setPageCookie(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, err := url.Parse(cmp.Or(r.Referer(), r.Header.Get("Origin")))
		if err == nil && page.Host != "" && !matchesHost(page, r.Host) && isOwnSubresource(r) {
			http.SetCookie(w, &http.Cookie{
				Name: getPageCookieName(page), Value: "1", Path: "/",
				HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: page.Scheme == "https",
			})
		}
		next.ServeHTTP(w, r)
	})
}

func isOwnSubresource(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" { // browsers send it only to https and localhost
		return site == "same-origin"
	}
	return !strings.Contains(r.Header.Get("Accept"), "text/html") // a navigation's Referer is the previous page
}

func hasPageCookie(r *http.Request, page *url.URL) bool {
	_, err := r.Cookie(getPageCookieName(page))
	return err == nil
}

func getPageCookieName(page *url.URL) string {
	return fmt.Sprintf("throng_page_%.8x", sha256.Sum256([]byte(page.Scheme+"://"+page.Host)))
}
