package wire_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/pack"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems/broadcast"
	"github.com/throng-go/throng/throngtest"
)

// recordTranscript plays a short session, and returns each message in the format of
// docs/protocol.md.
func recordTranscript(t *testing.T) (lines []string) {
	recordMessage := func(arrow string, message []byte) {
		var value any
		expect.NoError(t, pack.Unmarshal(message, 16, &value))
		text, _ := json.Marshal(value)
		lines = append(lines, fmt.Sprintf("%s %s\n  % x\n", arrow, regexp.MustCompile(`,(\S)`).ReplaceAll(text, []byte(", $1")), message))
	}
	s := throngtest.NewServer(t, plaza.Game(), throng.Set("systems.vitals.enabled=false"))
	players := s.JoinAt(space.Point{X: 100, Y: 100}, space.Point{X: 600, Y: 100})
	ada, bob := players[0], players[1]
	recordFrames := func() {
		for _, frame := range ada.Frames {
			recordMessage("←", frame.Bytes)
		}
		ada.Frames = nil
	}
	sendRequest := func(name string, payload any) {
		message, err := new(wire.RequestCodec).Encode(name, payload, ada.Request(name, payload))
		expect.NoError(t, err)
		recordMessage("→", message)
		s.Step()
		recordFrames()
	}
	hello, _ := new(wire.RequestCodec).Encode("hello", wire.Hello{Version: wire.Version}, 0)
	recordMessage("→", hello)
	recordFrames()
	sendRequest("walk", space.Point{X: 400, Y: 500})
	sendRequest("walk", space.Point{X: 100, Y: 0})
	sendRequest("walk", map[string]any{"x": 0.5})
	s.Get[components.Position](bob.Ref()).Teleport(space.Point{X: 400, Y: 100})
	bob.Send(plaza.Say, plaza.Words{Text: "hi"})
	s.Run(2 * time.Second)
	recordFrames()
	sendRequest("subscribe", broadcast.Subscription{Ref: ada.Ref(), Tag: plaza.TagBag})
	s.Get[plaza.Bag](ada.Ref()).Items().Delete("rope")
	s.Add(ada.Ref(), new(components.Vendor))
	bob.Leave()
	s.Step()
	recordFrames()
	return lines
}

func TestProtocolDocs_ShowRealBytes(t *testing.T) {
	page, err := os.ReadFile("../../docs/protocol.md")
	expect.NoError(t, err)
	for _, line := range recordTranscript(t) {
		if !strings.Contains(strings.ReplaceAll(string(page), "\r", ""), line) {
			t.Errorf("docs/protocol.md lacks:\n%s", line)
		}
	}
}

func TestFrame_LargeRefsAndPointsRoundTrip(t *testing.T) {
	far := space.Point{X: space.MaxSide - 1, Y: space.MaxSide - 1}
	for ref, fits := range map[ecs.Ref]bool{1: true, 1<<16 - 1: true, 1 << 16: false, 1<<53 - 1: false} {
		var (
			builder     wire.FrameBuilder
			encodedRef  wire.EncodedRef
			encodedPath wire.EncodedPath
			frame       wire.Frame
		)
		path := space.Segment{From: far, To: far, Speed: 1<<31 - 1, Start: 1<<40 - 70_000}
		builder.EncodeRefAndPath(&encodedRef, &encodedPath, ref, &path)
		builder.Start(1 << 40)
		builder.Path(&encodedRef, &encodedPath)
		builder.CommitTurns(builder.TurnBatch().PutTurn(0, &encodedRef))
		expect.NoError(t, frame.Decode(builder.Message()))
		expect.Equal(t, frame.Paths, []wire.Path{{Ref: ref, OnMap: true, Segment: path}})
		expect.Equal(t, encodedRef.HasTurn(), fits)
		expect.Equal(t, len(frame.Turns) == 1 && frame.Turns[0] == wire.Turn{Ref: ref, Goal: far}, fits)
	}
}

func FuzzAClientSurvivesAnyFrame(f *testing.F) {
	s := throngtest.NewServer(f, plaza.Game())
	c := s.JoinAt(space.Point{}, space.Point{X: 300})[0]
	f.Add(c.Frames[0].Bytes)
	f.Add([]byte{0xdd, 0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, message []byte) {
		var frame wire.Frame
		replica, err := client.NewReplica(c.Welcome)
		expect.NoError(t, err)
		if frame.Decode(message) == nil && replica.Apply(&frame) == nil {
			expect.Equal(t, len(replica.Entities), len(frame.Entries))
		}
	})
}
