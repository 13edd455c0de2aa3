package cmd_test

import (
	"bufio"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/throng-go/throng/internal/expect"
)

func TestReload_SIGHUPReloadsLayeredFilesAndLogsJSON(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no SIGHUP")
	}
	mod := filepath.Join(t.TempDir(), "mod.toml")
	expect.NoError(t, os.WriteFile(mod, []byte("systems.vision.cap = 50"), 0o600))
	server := newCommand(t, "server --listen 127.0.0.1:0 --admin 127.0.0.1:0 --config /dev/stdin --config "+mod)
	server.Stdin = strings.NewReader("systems.vision.cap = 100\nlog.format = 'json'") // a pipe, which cannot be read twice
	stdout, err := server.StdoutPipe()
	expect.NoError(t, err)
	stderr, err := server.StderrPipe()
	expect.NoError(t, err)
	expect.NoError(t, server.Start())
	for lines := bufio.NewScanner(stdout); lines.Scan() && !strings.HasPrefix(lines.Text(), "inspector on http://127.0.0.1:"); {
		continue
	}
	records := json.NewDecoder(stderr)
	waitForRecord := func(message string) (record map[string]any) {
		for record["msg"] != message {
			clear(record)
			expect.NoError(t, records.Decode(&record))
		}
		return record
	}

	expect.NoError(t, os.Truncate(mod, 0))
	expect.Contains(t, waitForRecord("config not reloaded, so nothing has changed")["error"].(string), "is empty")
	expect.NoError(t, server.Process.Signal(syscall.SIGHUP))
	change := waitForRecord("setting changed")
	expect.Equal(t, change["key"], "systems.vision.cap")
	expect.Equal(t, change["from"], "50")
	expect.Equal(t, change["to"], "100")
	expect.NoError(t, server.Process.Signal(syscall.SIGTERM))
	expect.NoError(t, server.Wait())
}
