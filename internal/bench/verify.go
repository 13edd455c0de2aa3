package bench

import (
	"sync"
	"time"

	"github.com/throng-go/throng/internal/oracle"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
)

// A verifier decodes every frame and audits the view rules. It compares each replica with the
// world once per comparisonInterval, and at the end.
type verifier struct {
	audit *bot.Audit
	model *client.Replica
}

const comparisonInterval = 5 * time.Second

var framePool = sync.Pool{New: func() any { return new(wire.Frame) }}

func (v *verifier) receive(p *player, message []byte) {
	if err := v.apply(p, message); err != nil {
		v.audit.RecordViolation(err)
	}
}

func (v *verifier) apply(p *player, message []byte) error {
	if p.replica == nil {
		welcome, err := wire.DecodeWelcome(message)
		if err == nil && v.model == nil {
			v.model, err = client.NewReplica(welcome)
		}
		if err == nil {
			p.replica = v.model.Fork(welcome.You)
		}
		return err
	}
	frame := framePool.Get().(*wire.Frame)
	defer framePool.Put(frame)
	if err := frame.Decode(message); err != nil {
		return err
	}
	return p.replica.Apply(frame)
}

func (v *verifier) check(r *run, all bool) {
	w := r.server.World()
	oracles := make([]*oracle.Oracle, w.Workers())
	for i := range oracles {
		oracles[i] = oracle.New(w)
	}
	period := w.Ticks(comparisonInterval)
	canCompare := w.Runs("broadcast") // otherwise the report says that it is unchecked
	w.ParallelFor(len(r.players), func(worker, first, end int) {
		for i := first; i < end; i++ {
			p := &r.players[i]
			if p.replica == nil || p.closed != nil {
				continue
			}
			v.audit.Observe(p.replica, w.Tick())
			if canCompare && (all || int64(i%period) == w.Tick()%int64(period)) {
				if err := oracles[worker].Check(p.replica); err != nil {
					v.audit.RecordViolation(err)
				}
			}
		}
	})
	v.audit.CheckRounds(0)
}
