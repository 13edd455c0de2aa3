package node_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/arena"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems/broadcast"
	"github.com/throng-go/throng/systems/camera"
	"github.com/throng-go/throng/systems/viewcommit"
)

// runInBothTopologies runs test against a single process, and against a cluster in which first
// and second are two gateways.
func runInBothTopologies(t *testing.T, test func(t *testing.T, first, second *process), args ...string) {
	t.Parallel()
	t.Run("in one process", func(t *testing.T) {
		only := startProcess(t, "plain", args...)
		test(t, only, only)
	})
	t.Run("in a cluster", func(t *testing.T) {
		nats := startBroker(t, server.Options{})
		nats.startWorld(args...)
		nats.startNode("instances")
		test(t, nats.startNode("gateway"), nats.startNode("gateway"))
	})
}

func TestGameplay_CombatWorksInWorldAndInstance(t *testing.T) {
	runInBothTopologies(t, func(t *testing.T, first, second *process) {
		ada, bob := first.join("camera", ""), second.join("camera", "")
		instanceRef := ada.openInstance()
		for _, pair := range [][2]ecs.Ref{{ada.spawnUnit(outside), bob.spawnUnit(outside)}, {ada.spawnInInstance(instanceRef), bob.spawnInInstance(instanceRef)}} {
			rogue, victim := pair[0], pair[1]
			ada.waitForField(victim, "orders", nil)
			bob.waitForField(rogue, "hp", int64(100))
			expect.Error(t, ada.runAction(arena.Action{Unit: victim, Verb: "die"}), "not your unit")
			expect.NoError(t, ada.runAction(arena.Action{Unit: rogue, Verb: "cloak"}))
			expect.NoError(t, ada.runAction(arena.Action{Unit: rogue, Verb: "strike", Target: victim}))
			expect.True(t, slices.Contains(receivedEvents(ada, arena.Struck), arena.Strike{From: rogue, To: victim}), "the reply came before its effect")
			bob.waitForField(victim, "hp", int64(99))
			bob.waitForField(victim, "rival", ecs.Ref(0))
			expect.True(t, slices.Contains(receivedEvents(bob, arena.Struck), arena.Strike{To: victim}), "bob received %v", receivedEvents(bob, arena.Struck))
			expect.Error(t, bob.runAction(arena.Action{Unit: victim, Verb: "strike", Target: rogue}), "you see no such unit")
			expect.NoError(t, ada.runAction(arena.Action{Unit: rogue, Verb: "uncloak"}))
			bob.waitForField(victim, "rival", rogue)

			expect.NoError(t, ada.runAction(arena.Action{Unit: rogue, Verb: "walk", At: point(1010, 1120)}))
			bob.waitForDestination(rogue, point(1010, 1120))
			expect.NoError(t, callCommand(ada, camera.Look, camera.LookAt([4]space.Point{point(0, 0), point(99, 0), point(99, 99), point(0, 99)})))
			ada.waitForView()
			expect.Error(t, ada.runAction(arena.Action{Unit: rogue, Verb: "strike", Target: victim}), "you see no such unit")
			expect.NoError(t, callCommand(ada, camera.Look, camera.LookAt(overview)))
		}
	})
}

func TestInstance_UnitsMigrateOnceAndReturnOnFailure(t *testing.T) {
	runInBothTopologies(t, func(t *testing.T, first, _ *process) {
		ada := first.join("camera", "")
		healthy, broken, stuck := ada.openInstance(), ada.openInstance(), ada.openInstance()
		a, b, c, d := ada.spawnInInstance(healthy), ada.spawnInInstance(broken), ada.spawnInInstance(stuck), ada.spawnInInstance(healthy)
		expect.Error(t, ada.runAction(arena.Action{Unit: b, Verb: "panic"}), "instance has failed")
		hanging := first.join("camera", ada.self().Token)
		ada.waitForClose(wire.CloseReplaced)
		ada = hanging
		leaving := sendCommand(ada, arena.Act, arena.Action{Unit: a, Verb: "home", At: outside})
		late := sendCommand(ada, arena.Act, arena.Action{Unit: a, Verb: "jump", At: point(910, 910)})
		hang := sendCommand(ada, arena.Act, arena.Action{Unit: c, Verb: "hang", Count: 60_000})
		expect.NoError(t, ada.waitForReply(leaving))
		expect.NoError(t, ada.waitForReply(late))
		expect.Error(t, ada.waitForReply(hang), "instance has failed")
		state := ada.waitForReturn(a, b, c)
		expect.Contains(t, state.Failures[0]+state.Failures[1], `panicked in system "deeds"`, "stall_limit")
		ada.waitForField(a, "orders", int64(3))
		ada.waitForField(c, "orders", int64(0))
		expect.NoError(t, ada.runAction(arena.Action{Unit: d, Verb: "score", Count: 5}))
		expect.NoError(t, callCommand(ada, arena.Close, arena.LendRequest{Instance: healthy}))
		expect.Equal(t, ada.waitForReturn(a, b, c, d).Scores, []int32{5})
		ada.waitForView(a, b, c, d)
	}, "--set=systems.instances.stall_limit=2s")
}

func TestViews_FollowPlayerAndGameplayChanges(t *testing.T) {
	runInBothTopologies(t, func(t *testing.T, first, second *process) {
		ada, bob := first.join("camera", ""), second.join("avatar", "")
		near, far := bob.spawnUnit(point(1075, 1075)), bob.spawnUnit(point(1240, 1240))
		ada.waitForView(bob.self().Ref, near, far)
		bob.waitForView(near, far)
		for range 2 {
			expect.NoError(t, callCommand(ada, arena.ToggleCamera, struct{}{}))
			bob.waitForView(ada.self().Ref, near, far)
			ada.waitForView(bob.self().Ref, near, far)
			expect.NoError(t, callCommand(ada, arena.ToggleCamera, struct{}{}))
			ada.waitForView()
			bob.waitForView(near, far)
			expect.NoError(t, callCommand(ada, arena.Aim, arena.AimRequest{Corners: overview, Budget: 2, Pin: far}))
			ada.waitForView(far)
			expect.NoError(t, callCommand(ada, viewcommit.ViewSize, viewcommit.ViewSizeRequest{}))
			expect.NoError(t, callCommand(ada, arena.Aim, arena.AimRequest{Corners: overview}))
			ada.waitForView(bob.self().Ref, near, far)
		}
	})
}

func TestReplies_StayOrderedAndLargePayloadsArriveIntact(t *testing.T) {
	runInBothTopologies(t, func(t *testing.T, first, _ *process) {
		const cargo = 3 << 20 // NATS takes 1 MB
		ada := first.join("camera", "")
		unit, instanceRef := ecs.Ref(queryGame(ada, arena.Spawn, arena.SpawnRequest{At: outside, Cargo: cargo}).Made), ada.openInstance()
		expect.NoError(t, callCommand(ada, arena.Lend, arena.LendRequest{Unit: unit, Instance: instanceRef, At: middle}))
		ada.waitForDestination(unit, middle)
		var ids, replied []uint32
		for range 3 {
			ids = append(ids, sendCommand(ada, arena.Act, arena.Action{Unit: unit, Verb: "jump", At: middle}), sendCommand(ada, arena.Save, struct{}{}),
				sendCommand(ada, broadcast.Subscribe, broadcast.Subscription{Ref: unit, Tag: "pack"}))
		}
		expect.NoError(t, ada.waitForReply(ids[len(ids)-1]))
		ada.waitUntil("the cargo has come", func() bool {
			got, _ := ada.replica.Entities[unit].Get("Unit", "cargo").([]byte)
			replied = nil
			for _, frame := range ada.frames {
				for _, reply := range frame.Replies {
					replied = append(replied, reply.ID)
				}
			}
			return len(got) == cargo
		})
		expect.Equal(t, replied[len(replied)-len(ids):], ids)

		_, _, err := client.Connect(t.Context(), first.url, client.Options{Token: "forged"})
		expect.Error(t, err, "close code 4001")
		_, err = ada.conn.Request("act", map[string]any{"Nonsense": 1})
		expect.NoError(t, err)
		expect.Error(t, ada.waitForReply(ids[len(ids)-1]+1), "no field")
	})
}

func TestReplies_StayOrderedDuringViewHandover(t *testing.T) {
	runInBothTopologies(t, func(t *testing.T, first, _ *process) {
		ada, random := first.join("avatar", ""), rand.New(rand.NewPCG(1, 2))
		var want []string
		for i := range 200 {
			time.Sleep(15 * time.Millisecond)
			switch roll := random.IntN(4); {
			case i%25 == 10:
				want = append(want, fmt.Sprint(sendCommand(ada, arena.ToggleCamera, struct{}{})))
			case roll == 0:
				want = append(want, fmt.Sprint(sendCommand(ada, arena.Save, struct{}{})))
			case roll == 1: // with no id, it gets a reply only as it is refused
				want = append(want, fmt.Sprint("nonsense ", i))
				message, _ := new(wire.RequestCodec).Encode(want[i], struct{}{}, 0)
				expect.NoError(t, ada.conn.Write(message))
			default:
				want = append(want, fmt.Sprint(sendCommand(ada, camera.Look, camera.LookAt(overview))))
			}
		}
		var got []string
		ada.waitUntil("every reply has come", func() bool {
			got = nil
			for _, frame := range ada.frames {
				for _, reply := range frame.Replies {
					got = append(got, fmt.Sprint(reply.ID))
					if reply.ID == 0 {
						got[len(got)-1] = reply.Refusal.Command
					}
				}
			}
			return len(got) >= len(want)
		})
		expect.Equal(t, got, want)
		ada.waitForView()
	})
}
