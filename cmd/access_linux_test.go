package cmd_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
)

// startWithOutput starts server, and returns a function that waits until its standard
// output and error match pattern, and returns the last submatch.
func startWithOutput(t *testing.T, server *exec.Cmd) (waitForOutput func(pattern string) string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	expect.NoError(t, err)
	server.Stdout, server.Stderr = file, file
	expect.NoError(t, errors.Join(server.Start(), file.Close()))
	t.Cleanup(func() { _ = server.Wait() }) // the test's context kills it
	return func(pattern string) string {
		t.Helper()
		var match []string
		expect.WaitUntil(t, "the output matches "+pattern, func() bool {
			text, err := os.ReadFile(file.Name())
			expect.NoError(t, err)
			match = regexp.MustCompile(pattern).FindStringSubmatch(string(text))
			return match != nil
		})
		return match[len(match)-1]
	}
}

func TestLimits_SilentConnectionsCannotExhaustDescriptors(t *testing.T) {
	server := newCommand(t, "server --listen 127.0.0.1:0 --admin= --set net.hello_timeout=1m")
	server.Path, server.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -n 128 && exec "$@"`, "sh"}, server.Args...)
	waitForOutput := startWithOutput(t, server)
	address := waitForOutput(`serving on ws://(.*)/ws`)
	for range 300 {
		conn, err := net.Dial("tcp", address)
		expect.NoError(t, err)
		defer conn.Close()
	}
	waitForOutput(`WARN.*limit of 128 open files`)
	player, err := client.Dial(t.Context(), "ws://"+address+"/ws", client.Options{})
	expect.NoError(t, err)
	player.Close()
}

func TestGateway_GuardsItsProfilesAndReloadsItsCertificate(t *testing.T) {
	broker, err := natsserver.NewServer(&natsserver.Options{Host: "127.0.0.1", Port: natsserver.RANDOM_PORT, NoLog: true, NoSigs: true})
	expect.NoError(t, err)
	broker.Start()
	defer broker.Shutdown()
	expect.True(t, broker.ReadyForConnections(30*time.Second), "NATS did not start")

	certServer := httptest.NewTLSServer(nil)
	defer certServer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(certServer.TLS.Certificates[0].PrivateKey)
	expect.NoError(t, err)
	path := filepath.Join(t.TempDir(), "both.pem")
	writeChain := func(length int) {
		chain := strings.Repeat(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certServer.Certificate().Raw})), length)
		expect.NoError(t, os.WriteFile(path, append([]byte(chain), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	}
	writeChain(1)
	gateway := newCommand(t, "server --role gateway --listen 127.0.0.1:0 --admin 127.0.0.1:0 --nats "+broker.ClientURL()+
		" --set net.tls_cert="+path+" --set net.tls_key="+path)
	waitForOutput := startWithOutput(t, gateway)
	address := waitForOutput(`serving on wss://(.*)/ws`)
	getChainLength := func() int {
		conn, err := tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true})
		expect.NoError(t, err)
		defer conn.Close()
		return len(conn.ConnectionState().PeerCertificates)
	}

	writeChain(2)
	expect.WaitUntil(t, "the new chain is served", func() bool { return getChainLength() == 2 })
	writeChain(0)
	waitForOutput(`not reloaded`)
	expect.NoError(t, gateway.Process.Signal(syscall.SIGHUP))
	waitForOutput(`(?s)not reloaded.*not reloaded`) // polling reports each version only once
	expect.Equal(t, getChainLength(), 2)

	link, err := url.Parse(waitForOutput(`profiles on (.*)\n`))
	expect.NoError(t, err)
	for target, want := range map[string]int{
		link.String():                           http.StatusOK,
		"http://" + link.Host + "/debug/pprof/": http.StatusUnauthorized,
		"http://" + link.Host + "/metrics":      http.StatusOK,
	} {
		status, _ := httpGet(t, target)
		expect.True(t, status == want, "%s gives %d, want %d", target, status, want)
	}
	files, err := os.ReadDir(gateway.Dir)
	expect.NoError(t, err)
	expect.Equal(t, len(files), 0)
}
