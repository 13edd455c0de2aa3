// Package cmd_test runs the built commands as their users do.
package cmd_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	_ "github.com/throng-go/throng/demo/plaza" // so that a cached result ends with any change to what the commands are built from
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
)

var binaries string

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "throng"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	if output, err := exec.Command("go", "build", "-o", binaries, "./server", "./bot").CombinedOutput(); err != nil {
		panic(string(output))
	}
	m.Run()
}

func newCommand(t *testing.T, line string) *exec.Cmd {
	words := strings.Fields(line)
	c := exec.CommandContext(t.Context(), filepath.Join(binaries, words[0]), words[1:]...)
	c.Dir = t.TempDir()
	return c
}

func runCommand(t *testing.T, line string) string {
	t.Helper()
	text, err := newCommand(t, line).Output()
	if failure, ok := err.(*exec.ExitError); ok { //nolint:errorlint // Output does not wrap it
		t.Fatalf("%s: %s", line, failure.Stderr)
	}
	expect.NoError(t, err)
	return string(text)
}

func TestCheck_OutputRoundTrips(t *testing.T) {
	first, path := runCommand(t, "server check --set systems.lod.enabled=false --set systems.vision.search_interval=1500ms"), filepath.Join(t.TempDir(), "a.toml")
	expect.Contains(t, first, "stalls, instances, pathfinding, movement, region, stealth, camera, vision, viewcommit, broadcast, persist\n", "[systems.lod]\nenabled = false\n", "search_interval = '1.5s'")
	expect.NoError(t, os.WriteFile(path, []byte(first), 0o600))
	expect.Equal(t, runCommand(t, "server check --config "+path), first)
}

func TestServer_HasSimulateCommand(t *testing.T) {
	expect.Contains(t, runCommand(t, "server simulate --seed 5"), "1 of 1 seeds passed")
}

func TestCommandLine_ErrorsSuggestTheFix(t *testing.T) {
	for line, want := range map[string]string{
		"server check --set systems.region.enabled=false": `"vision" needs "region"`,
		"server check --config absent.toml":               "absent.toml",
		"server --game plasa":                             `did you mean "plaza"?`,
		"server --lisen :1":                               "--help",
		"server --listen nowhere":                         "want host:port",
		"server --bots -1":                                "--bots must be",
		"server chek":                                     "Did you mean this?",
		"server simulate --game siege":                    "this command runs none",
		"server bench":                                    "name one workload",
		"server bench stear":                              `did you mean "steer"?`,
		"server bench plaza --ticks 0":                    "--ticks at least 1",
		"bot plaza --bots 0":                              "from 1 to",
		"bot plaza --report no/such/directory/a.json":     "--report",
	} {
		text, err := newCommand(t, line).CombinedOutput()
		expect.True(t, err != nil, "%s succeeded", line)
		expect.Contains(t, string(text), want)
	}
}

func expectReportFields(t *testing.T, text string, fields ...string) map[string]any {
	t.Helper()
	var report map[string]any
	expect.NoError(t, json.Unmarshal([]byte(text), &report))
	for _, field := range append(fields, "clients", "view_mean", "entries_per_client_s", "bytes_per_client_s", "frames_per_client_s") {
		expect.True(t, report[field] != nil && report[field] != 0.0, "%s is %v", field, report[field])
	}
	expect.Equal(t, report["dropped"], 0.0)
	expect.Equal(t, report["violations"], 0.0)
	return report
}

func TestBench_ReportsJSON(t *testing.T) {
	text := runCommand(t, "server bench steer --clients 40 --ticks 20 --seed 3 --workers 2 --verify --json")
	report := expectReportFields(t, text, "tick_p50_ms", "tick_p99_ms", "allocs_per_tick", "cpu_us_per_client_tick", "digest")
	expect.Contains(t, runCommand(t, "server bench steer --clients 40 --ticks 20 --seed 3"), report["digest"].(string))
}

func httpGet(t *testing.T, url string, header ...string) (int, string) {
	t.Helper()
	request, err := http.NewRequest(http.MethodGet, url, nil)
	expect.NoError(t, err)
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
		if header[0] == "Host" {
			request.Host = header[1]
		}
	}
	response, err := http.DefaultClient.Do(request)
	expect.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	expect.NoError(t, err)
	return response.StatusCode, string(body)
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func TestServer_RunsWithBotsAndStopsCleanly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no SIGTERM")
	}
	admin := freeAddress(t)
	server := newCommand(t, "server --listen 127.0.0.1:0 --bots 20 --admin "+admin)
	pipe, err := server.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, server.Start())
	lines := bufio.NewScanner(pipe)
	waitFor := func(part string) string {
		for lines.Scan() && !strings.Contains(lines.Text(), part) {
			continue
		}
		expect.Contains(t, lines.Text(), part)
		return lines.Text()
	}
	url := strings.TrimPrefix(waitFor("serving on"), "serving on ")
	waitFor("| 20 players |")

	_, health := httpGet(t, strings.NewReplacer("ws:", "http:", "/ws", "/healthz").Replace(url))
	_, status := httpGet(t, "http://"+admin+"/status")
	expect.Contains(t, health+status, "ok\n", `"players":20`)
	for _, header := range [][]string{{"Host", "evil.example"}, {"Origin", "https://evil.example"}, {"Sec-Fetch-Site", "cross-site"}} {
		code, _ := httpGet(t, "http://"+admin+"/debug/pprof/", header...)
		expect.Equal(t, code, http.StatusForbidden)
	}

	path := filepath.Join(t.TempDir(), "report.json")
	expect.Contains(t, runCommand(t, fmt.Sprint("bot steer --bots 10 --warmup 0s --duration 3s --url ", url, " --report ", path)), "10 connected, 0 dropped")
	report, err := os.ReadFile(path)
	expect.NoError(t, err)
	expectReportFields(t, string(report), "latency_p99_ms")

	player, err := client.Dial(t.Context(), url, client.Options{})
	expect.NoError(t, err)
	expect.NoError(t, server.Process.Signal(syscall.SIGTERM))
	for err == nil {
		_, err = player.Next()
	}
	expect.Error(t, err, "the server is shutting down")
	waitFor("stopped")
	expect.NoError(t, server.Wait())
}
