package net_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"github.com/vmihailenco/msgpack/v5"
	"go.uber.org/goleak"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/throngtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type textPayload struct {
	Text string `json:"text"`
}

var (
	paint   = ecs.NewCommand[textPayload]("paint", ecs.PerSecond(1000))
	painted = ecs.NewEvent[textPayload]("painted", ecs.Normal)
)

// setUpBannerGame sets up a game in which each player has a banner that the paint command
// sets.
func setUpBannerGame(w *ecs.World) {
	w.OnAdd(func(ref ecs.Ref, player *components.Player) {
		army := new(fixture.Army)
		army.SetBanner(player.Name)
		_ = w.Add(ref, army)
		switch player.Name {
		case "panics":
			panic("a bug in the game")
		case "banned":
			w.Destroy(ref)
		}
	})
	paint.Handle(w, func(from ecs.Ref, payload textPayload) error {
		army, _ := w.Get[fixture.Army](from)
		army.SetBanner(payload.Text)
		painted.Emit(w, ecs.To(from), textPayload{"done"})
		return nil
	})
}

func startServer(t *testing.T, options ...throng.Option) *throngtest.Live {
	t.Parallel()
	return throngtest.Serve(t, append([]throng.Option{
		throng.Use("banners", ecs.SetupFunc(setUpBannerGame)), throng.Set("world.tick_rate=100"), throng.Logger(slog.New(slog.DiscardHandler)),
	}, options...)...)
}

func dial(t *testing.T, url string, options client.Options) *client.Client {
	t.Helper()
	c, err := client.Dial(t.Context(), url, options)
	expect.NoError(t, err)
	t.Cleanup(c.Close)
	stop := time.AfterFunc(time.Minute, c.Close) // so that a test fails instead of hanging
	t.Cleanup(func() { stop.Stop() })
	return c
}

func readUntil(t *testing.T, c *client.Client, done func() bool) {
	t.Helper()
	for !done() {
		_, err := c.Next()
		expect.NoError(t, err)
	}
}

func readToEnd(c *client.Client) (err error) {
	for err == nil {
		_, err = c.Next()
	}
	return err
}

func getBanner(c *client.Client, ref ecs.Ref) any {
	if e := c.Entities[ref]; e != nil {
		return e.Get("Army", "banner")
	}
	return nil
}

// mustRunCommand checks that the server still executes c's commands and replicates their
// effect.
func mustRunCommand(t *testing.T, c *client.Client, text string) {
	t.Helper()
	_, err := c.Send(paint, textPayload{text})
	expect.NoError(t, err)
	readUntil(t, c, func() bool { return getBanner(c, c.Welcome.You.Ref) == text })
}

// A rawClient speaks WebSocket without using package client.
type rawClient struct {
	t *testing.T
	net.Conn
	in io.Reader
}

func dialRaw(t *testing.T, url string, dialer ws.Dialer) (*rawClient, error) {
	socket, buffered, _, err := dialer.Dial(context.Background(), url)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = socket.Close() })
	if buffered == nil {
		buffered = bufio.NewReader(socket)
	}
	return &rawClient{t, socket, buffered}, socket.SetDeadline(time.Now().Add(time.Minute))
}

func mustDialRaw(t *testing.T, url string, protocols ...string) *rawClient {
	t.Helper()
	r, err := dialRaw(t, url, ws.Dialer{Protocols: protocols})
	expect.NoError(t, err)
	return r
}

func encodeFrame(op ws.OpCode, fin bool, payload []byte) []byte {
	return ws.MustCompileFrame(ws.MaskFrame(ws.NewFrame(op, fin, payload)))
}

func encodeMessage(parts ...any) []byte {
	encoded, _ := msgpack.Marshal(parts)
	return encodeFrame(ws.OpBinary, true, encoded)
}

var helloFrame = encodeMessage("hello", map[string]any{"version": wire.Version})

func (r *rawClient) send(frames ...[]byte) {
	r.t.Helper()
	_, err := r.Write(bytes.Join(frames, nil))
	expect.NoError(r.t, err)
}

func (r *rawClient) readFrame(op ws.OpCode) []byte {
	r.t.Helper()
	for {
		header, err := ws.ReadHeader(r.in)
		expect.NoError(r.t, err)
		payload, err := io.ReadAll(io.LimitReader(r.in, header.Length))
		expect.NoError(r.t, err)
		if header.OpCode == op {
			return payload
		}
	}
}

func (r *rawClient) mustBeClosed(code int, reason string) {
	r.t.Helper()
	gotCode, gotReason := ws.ParseCloseFrameData(r.readFrame(ws.OpClose))
	expect.Contains(r.t, gotReason, reason)
	expect.Equal(r.t, int(gotCode), code)
	_, err := io.ReadAll(r.in)
	expect.NoError(r.t, err)
}
