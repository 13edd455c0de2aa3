package bot

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/net/wire"
)

// A Link is a bot's connection to a server.
type Link interface {
	// Request sends a command.
	Request(name string, payload any)
	// Position returns where the bot's avatar is.
	Position() space.Point
	// IsChecked implements [Bot.IsChecked].
	IsChecked() bool
	// Foe implements [Bot.Foe].
	Foe(random *rand.Rand) ecs.Ref
}

// MaxFoeAttempts is how many entities Link.Foe examines before it returns 0.
const MaxFoeAttempts = 8

// A Crowd holds a workload's bots by index. Disjoint index ranges may be stepped in parallel,
// and Join may be called concurrently with Step.
type Crowd struct {
	active    []atomic.Pointer[Bot]
	refs      []atomic.Uint64
	wakeTimes []atomic.Int64

	mutex     sync.Mutex
	workload  Workload
	seed      uint64
	castCount uint64 // calls of prepareBots so far, mixed into each new bot's seed
	nextBots  []*Bot // by index, the bot for the next Join
}

// NewCrowd prepares count bots that run workload. The same seed gives the same behaviour.
func NewCrowd(workload Workload, count int, seed int64) *Crowd {
	c := &Crowd{
		active: make([]atomic.Pointer[Bot], count), refs: make([]atomic.Uint64, count), wakeTimes: make([]atomic.Int64, count),
		workload: workload, seed: uint64(seed), nextBots: make([]*Bot, count),
	}
	c.prepareBots()
	return c
}

// prepareBots calls Workload.Cast, and creates a next bot for every index that has none.
func (c *Crowd) prepareBots() {
	random := rand.New(rand.NewPCG(c.seed, uint64(len(c.nextBots))))
	for i, script := range c.workload.createScripts(len(c.nextBots), random) {
		b := &Bot{Rand: rand.New(rand.NewPCG(random.Uint64()+c.castCount, random.Uint64())), crowd: c, script: script}
		if part, ok := script.(mixedScript); ok {
			b.script, b.peerIndexes = part.Script, part.indexes
		}
		if c.nextBots[i] == nil {
			c.nextBots[i] = b
		}
	}
	c.castCount++
}

func (w *Workload) createScripts(count int, random *rand.Rand) []Script {
	scripts := w.Cast(count, random)
	if len(scripts) != count {
		panic(fmt.Sprintf("the Cast of workload %q gave %d scripts for %d bots", w.Name, len(scripts), count))
	}
	return scripts
}

// Join starts a new script at index, for a bot whose avatar is already in the world.
func (c *Crowd) Join(index int, avatar ecs.Ref, game *wire.Game, link Link) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.nextBots[index] == nil {
		c.prepareBots()
	}
	b := c.nextBots[index]
	b.self, b.Game, b.link, c.nextBots[index] = avatar, game, link, nil
	c.refs[index].Store(uint64(avatar))
	c.active[index].Store(b)
	c.wakeTimes[index].Store(0)
}

// pause suspends the script at index until resume is called.
func (c *Crowd) pause(index int) (resume func()) {
	b := c.active[index].Swap(nil)
	return func() { c.active[index].Store(b) }
}

func (c *Crowd) remove(index int) {
	c.active[index].Store(nil)
	c.refs[index].Store(0)
}

// Step runs the scripts that are due at now, for the indexes in [first, end).
func (c *Crowd) Step(first, end int, now time.Duration) {
	for i := first; i < end; i++ {
		due := time.Duration(c.wakeTimes[i].Load())
		if due > now {
			continue
		}
		if b := c.active[i].Load(); b != nil {
			from := due
			if now-due >= b.Interval() { // a delay under one tick is jitter, which must not accumulate
				from = now
			}
			c.wakeTimes[i].CompareAndSwap(int64(due), int64(from+min(b.script.Step(b), Forever))) // fails if Join has replaced the bot meanwhile
		}
	}
}
