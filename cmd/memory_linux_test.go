package cmd_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"

	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
)

// memoryCap is less than any input here declares, or than a test's inputs add up to.
const memoryCap = 256 << 20

// newCappedCommand returns a command whose memory the kernel limits to memoryCap.
func newCappedCommand(t *testing.T, line string) *exec.Cmd {
	// Each thread's whole stack counts, so they are kept small and few.
	c := exec.CommandContext(t.Context(), "sh", "-c", fmt.Sprintf("ulimit -s 512 && ulimit -d %d && exec %s/%s", memoryCap>>10, binaries, line))
	c.Dir, c.Env = t.TempDir(), append(os.Environ(), "GOMAXPROCS=2")
	return c
}

func TestMemoryCap_EndsAProcessThatExceedsIt(t *testing.T) {
	text, err := newCappedCommand(t, "server bench siege --clients 1 --ticks 1 --set systems.land.objects=5000000").CombinedOutput()
	expect.True(t, err != nil && (bytes.Contains(text, []byte("memory")) || bytes.Contains(text, []byte("pthread_create"))), "it ended with %v: %.300s", err, text)
}

func TestMemoryCap_OversizedFilesAreRefused(t *testing.T) {
	dir := t.TempDir()
	file := func(name, content string, size int64) string {
		path := filepath.Join(dir, name)
		expect.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		expect.NoError(t, os.Truncate(path, max(size, int64(len(content))))) // takes no room on disk
		return path
	}
	var backup bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&backup, gzip.BestSpeed)
	zip.Name, zip.Comment = "plaza", "Throng backup"
	_, _ = zip.Write(binary.AppendUvarint(nil, 2*memoryCap))
	for range 2 * memoryCap >> 20 {
		_, _ = zip.Write(make([]byte, 1<<20))
	}
	expect.NoError(t, zip.Close())

	huge, withMap := file("huge.toml", "", 4*memoryCap), "server check --set systems.terrain.map="
	for line, want := range map[string]string{
		"server check --config " + huge: "256 KB",
		"server --listen 127.0.0.1:0 --admin= --data= --set login.secret_file=" + huge: "1 MB",
		"bot run --check " + huge:                                                      "64 KB",
		"bot report --html a.html " + huge:                                             "16 MB",
		"server restore " + file("b", backup.String(), 0):                              "256 MB",
		withMap + file("huge.map", "", 4*memoryCap):                                    "128 MB",
		withMap + file("wide.map", "type octile\nheight 99999\nwidth 99999\nmap\n", 0): "8192",
		withMap + file("deep.tmx", `<map orientation="orthogonal" width="8192" height="8192" tilewidth="1" tileheight="1"><layer name="walls"/></map>`, 0): "33554432",
	} {
		text, err := newCappedCommand(t, line).CombinedOutput()
		expect.True(t, err != nil, "%s succeeded", line)
		if !strings.Contains(string(text), want) {
			t.Errorf("%s: want %q in %.300s", line, want, text)
		}
	}
}

func TestMemoryCap_OversizedMessagesAreRefused(t *testing.T) {
	server := newCappedCommand(t, "server --listen 127.0.0.1:0 --admin= --data=")
	server.Stderr = t.Output()
	pipe, err := server.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	line, _ := bufio.NewReader(pipe).ReadString('\n')
	url := strings.TrimSpace(strings.TrimPrefix(line, "serving on "))

	frame := func(op ws.OpCode, last bool, payload ...byte) []byte {
		return ws.MustCompileFrame(ws.MaskFrame(ws.NewFrame(op, last, payload)))
	}
	const clients, flood = 40, 8 << 20
	for name, c := range map[string]struct {
		input []byte
		code  ws.StatusCode
	}{
		"a declared terabyte": {append([]byte{0x82, 0xff, 0, 0, 1, 0, 0, 0, 0, 0}, make([]byte, flood)...), 1009},
		"a large message":     {frame(ws.OpBinary, true, make([]byte, flood)...), 1009},
		"endless fragments":   {append(frame(ws.OpBinary, false), bytes.Repeat(frame(ws.OpContinuation, false, make([]byte, 4096)...), flood/4096)...), 1009},
		"a declared map":      {frame(ws.OpBinary, true, 0x92, 0xa1, 'x', 0xdf, 0xff, 0xff, 0xff, 0xff), 1007},
		"a declared string":   {frame(ws.OpBinary, true, 0x92, 0xdb, 0xff, 0xff, 0xff, 0xff), 1007},
		"deep nesting":        {frame(ws.OpBinary, true, append([]byte{0x92, 0xa1, 'x'}, bytes.Repeat([]byte{0x91}, 8000)...)...), 1007},
	} {
		var all sync.WaitGroup
		for range clients {
			all.Go(func() {
				if code, err := closeCodeFor(t, url, c.input); code != c.code {
					t.Errorf("%s got code %d and %v, want %d", name, code, err, c.code)
				}
			})
		}
		all.Wait()
	}
	player, err := client.Dial(t.Context(), url, client.Options{})
	expect.NoError(t, err)
	player.Close()
}

func closeCodeFor(t *testing.T, url string, input []byte) (ws.StatusCode, error) {
	socket, _, _, err := ws.Dial(t.Context(), url)
	if err != nil {
		return 0, err
	}
	defer socket.Close()
	go func() { _, _ = socket.Write(input) }() // the server may hang up first
	_, err = wsutil.ReadServerBinary(struct {
		io.Reader
		io.Writer
	}{socket, io.Discard}) // an answer would land in the middle of the input
	closed, _ := errors.AsType[wsutil.ClosedError](err)
	return closed.Code, err
}
