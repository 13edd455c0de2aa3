package net

import (
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/throng-go/throng/internal/expect"
)

// newRequest takes headers as names and values.
func newRequest(host string, headers ...string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.Host = host
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

func TestOrigin_BehindAProxy(t *testing.T) {
	const upstream, origin = "127.0.0.1:7777", "http://game.example"
	getCookie := func(headers ...string) string {
		recorder := httptest.NewRecorder()
		setPageCookie(http.NotFoundHandler()).ServeHTTP(recorder, newRequest(upstream, headers...))
		cookie, err := http.ParseSetCookie(recorder.Header().Get("Set-Cookie"))
		if err != nil {
			return ""
		}
		expect.Equal(t, cookie.SameSite, http.SameSiteStrictMode)
		return cookie.Name + "=" + cookie.Value
	}
	expect.Equal(t, getCookie("Referer", "http://"+upstream+"/"), "")
	expect.Equal(t, getCookie("Referer", origin+"/", "Accept", "text/html,*/*"), "")
	expect.Equal(t, getCookie("Referer", origin+"/", "Sec-Fetch-Site", "same-site"), "")
	cookie, reboundCookie := getCookie("Referer", origin+"/play"), getCookie("Referer", origin+":7777/")

	limiter := newConnectionLimiter(DefaultConfig(), &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 7777}, slog.New(slog.DiscardHandler))
	for name, c := range map[string]struct {
		request *http.Request
		want    bool
	}{
		"no evidence":             {newRequest(upstream, "Origin", origin), false},
		"the page's cookie":       {newRequest(upstream, "Origin", origin, "Cookie", cookie), true},
		"another origin's cookie": {newRequest(upstream, "Origin", origin+":8080", "Cookie", cookie), false},
		"fetch metadata":          {newRequest(upstream, "Origin", origin, "Sec-Fetch-Site", "same-origin"), true},
		"X-Forwarded-Host":        {newRequest(upstream, "Origin", origin, "X-Forwarded-Host", "game.example"), true},
		"Host with no port":       {newRequest("game.example", "Origin", origin), true},
		"Host with default port":  {newRequest("game.example:443", "Origin", "https://game.example", "X-Real-IP", "192.0.2.1"), true},
		"another site":            {newRequest("game.example", "Origin", "http://other.example", "X-Real-IP", "192.0.2.1"), false},
		"DNS rebinding":           {newRequest("game.example:7777", "Origin", origin+":7777", "Cookie", reboundCookie), false},
	} {
		expect.True(t, limiter.allowsOrigin(c.request) == c.want, "%s: want allowed to be %v", name, c.want)
	}
}
