package cmd_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/systems/persist/storetest"
)

// waitForExit returns the exit code, which is -1 if the process had to be killed.
func waitForExit(command *exec.Cmd) int {
	timer := time.AfterFunc(time.Minute, func() { _ = command.Process.Kill() })
	defer timer.Stop()
	_ = command.Wait() // the exit code has the same information
	return command.ProcessState.ExitCode()
}

func runExpectingFailure(t *testing.T, line string) string {
	t.Helper()
	var text strings.Builder
	refused := newCommand(t, line)
	refused.Stdout, refused.Stderr = &text, &text
	expect.NoError(t, refused.Start())
	expect.True(t, waitForExit(refused) > 0, "%s was not refused: %s", line, &text)
	return text.String()
}

func dialPlayer(t *testing.T, p *process, options client.Options) *client.Client {
	t.Helper()
	c, err := client.Dial(t.Context(), p.url, options)
	expect.NoError(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func TestBackup_OfLiveServerRestoresIntoEitherStore(t *testing.T) {
	runOnBothStores(t, func(t *testing.T, store string) {
		file, fresh := filepath.Join(t.TempDir(), "backup"), "--data "+t.TempDir()
		p := startPlaza(t, store+" --admin 127.0.0.1:0")
		you := dialPlayer(t, p, client.Options{Name: "Ada"}).Welcome.You
		show := fmt.Sprint("server show ", you.Ref, " ")
		expect.WaitUntil(t, "a save", func() bool { return newCommand(t, show+store).Run() == nil })
		expect.Contains(t, runCommand(t, show+store), `"name": "Ada"`, `"coins": 100`)
		expect.Contains(t, runCommand(t, "server backup "+file+" "+store), "backed up")
		expect.Contains(t, runExpectingFailure(t, "server backup "+file+" "+store), "exists already")
		expect.Contains(t, runExpectingFailure(t, "server --listen 127.0.0.1:0 --admin= "+store), "another server is using")
		expect.Contains(t, runExpectingFailure(t, "server restore --replace "+file+" "+store), "another server is using")
		p.kill()

		expect.Contains(t, runExpectingFailure(t, "server restore "+file+" "+store), "--replace")
		for _, target := range []string{fresh, store + " --replace"} {
			runCommand(t, "server restore "+file+" "+target)
			target = strings.TrimSuffix(target, " --replace")
			expect.Contains(t, runCommand(t, show+target), `"name": "Ada"`)
			expect.Equal(t, dialPlayer(t, startPlaza(t, target), client.Options{Token: you.Token}).Welcome.You.Ref, you.Ref)
		}
	})
}

func TestAdmin_StoreRouteRequiresTokenFromDataDirectory(t *testing.T) {
	dir := t.TempDir()
	startPlaza(t, "--admin 127.0.0.1:0 --data "+dir)
	var access struct{ Address, Token string }
	text, err := os.ReadFile(filepath.Join(dir, "plaza", "admin.json"))
	expect.NoError(t, err)
	expect.NoError(t, json.Unmarshal(text, &access))
	status := func(token, origin string) int {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+access.Address+"/store", nil)
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Origin", origin)
		response, err := http.DefaultClient.Do(request)
		expect.NoError(t, err)
		response.Body.Close()
		return response.StatusCode
	}
	expect.Equal(t, status(access.Token, ""), 200)
	expect.Equal(t, status("", ""), 403)
	expect.Equal(t, status(access.Token, "https://example.com"), 403)
}

func TestData_GamesInOneDirectoryHaveSeparateWorlds(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no SIGTERM")
	}
	data := " --set systems.persist.interval=1h --data " + t.TempDir() // so only stopping saves
	games, players := []string{"", "--game siege --set systems.land.objects=10 --set systems.alliances.lords=1"}, map[string]*client.Client{}
	for range 2 {
		for _, game := range games {
			p := startPlaza(t, game+data)
			if earlier := players[game]; earlier != nil {
				dialPlayer(t, p, client.Options{}) // would take the ref of a player who was lost
				expect.Equal(t, dialPlayer(t, p, client.Options{Token: earlier.Welcome.You.Token}).Welcome.You.Ref, earlier.Welcome.You.Ref)
			} else {
				players[game] = dialPlayer(t, p, client.Options{})
			}
			expect.NoError(t, p.Process.Signal(syscall.SIGTERM))
			expect.NoError(t, p.Wait())
		}
	}
	expect.Contains(t, runCommand(t, "server show 1"+data), `"Bag"`)
	expect.Contains(t, runCommand(t, "server show 1 --game siege"+data), `"Scenery"`)
}

func TestShutdown_FailedFinalSaveExitsWithError(t *testing.T) {
	database := storetest.StartPostgres(t)
	p := startPlaza(t, "--set systems.persist.stop_timeout=100ms --set data.url="+database.URL)
	database.Stop()
	expect.NoError(t, p.Process.Signal(syscall.SIGTERM))
	expect.Error(t, p.Wait(), "exit status 1")
}

func TestCommandLine_ErrorsNeverIncludePasswords(t *testing.T) {
	const url = "postgres://throng:hunter2@127.0.0.1:x/game"
	file := filepath.Join(t.TempDir(), "unquoted.toml")
	expect.NoError(t, os.WriteFile(file, []byte("[data]\nurl = "+url), 0o600))
	for _, flags := range []string{
		"--data ", "--set ", "--set data.url=", "--set data.ulr=", "--set world.width=", "--config " + file + " --set data.url=",
		"", "check ", "--config ", "--admin ", "--listen ", "--game ", "--bots ", "--role ", "--role world --nats ",
	} {
		text := runExpectingFailure(t, "server "+flags+url)
		expect.True(t, !strings.Contains(text, "hunter2"), "%s gave %s", flags, text)
	}
}

func TestCheck_PrintsPasswordsOnlyWithSecretsFlag(t *testing.T) {
	for setting, want := range map[string]string{
		"data.url=postgres://ada:hunter2@db:5432/game":                                         "'postgres://ada@db:5432/game'",
		"data.url=postgres://db/game?password=hunter2&sslmode=disable":                         "'postgres://db/game?password=&sslmode=disable'",
		"cluster.role=world --set cluster.nats=nats://ada:hunter2@a:4222,tls://hunter2@b:4222": "'nats://a:4222,tls://b:4222'",
	} {
		text, err := newCommand(t, "server check --set "+setting).CombinedOutput()
		expect.True(t, err == nil && !strings.Contains(string(text), "hunter2"), "%s gave %v: %s", setting, err, text)
		expect.Contains(t, string(text), want)
		expect.Contains(t, string(text), "add --secrets")
		expect.Contains(t, runCommand(t, "server check --secrets --set "+setting), "hunter2")
	}
}

func TestBench_SavesWriteFarLessThanFullRecords(t *testing.T) {
	var report struct {
		Saved  int64 `json:"saved_bytes"`
		IfFull int64 `json:"saved_bytes_if_full"`
		Disk   int64 `json:"disk_bytes"`
	}
	expect.NoError(t, json.Unmarshal([]byte(runCommand(t, "server bench saves --clients 10 --ticks 300 --verify --json")), &report))
	expect.True(t, report.Saved > 0 && report.IfFull > 40*report.Saved && report.Disk > report.Saved, "got %+v", report)
}
