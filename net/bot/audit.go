package bot

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
)

// An Audit checks that a server follows its view rules, using only what its clients received.
// Its methods are safe for concurrent use.
//
// Clients call Observe after each frame. Twice a second, at the same tick for all, each
// client's state is copied into a round. CheckRounds evaluates the rounds in tick order, and
// compares each client's view with the positions that the others reported. The server may lag
// behind most rules for some ticks, so a mismatch starts as a pendingViolation, and is counted
// once if it outlasts its rule's tolerance. A change of the rules discards all unchecked
// rounds and pending violations.
type Audit struct {
	rules          wire.ViewRules
	camera         wire.CameraRules
	tickRate       int64
	period         int64
	hasHiddenLinks bool
	epoch          atomic.Pointer[rulesEpoch]

	mutex                   sync.Mutex
	rounds                  map[int64]*round
	maxObservations         int   // the most observations in any round so far, used to preallocate
	latestTick, checkedTick int64 // the last tick that was observed, and the last that was checked
	violations              int
	examples                []string

	checkMutex sync.Mutex
	pending    map[pendingViolation]int64 // the tick at which each was first seen
}

// A pendingViolation is a mismatch that becomes a violation if it outlasts its rule's
// tolerance.
type pendingViolation struct {
	rule          string
	viewer, other ecs.Ref
}

// NewAudit returns an audit for one game.
func NewAudit(game *wire.Game, workload Workload) *Audit {
	a := &Audit{
		rules: game.View, camera: game.Camera, tickRate: int64(game.TickRate), period: max(1, int64(game.TickRate)/2),
		hasHiddenLinks: workload.HasHiddenLinks, rounds: map[int64]*round{},
	}
	a.epoch.Store(&rulesEpoch{view: game.View})
	return a
}

// A rulesEpoch holds the server's view rules and the tick since which they apply.
type rulesEpoch struct {
	since int64
	view  wire.ViewRules
}

// syncRules adopts r's rules if they are newer, discards the rounds recorded under the old
// ones, and returns the current epoch.
func (a *Audit) syncRules(r *client.Replica) *rulesEpoch {
	if r.RulesTick > a.epoch.Load().since {
		a.checkMutex.Lock()
		defer a.checkMutex.Unlock()
		a.mutex.Lock()
		defer a.mutex.Unlock()
		if game := &r.Welcome.Game; r.RulesTick > a.epoch.Load().since {
			a.rules, a.camera, a.pending, a.checkedTick = game.View, game.Camera, nil, max(a.checkedTick, r.RulesTick)
			clear(a.rounds)
			a.epoch.Store(&rulesEpoch{r.RulesTick, game.View})
		}
	}
	return a.epoch.Load()
}

// Observe records the state of r, a full replica that is up to date at tick.
func (a *Audit) Observe(r *client.Replica, tick int64) {
	self, epoch := r.Self(), a.syncRules(r)
	if self == nil || tick < epoch.since {
		return
	}
	maxEntities, isCamera := readBudget(self)
	if !isCamera {
		maxEntities = max(epoch.view.HardCap, 1)
	}
	if len(r.Entities) > maxEntities {
		a.RecordViolation(fmt.Errorf("tick %d: %d was sent %d entities, over its hard cap or budget of %d", tick, self.Ref, len(r.Entities), maxEntities))
	}
	if tick%a.period != 0 || !isCamera && (!self.OnMap || !epoch.view.Active) {
		return
	}
	c := newChecker(r, tick)
	a.record(tick, func(r *round) {
		if c.camera != nil {
			r.cameras = append(r.cameras, c)
		} else {
			r.avatars[c.ref], r.observations = c, append(r.observations, c.observation)
		}
	})
}

// observeAvatar is Observe for a client that tracks only its own avatar. The avatar has only
// moved along path since last was recorded.
func (a *Audit) observeAvatar(last observation, path space.Segment, tick int64) {
	if epoch := a.epoch.Load(); tick%a.period == 0 && tick >= epoch.since && epoch.view.Active {
		last.point = path.At(tick, int(a.tickRate))
		a.record(tick, func(r *round) { r.observations = append(r.observations, last) })
	}
}

// record calls add with the round for tick, creating it if necessary. While maxRounds are
// waiting to be checked, new rounds are skipped to bound memory.
func (a *Audit) record(tick int64, add func(*round)) {
	const maxRounds = 8
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.latestTick = max(a.latestTick, tick)
	if a.rounds[tick] == nil && tick > a.checkedTick && len(a.rounds) < maxRounds {
		a.rounds[tick] = &round{Audit: a, tick: tick, observations: make([]observation, 0, a.maxObservations), avatars: map[ecs.Ref]*checker{}}
	}
	if r := a.rounds[tick]; r != nil {
		add(r)
	}
}

// RecordViolation counts one violation, and keeps the first few errors as examples.
func (a *Audit) RecordViolation(err error) {
	const maxExamples = 10
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.violations++
	if len(a.examples) < maxExamples {
		a.examples = append(a.examples, err.Error())
	}
}

// Violations returns the number of violations, and the messages of the first few.
func (a *Audit) Violations() (count int, examples []string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.violations, slices.Clone(a.examples)
}

// CheckRounds evaluates the recorded rounds, except those within graceTicks of the latest
// observed tick, which slower clients may not have reached.
func (a *Audit) CheckRounds(graceTicks int64) {
	a.checkMutex.Lock()
	defer a.checkMutex.Unlock()
	a.mutex.Lock()
	upTo := a.latestTick - graceTicks
	a.mutex.Unlock()
	for r := a.nextRound(upTo); r != nil; r = a.nextRound(upTo) {
		r.check()
		a.pending = r.nextPending
	}
}

func (a *Audit) nextRound(upTo int64) *round {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	ticks := slices.Sorted(maps.Keys(a.rounds))
	if len(ticks) == 0 || ticks[0] > upTo {
		return nil
	}
	r := a.rounds[ticks[0]]
	if r.tick != a.checkedTick+a.period {
		a.pending = nil // a round was skipped, in which they may have been resolved
	}
	a.checkedTick, a.maxObservations = r.tick, max(a.maxObservations, len(r.observations))
	delete(a.rounds, r.tick)
	return r
}
