package net_test

import (
	"math"
	"regexp"
	"testing"

	"github.com/gobwas/ws"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/net/wire"
)

func encodeText(json string) []byte { return encodeFrame(ws.OpText, true, []byte(json)) }

func (r *rawClient) readJSON() string {
	r.t.Helper()
	return regexp.MustCompile(`^\{"tick":\d+,`).ReplaceAllString(string(r.readFrame(ws.OpText)), "{")
}

func TestJSON_EncodesMessagesWithFieldNames(t *testing.T) {
	type wide struct {
		Seed uint64 `json:"seed"`
	}
	equip := ecs.SetupFunc(func(w *ecs.World) {
		ecs.NewCommand[wide]("equip", ecs.PerSecond(9)).Handle(w, func(from ecs.Ref, request wide) error {
			army, _ := w.Get[fixture.Army](from)
			army.Stats().SetU64(request.Seed)
			army.Stats().SetF32(0.1)
			army.Stats().SetF64(math.NaN())
			army.Route().Append(5)
			army.SetLeader(new(fixture.Hero))
			w.Remove[components.Position](from)
			return nil
		})
	})
	r := mustDialRaw(t, startServer(t, throng.Use("equip", equip)).URL, "chat", wire.ProtocolJSON)
	r.send(encodeText(`["hello", {"version": 1, "name": "<Ada>"}]`))
	expect.Contains(t, r.readJSON(), `["welcome",{"ref":1,`, `"tick_rate":100`, `{"name":"paint","per_second":1000,"fields":{"text":"string"}}`)
	expect.Equal(t, r.readJSON(), `{"entries":[{"ref":1,"access":{"layer":1,"team":true,"owner":true},"fields":{"Army":{"banner":"\u003cAda\u003e"}},`+
		`"path":{"from":{"x":1023,"y":767},"to":{"x":1023,"y":767},"speed":0,"start":0}}]}`)

	r.send(encodeText(`["paint", {"text": "red"}, 7]`))
	expect.Equal(t, r.readJSON(), `{"changes":[{"ref":1,"fields":{"Army":{"banner":"red"}}}],`+
		`"events":[{"name":"painted","payload":{"text":"done"}}],"replies":[{"id":7}]}`)
	r.send(encodeText(`["equip", {"seed": 18446744073709551615}]`))
	expect.Equal(t, r.readJSON(), `{"changes":[{"ref":1,"fields":{"Army":{`+
		`"route":[{"op":"insert","index":0},{"op":"set","index":0,"value":5}],"leader":{"$clear":true},`+
		`"stats":{"u64":18446744073709551615,"f32":0.1,"f64":"NaN"}}}}],"paths":[{"ref":1,"path":null}]}`)
	r.send(encodeText(`["paint", {"text": 1}]`))
	expect.Equal(t, r.readJSON(), `{"replies":[{"id":0,"refusal":{"command":"paint","reason":"text: want a string, got an integer"}}]}`)
}

func TestJSON_InvalidMessageClosesTheConnection(t *testing.T) {
	url := startServer(t).URL
	for json, reason := range map[string]string{
		`["hello", {`:       "must be JSON",
		`["hello", {}] x`:   "more text follows",
		`{"name": "hello"}`: "want an array",
		"[\"\xff\", {}]":    "UTF-8",
		`["hello", [[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]]`: "more than 16 deep",
	} {
		r := mustDialRaw(t, url, wire.ProtocolJSON)
		r.send(encodeText(json))
		r.mustBeClosed(wire.CloseMalformed, reason)
	}
}

func TestJSON_EventsPreserveEveryValueType(t *testing.T) {
	type inner struct{ On bool }
	type all struct {
		Low    int64
		High   uint64
		Single float32
		Double float64
		Odd    float64
		Text   string
		Bytes  []byte
		List   []inner
	}
	event := ecs.NewEvent[all]("all", ecs.High)
	emitOnLogin := ecs.SetupFunc(func(w *ecs.World) {
		w.OnAdd(func(ref ecs.Ref, _ *components.Player) {
			event.Emit(w, ecs.To(ref), all{math.MinInt64, math.MaxUint64, 0.1, float64(float32(0.1)), math.Inf(-1), "\"é\n", []byte{255}, []inner{{true}}})
		})
	})
	r := mustDialRaw(t, startServer(t, throng.Use("events", emitOnLogin)).URL, wire.ProtocolJSON)
	r.send(encodeText(`["hello", {"version": 1}]`))
	r.readJSON()
	expect.Contains(t, r.readJSON(), `"payload":{"Low":-9223372036854775808,"High":18446744073709551615,"Single":0.1,"Double":0.10000000149011612,`+
		`"Odd":"-Inf","Text":"\"é\n","Bytes":"/w==","List":[{"On":true}]}`)
}
