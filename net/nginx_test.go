package net_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/gobwas/ws"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/internal/browsertest"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/nginxtest"
)

// startBareProxy passes WebSockets on, and sets no other header.
func startBareProxy(t *testing.T, upstreamURL string) (address string) {
	return nginxtest.Start(t, `location / {
		proxy_pass http://`+getHost(upstreamURL)+`;
		proxy_http_version 1.1;
		proxy_set_header Upgrade $http_upgrade;
		proxy_set_header Connection "upgrade";
	}`)
}

// sendRequest takes headers as names and values.
func sendRequest(t *testing.T, method, url string, headers ...string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	expect.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	response, err := http.DefaultClient.Do(request)
	expect.NoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	expect.NoError(t, err)
	return response.StatusCode, string(content)
}

// countAccepted makes five handshakes from source, and returns how many pass the address
// limit. With spoof, each claims another address.
func countAccepted(t *testing.T, address, source string, spoof bool) (count int) {
	t.Helper()
	for i := range 5 {
		dialer := ws.Dialer{NetDial: (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}).DialContext}
		if spoof {
			dialer.Header = ws.HandshakeHeaderString(fmt.Sprintf("X-Forwarded-For: 192.0.2.%d\r\n", i))
		}
		if _, err := dialRaw(t, "ws://"+address+"/ws", dialer); err == nil {
			count++
		} else {
			expect.Error(t, err, "429")
		}
	}
	return count
}

var twoPerAddress = throng.Set("net.max_per_address=2", "net.hello_timeout=1m")

func TestProxy_UnlistedOneIsNeitherTrustedNorExempt(t *testing.T) {
	log := new(logBuffer)
	url := startServer(t, twoPerAddress, log.makeOption()).URL
	expect.Equal(t, countAccepted(t, startBareProxy(t, url), "127.0.0.1", true), 2)
	expect.Contains(t, log.String(), "level=WARN", "net.proxies")
	expect.Equal(t, countAccepted(t, getHost(url), "127.0.0.1", false), 5)
	expect.Contains(t, log.String(), "loopback is over net.max_per_address")
}

func TestProxy_UnlistedOneIsDetectedByItsUser(t *testing.T) {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		t.Skip("nginx's workers run as another user only under root, and only Linux reports it")
	}
	url := startServer(t, twoPerAddress).URL
	expect.Equal(t, countAccepted(t, startBareProxy(t, url), "127.0.0.1", false), 2)
}

func TestProxy_HealthCheckHidesTheCause(t *testing.T) {
	log, store := new(logBuffer), new(manualStore)
	url := startServer(t, throng.Use("store", store), log.makeOption()).URL
	store.failure.Store(new(errors.New("/srv/private is full")))
	status, body := sendRequest(t, "GET", "http://"+startBareProxy(t, url)+"/healthz")
	expect.Equal(t, status, http.StatusServiceUnavailable)
	expect.Equal(t, body, "the server cannot save: its log says why\n")
	expect.Contains(t, log.String(), "/srv/private is full")
}

func TestProxy_DocumentedConfigWorks(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has every loopback address")
	}
	page, err := os.ReadFile("../docs/security.md")
	expect.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```toml\\s+(\\[net\\].*?)```.*?```nginx(.*?)```").FindStringSubmatch(string(page))
	expect.True(t, blocks != nil, "docs/security.md has no [net] block followed by an nginx block")
	log := new(logBuffer)
	url := startServer(t, throng.ConfigFile(writeFile(t, t.TempDir()+"/net.toml", blocks[1])), twoPerAddress, log.makeOption()).URL
	address := nginxtest.Start(t, strings.Replace(blocks[2], "127.0.0.1:7777", getHost(url), 1))

	expect.Equal(t, countAccepted(t, address, "127.0.0.2", true), 2)
	expect.Equal(t, countAccepted(t, address, "127.0.0.3", false), 2)
	status, body := sendRequest(t, "GET", "http://"+address+"/")
	expect.True(t, status == http.StatusOK && strings.Contains(body, "<script"), "the page gives %d: %s", status, body)
	publicHost := strings.Replace(address, "127.0.0.1", "game.example", 1)
	for origin, want := range map[string]int{"https://" + publicHost: 101, "https://other.example": 403, "https://game.example:1": 403} {
		status, _ := sendHandshake(t, "ws://"+address, publicHost, "Origin: "+origin+"\r\n", nil)
		expect.True(t, status == want, "origin %s got %d, want %d", origin, status, want)
	}
	expect.True(t, !strings.Contains(log.String(), "net.proxies"), "a listed proxy is reported:\n%s", log)
}

func TestProxy_OwnPageConnectsAndOthersDoNot(t *testing.T) {
	url := startServer(t).URL
	address := startBareProxy(t, url)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><img src="http://%s/throng.js">`, address)
	}))
	defer other.Close()
	page := browsertest.Start(t).Open("http://" + address + "/")
	canConnect := func(target string) bool {
		return page.Eval[bool](`new Promise(resolve => Object.assign(new WebSocket("ws://` + target + `/ws"), {onopen: () => resolve(true), onerror: () => resolve(false)}))`)
	}
	expect.True(t, canConnect(address), "the server's own page cannot connect through nginx")
	for _, site := range []string{other.URL, strings.Replace(other.URL, "127.0.0.1", "localhost", 1)} {
		page.Do(chromedp.Navigate(site)) // in the same profile, with its cookies
		expect.True(t, !canConnect(address), "%s can connect through nginx", site)
		expect.True(t, !canConnect(getHost(url)), "%s can connect directly", site)
	}
}

func TestProxy_AdminListenerNeedsItsToken(t *testing.T) {
	link := startServer(t, throng.Set("admin.listen=127.0.0.1:0")).AdminURL
	_, token, _ := strings.Cut(link, "#token=")
	base := "http://" + nginxtest.Start(t, "location / { proxy_pass http://"+getHost(link)+"; }")
	for path, method := range map[string]string{"/api/find": "GET", "/api/config": "GET", "/api/reload": "POST", "/debug/pprof/heap": "GET"} {
		status, _ := sendRequest(t, method, base+path)
		expect.True(t, status == http.StatusUnauthorized, "%s with no token gives %d", path, status)
		status, _ = sendRequest(t, method, base+path, "Authorization", "Bearer "+token, "Origin", base, "X-Requested-With", "inspector")
		expect.True(t, status == http.StatusOK, "%s from the inspector gives %d", path, status)
	}
	status, _ := sendRequest(t, "GET", base+"/metrics")
	expect.Equal(t, status, http.StatusOK)
}
