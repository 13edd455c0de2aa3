package siege_test

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/throngtest"
)

// serveBehindGateway starts NATS, a peaceful siege and a gateway, and returns the gateway's URL.
func serveBehindGateway(t *testing.T) string {
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoLog: true, NoSigs: true})
	expect.NoError(t, err)
	broker.Start()
	t.Cleanup(broker.Shutdown)
	expect.True(t, broker.ReadyForConnections(time.Minute), "NATS did not start")
	nats := throng.Set("cluster.nats=" + broker.ClientURL())
	throngtest.Serve(t, siege.Game(), throng.Set(peacefulSettings...), nats, throng.Set("cluster.role=world", "world.seed=1"))

	ctx, cancel := context.WithCancel(context.Background())
	urls, ended := make(chan string, 1), make(chan error, 1)
	go func() {
		defer close(urls)
		ended <- throng.ServeNode(ctx, func(url string) { urls <- url },
			siege.Game(), nats, throng.Set("cluster.role=gateway", "net.listen=127.0.0.1:0", "admin.listen="))
	}()
	t.Cleanup(func() {
		cancel()
		expect.NoError(t, <-ended)
	})
	return <-urls
}

func TestReports_ReachALordBehindAGateway(t *testing.T) {
	url := serveBehindGateway(t)
	for name, enlistment := range enlistmentsByFront {
		t.Run(name, func(t *testing.T) {
			var conn *client.Client
			expect.WaitUntil(t, "the gateway accepts a login", func() bool {
				var err error
				conn, err = client.Dial(t.Context(), url, client.Options{})
				return err == nil
			})
			defer conn.Close()
			defer time.AfterFunc(time.Minute, conn.Close).Stop()
			waitForLord := func(condition func(*siege.Lord) bool) {
				t.Helper()
				for {
					_, err := conn.Next()
					expect.NoError(t, err)
					if lord, enlisted := conn.Self().Component[siege.Lord](); enlisted && condition(lord) {
						return
					}
				}
			}
			_, err := conn.Request(siege.Enlist.Name(), enlistment)
			expect.NoError(t, err)
			waitForLord(func(lord *siege.Lord) bool { return lord.Reports().At(1).Troops() > 0 })
			_, err = conn.Request(siege.March.Name(), siege.MarchOrder{Army: 1, Approach: true})
			expect.NoError(t, err)
			waitForLord(func(lord *siege.Lord) bool { return lord.Reports().At(1).Order() == siege.Marching })
			expect.Equal(t, len(conn.Entities), 1) // the camera has not looked anywhere
		})
	}
}
