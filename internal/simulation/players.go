package simulation

import (
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems/broadcast"
	"github.com/throng-go/throng/systems/camera"
	"github.com/throng-go/throng/systems/viewcommit"
	"github.com/throng-go/throng/throngtest"
)

// A player is one identity, which may span several client connections.
type player struct {
	token         string
	avatar        ecs.Ref
	subscriptions map[ecs.Ref]bool // the pawns whose bag tag they have subscribed to, and not unsubscribed from
	eventTicks    []int64          // the tick of each backgroundEvent received in the last half second

	client          *throngtest.Client // nil while disconnected
	welcomed        bool
	pendingRequests []request
}

type request struct {
	id            uint32
	command       string
	ref           ecs.Ref // of a subscription
	snapshotIndex int     // the index in the balance history of the tick that runs it
}

func (p *player) isPlaying() bool { return p.client != nil && p.welcomed }

// connect replaces the player's client, if they have one.
func (s *simulation) connect(p *player) {
	if p.client != nil {
		s.forgetClient(p)
		s.counters.increment("second logins")
	}
	switch {
	case p.token == "":
		s.counters.increment("joins")
	case s.server.World.Alive(p.avatar):
		s.counters.increment("resumes")
	default:
		s.counters.increment("returns")
	}
	p.client = s.server.Connect(client.Options{Token: p.token})
}

func (s *simulation) forgetClient(p *player) {
	s.server.Clients = slices.DeleteFunc(s.server.Clients, func(c *throngtest.Client) bool { return c == p.client })
	p.client, p.welcomed, p.pendingRequests = nil, false, nil
}

func (s *simulation) send[P any](p *player, command *ecs.Command[P], payload P) *request {
	s.tracef("%d sends %s %+v", p.avatar, command.Name(), payload)
	p.pendingRequests = append(p.pendingRequests, request{id: p.client.Send(command, payload), command: command.Name(), snapshotIndex: len(s.history.snapshots)})
	return &p.pendingRequests[len(p.pendingRequests)-1]
}

// stepPlayer performs p's random input for one tick.
func (s *simulation) stepPlayer(p *player) {
	switch {
	case p.client == nil && s.oneIn(6), p.client != nil && s.oneIn(150):
		s.tracef("%d connects", p.avatar)
		s.connect(p)
	case p.client != nil && s.oneIn(60):
		s.tracef("%d drops", p.avatar)
		s.counters.increment("drops")
		p.client.Drop()
		s.forgetClient(p)
	case p.client != nil && s.oneIn(120):
		s.tracef("%d leaves", p.avatar)
		s.counters.increment("logouts")
		p.client.Leave()
		s.forgetClient(p)
	case p.isPlaying():
		s.toggleStall(p)
		s.adjustView(p)
		for s.oneIn(3) {
			s.send(p, actCommand, s.randomAction())
		}
		if s.oneIn(40) {
			s.send(p, payCommand, s.randomAction())
		}
	}
}

func (s *simulation) toggleStall(p *player) {
	if c := p.client; c.Stalled && s.oneIn(6) || !c.Stalled && s.oneIn(30) {
		c.Stalled = !c.Stalled
		if c.Stalled {
			s.counters.increment("slow readers")
		}
		s.tracef("%d is stalled: %t", p.avatar, c.Stalled)
	}
}

func (s *simulation) adjustView(p *player) {
	w := s.server.World
	ownCamera, isCamera := w.Get[components.Camera](p.avatar)
	switch {
	case isCamera && (ownCamera.Layer() == 0 || s.oneIn(6)):
		s.send(p, camera.Look, camera.LookAt(randomCorners(s.random, randomPoint(s.random, w.Bounds()))))
	case !isCamera && s.oneIn(100):
		s.send(p, actCommand, action{Verb: "morphs", Unit: p.avatar})
	case s.oneIn(40):
		s.send(p, viewcommit.ViewSize, viewcommit.ViewSizeRequest{Size: pick[uint32](s.random, 0, 0, 1, 3, 8, 20)})
	case s.oneIn(6):
		command := pick(s.random, broadcast.Subscribe, broadcast.Subscribe, broadcast.Unsubscribe)
		subscription := broadcast.Subscription{Ref: pick(s.random, s.pawns...), Tag: TagBag}
		s.send(p, command, subscription).ref = subscription.Ref
		p.subscriptions[subscription.Ref] = p.subscriptions[subscription.Ref] || command == broadcast.Subscribe
	}
}

func (s *simulation) randomAction() action {
	total := 0
	for _, kind := range actionKinds {
		total += kind.weight
	}
	chosen := 0
	for left := s.random.IntN(total); left >= actionKinds[chosen].weight; chosen++ {
		left -= actionKinds[chosen].weight
	}
	return action{
		Verb: actionKinds[chosen].name, Unit: pick(s.random, s.pawns...), Target: pick(s.random, s.pawns...),
		Player: pick(s.random, s.players...).avatar, Instance: pick(s.random, s.instances...),
		At: randomPoint(s.random, s.server.World.Bounds()), Number: s.random.Int32N(1000),
	}
}

// checkClient checks the frames that p's client received in this tick.
func (s *simulation) checkClient(p *player) {
	c := p.client
	if c == nil {
		return
	}
	if c.Replica != nil && !p.welcomed {
		s.handleWelcome(p, c.Welcome.You)
	}
	for _, frame := range c.Frames {
		s.digest.Write(frame.Bytes)
		s.counters.increment("frames")
		s.handleReplies(p, frame.Replies)
		s.checkLeaks(p, frame)
		s.checkEventBudget(p, frame)
	}
	c.Frames = nil
	if c.Closed == nil {
		return
	}
	failedLogin := c.Closed.Code == wire.CloseServerError && !p.welcomed // checkPanics has verified that the panic was injected
	if c.Closed.Code != wire.CloseRemoved && c.Closed.Code != wire.CloseTryLater && !failedLogin {
		s.Fatalf("the server closed the client of %d: %v", p.avatar, c.Closed)
	}
	s.forgetClient(p)
}

func (s *simulation) handleWelcome(p *player, you wire.You) {
	if you.Ref != p.avatar {
		if _, exists := s.history.last()[p.avatar]; exists {
			s.Fatalf("the player of %d was given %d instead", p.avatar, you.Ref)
		}
		p.subscriptions = map[ecs.Ref]bool{}
	}
	p.token, p.avatar, p.welcomed, p.eventTicks = you.Token, you.Ref, true, nil
}

func (s *simulation) handleReplies(p *player, replies []wire.Reply) {
	for _, reply := range replies {
		if len(p.pendingRequests) == 0 || p.pendingRequests[0].id != reply.ID {
			s.Fatalf("%d got reply %d while it waited for %+v", p.avatar, reply.ID, p.pendingRequests)
		}
		answered := p.pendingRequests[0]
		p.pendingRequests = p.pendingRequests[1:]
		if reply.Refusal != nil {
			continue
		}
		switch answered.command {
		case camera.Look.Name():
			s.counters.increment("zooms")
		case payCommand.Name():
			s.checkDurable(answered.snapshotIndex)
		case broadcast.Unsubscribe.Name():
			p.subscriptions[answered.ref] = slices.ContainsFunc(p.pendingRequests, func(later request) bool { return later.ref == answered.ref })
		case broadcast.Subscribe.Name():
			s.counters.increment("subscriptions")
		}
	}
}

func (s *simulation) checkEventBudget(p *player, frame throngtest.Frame) {
	w, before := s.server.World, len(p.eventTicks)
	for _, event := range frame.Events {
		if event.Name == backgroundEvent.Name() {
			p.eventTicks = append(p.eventTicks, frame.Tick)
		}
	}
	if len(p.eventTicks) == before {
		return
	}
	p.eventTicks = slices.DeleteFunc(p.eventTicks, func(tick int64) bool { return tick <= frame.Tick-int64(w.Ticks(wire.EventWindow)) })
	if budget := w.Resource[wire.EventRules]().Budget; len(p.eventTicks) > budget {
		s.Fatalf("tick %d: %d got %d events in half a second, with a budget of %d", frame.Tick, p.avatar, len(p.eventTicks), budget)
	}
}
