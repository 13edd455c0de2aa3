package credential

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/throng-go/throng/internal/expect"
)

func TestFiles_PollAppliesOnlySettledValidContents(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	first, second := strings.Repeat("a", 64), strings.Repeat("b", 64)
	expect.NoError(t, WritePrivateFile(path, []byte(first)))
	var log strings.Builder
	parse := func(texts [][]byte) (string, error) { return string(texts[0]), CheckSecret(texts[0]) }
	files, err := Load("secret_file", slog.New(slog.NewTextHandler(&log, nil)), parse, path)
	expect.NoError(t, err)

	for _, text := range []string{second[:40], second} { // a write in progress
		expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		files.poll()
		expect.Equal(t, files.Value(), first)
	}
	files.poll()
	expect.Equal(t, files.Value(), second)

	expect.NoError(t, os.Remove(path))
	for range 5 {
		files.poll()
	}
	expect.Equal(t, files.Value(), second)
	expect.Equal(t, strings.Count(log.String(), "level=ERROR"), 1)
	expect.True(t, !strings.Contains(log.String(), second), "the log has the secret:\n%s", &log)
}

func TestDecodePEM_RefusesEveryTruncation(t *testing.T) {
	const block = "-----BEGIN A-----\nAAAA\n-----END A-----\n"
	const text = block + block
	for length := range len(text) + 1 {
		_, err := DecodePEM([]byte(text[:length]))
		isWhole := strings.HasSuffix(strings.TrimSpace(text[:length]), "-----END A-----")
		expect.True(t, (err == nil) == isWhole, "the first %d bytes give %v", length, err)
	}
}
