package bot

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/gobwas/ws"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
)

// A player is one bot's session on a live server, which may span several connections.
type player struct {
	run            *run
	index          int
	hasFullReplica bool // whether the replica holds more than the bot's own avatar
	slow           bool
	cancel         context.CancelFunc

	// Only the player's goroutine accesses these.
	gateway int
	token   string

	mutex      sync.Mutex
	conn       *client.Conn
	replica    *client.Replica
	countsOnly bool // a camera without a full replica: its frames are counted, never decoded
	path       space.Segment
	tick       int64
	tickTime   time.Time
	sent       []sentRequest
	counts     counts

	// A bot that tracks only its avatar decodes just the frames that contain ownRef, the
	// MessagePack encoding of its ref.
	ownRef         [9]byte
	ownRefSize     int
	hasObservation bool
	observation    observation // as of the last decoded frame

	state         state
	resumeAt      time.Time // set if a storm dropped the connection
	scriptStarted bool      // its script has started on this connection
	resumeScript  func()
}

type sentRequest struct {
	id uint32
	at time.Time
}

// Name returns the name under which the bot with an index logs in.
func Name(index int) string { return fmt.Sprint("bot", index+1) }

// DefaultCheckers is the default number of bots that keep a full replica.
const DefaultCheckers = 200

// IsChecker reports whether the bot at index keeps a full replica. The checkers are spread
// evenly over all bots, so that they cover every role.
func IsChecker(index, checkers, bots int) bool { return index*checkers%bots < checkers }

// WireSize returns the size in bytes of a server's message with its WebSocket header.
func WireSize(message []byte) int {
	return len(message) + ws.HeaderSize(ws.Header{Length: int64(len(message))})
}

func (r *run) newPlayer(index int) *player {
	botCount := r.maxBotCount()
	return &player{
		run: r, index: index, gateway: index % len(r.URLs), hasFullReplica: IsChecker(index, r.Checkers, botCount),
		slow: IsChecker(index+1, r.slowReaderCount(), botCount), // spread like the checkers, but offset by one
	}
}

// reportedCounts returns the player's contribution to the run's totals, which is zero for a
// slow reader.
func (p *player) reportedCounts() counts {
	if p.slow {
		return counts{}
	}
	return p.counts
}

// framePool is shared because few frames are in use at once, and each retains its largest
// buffers.
var framePool = sync.Pool{New: func() any { return new(wire.Frame) }}

func (p *player) handleFrame(frame *wire.Frame, message []byte) error {
	now, size := time.Now(), WireSize(message)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	leaves, entries, err := p.applyFrame(frame, message)
	p.tick, p.tickTime = frame.Tick, now
	c := &p.counts
	c.frames, c.bytes, c.entries, c.inView = c.frames+1, c.bytes+int64(size), c.entries+int64(entries), c.inView+int64(entries-leaves)
	// A reply arrives in the frame that shows the command's effect.
	for _, reply := range frame.Replies {
		if len(p.sent) == 0 || p.sent[0].id != reply.ID {
			return fmt.Errorf("tick %d: reply %d arrived out of order", frame.Tick, reply.ID)
		}
		if !p.slow {
			p.run.log.recordReply(now.Sub(p.sent[0].at), reply.Refusal)
		}
		p.sent = slices.Delete(p.sent, 0, 1)
		if reply.Refusal != nil {
			c.refused++
		}
	}
	return err
}

// applyFrame decodes as much of message as the bot tracks, and passes the result to the audit.
// It returns how many entities left and entered the view.
func (p *player) applyFrame(frame *wire.Frame, message []byte) (leaves, entries int, err error) {
	if p.countsOnly || !p.hasFullReplica && !bytes.Contains(message, p.ownRef[:p.ownRefSize]) {
		leaves, entries, err = frame.DecodeSummary(message)
		if p.hasObservation && err == nil {
			p.run.audit.observeAvatar(p.observation, p.path, frame.Tick)
		}
		return leaves, entries, err
	}
	if err = frame.Decode(message); err != nil {
		frame.Replies = nil
		return 0, 0, err
	}
	leaves, entries = len(frame.Leaves), len(frame.Entries)
	if !p.hasFullReplica {
		filterToSelf(frame, p.replica.Welcome.You.Ref)
	}
	err = p.replica.Apply(frame)
	if p.hasFullReplica && !p.slow { // a slow reader's view is expected to be stale
		p.run.audit.Observe(p.replica, frame.Tick)
	}
	if self := p.replica.Self(); self != nil {
		p.path, p.countsOnly = self.Path, !p.hasFullReplica && !self.OnMap && self.Get("Camera") != nil
		p.hasObservation = !p.hasFullReplica && !p.slow && self.OnMap && self.Get("Camera") == nil
		if p.hasObservation {
			p.observation = newObservation(p.replica, frame.Tick)
			p.run.audit.observeAvatar(p.observation, p.path, frame.Tick)
		}
	}
	return leaves, entries, err
}

func filterToSelf(f *wire.Frame, self ecs.Ref) {
	f.Leaves = f.Leaves[:0]
	f.Entries = slices.DeleteFunc(f.Entries, func(r wire.Entry) bool { return r.Ref != self })
	f.Retags = slices.DeleteFunc(f.Retags, func(r wire.Retag) bool { return r.Ref != self })
	f.Turns = slices.DeleteFunc(f.Turns, func(r wire.Turn) bool { return r.Ref != self })
	f.Changes = slices.DeleteFunc(f.Changes, func(r wire.Change) bool { return r.Ref != self })
	f.Paths = slices.DeleteFunc(f.Paths, func(r wire.Path) bool { return r.Ref != self })
}

// Request implements Link. A failed write needs no report: the reader will fail too.
func (p *player) Request(name string, payload any) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	at := time.Now()
	if id, err := p.conn.Request(name, payload); err == nil {
		p.sent = append(p.sent, sentRequest{id, at})
	}
}

// IsChecked implements Link.
func (p *player) IsChecked() bool { return p.hasFullReplica }

// Foe implements Link. Map iteration order supplies the randomness.
func (p *player) Foe(*rand.Rand) ecs.Ref {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	attemptsLeft := MaxFoeAttempts
	for ref, e := range p.replica.Entities {
		if e.Get("Combat") != nil && !e.Access.HasTag(attr.Team) {
			return ref
		}
		attemptsLeft--
		if attemptsLeft == 0 {
			break
		}
	}
	return 0
}

// Position implements Link.
func (p *player) Position() space.Point {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	tickRate := p.replica.Welcome.Game.TickRate
	return p.path.At(p.tick+int64(time.Since(p.tickTime).Seconds()*float64(tickRate)), tickRate)
}
