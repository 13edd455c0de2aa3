package systems_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems/broadcast"
)

type priorityPayload struct {
	Serial int
	Own    bool
	By     ecs.Ref
}

var eventsByPriority = [...]*ecs.Event[priorityPayload]{
	ecs.Low: ecs.NewEvent[priorityPayload]("low", ecs.Low), ecs.Normal: ecs.NewEvent[priorityPayload]("normal", ecs.Normal), ecs.High: ecs.NewEvent[priorityPayload]("high", ecs.High),
}

func TestEvents_BudgetDropsLowPriorityFirstAndNeverOwnEvents(t *testing.T) {
	outer := t
	rapid.Check(t, func(t *rapid.T) {
		s, random := newTestWorld(t), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		c, budget := s.joinAt(center), rapid.SampledFrom([]int{50, 0, 7, 300}).Draw(t, "budget")
		if rapid.Bool().Draw(t, "camera") {
			c = s.joinCamera(outer, 380)
		}
		subjects, pet := s.spawnObjects(randomRingPoints(30, 0, 100)), s.World.Spawn(components.At(center), components.OwnedBy(c.Ref()))
		s.Run(3 * time.Second)
		expect.NoError(t, c.Do(broadcast.EventBudget, broadcast.EventBudgetRequest{Count: uint32(budget)}))

		var window []int // by tick: the number of events received that are not the client's own
		for range 20 {
			var emitted, received [ecs.Priorities + 1]int // by priority; the last element counts the client's own events
			for serial := range random.IntN(1 + random.IntN(3)*60) {
				priority, payload := min(random.IntN(3), random.IntN(3)), priorityPayload{Serial: serial}
				audience := ecs.Around(subjects[random.IntN(len(subjects))])
				switch random.IntN(40) {
				case 0:
					payload.Own, audience = true, ecs.Around(pet)
				case 1:
					payload.Own, payload.By = true, pet
				case 2:
					payload.Own, audience = true, ecs.To(c.Ref())
				}
				eventsByPriority[priority].Emit(s.World, audience, payload)
				if payload.Own {
					priority = ecs.Priorities
				}
				emitted[priority]++
			}
			c.Frames = nil
			s.Step()
			for priority, event := range eventsByPriority {
				for _, payload := range c.Events(event) {
					if payload.Own {
						received[ecs.Priorities]++
					} else {
						received[priority]++
					}
				}
			}
			window = append(window, received[0]+received[1]+received[2])
			total := 0
			for _, count := range window[max(0, len(window)-5):] {
				total += count
			}
			expect.True(t, total <= budget && received[3] == emitted[3], "received %v of %v; %v in all", received, emitted, window)
			expect.True(t, (received[0] == 0 || received[1] == emitted[1]) && (received[0]+received[1] == 0 || received[2] == emitted[2]), "received %v of %v", received, emitted)
		}
	})
}

func TestEvents_BurstIsSpreadEvenlyAndLeavesBudgetForHighPriority(t *testing.T) {
	s := newTestWorld(t)
	c, subject := s.joinAt(center), s.World.Spawn(components.At(center))
	s.Step()
	for tick := range 20 {
		for range 100 {
			eventsByPriority[ecs.Low].Emit(s.World, ecs.Around(subject), priorityPayload{})
		}
		if tick == 1 {
			eventsByPriority[ecs.High].Emit(s.World, ecs.Around(subject), priorityPayload{})
		}
		s.Step()
	}
	expect.Equal(t, len(c.Events(eventsByPriority[ecs.High])), 1)
	expect.Equal(t, len(c.Frames[len(c.Frames)-1].Events), 9)
	expect.Error(t, c.Do(broadcast.EventBudget, broadcast.EventBudgetRequest{Count: 1001}), "at most 1000")
}

func TestEvents_OmitRefsToEntitiesNotYetSent(t *testing.T) {
	s := newTestWorld(t, "systems.broadcast.entry_bytes_per_second=120")
	refs := s.spawnObjects(randomRingPoints(5, 10, 100))
	subject, c := s.World.Spawn(components.At(center)), s.joinCamera(t, 380)
	for range 10 {
		c.Frames = nil
		for _, ref := range refs {
			hitEvent.Emit(s.World, ecs.Around(subject), hitPayload{From: ref, Kin: ecs.FarRef(ref)})
		}
		s.Step()
		for i, received := range c.Events(hitEvent) {
			expect.Equal(t, received.From != 0, c.Sees(refs[i]))
			expect.Equal(t, received.Kin, ecs.FarRef(refs[i]))
		}
		expect.Equal(t, len(c.Frames[0].Events), len(refs))
	}
	expect.Equal(t, countSeen(c, refs), len(refs))
}
