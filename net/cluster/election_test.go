package cluster

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throng-go/throng/internal/expect"
)

func newAnnouncement(id, store string, epoch uint64, startedAt int64) announcement {
	return announcement{Version: Version, World: id, Name: id, State: stateActive, Store: store, Epoch: epoch, StartedAt: startedAt}
}

func (b *Bus) receiveAnnouncement(a announcement) {
	data, _ := json.Marshal(a)
	b.handleAnnouncement(&nats.Msg{Data: data})
}

func (b *Bus) leaderID() string {
	leader, _ := b.findLeader()
	return leader.World
}

func TestElection_NodeFollowsTheHighestEpoch(t *testing.T) {
	b := newOfflineBus()
	old, successor := newAnnouncement("old", "store", 1, 1), newAnnouncement("successor", "store", 2, 2)
	old.Term = 9 // which counts only between different stores
	b.receiveAnnouncement(successor)
	b.receiveAnnouncement(old)
	expect.Equal(t, b.leaderID(), "successor")

	b.runFor(time.Minute, true)
	b.receiveAnnouncement(old)
	expect.Equal(t, b.leaderID(), "")
	b.receiveAnnouncement(newAnnouncement("restored", "store", 1, 3))
	expect.Equal(t, b.leaderID(), "restored")
}

func TestElection_WorldThatStartedUnawareOfAnotherYields(t *testing.T) {
	b := newOfflineBus()
	var cause error
	b.startClaim(WorldOptions{Store: "second", Epoch: 9, Overtaken: func(err error) { cause = err }})
	b.election.hasNoWorld = true
	b.runFor(time.Second, true)
	decided, err := b.decideClaim()
	expect.True(t, decided && err == nil, "the claim of an empty cluster gave %v, %v", decided, err)

	b.receiveAnnouncement(newAnnouncement("later", "third", 10, time.Now().Add(time.Hour).UnixNano()))
	expect.NoError(t, cause)
	b.receiveAnnouncement(newAnnouncement("earlier", "first", 1, 1))
	expect.Error(t, cause, "overtaken by earlier")
}

func TestElection_ClaimWaitsWhileNodesFollowAnotherStore(t *testing.T) {
	b := newOfflineBus()
	b.startClaim(WorldOptions{Store: "second"})
	b.election.hasNoWorld = true // the first world is reconnecting to NATS
	first := newAnnouncement("first", "first", 1, 1)
	report := first
	report.State = stateFollowed
	for range 20 {
		b.receiveAnnouncement(report)
		b.runFor(heartbeatInterval, true)
		decided, _ := b.decideClaim()
		expect.True(t, !decided, "the claim ended while a node followed another world")
	}
	b.receiveAnnouncement(first)
	_, err := b.decideClaim()
	expect.Error(t, err, "has a world already")
}

func FuzzAnnouncement(f *testing.F) {
	seed, _ := json.Marshal(newAnnouncement("other", "store", 2, 1))
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		b := newOfflineBus()
		b.handleAnnouncement(&nats.Msg{Data: data})
		leader, found := b.findLeader()
		expect.True(t, !found || subjectToken.MatchString(leader.World), "a node would publish to %q", leader.World)
	})
}
