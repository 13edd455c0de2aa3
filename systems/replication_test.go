package systems_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems/broadcast"
	"github.com/throng-go/throng/systems/viewcommit"
	"github.com/throng-go/throng/throngtest"
)

// newArmyInView returns a client and an army that it sees on the farthest layer.
func newArmyInView(t *testing.T, settings ...string) (testWorld, *throngtest.Client, ecs.Ref, *fixture.Army) {
	s, army := newTestWorld(t, settings...), new(fixture.Army)
	army.SetBanner("red")
	army.SetTroops(7)
	army.Route().Append(1, 2, 3)
	army.Loot().Add(4)
	c, ref := s.joinAt(center), s.World.Spawn(components.At(newPoint(1500, 750)), army)
	s.Step()
	c.Frames = nil
	return s, c, ref, army
}

func takeChanges(c *throngtest.Client) (fields [][]byte) {
	for _, frame := range c.Frames {
		for _, change := range frame.Changes {
			fields = append(fields, change.Fields)
		}
	}
	c.Frames = nil
	return fields
}

var armyNumber = []byte{0xcd, 0x03, 0x84}

func TestReplication_NearerLayerSendsOnlyAddedFields(t *testing.T) {
	s, c, ref, _ := newArmyInView(t)
	expect.Equal(t, c.Entities[ref].Get("Army", "troops"), nil)
	s.position(c.Ref()).Teleport(newPoint(1200, 750))
	s.Step()
	expect.Equal(t, takeChanges(c), [][]byte{slices.Concat([]byte{0x92}, armyNumber, []byte{0x92, 2, 7})})
	expect.Equal(t, c.Entities[ref].Get("Army", "troops"), any(int64(7)))

	s.position(c.Ref()).Teleport(center)
	s.Step()
	expect.Equal(t, takeChanges(c), nil)
	expect.Equal(t, c.Entities[ref].Get("Army", "troops"), nil)
}

func TestReplication_DisabledLODSendsFullDetail(t *testing.T) {
	_, c, ref, _ := newArmyInView(t, "systems.lod.enabled=false")
	expect.Equal(t, c.Entities[ref].Access.Mask, 1)
	expect.Equal(t, c.Entities[ref].Get("Army", "troops"), any(int64(7)))
	expect.Equal(t, c.Entities[ref].Get("Army", "route"), nil)
}

func TestReplication_ListEditedWithoutAccessIsCorrectOnceVisible(t *testing.T) {
	s, c, ref, army := newArmyInView(t)
	s.Add(ref, components.MemberOf(9))
	army.Route().Remove(0)
	s.Step()
	expect.Equal(t, takeChanges(c), nil)
	army.Route().Insert(1, 8)
	s.Add(c.Ref(), components.MemberOf(9))
	s.Step()
	expect.Equal(t, c.Entities[ref].Get("Army", "route"), any([]any{int64(2), int64(8), int64(3)}))
	s.Server.Get[components.Team](ref).SetID(10)
	s.Step()
	expect.Equal(t, c.Entities[ref].Get("Army", "route"), nil)
}

func TestReplication_ItemAppendedAsViewerJoinsIsSentOnce(t *testing.T) {
	s, old, ref, army := newArmyInView(t)
	army.Reserve().Append(new(fixture.Hero))
	for _, c := range []*throngtest.Client{s.joinAt(center), old} {
		replica, _ := c.Entities[ref].Component[fixture.Army]()
		expect.Equal(t, replica.Reserve().Len(), 1)
	}
}

func TestReplication_RefResolvesAgainWhenEntityReenters(t *testing.T) {
	s, c, ref, army := newArmyInView(t)
	target := s.World.Spawn(components.At(center))
	army.SetTarget(target)
	for _, seen := range []bool{true, false, true} {
		s.position(target).Teleport(center)
		if !seen {
			s.position(target).Teleport(newPoint(0, 0))
		}
		s.Step()
		expect.Equal(t, c.Sees(c.Entities[ref].Get("Army", "target").(ecs.Ref)), seen)
	}
}

func TestSubscription_NeverBypassesAccessTags(t *testing.T) {
	s, c, ref, _ := newArmyInView(t)
	pouch, loot := broadcast.Subscription{Ref: ref, Tag: fixture.TagPouch}, func() any { return c.Entities[ref].Get("Army", "loot", 4) }
	expect.NoError(t, c.Do(broadcast.Subscribe, pouch))
	expect.Equal(t, loot(), nil)
	s.Add(ref, components.OwnedBy(c.Ref()))
	s.Step()
	expect.Equal(t, loot(), true)
	expect.NoError(t, c.Do(broadcast.Unsubscribe, pouch))
	expect.Equal(t, loot(), nil)

	for _, tag := range []attr.Tag{attr.Server, attr.Owner, attr.Layer1, "nonsense"} {
		expect.Error(t, c.Do(broadcast.Subscribe, broadcast.Subscription{Ref: ref, Tag: tag}), "not an on-demand tag")
	}
	expect.Error(t, c.Do(broadcast.Subscribe, broadcast.Subscription{Ref: 99, Tag: fixture.TagPouch}), "not in view")
}

func TestSubscription_EndsWhenEntityLeavesView(t *testing.T) {
	s, c, ref, _ := newArmyInView(t)
	expect.NoError(t, c.Do(broadcast.Subscribe, broadcast.Subscription{Ref: ref, Tag: fixture.TagDiary}))
	expect.Equal(t, c.Entities[ref].Access.Subscriptions, []attr.Tag{fixture.TagDiary})
	s.position(ref).Teleport(newPoint(0, 0))
	s.Step()
	s.position(ref).Teleport(center)
	s.Step()
	expect.Equal(t, c.Entities[ref].Access.Subscriptions, nil)
}

func TestReplication_ComponentChangesOmitServerOnlyComponents(t *testing.T) {
	s, c, ref, _ := newArmyInView(t)
	s.Server.Add(ref, new(fixture.Secret)).SetCode("x")
	s.Server.Add(ref, new(fixture.Health)).SetHP(1)
	s.Step()
	s.World.Remove[fixture.Secret](ref)
	s.World.Remove[fixture.Health](ref)
	s.Step()
	expect.Equal(t, len(c.Frames), 0)

	s.Add(ref, new(fixture.Flag))
	s.World.Remove[fixture.Army](ref)
	s.Step()
	expect.Equal(t, c.Entities[ref].String(), `{"Flag":{}}`)
}

func TestReplication_SlowClientGetsCurrentStateWithoutBacklog(t *testing.T) {
	s, c, ref, army := newArmyInView(t)
	transient := s.World.Spawn(components.At(center))
	c.Stalled = true
	for i := range int32(100) {
		army.SetBanner(string('a' + i%26))
		s.position(ref).Walk(newPoint(1400+i, 700), 40)
		s.Step()
	}
	s.World.Destroy(transient)
	c.Stalled = false
	s.Step()
	expect.Equal(t, len(c.Frames), 1)
	expect.True(t, len(c.Frames[0].Bytes) < 60, "catching up took %d bytes", len(c.Frames[0].Bytes))
	expect.Equal(t, countTransitions(c, transient), transitionCounts{})
}

func TestReplication_EditsWithoutClientsUseConstantMemory(t *testing.T) {
	for _, broadcasting := range []string{"true", "false"} {
		s, army := newTestWorld(t, "systems.broadcast.enabled="+broadcasting), new(fixture.Army)
		ref := s.World.Spawn(components.At(center), army)
		expect.FlatMemory(t, 100_000, func(i int) {
			army.Loot().Add(int64(i))
			army.Loot().Delete(int64(i - 50))
			if i%20 == 0 {
				sequenceEvent.Emit(s.World, ecs.Around(ref), sequencePayload{i})
				s.World.Destroy(s.World.Spawn(components.At(center), new(fixture.Flag)))
				s.Step()
			}
		})
	}
}

type sequencePayload struct{ N int }

var sequenceEvent = ecs.NewEvent[sequencePayload]("shout", ecs.Normal)

func TestEvents_ReachAudienceOnceAndInOrder(t *testing.T) {
	s := newTestWorld(t)
	players := s.JoinAt(center, center, newPoint(0, 0))
	destroyed := s.World.Spawn(components.At(center))
	s.Step()
	sequenceEvent.Emit(s.World, ecs.Around(players[1].Ref()), sequencePayload{1})
	sequenceEvent.Emit(s.World, ecs.To(players[2].Ref(), players[0].Ref(), players[0].Ref(), 99), sequencePayload{2})
	sequenceEvent.Emit(s.World, ecs.Around(destroyed), sequencePayload{3})
	s.World.Destroy(destroyed)
	sequenceEvent.Emit(s.World, ecs.Around(players[0].Ref()), sequencePayload{4})
	s.Run(time.Second)
	expect.Equal(t, players[0].Events(sequenceEvent), []sequencePayload{{1}, {2}, {3}, {4}})
	expect.Equal(t, players[1].Events(sequenceEvent), []sequencePayload{{1}, {3}, {4}})
	expect.Equal(t, players[2].Events(sequenceEvent), []sequencePayload{{2}})
}

func TestLogin_SecondLoginTakesOverAvatar(t *testing.T) {
	s, first, ref, _ := newArmyInView(t)
	second := s.Connect(client.Options{Token: first.Welcome.You.Token})
	s.Step()
	first.Leave()
	s.Step()
	expect.Equal(t, first.Closed.Code, wire.CloseReplaced)
	expect.Equal(t, second.Ref(), first.Ref())
	expect.Equal(t, second.Sees(ref), true)
	expect.Equal(t, bytes.Contains(second.Frames[0].Bytes, []byte("red")), true)
}

func TestReplication_ReplyWaitsForFrameWithItsEffect(t *testing.T) {
	var c *throngtest.Client
	recovering := ecs.UpdateFunc(func(*ecs.World) {
		if c != nil {
			c.Stalled = false
		}
	})
	s := testWorld{throngtest.NewServer(t, throng.Use("recovering", recovering, ecs.After("broadcast")))}
	c = s.JoinAt(center, center)[0]
	c.Stalled, c.Frames, s.Unchecked = true, nil, true
	c.Send(viewcommit.ViewSize, viewcommit.ViewSizeRequest{Size: 1})
	s.Run(time.Second)
	expect.Equal(t, len(c.Frames), 1)
	expect.Equal(t, len(c.Frames[0].Leaves), 1)
	expect.Equal(t, len(c.Frames[0].Replies), 1)
}
