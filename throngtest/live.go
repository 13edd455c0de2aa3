package throngtest

import (
	"context"
	"sync"
	"testing"

	"github.com/throng-go/throng"
)

// Live is a game server on a real socket and the real clock.
type Live struct {
	URL      string
	AdminURL string // empty unless the options set admin.listen, best to 127.0.0.1:0
	Status   func() throng.Status
	Reload   func(overrides ...string) (throng.Reloaded, error)
	// Stop shuts the server down and waits for it. It also runs when the test ends.
	Stop func()
}

// Serve starts a game on a free loopback port, or fails the test.
func Serve(t testing.TB, options ...throng.Option) *Live {
	t.Helper()
	server, err := throng.NewServer(append([]throng.Option{throng.Set("net.listen=127.0.0.1:0", "admin.listen=")}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	url, ended := make(chan string), make(chan error)
	go func() { ended <- server.Serve(ctx, func(u string) { url <- u }) }()
	live := &Live{Status: server.Status, Reload: server.Reload, Stop: sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})}
	select {
	case live.URL = <-url:
		live.AdminURL = server.AdminURL()
		t.Cleanup(live.Stop)
	case err := <-ended:
		t.Fatal(err)
	}
	return live
}
