package bench

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
)

// A player is both ends of a connection: a session's transport, and a bot's link.
type player struct {
	run      *run
	bytes    int64
	closed   error
	index    int
	session  *net.Session
	lastID   uint32
	position *components.Position
	replica  *client.Replica // when verifying
}

func (p *player) Ready() bool { return p.closed == nil }

func (p *player) Send(message []byte) {
	p.bytes += int64(bot.WireSize(message))
	if p.run.verifier != nil {
		p.run.verifier.receive(p, message)
	}
}

func (p *player) Close(reason *wire.CloseError) {
	if p.closed == nil {
		p.closed = reason
	}
}

func (p *player) Request(name string, payload any) {
	p.lastID++
	p.request(name, payload, p.lastID)
}

func (p *player) request(name string, payload any, id uint32) {
	message, err := p.run.codec.Encode(name, payload, id)
	if err == nil {
		err = p.session.Receive(message)
	}
	if err != nil && p.closed == nil {
		p.closed = err
		p.session.Leave()
	}
}

// Position reads the world directly, so that an unverified run need not decode frames.
func (p *player) Position() space.Point {
	if p.position == nil {
		p.position, _ = p.run.server.World().Get[components.Position](p.session.Ref())
	}
	return cmp.Or(p.position, zeroPosition).Point()
}

// IsChecked selects the same bots as a live run, so that Options.Verify does not change the
// outcome.
func (p *player) IsChecked() bool { return bot.IsChecker(p.index, bot.DefaultCheckers, p.run.Clients) }

// Foe reads the world directly, as Position does.
func (p *player) Foe(random *rand.Rand) ecs.Ref {
	w := p.run.server.World()
	all := slices.AppendSeq(p.run.view[:0], w.Resource[components.Views]().All(w.Slot(p.session.Ref())))
	p.run.view = all
	for range min(len(all), bot.MaxFoeAttempts) {
		link := all[random.IntN(len(all))]
		ref, sentMask := w.RefAt(link.Peer()), wire.AccessMask(link.SentMask())
		if _, hasCombat := w.Shown[components.Combat](ref); sentMask != 0 && sentMask < wire.AccessTeam && hasCombat {
			return ref
		}
	}
	return 0
}

var zeroPosition = new(components.Position)
