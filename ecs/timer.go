package ecs

import (
	"math/rand/v2"
	"slices"
	"time"
)

// A Timer is a handle to a callback that runs in a later tick, after that tick's commands and
// before its systems. The zero value is an expired timer.
type Timer struct {
	node   *timerNode
	serial uint64
}

// After runs do once, in the first tick that is at least d from this one.
func (w *World) After(d time.Duration, do func()) Timer {
	return w.startTimer(timerNode{callback: do}, d, 0)
}

// Every runs do in the first tick that reaches each multiple of period from now, and
// at most once in a tick.
func (w *World) Every(period time.Duration, do func()) Timer {
	return w.startTimer(timerNode{callback: do}, period, max(period, w.Interval()))
}

// Pending reports whether the timer has yet to run, or repeats.
func (t Timer) Pending() bool {
	a := t.node
	return a != nil && a.serial == t.serial && !a.isCanceled && (a.slot == 0 || a.world.RefAt(a.slot) != 0)
}

// Cancel ends the timer, even if it is due in this tick, and reports whether it
// was pending.
func (t Timer) Cancel() bool {
	if !t.Pending() {
		return false
	}
	t.node.world.mustBeSerial("cancel a timer")
	t.node.world.timers.cancel(t.node)
	return true
}

// A Phase is a kind of parallel timer. Those of one kind that are due together
// run as one [World.Parallel] phase, after the tick's serial timers. An entity's timers
// end when it is destroyed.
type Phase struct {
	world  *World
	system string
	run    func()
	due    []Timer
	refs   []Ref
}

type taskResult[R any] struct {
	value    R
	returned bool
}

// NewPhase declares a kind of parallel timer. Call it from Setup. Phases run in
// the order in which they were declared. apply is not called for a timer that an
// earlier apply has cancelled, as by destroying its entity.
func NewPhase[R any](w *World, task func(Ref, *rand.Rand) R, apply func(Ref, R)) *Phase {
	p := &Phase{world: w, system: w.running}
	var results []taskResult[R]
	recoveringTask := func(ref Ref, random *rand.Rand) taskResult[R] {
		defer w.Engine().RecoverReadOnly("a parallel timer's task")
		return taskResult[R]{task(ref, random), true}
	}
	p.run = func() {
		results = w.runTasks(p.refs, results, recoveringTask)
		for i, timer := range p.due {
			if timer.fire() && results[i].returned {
				w.Engine().RunTransaction("a parallel timer", func() { apply(p.refs[i], results[i].value) })
			}
		}
		clear(results)
	}
	w.timers.phases = append(w.timers.phases, p)
	return p
}

// After runs the phase's task for an entity once, at least d from now.
func (p *Phase) After(ref Ref, d time.Duration) Timer { return p.startTimer(ref, d, 0) }

// Every runs the phase's task for an entity after first, and then every period. Vary first
// between entities to spread their work over the ticks.
func (p *Phase) Every(ref Ref, first, period time.Duration) Timer {
	return p.startTimer(ref, first, max(period, p.world.Interval()))
}

func (p *Phase) startTimer(ref Ref, first, period time.Duration) Timer {
	slot := p.world.ownSlot(ref)
	if slot == 0 {
		return Timer{}
	}
	return p.world.startTimer(timerNode{phase: p, slot: slot}, first, period)
}

// ticksToReach rounds up, so that no timer runs early.
func (w *World) ticksToReach(d time.Duration) int64 {
	// An Interval is rounded down, so at 30 Hz a second is a few nanoseconds over 30 of them.
	seconds, rate := int64(d/time.Second), int64(w.TickRate())
	return max(1, seconds*rate+(int64(d%time.Second)*rate+int64(time.Second)-1)/int64(time.Second))
}

// fire reports whether a due timer is still pending, and releases it unless it repeats.
func (t Timer) fire() bool {
	if !t.Pending() {
		return false
	}
	if t.node.period == 0 {
		t.Cancel()
	}
	return true
}

func (w *World) runTimers() {
	for _, timer := range w.timers.takeDue(w.tick) {
		if len(w.disabledSwitches) > 0 && timer.Pending() && w.postponeIfPaused(timer) {
			continue
		}
		if a := *timer.node; timer.Pending() && a.phase != nil {
			a.phase.due = append(a.phase.due, timer)
		} else if timer.fire() {
			w.setRunningSystem(a.system)
			w.Engine().RunTransaction("a timer", a.callback)
		}
	}
	for _, p := range w.timers.phases {
		p.due, p.refs = slices.DeleteFunc(p.due, func(t Timer) bool { return !t.Pending() }), p.refs[:0]
		for _, timer := range p.due {
			p.refs = append(p.refs, w.RefAt(timer.node.slot))
		}
		if len(p.due) > 0 {
			w.setRunningSystem(p.system)
			p.run()
		}
		p.due = p.due[:0]
	}
	w.running = ""
}
