package wire_test

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/throngtest"
)

const vectorsDir = "../../web/test/vectors"

var (
	vectorsOut   = flag.String("vectors", "", "write test vectors into this `directory`")
	vectorsSeeds = flag.Uint64("vector-seeds", 1, "how many runs of each scene to write")
)

// A vector is a session recorded from a real server, with the replica states that any client
// must derive from it. web/test/describe.ts writes the same text as the functions here.
type vector struct {
	Welcome []byte   `json:"welcome"`
	Frames  [][]byte `json:"frames"`
	Digests []string `json:"digests"` // of the description after each frame
	Last    []string `json:"last"`    // the last description in full
}

func TestProtocol_VectorsAreRecordedFromAServer(t *testing.T) {
	for name, play := range map[string]func(*testing.T, uint64) (*throngtest.Server, *throngtest.Client){"nesting": playNesting, "siege": playSiege} {
		for seed := uint64(1); seed <= *vectorsSeeds; seed++ {
			server, player := play(t, seed) // it compares the replica with the world in every tick
			encoder, _ := wire.NewWelcomeEncoder(server.World)
			v := vector{Welcome: encoder.Encode(wire.You{Ref: player.Ref(), Token: "token", Tick: player.Welcome.You.Tick})}
			server.Set("systems.vision.cap=110", "systems.camera.budget=7", "systems.broadcast.events=9")
			player.Stalled = false
			server.Step()
			for _, frame := range player.Frames {
				v.Frames = append(v.Frames, frame.Bytes)
			}
			v = replayVector(t, v)
			if *vectorsOut != "" {
				text, err := json.MarshalIndent(v, "", " ")
				expect.NoError(t, err)
				expect.NoError(t, os.WriteFile(filepath.Join(*vectorsOut, fmt.Sprint(name, seed, ".json")), append(text, '\n'), 0o644))
			}
		}
	}
}

func TestVectors_GoClientDecodesThem(t *testing.T) {
	for _, name := range []string{"nesting1.json", "siege1.json"} {
		var v vector
		text, err := os.ReadFile(filepath.Join(vectorsDir, name))
		expect.NoError(t, err)
		expect.NoError(t, json.Unmarshal(text, &v))
		got := replayVector(t, v)
		expect.Equal(t, got.Last, v.Last)
		expect.Equal(t, got.Digests, v.Digests)
	}
}

// web/test/vectors.test.ts encodes the same payload.
func TestVectors_GoClientEncodesTheRequest(t *testing.T) {
	want, err := os.ReadFile(filepath.Join(vectorsDir, "request.hex"))
	expect.NoError(t, err)
	message, err := new(wire.RequestCodec).Encode("omen", &edgeCases, math.MaxUint32)
	expect.NoError(t, err)
	expect.Equal(t, fmt.Sprintf("%x", message), strings.TrimSpace(string(want)))
}

// replayVector applies v's messages to a Go client, and returns v with the resulting
// descriptions. It fails unless they cover every frame section and a change of the rules.
func replayVector(t *testing.T, v vector) vector {
	welcome, err := wire.DecodeWelcome(v.Welcome)
	expect.NoError(t, err)
	replica, err := client.NewReplica(welcome)
	expect.NoError(t, err)
	v.Digests = nil
	var records [8]int
	for _, message := range v.Frames {
		var f wire.Frame
		expect.NoError(t, f.Decode(message))
		expect.NoError(t, replica.Apply(&f))
		for i, count := range []int{len(f.Leaves), len(f.Entries), len(f.Retags), len(f.Turns), len(f.Changes), len(f.Paths), len(f.Events), len(f.Replies)} {
			records[i] += count
		}
		v.Last = describeReplica(t, replica, &f)
		v.Digests = append(v.Digests, fmt.Sprintf("%.6x", sha256.Sum256([]byte(strings.Join(v.Last, "\n")))))
	}
	expect.True(t, !slices.Contains(records[:], 0), "a section is never used: %v records", records)
	expect.True(t, replica.Welcome.Game.View != welcome.Game.View, "the rules never change")
	return v
}

func describeReplica(t *testing.T, replica *client.Replica, frame *wire.Frame) []string {
	lines := []string{fmt.Sprint("tick ", replica.Tick), "rules " + formatValue(getRules(t, &replica.Welcome.Game))}
	for _, ref := range slices.Sorted(maps.Keys(replica.Entities)) {
		e, position := replica.Entities[ref], "nowhere"
		if point := replica.Point(e); e.OnMap {
			position = fmt.Sprintf("%d,%d", point.X, point.Y)
		}
		lines = append(lines, fmt.Sprintf("entity %d grade %d %s at %s %s", ref, e.Access.Mask, e.Access.Subscriptions, position, formatValue(e.Plain())))
	}
	for _, event := range frame.Events {
		var payload map[string]any
		expect.NoError(t, event.Decode(&payload))
		lines = append(lines, "event "+event.Name+" "+formatValue(payload))
	}
	for _, reply := range frame.Replies {
		outcome := "ok"
		if reply.Refusal != nil {
			outcome = reply.Refusal.Command + ": " + reply.Refusal.Reason
		}
		lines = append(lines, fmt.Sprint("reply ", reply.ID, " ", outcome))
	}
	return lines
}

func getRules(t *testing.T, game *wire.Game) (rules map[string]any) {
	text, err := json.Marshal(wire.Rules{View: game.View, Camera: game.Camera, Events: game.Events})
	expect.NoError(t, err)
	expect.NoError(t, json.Unmarshal(text, &rules))
	return rules
}

// formatValue formats value exactly, in a form that another language can reproduce.
func formatValue(value any) string {
	var parts []string
	switch v := value.(type) {
	case map[string]any:
		for key, element := range v {
			parts = append(parts, key+":"+formatValue(element))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, " ") + "}"
	case []any:
		for _, element := range v {
			parts = append(parts, formatValue(element))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case string:
		return "'" + v + "'"
	case []byte:
		return fmt.Sprintf("0x%x", v)
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1<<53 { // JavaScript cannot tell it from an integer
			return fmt.Sprint(int64(v))
		}
		return fmt.Sprintf("f%016x", math.Float64bits(v))
	default:
		return fmt.Sprint(v)
	}
}
