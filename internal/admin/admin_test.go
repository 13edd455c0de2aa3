package admin_test

import (
	"encoding/base64"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

var (
	pageRoutes    = []string{"GET ", "GET inspector.js", "GET inspector.css"}
	scrapeRoutes  = []string{"GET metrics", "GET status"}
	privateRoutes = []string{"GET api/overview", "GET api/find", "GET api/config", "POST api/reload", "GET debug/pprof/", "GET debug/pprof/goroutine"}
)

type server struct {
	*throngtest.Live
	t              *testing.T
	baseURL, token string
}

func startServer(t *testing.T, options ...throng.Option) server {
	live := throngtest.Serve(t, append([]throng.Option{throng.Set("admin.listen=127.0.0.1:0"), throng.Logger(slog.New(slog.DiscardHandler))}, options...)...)
	baseURL, token, _ := strings.Cut(live.AdminURL, "#token=")
	return server{live, t, baseURL, token}
}

// getStatus takes a route such as "GET metrics", and headers as names and values.
func (s server) getStatus(route string, headers ...string) int {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.baseURL+path, nil)
	expect.NoError(s.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	expect.NoError(s.t, err)
	expect.NoError(s.t, response.Body.Close())
	return response.StatusCode
}

func (s server) expectStatus(want int, routes []string, headers ...string) {
	s.t.Helper()
	for _, route := range routes {
		got := s.getStatus(route, headers...)
		expect.True(s.t, got == want, "%s with %q gives %d, want %d", route, headers, got, want)
	}
}

func encodeBasic(password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("any:"+password))
}

func TestToken_IsRequiredByDefault(t *testing.T) {
	s := startServer(t)
	s.expectStatus(http.StatusUnauthorized, privateRoutes)
	for _, wrong := range []string{"Bearer ", "Bearer " + s.token[1:], s.token, encodeBasic("")} {
		s.expectStatus(http.StatusUnauthorized, privateRoutes, "Authorization", wrong)
	}
	s.expectStatus(http.StatusUnauthorized, []string{"GET metrics/../api/config", "GET metrics/%2e%2e/api/config"})
	s.expectStatus(http.StatusOK, privateRoutes, "Authorization", "Bearer "+s.token, "Host", "game.example")
	s.expectStatus(http.StatusOK, privateRoutes, "Authorization", encodeBasic(s.token))
	s.expectStatus(http.StatusOK, pageRoutes, "Host", "game.example")
	s.expectStatus(http.StatusOK, scrapeRoutes)
	s.expectStatus(http.StatusForbidden, scrapeRoutes, "Host", "game.example")
	s.expectStatus(http.StatusForbidden, scrapeRoutes, "X-Forwarded-For", "192.0.2.1")
	expect.True(t, startServer(t).token != s.token, "two servers have the same token")
}

func TestToken_DoesNotAdmitOtherSites(t *testing.T) {
	s := startServer(t)
	password := encodeBasic(s.token)
	s.expectStatus(http.StatusOK, privateRoutes, "Authorization", password, "Origin", strings.TrimSuffix(s.baseURL, "/"))
	for _, header := range [][2]string{{"Origin", "null"}, {"Origin", "http://127.0.0.1"}, {"Sec-Fetch-Site", "same-site"}, {"Sec-Fetch-Site", "cross-site"}} {
		s.expectStatus(http.StatusForbidden, append(privateRoutes, "GET metrics", "OPTIONS api/reload"), "Authorization", password, header[0], header[1])
	}
}

func TestToken_IsStoredPrivatelyAcrossRestarts(t *testing.T) {
	directory := t.TempDir()
	path := filepath.Join(directory, "admin.token")
	var log strings.Builder
	runServer := func() (token string) {
		s := startServer(t, throng.Set("data.dir="+directory), throng.Logger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
		s.expectStatus(http.StatusOK, privateRoutes, "Authorization", "Bearer "+s.token)
		s.Stop()
		stored, err := os.ReadFile(path)
		expect.NoError(t, err)
		expect.Equal(t, string(stored), s.token+"\n")
		expect.True(t, !strings.Contains(log.String(), s.token), "the log has the token:\n%s", &log)
		return s.token
	}
	first := runServer()
	expect.Equal(t, runServer(), first)
	expect.NoError(t, os.Truncate(path, 0))
	second := runServer()
	expect.True(t, second != first, "the token outlasted its file")
	if runtime.GOOS == "windows" {
		return
	}
	expect.NoError(t, os.Chmod(path, 0o644))
	expect.True(t, runServer() != second, "a token that others could read was kept")
	info, err := os.Stat(path)
	expect.NoError(t, err)
	expect.Equal(t, info.Mode().Perm(), 0o600)
}

func TestToken_WorksWhenItCannotBeStored(t *testing.T) {
	directory := t.TempDir()
	expect.NoError(t, os.Mkdir(filepath.Join(directory, "admin.token"), 0o700))
	s := startServer(t, throng.Set("data.dir="+directory))
	s.expectStatus(http.StatusUnauthorized, privateRoutes)
	s.expectStatus(http.StatusOK, privateRoutes, "Authorization", "Bearer "+s.token)
}

func TestTokenFile_GuardsEveryRouteAndRotates(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	writeToken := func(token string) string {
		expect.NoError(t, os.WriteFile(path, []byte("\ufeff"+token+"\r\n"), 0o600))
		return "Bearer " + token
	}
	first := writeToken(strings.Repeat("a", 32))
	s := startServer(t, throng.Set("admin.token_file="+path))
	expect.Equal(t, s.token, "")
	for _, routes := range [][]string{pageRoutes, scrapeRoutes, privateRoutes} {
		s.expectStatus(http.StatusUnauthorized, routes)
		s.expectStatus(http.StatusOK, routes, "Authorization", first, "Host", "game.example")
	}

	second := writeToken(strings.Repeat("b", 32))
	expect.WaitUntil(t, "the second token is accepted", func() bool { return s.getStatus("GET status", "Authorization", second) == http.StatusOK })
	s.expectStatus(http.StatusUnauthorized, privateRoutes, "Authorization", first)

	writeToken("")
	_, err := s.Reload()
	expect.Error(t, err, "admin.token_file", "at least 32")
	s.expectStatus(http.StatusUnauthorized, privateRoutes)
	s.expectStatus(http.StatusOK, scrapeRoutes, "Authorization", second)
}
