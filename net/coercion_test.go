package net_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/gobwas/ws"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/wire"
)

type echoPayload struct {
	Small uint8       `json:"small"`
	Large int64       `json:"large"`
	Text  string      `json:"text"`
	Flag  bool        `json:"flag"`
	Ratio float64     `json:"ratio"`
	List  []int       `json:"list"`
	Inner textPayload `json:"inner"`
}

// serveEcho serves a command that is refused with its decoded payload as the reason.
func startEchoServer(t *testing.T) string {
	return startServer(t, throng.Use("echo", ecs.SetupFunc(func(w *ecs.World) {
		ecs.NewCommand[echoPayload]("echo", ecs.PerSecond(1000)).Handle(w, func(_ ecs.Ref, payload echoPayload) error {
			return fmt.Errorf("decoded %v", payload)
		})
	}))).URL
}

const zeroEcho = "decoded {0 0  false 0 [] {}}"

func TestCoercion_JSON(t *testing.T) {
	r := mustDialRaw(t, startEchoServer(t), wire.ProtocolJSON)
	r.send(encodeText(`["hello", {"version": 1.0, "token": null, "name": null}, null]`))
	expect.Contains(t, r.readJSON(), "welcome")
	r.readJSON()
	for payload, want := range map[string]string{
		`{"small": 2.0, "large": -1e3, "list": [1.0, 20e-1]}`:                                     "decoded {2 -1000  false 0 [1 2] {}}",
		`{"large": 9007199254740993.0, "ratio": 1e18}`:                                            "decoded {0 9007199254740993  false 1e+18 [] {}}",
		`{"small": null, "text": null, "flag": null, "ratio": null, "list": null, "inner": null}`: zeroEcho,
		`{"small": -0.0, "list": {}, "inner": []}`:                                                zeroEcho,
		`[]`:                 zeroEcho,
		`null`:               zeroEcho,
		`{"small": 2.5}`:     "small: want an integer, got a fraction",
		`{"small": 256.0}`:   "small: want an integer from 0 to 255",
		`{"large": 1e19}`:    "large: want an integer from",
		`{"large": 1e999}`:   "too large to be exact",
		`{"list": [null]}`:   "list: want an integer, got nil",
		`{"list": {"a": 1}}`: "list: want an array, got a map",
		`[1]`:                "want a map, got an array",
	} {
		r.send(encodeText(`["echo", ` + payload + `, 7.0]`))
		expect.Contains(t, r.readJSON(), `"id":7,`, want)
	}
	r.send(encodeText(`["echo", {}, 7.5]`))
	r.mustBeClosed(wire.CloseMalformed, "got a fraction")
}

func TestCoercion_MessagePack(t *testing.T) {
	type fields = map[string]any
	r := mustDialRaw(t, startEchoServer(t))
	r.send(encodeMessage("hello", fields{"version": 1.0, "token": nil}))
	expect.Contains(t, string(r.readFrame(ws.OpBinary)), "welcome")
	r.readFrame(ws.OpBinary)
	for _, c := range []struct {
		payload any
		want    string
	}{
		{fields{"small": float32(2), "large": float64(1<<53 - 1)}, "decoded {2 9007199254740991  false 0 [] {}}"},
		{fields{"small": nil, "text": nil, "list": fields{}, "inner": []any{}}, zeroEcho},
		{[]any{}, zeroEcho},
		{fields{"small": 2.5}, "got a fraction"},
		{fields{"small": math.NaN()}, "got a fraction"},
		{fields{"small": -1.0}, "from 0 to 255"},
		{fields{"large": float64(1 << 53)}, "too large to be exact"},
		{fields{"large": float32(1 << 24)}, "too large to be exact"},
	} {
		r.send(encodeMessage("echo", c.payload, 7.0))
		expect.Contains(t, string(r.readFrame(ws.OpBinary)), "\x07\x92\xa4echo", c.want) // the reply's id, then its refusal
	}
}
