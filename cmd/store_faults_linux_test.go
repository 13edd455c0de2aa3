package cmd_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/systems/persist/pebblestore"
	"github.com/throng-go/throng/systems/persist/storetest"
)

const serveLine = "server --listen 127.0.0.1:0 --admin= "

func readTree(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	expect.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		files[path] = string(content)
		return err
	}))
	return files
}

// savePlayer runs a server until it has saved one player, and returns their ref.
func savePlayer(t *testing.T, store string) string {
	server := startPlaza(t, store)
	ref := dialPlayer(t, server, client.Options{Name: "Ada"}).Welcome.You.Ref
	expect.NoError(t, server.Process.Signal(syscall.SIGTERM))
	expect.NoError(t, server.Wait())
	return fmt.Sprint(ref)
}

func TestData_DamagedStoreIsRefusedAndCanBeReplaced(t *testing.T) {
	dir, backup := t.TempDir(), filepath.Join(t.TempDir(), "backup")
	data := " --data " + dir
	ref := savePlayer(t, data)
	runCommand(t, "server backup "+backup+data)
	logs, _ := filepath.Glob(filepath.Join(dir, "plaza", "*.log"))
	for _, log := range logs { // or an obsolete one makes up for the manifest's end
		expect.NoError(t, os.Remove(log))
	}
	manifests, _ := filepath.Glob(filepath.Join(dir, "plaza", "MANIFEST-*"))
	for _, manifest := range manifests {
		info, err := os.Stat(manifest)
		expect.NoError(t, err)
		expect.NoError(t, os.Truncate(manifest, info.Size()/2))
	}
	before := readTree(t, dir)
	for _, line := range []string{serveLine, "server show 1", "server backup " + backup + "2", "server restore " + backup} {
		expect.Contains(t, runExpectingFailure(t, line+data), "is damaged, and was left as it is", "--replace")
	}
	expect.Contains(t, runExpectingFailure(t, "server restore --replace "+manifests[0]+data), "not a Throng backup")
	expect.Equal(t, readTree(t, dir), before)

	runCommand(t, "server restore --replace "+backup+data)
	expect.Contains(t, runCommand(t, "server show "+ref+data), `"name": "Ada"`)
}

func TestData_RefusalAboveTheStoreChangesNoFile(t *testing.T) {
	dir := t.TempDir()
	savePlayer(t, "--data "+dir)
	for key, want := range map[string]string{"m/clock=garbage": `"m/clock" is damaged`, "m/format=99": "format 99"} {
		copied := t.TempDir()
		expect.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
		db, err := pebblestore.Open(filepath.Join(copied, "plaza"), slog.New(slog.DiscardHandler))
		expect.NoError(t, err)
		expect.NoError(t, db.Write(t.Context(), storetest.Batch(key)))
		expect.NoError(t, db.Close())
		before := readTree(t, copied)
		expect.Contains(t, runExpectingFailure(t, serveLine+"--data "+copied), want)
		expect.Equal(t, readTree(t, copied), before)
	}
}

func TestData_DeletedDirectoryEndsTheServer(t *testing.T) {
	for _, interval := range []string{"0s", "1h"} {
		dir := filepath.Join(t.TempDir(), "data")
		server := startPlaza(t, "--data "+dir+" --set systems.persist.interval="+interval)
		player := joinPlayer(t, server.url, "")
		expect.WaitUntil(t, "the directory is deleted", func() bool { return os.RemoveAll(dir) == nil })
		expect.True(t, readUntil(player, func() bool { return false }) != nil, "the player was not disconnected")
		status, _ := httpGet(t, strings.NewReplacer("ws://", "http://", "/ws", "/healthz").Replace(server.url))
		expect.Equal(t, status, http.StatusServiceUnavailable)
		expect.Equal(t, waitForExit(server.Cmd), 1)
	}
}

// runWithMount runs a shell script and then line, in a mount namespace of their own.
func runWithMount(t *testing.T, script, line string) (text string, code int) {
	if exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", t.TempDir()).Run() != nil {
		t.Skip("unshare cannot create a mount namespace here")
	}
	var combined bytes.Buffer
	run := exec.Command("unshare", append([]string{"-rm", "sh", "-ec", script + `; exec "$@"`, "sh"}, newCommand(t, line).Args...)...)
	run.Dir, run.Stdout, run.Stderr = t.TempDir(), &combined, &combined
	expect.NoError(t, run.Start())
	code = waitForExit(run)
	return combined.String(), code
}

func TestData_FullDiskEndsStartup(t *testing.T) {
	saved, mount := t.TempDir(), t.TempDir()
	savePlayer(t, "--data "+saved)
	for _, fill := range []string{"true", "cp -r " + saved + "/. " + mount} {
		script := fmt.Sprintf("mount -t tmpfs -o size=1m tmpfs %s; %s; cat /dev/zero >%[1]s/filler 2>/dev/null || true", mount, fill)
		text, code := runWithMount(t, script, serveLine+"--data "+mount)
		expect.Contains(t, text, "no space left on device")
		expect.Equal(t, code, 1)
	}
}

func TestData_BackupAndShowWorkOnAReadOnlyMount(t *testing.T) {
	dir := t.TempDir()
	ref := savePlayer(t, "--data "+dir)
	script := fmt.Sprintf("mount --bind %s %[1]s; mount -o remount,bind,ro %[1]s", dir)
	for line, want := range map[string]string{"server backup copy": "backed up", "server show " + ref: `"name": "Ada"`, serveLine: "read-only file system"} {
		text, code := runWithMount(t, script, line+" --data "+dir)
		expect.Contains(t, text, want)
		expect.Equal(t, code != 0, line == serveLine)
	}
}

func TestData_SIGTERMEndsStartup(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	defer silent.Close()
	server := newCommand(t, fmt.Sprintf("%s --set data.url=postgres://throng@%s/game?connect_timeout=600", serveLine, silent.Addr()))
	expect.NoError(t, server.Start())
	conn, err := silent.Accept()
	expect.NoError(t, err)
	defer conn.Close()
	expect.NoError(t, server.Process.Signal(syscall.SIGTERM))
	expect.True(t, waitForExit(server) >= 0, "the server ignored SIGTERM")
}

func TestData_OvertakenServerExits(t *testing.T) {
	database := storetest.StartPostgres(t)
	for name, getURL := range map[string]func(*testing.T) string{
		"direct": func(*testing.T) string { return database.URL },
		"PgBouncer": func(t *testing.T) string {
			url, _ := database.StartPgBouncer(t)
			return url
		},
	} {
		t.Run(name, func(t *testing.T) {
			store := "--set systems.persist.interval=1h --set data.url=" + getURL(t)
			first := startPlaza(t, store)
			player := joinPlayer(t, first.url, "")
			expect.Contains(t, runExpectingFailure(t, serveLine+store), "another server is using")
			expect.NoError(t, callCommand(player, plaza.OpenStall, plaza.Opening{Sign: "Stall"}))

			expect.NoError(t, first.Process.Signal(syscall.SIGSTOP))
			database.Query(`SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`)
			second := startPlaza(t, store)
			expect.NoError(t, first.Process.Signal(syscall.SIGCONT))
			expect.True(t, readUntil(player, func() bool { return false }) != nil, "the player was not disconnected")
			expect.Equal(t, waitForExit(first.Cmd), 1)

			second.kill()
			savePlayer(t, store)
		})
	}
}

func TestData_DamageInPostgreSQLIsRefused(t *testing.T) {
	database, backup := storetest.StartPostgres(t), filepath.Join(t.TempDir(), "backup")
	store := " --set data.url=" + database.URL
	ref := savePlayer(t, store)
	runCommand(t, "server backup "+backup+store)

	database.Query(`UPDATE throng_rows SET value = set_bit(value, 20, 1 - get_bit(value, 20)) WHERE get_byte(key, 0) = ascii('a')`)
	expect.Contains(t, runExpectingFailure(t, "server backup "+backup+"2"+store), "entity "+ref, "checksum")
	leftovers, _ := filepath.Glob(backup + "2*")
	expect.True(t, len(leftovers) == 0, "a failed backup left %s", strings.Join(leftovers, ", "))

	database.Query(`TRUNCATE throng_rows`)
	expect.Contains(t, runExpectingFailure(t, serveLine+store), "has no rows", "restore a backup")
	runCommand(t, "server restore "+backup+store)
	expect.Contains(t, runCommand(t, "server show "+ref+store), `"name": "Ada"`)
}
