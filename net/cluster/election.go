package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/nats-io/nats.go"
)

// A cluster has one world at a time. Each world publishes an announcement at every
// heartbeat, and every process orders worlds by the same rule, [announcement.compare].
// Nodes follow the highest active world, and a world that detects a higher one halts. A new
// world first claims the cluster (see claim.go), so that it displaces only a world that is
// gone or has lost its store.

type worldState string

const (
	stateClaiming worldState = "claiming"
	stateActive   worldState = "active"
	stateStalled  worldState = "stalled" // its tick is overdue
	stateStopped  worldState = "stopped"

	// A node tells a claiming world of the last world that it joined, in one of these states.
	stateFollowed worldState = "followed"
	stateLost     worldState = "lost"
)

// An announcement describes one run of a world.
type announcement struct {
	Version int        `json:"version"`
	World   string     `json:"world"` // its bus's id
	Name    string     `json:"name"`  // for logs
	State   worldState `json:"state"`
	Store   string     `json:"store"` // "" without one
	Epoch   uint64     `json:"epoch"`
	// Term is 0 for a world that found the cluster empty, and otherwise above its predecessor's.
	Term      uint64 `json:"term"`
	StartedAt int64  `json:"started_at"` // Unix time in nanoseconds
	// Refuted is a claiming world that cannot have this world's store, as a later write to that succeeded.
	Refuted string `json:"refuted"`
}

// succeeds reports whether a opened the store of b after b did.
func (a announcement) succeeds(b announcement) bool {
	return a.Store != "" && a.Store == b.Store && a.Epoch > b.Epoch
}

// compare is positive if a takes precedence over b.
func (a announcement) compare(b announcement) int {
	switch {
	case a.succeeds(b):
		return 1
	case b.succeeds(a):
		return -1
	}
	return cmp.Or(cmp.Compare(a.Term, b.Term), cmp.Compare(b.StartedAt, a.StartedAt), cmp.Compare(a.World, b.World))
}

func (a announcement) overtakenBy(winner announcement) error {
	if winner.succeeds(a) {
		return fmt.Errorf("the world %s has been overtaken by %s, which opened its store with epoch %d, after epoch %d", a.Name, winner.Name, winner.Epoch, a.Epoch)
	}
	return fmt.Errorf("the world %s has been overtaken by %s, as they have the same cluster.name and one was unreachable when the other started", a.Name, winner.Name)
}

// A knownWorld is another world's last announcement.
type knownWorld struct {
	announcement
	receivedAt timestamp
}

// election is a bus's knowledge of the cluster's worlds. It is under the bus's mutex.
type election struct {
	worlds map[string]knownWorld // by id
	// The last reply to a probe.
	hasNoWorld     bool
	versionRefusal string

	// In a world.
	self    announcement
	options WorldOptions
	claim   *claim // nil once it is decided

	// In a node.
	isJoining   bool
	followed    announcement
	membership  *Link // to that world
	joiningLink *Link // the same, until the world has answered
}

func (b *Bus) initElection() {
	b.election.worlds = map[string]knownWorld{}
	b.subscribe(b.subject("worlds"), b.handleAnnouncement)
	b.routes[b.subject("to", b.id, "report")] = b.handleAnnouncement
	b.routes[b.subject("to", b.id, "probe")] = b.handleProbeReply
}

func (b *Bus) queueJSON(subject, reply string, value any) {
	data, _ := json.Marshal(value) // plain data always encodes
	b.queue = append(b.queue, outgoing{subject, reply, data})
	b.wake.Notify()
}

// announce queues this world's announcement, and a probe while claiming or joining.
func (b *Bus) announce() {
	e := &b.election
	if self := e.self; self.World != "" {
		if self.State == stateActive && b.isStalled() {
			self.State = stateStalled
		}
		b.queueJSON(b.subject("worlds"), "", self)
	}
	if e.claim != nil || e.isJoining {
		b.queueJSON(b.subject("join"), b.subject("to", b.id, "probe"), probe{Version})
	}
}

// resign announces that this process, if it is a world, accepts no more nodes.
func (b *Bus) resign() {
	b.election.self.State = stateStopped
	b.announce()
}

func (b *Bus) handleAnnouncement(message *nats.Msg) {
	var other announcement
	if json.Unmarshal(message.Data, &other) != nil || other.Version != Version || other.World == b.id || !subjectToken.MatchString(other.World) {
		return
	}
	e := &b.election
	if e.claim != nil {
		e.claim.observe(other, e.self, b.clock.now)
	}
	if other.State == stateFollowed || other.State == stateLost {
		return
	}
	b.rememberWorld(other)
	isFollowing := e.membership != nil && e.membership.err == nil
	switch {
	case other.State == stateClaiming && e.membership != nil:
		report := e.followed
		report.State = stateLost
		if isFollowing {
			report.State = stateFollowed
		}
		b.queueJSON(b.subject("to", other.World, "report"), "", report)
	case other.State != stateActive || b.isSuperseded(other):
	case isFollowing && other.World != e.followed.World && other.compare(e.followed) > 0:
		e.membership.fail(e.followed.overtakenBy(other))
	case e.self.State == stateActive && other.compare(e.self) > 0:
		err := e.self.overtakenBy(other)
		b.resign()
		b.closeLinks(err.Error())
		e.options.Overtaken(err)
	}
}

func (b *Bus) rememberWorld(other announcement) {
	const maxKnownWorlds = 64
	worlds := b.election.worlds
	worlds[other.World] = knownWorld{other, b.clock.now}
	if len(worlds) > maxKnownWorlds {
		oldest := slices.MinFunc(slices.Collect(maps.Values(worlds)), func(x, y knownWorld) int {
			return cmp.Compare(x.receivedAt.running, y.receivedAt.running)
		})
		delete(worlds, oldest.World)
	}
}

func (b *Bus) isLive(world knownWorld) bool {
	return b.clock.since(world.receivedAt).reachable <= b.config.Timeout
}

// isSuperseded reports whether a later run has had the world's store, even one that is now
// silent. StartedAt exempts a world that was restored from a backup, with a lower epoch.
func (b *Bus) isSuperseded(world announcement) bool {
	for _, other := range b.election.worlds {
		if other.State == stateActive && other.succeeds(world) && other.StartedAt > world.StartedAt {
			return true
		}
	}
	return false
}

// findLeader returns the world that a node must follow.
func (b *Bus) findLeader() (leader announcement, found bool) {
	for _, world := range b.election.worlds {
		if world.State == stateActive && b.isLive(world) && !b.isSuperseded(world.announcement) && (!found || world.compare(leader) > 0) {
			leader, found = world.announcement, true
		}
	}
	return leader, found
}

// A probe is a request on the subject "join", which worlds of every protocol version answer.
// NATS itself answers if there is none, which tells an empty cluster from a frozen world.
type probe struct {
	Version int `json:"version"`
}

func (b *Bus) answerProbe(message *nats.Msg) {
	var request probe
	if json.Unmarshal(message.Data, &request) != nil || message.Reply == "" {
		return
	}
	reply := joinResponse{World: b.id}
	if request.Version != Version {
		reply.Refusal = fmt.Sprintf("it speaks cluster protocol %d, and the world %d: run the same build", request.Version, Version)
	}
	b.queueJSON(message.Reply, "", reply)
}

func (b *Bus) handleProbeReply(message *nats.Msg) {
	const noResponders = "503"
	var reply joinResponse
	_ = json.Unmarshal(message.Data, &reply) // the reply from NATS has no body
	b.election.hasNoWorld, b.election.versionRefusal = message.Header.Get("Status") == noResponders, reply.Refusal
}
