package wire_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/throngtest"
)

var sampleRequests = []string{
	`["walk", {"x": 400, "y": 500}, 1]`, `["steer", {"radians": 1.5}, 2]`, `["say", {"text": "hé"}, 3]`, `["befriend", {"ref": 2}]`,
	`["open_stall", {"sign": "a"}, 4]`, `["subscribe", {"ref": 1, "tag": "bag"}, 5]`, `["view_size", {"size": 3}, 6]`, `["event_budget", {"count": 1}, 7]`,
	`["look", {"corners": [[0, 0], [300.5, 0], [1e3, 200], [-7, 200]], "echo": true}, 8]`, `["form_team", null, 9]`, `["pay", {"to": 2, "coins": 1}, 10]`,
}

// A seed that is refused before its handler runs leaves that handler unfuzzed.
func TestFuzzSeeds_ReachTheirHandlers(t *testing.T) {
	for _, text := range sampleRequests {
		message, err := new(wire.JSONCodec).FromClient([]byte(text))
		expect.NoError(t, err)
		request, err := new(wire.RequestCodec).Decode(message)
		expect.NoError(t, err)
		s := throngtest.NewServer(t, plaza.Game())
		players := s.JoinAt(space.Point{}, space.Point{X: 50})
		if string(request.Name) == "look" {
			s.Add(players[0].Ref(), new(components.Camera))
		}
		id := players[0].Request(string(request.Name), msgpack.RawMessage(request.Payload))
		s.Run(time.Second)
		err = players[0].Reply(id)
		expect.True(t, err == nil, "%s is refused: %v", text, err)
	}
}

// FuzzRequests compares RequestCodec.Decode with the msgpack library, and executes each
// valid request. The server may refuse it, but must not panic or corrupt a replica.
func FuzzRequests(f *testing.F) {
	for _, text := range sampleRequests {
		message, err := new(wire.JSONCodec).FromClient([]byte(text))
		expect.NoError(f, err)
		f.Add(message)
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		if translated, err := new(wire.JSONCodec).FromClient(message); err == nil {
			expect.True(t, json.Valid(message), "%q was taken for JSON", message)
			message = translated
		}
		request, err := new(wire.RequestCodec).Decode(message)
		if err != nil {
			return
		}
		var parts []msgpack.RawMessage
		expect.NoError(t, msgpack.Unmarshal(message, &parts))
		expect.True(t, bytes.Equal(parts[1], request.Payload) || len(parts[1]) == 0, "the payload is % x, and not % x", parts[1], request.Payload)

		var log bytes.Buffer
		s := throngtest.NewServer(t, plaza.Game(), throng.Set("world.workers=1"), throng.Logger(slog.New(slog.NewTextHandler(&log, nil))))
		players := s.JoinAt(space.Point{}, space.Point{X: 50})
		s.Add(players[1].Ref(), new(components.Camera))
		for _, player := range players {
			id := player.Request(string(request.Name), msgpack.RawMessage(request.Payload))
			s.Step()
			s.Step()
			expect.True(t, player.Answered(id), "there was no reply (closed: %v)", player.Closed)
		}
		expect.True(t, !bytes.Contains(log.Bytes(), []byte("level=ERROR")), "%s", &log)
	})
}

// FuzzSessions feeds a client an arbitrary welcome and two arbitrary frames. Decode,
// DecodeSummary and JSONCodec must agree on each frame.
func FuzzSessions(f *testing.F) {
	s := throngtest.NewServer(f, plaza.Game())
	players := s.JoinAt(space.Point{}, space.Point{X: 300})
	ada, bob := players[0], players[1]
	expect.NoError(f, bob.Do(plaza.Walk, space.Point{X: 1}))
	expect.NoError(f, bob.Do(plaza.Say, plaza.Words{Text: "hi"}))
	expect.NoError(f, ada.Do(plaza.Befriend, plaza.Target{Ref: bob.Ref()}))
	expect.NoError(f, ada.Do(plaza.FormTeam, plaza.None{}))
	bob.Leave()
	s.Step()
	encoder, _ := wire.NewWelcomeEncoder(s.World)
	for _, frame := range ada.Frames {
		f.Add(encoder.Encode(wire.You{Ref: ada.Ref()}), ada.Frames[0].Bytes, frame.Bytes)
	}
	f.Fuzz(func(t *testing.T, welcomeMessage, first, second []byte) {
		welcome, err := wire.DecodeWelcome(welcomeMessage)
		if err != nil {
			return
		}
		replica, err := client.NewReplica(welcome)
		if err != nil {
			return
		}
		var jsonCodec wire.JSONCodec
		if jsonCodec.ToClient(welcomeMessage, func([]byte) {}) != nil {
			return // JSON cannot represent a rule that is NaN
		}
		for _, message := range [][]byte{first, second} {
			var decoded, summary wire.Frame
			left, entered, summaryErr := summary.DecodeSummary(message)
			if decoded.Decode(message) != nil {
				return
			}
			expect.NoError(t, summaryErr)
			expect.Equal(t, summary.Tick, decoded.Tick)
			expect.Equal(t, left, len(decoded.Leaves))
			expect.Equal(t, entered, len(decoded.Entries))
			expect.Equal(t, summary.Replies, decoded.Replies)
			_ = jsonCodec.ToClient(message, func(text []byte) { expect.True(t, json.Valid(text), "%s is not JSON", text) })
			if replica.Apply(&decoded) != nil {
				return
			}
			for _, e := range replica.Entities {
				replica.Point(e)
				e.Component[components.Relations]()
				e.Component[plaza.Bag]()
			}
		}
	})
}
