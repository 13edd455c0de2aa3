package throng_test

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
)

// serveInBackground returns once the server listens. result gets what Serve returns.
func serveInBackground(t *testing.T, ctx context.Context, options ...throng.Option) (server *throng.Server, url string, result <-chan error) { //nolint:revive // t comes first
	server, err := throng.NewServer(append([]throng.Option{
		throng.Logger(slog.New(slog.DiscardHandler)), throng.Set("net.listen=127.0.0.1:0", "admin.listen="),
	}, options...)...)
	expect.NoError(t, err)
	urls, errs := make(chan string, 1), make(chan error, 1)
	go func() { errs <- server.Serve(ctx, func(url string) { urls <- url }) }()
	select {
	case url = <-urls:
	case err := <-errs:
		t.Fatal(err)
	}
	return server, url, errs
}

func blockInTimer(entered chan<- struct{}, release <-chan struct{}) {
	close(entered)
	<-release
}

func TestWatchdog_StuckTimerFailsHealthAndInterruptEndsServe(t *testing.T) {
	entered, release, log := make(chan struct{}), make(chan struct{}), new(logBuffer)
	defer close(release)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, url, result := serveInBackground(t, ctx, throng.Set("watchdog.timeout=1s"), log.loggerOption(),
		throng.Use("weather", ecs.SetupFunc(func(w *ecs.World) { w.After(3*w.Interval(), func() { blockInTimer(entered, release) }) })))
	<-entered
	healthURL := strings.NewReplacer("ws://", "http://", "/ws", "/healthz").Replace(url)
	expect.WaitUntil(t, "the health check fails", func() bool {
		response, err := http.Get(healthURL)
		expect.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode == http.StatusServiceUnavailable && strings.Contains(log.String(), "blockInTimer")
	})
	expect.Contains(t, log.String(), "system=weather")
	interrupt()
	expect.Error(t, <-result, "without a last save", `stuck in system "weather"`)
}
