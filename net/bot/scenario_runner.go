package bot

import (
	"context"
	"math/rand/v2"
	"time"
)

// A scenarioRunner tracks the progress of a run's ramps, churn and storms.
type scenarioRunner struct {
	random         *rand.Rand
	last           time.Duration
	pendingLogouts float64 // logouts that are due but not yet made, with the fraction carried over
	churnOrder     []int   // bot indexes, in the order in which churn replaces them
	next           int
	churned        int
	startedStorms  map[int]bool
}

// advanceScenario applies the ramps, churn and storms that are due at now, the time since
// measuring began.
func (r *run) advanceScenario(now time.Duration) {
	d := &r.scenario
	r.resize(r.botCountAt(now))
	for d.pendingLogouts += float64(len(r.players)) * r.Churn / 100 * (now - d.last).Minutes(); d.pendingLogouts >= 1; d.pendingLogouts-- {
		r.replaceNextPlayer()
	}
	for i, storm := range r.Storms {
		if storm.At <= now && !d.startedStorms[i] {
			d.startedStorms[i] = true
			r.startStorm(storm)
		}
	}
	d.last = now
}

func (r *run) resize(size int) {
	for len(r.players) < size {
		r.startPlayer(r.newPlayer(len(r.players)))
	}
	for ; len(r.players) > size; r.players = r.players[:len(r.players)-1] {
		r.stopPlayer(r.players[len(r.players)-1])
	}
}

// replaceNextPlayer replaces the next player in churn order. It skips one who is still logging
// in, since otherwise a hung login would never reach its timeout.
func (r *run) replaceNextPlayer() {
	d := &r.scenario
	if d.churnOrder == nil {
		d.churnOrder = d.random.Perm(r.maxBotCount())
	}
	index := len(r.players)
	for ; index >= len(r.players); d.next = (d.next + 1) % len(d.churnOrder) {
		index = d.churnOrder[d.next]
	}
	if p := r.players[index]; !p.hasState(joining) {
		r.stopPlayer(p)
		r.startPlayer(r.newPlayer(index))
		d.churned++
	}
}

func (r *run) startStorm(storm Storm) {
	resumeAt := time.Now().Add(storm.Away)
	for _, index := range r.scenario.random.Perm(len(r.players))[:percentOf(len(r.players), storm.Percent)] {
		r.players[index].dropConnection(resumeAt)
	}
}

// startPlayer stores p at its index and starts its goroutine.
func (r *run) startPlayer(p *player) {
	if p.index == len(r.players) {
		r.players = append(r.players, nil)
	}
	ctx, cancel := context.WithCancel(r.playersCtx)
	r.players[p.index], p.cancel = p, cancel
	r.tasks.Go(func() { p.runSession(ctx) })
}

// stopPlayer logs p out, and keeps its counters in the run's totals.
func (r *run) stopPlayer(p *player) {
	p.cancel()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.state = stopped
	r.crowd.remove(p.index)
	r.stoppedCounts.add(p.reportedCounts())
}
