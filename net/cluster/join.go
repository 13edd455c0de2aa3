package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/nats-io/nats.go"
)

// Version is the cluster protocol version. All nodes must have the same.
const Version = 2

// A Peer is a gateway or instance host that has joined this world.
type Peer struct {
	*Link
	Role, Name string
	Cores      int
}

// A Membership is a node's link to the world that it has joined, with that world's identity.
type Membership struct {
	*Link
	World string // differs with each start of the world
	Name  string // of the world's process, for logs
	Game  string
	Epoch uint64
}

// A Refusal is a permanent rejection of this node by a world, so retrying is pointless.
type Refusal struct{ Reason string }

// Error implements error.
func (r *Refusal) Error() string { return "the world refuses this node: " + r.Reason }

// A joinRequest is a node's first message on a link. The world answers with a joinResponse.
type joinRequest struct {
	Role   string `json:"role"`
	Name   string `json:"name"`
	Cores  int    `json:"cores"`
	Schema Schema `json:"schema"`
}

type joinResponse struct {
	World   string `json:"world"`
	Game    string `json:"game"`
	Refusal string `json:"refusal"`
}

func processName() string {
	host, _ := os.Hostname() // it is only for the log
	return fmt.Sprintf("%.64s:%d", host, os.Getpid())
}

// handleUnknownLink accepts a node's first packet. It answers any other with a reset, so
// that a peer which has been timed out learns of that at once.
func (b *Bus) handleUnknownLink(message *nats.Msg) {
	tokens, isAddressed := strings.CutPrefix(message.Subject, b.subject("to", b.id, ""))
	peer, id, _ := strings.Cut(tokens, ".")
	p, ok := parsePacket(message.Data)
	if !isAddressed || !ok || p.flags&flagReset != 0 || !subjectToken.MatchString(peer) || !subjectToken.MatchString(id) {
		return
	}
	if p.offset != 0 || p.ack != 0 || b.election.self.State != stateActive || b.isStalled() {
		b.queue = append(b.queue, outgoing{subject: b.subject("to", peer, b.id, id), data: packet{flags: flagReset}.encode()})
		return
	}
	l := b.newLink(peer, id)
	l.onPacket = func() {
		if request, ok := l.takeFirst(); ok {
			b.handleJoinRequest(l, request)
		}
	}
	l.handlePacket(message.Data)
}

func (b *Bus) handleJoinRequest(l *Link, request []byte) {
	var (
		a       joinRequest
		err     error
		options = &b.election.options
	)
	switch decodeErr := json.Unmarshal(request, &a); {
	case decodeErr != nil:
		err = errors.New("its join request is malformed")
	case a.Role != Gateway && a.Role != Instances:
		err = fmt.Errorf("a cluster has one world, and no role %.40q", a.Role)
	default:
		err = options.Schema.Check(a.Schema)
	}
	answer := joinResponse{World: b.id, Game: options.Game}
	if err != nil {
		answer.Refusal = err.Error()
	}
	encoded, _ := json.Marshal(answer) // plain data always encodes
	l.send(encoded, 0)
	b.wake.Notify()
	if err != nil {
		b.log.Error("refused a node", "node", a.Name, "role", a.Role, "reason", err)
		l.onPacket = nil
		l.close(err.Error())
		return
	}
	l.onPacket = func() {
		if l.unacked.Len() == 0 { // the ack proves that the node is still waiting
			l.onPacket = nil
			options.Joined(Peer{l, a.Role, a.Name, max(1, a.Cores)})
		}
	}
}

// Join waits until the cluster's world accepts this node. It returns early with a *[Refusal], or
// when ctx ends. The link fails as soon as another world overtakes that one.
func (b *Bus) Join(ctx context.Context, schema Schema) (*Membership, error) {
	request, _ := json.Marshal(joinRequest{b.config.Role, processName(), runtime.GOMAXPROCS(0), schema}) // plain data always encodes
	b.mutex.Lock()
	b.keepAliveDeadline, b.election.isJoining, b.election.versionRefusal = 0, true, ""
	b.mutex.Unlock()
	b.log.Info("waiting for a world", "cluster", b.config.Name)
	for {
		if world, err := b.advanceJoin(request); world != nil || err != nil {
			return world, err
		}
		if err := sleep(ctx, pumpInterval); err != nil {
			return nil, err
		}
	}
}

// advanceJoin returns nil and no error until the handshake is over.
func (b *Bus) advanceJoin(request []byte) (*Membership, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	e := &b.election
	if l := e.joiningLink; l != nil {
		if reply, ok := l.takeFirst(); ok {
			return b.finishJoin(reply)
		}
		if l.err == nil {
			return nil, nil
		}
	}
	leader, found := b.findLeader()
	switch {
	case found:
		e.joiningLink = b.newLink(leader.World, rand.Text())
		e.followed, e.membership = leader, e.joiningLink
		e.joiningLink.send(request, 0)
		b.wake.Notify()
	case e.versionRefusal != "":
		return nil, &Refusal{e.versionRefusal}
	}
	return nil, nil
}

func (b *Bus) finishJoin(reply []byte) (*Membership, error) {
	e := &b.election
	e.joiningLink, e.isJoining = nil, false
	var answer joinResponse
	if err := json.Unmarshal(reply, &answer); err != nil {
		return nil, fmt.Errorf("the world's answer is malformed: %w", err)
	}
	if answer.Refusal != "" {
		return nil, &Refusal{answer.Refusal}
	}
	return &Membership{e.membership, e.followed.World, e.followed.Name, answer.Game, e.followed.Epoch}, nil
}
