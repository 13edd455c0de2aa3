package net_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/throngtest"
)

func getCloseCode(err error) int {
	if reason, ok := errors.AsType[*wire.CloseError](err); ok {
		return reason.Code
	}
	return 0
}

func TestSession_LoginAndLogoutAreReplicated(t *testing.T) {
	server := startServer(t)
	ada, bob := dial(t, server.URL, client.Options{Name: "Ada"}), dial(t, server.URL, client.Options{Name: "Böb"})
	readUntil(t, ada, func() bool { return getBanner(ada, bob.Welcome.You.Ref) == "Böb" })
	bob.Close()
	readUntil(t, ada, func() bool { return len(ada.Entities) == 1 })
	go server.Stop()
	expect.Equal(t, getCloseCode(readToEnd(ada)), wire.CloseShuttingDown)
}

func TestLogin_TokenNotNameIdentifiesThePlayer(t *testing.T) {
	server := startServer(t)
	first := dial(t, server.URL, client.Options{Name: "Ada"})
	sameName := dial(t, server.URL, client.Options{Name: "Ada"})
	second := dial(t, server.URL, client.Options{Token: first.Welcome.You.Token})
	expect.Equal(t, sameName.Welcome.You.Ref, 2)
	expect.Equal(t, second.Welcome.You.Ref, 1)
	expect.Error(t, readToEnd(first), "you logged in somewhere else", "4002")
	mustRunCommand(t, second, "still here")
}

func TestLogin_TokensSurviveARestartOnlyWithTheDataDirectory(t *testing.T) {
	data := throng.Set("data.dir=" + t.TempDir())
	first := startServer(t, data)
	c := dial(t, first.URL, client.Options{})
	token := c.Welcome.You.Token
	c.Close()
	first.Stop()
	dial(t, throngtest.Serve(t, data).URL, client.Options{Token: token})
	_, err := client.Dial(t.Context(), throngtest.Serve(t).URL, client.Options{Token: token})
	expect.Equal(t, getCloseCode(err), wire.CloseBadToken)
}

func TestLogin_HookRejectionOrPanicAffectsOnlyThatPlayer(t *testing.T) {
	server := startServer(t)
	for name, code := range map[string]int{"banned": wire.CloseRemoved, "panics": wire.CloseServerError} {
		_, err := client.Dial(t.Context(), server.URL, client.Options{Name: name})
		expect.Equal(t, getCloseCode(err), code)
	}
	c := dial(t, server.URL, client.Options{})
	mustRunCommand(t, c, "fine")
	expect.Equal(t, len(c.Entities), 1)
}

// makeTLSSettings reuses httptest's certificate for 127.0.0.1.
func makeTLSSettings(t *testing.T) (throng.Option, *tls.Config) {
	tlsServer := httptest.NewTLSServer(nil)
	defer tlsServer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(tlsServer.TLS.Certificates[0].PrivateKey)
	expect.NoError(t, err)
	path, roots := filepath.Join(t.TempDir(), "both.pem"), x509.NewCertPool()
	expect.NoError(t, os.WriteFile(path, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tlsServer.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	roots.AddCert(tlsServer.Certificate())
	return throng.Set("net.tls_cert="+path, "net.tls_key="+path), &tls.Config{RootCAs: roots}
}

// A trafficGenerator changes a 16 KB field in every tick, until stopped is set.
type trafficGenerator struct {
	army    fixture.Army
	changes atomic.Int64
	stopped atomic.Bool
}

func (b *trafficGenerator) Setup(w *ecs.World) {
	w.Spawn(&b.army, components.At(space.Point{X: 1000, Y: 750}))
}

func (b *trafficGenerator) Update(*ecs.World) {
	if b.stopped.Load() {
		b.army.SetBanner("the end")
	} else {
		b.army.SetBanner(fmt.Sprint(b.changes.Add(1), strings.Repeat(".", 16<<10)))
	}
}

// runWithTraffic runs test with and without TLS, because the two use different write paths.
func runWithTraffic(t *testing.T, setting string, test func(t *testing.T, generator *trafficGenerator, slow, healthy *client.Client)) {
	for _, secure := range []bool{false, true} {
		t.Run(fmt.Sprint("TLS ", secure), func(t *testing.T) {
			generator, settings, options := new(trafficGenerator), throng.Set(), client.Options{}
			if secure {
				settings, options.TLS = makeTLSSettings(t)
			}
			server := startServer(t, throng.Use("traffic", generator), settings, throng.Set(setting, "login.resume_grace=0s"))
			test(t, generator, dial(t, server.URL, options), dial(t, server.URL, options))
		})
	}
}

func TestBackpressure_SlowClientCatchesUpWithoutABacklog(t *testing.T) {
	runWithTraffic(t, "net.stall_timeout=1m", func(t *testing.T, generator *trafficGenerator, slow, healthy *client.Client) {
		const changes = 300 // 5 MB, more than any socket buffers
		readUntil(t, healthy, func() bool { return generator.changes.Load() > changes })
		mustRunCommand(t, healthy, "unaffected")
		generator.stopped.Store(true)

		frames := 0
		readUntil(t, slow, func() bool { frames++; return getBanner(slow, 1) == "the end" })
		expect.True(t, frames < changes/4, "the slow client was sent a backlog of %d frames", frames)
		expect.Equal(t, getBanner(slow, healthy.Welcome.You.Ref), "unaffected")
	})
}

func TestBackpressure_StalledClientIsClosedWithAReason(t *testing.T) {
	runWithTraffic(t, "net.stall_timeout=2s", func(t *testing.T, _ *trafficGenerator, stalled, healthy *client.Client) {
		readUntil(t, healthy, func() bool { return len(healthy.Entities) == 3 })
		readUntil(t, healthy, func() bool { return len(healthy.Entities) == 2 })
		expect.Error(t, readToEnd(stalled), "you read nothing for 2s", "4003")
	})
}

func TestReplies_AreSentWithBroadcastDisabled(t *testing.T) {
	c := dial(t, startServer(t, throng.Set("systems.broadcast.enabled=false")).URL, client.Options{})
	id, err := c.Send(paint, textPayload{})
	expect.NoError(t, err)
	frame, err := c.Next()
	expect.NoError(t, err)
	expect.Equal(t, frame.Replies, []wire.Reply{{ID: id}})
}
