// Package nginxtest runs a real nginx on loopback, for tests.
package nginxtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/throng-go/throng/internal/expect"
)

// Buffering is off because workers, which run as nobody under root, cannot write to the directory.
const configTemplate = `
daemon off;
pid nginx.pid;
error_log stderr warn;
events {}
http {
	access_log off;
	proxy_buffering off;
	client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
	server {
		listen %s;
		%s
	}
}`

// Start runs nginx until the test ends, with directives in its server block, and returns
// its host and port. It skips the test if nginx is not installed, or fails it if
// THRONG_NEED_NGINX is set.
func Start(t testing.TB, directives string) (address string) {
	t.Helper()
	program, err := exec.LookPath("nginx")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/nginx") // only root has it on the PATH
	}
	if err != nil && os.Getenv("THRONG_NEED_NGINX") == "" {
		t.Skip("nginx is not installed")
	}
	expect.NoError(t, err)

	socket, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	address = socket.Addr().String()
	expect.NoError(t, socket.Close())
	directory := t.TempDir()
	configPath := filepath.Join(directory, "nginx.conf")
	expect.NoError(t, os.WriteFile(configPath, fmt.Appendf(nil, configTemplate, address, directives), 0o600))

	var log strings.Builder
	command := exec.Command(program, "-p", directory, "-c", configPath, "-e", "stderr")
	command.Stderr = &log
	expect.NoError(t, command.Start())
	t.Cleanup(func() {
		if command.Process.Signal(syscall.SIGTERM) != nil { // which also ends its workers
			_ = command.Process.Kill() // it may have exited already
		}
		if err := command.Wait(); t.Failed() {
			t.Logf("nginx exited with %v:\n%s", err, &log)
		}
	})
	expect.WaitUntil(t, "nginx listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return address
}
