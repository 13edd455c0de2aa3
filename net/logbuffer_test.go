package net_test

import (
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/internal/expect"
)

// A logBuffer is a server's log, which a test may read while the server runs.
type logBuffer struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (b *logBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(data)
}

func (b *logBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}

func (b *logBuffer) makeOption() throng.Option {
	return throng.Logger(slog.New(slog.NewTextHandler(b, nil)))
}

func (b *logBuffer) waitForText(t *testing.T, text string) {
	t.Helper()
	expect.WaitUntil(t, "the log has "+text, func() bool { return strings.Contains(b.String(), text) })
}
