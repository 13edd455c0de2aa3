package net_test

import (
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
)

// holdConnections opens count connections, sends request on each, and returns a counter
// of those that the server has not closed.
func holdConnections(t *testing.T, address string, count int, request string) *atomic.Int32 {
	openCount := new(atomic.Int32)
	for range count {
		conn, err := net.Dial("tcp", address)
		expect.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, _ = io.WriteString(conn, request) // the server may have closed it already
		openCount.Add(1)
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			openCount.Add(-1)
		}()
	}
	return openCount
}

func TestLimits_HTTPConnectionsCountAndCannotLockPlayersOut(t *testing.T) {
	for name, c := range map[string]struct {
		request string
		useTLS  bool
	}{
		"keep-alive":     {request: "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"},
		"partial header": {request: "GET /ws HTTP/1.1\r\n"},
		"missing body":   {request: "GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"},
		"TLS handshake":  {useTLS: true},
	} {
		t.Run(name, func(t *testing.T) {
			log, settings, options := new(logBuffer), throng.Set(), client.Options{}
			if c.useTLS {
				settings, options.TLS = makeTLSSettings(t)
			}
			server := startServer(t, settings, log.makeOption(), throng.Set("net.max_connections=30", "net.hello_timeout=1m"))
			earlier := dial(t, server.URL, options)
			openCount := holdConnections(t, getHost(server.URL), 90, c.request)
			expect.WaitUntil(t, "only 29 HTTP connections are open", func() bool { return openCount.Load() == 29 })
			mustRunCommand(t, dial(t, server.URL, options), "logged in")
			mustRunCommand(t, earlier, "still connected")
			log.waitForText(t, "net.max_connections is 30")
		})
	}
}

func TestLimits_AdminConnectionsAreBounded(t *testing.T) {
	server := startServer(t, throng.Set("admin.listen=127.0.0.1:0"))
	openCount := holdConnections(t, getHost(server.AdminURL), 150, "GET /status HTTP/1.1\r\nHost: localhost\r\n\r\n")
	expect.WaitUntil(t, "at most 64 connections are open", func() bool { return openCount.Load() <= 64 })
	status, _ := sendRequest(t, "GET", "http://"+getHost(server.AdminURL)+"/metrics")
	expect.Equal(t, status, 200)
}
