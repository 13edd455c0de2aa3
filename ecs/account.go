package ecs

import (
	"iter"
	"sync/atomic"
	"time"
)

// An Account holds the tick time charged to one system: its Update, command handlers, timers,
// hooks and job callbacks.
type Account struct {
	System string
	Last   time.Duration // in the last tick
	Total  time.Duration
}

// Sessions names the Account for tick time that belongs to no system, such as logins.
const Sessions = "(sessions)"

// A tickProfiler charges every part of a tick to exactly one Account. It reads the clock only
// when the account changes, so consecutive commands or timers of one system cost a single
// read.
type tickProfiler struct {
	accounts  []*Account              // the first is Sessions
	current   *Account                // nil between ticks
	published atomic.Pointer[Account] // copy of current, for other goroutines
	start     time.Time
	since     time.Duration // when current became current, as an offset from start
}

func (c *tickProfiler) addAccount(system string) *Account {
	c.accounts = append(c.accounts, &Account{System: system})
	return c.accounts[len(c.accounts)-1]
}

func (c *tickProfiler) startTick() {
	for _, account := range c.accounts {
		account.Last = 0
	}
	c.current, c.start, c.since = c.accounts[0], time.Now(), 0
	c.published.Store(c.current)
}

// chargeTime adds the elapsed time to the current account and makes next current. A nil next
// ends the tick.
func (c *tickProfiler) chargeTime(next *Account) {
	if c.current == nil || c.current == next {
		return
	}
	now := time.Since(c.start)
	c.current.Last += now - c.since
	c.current.Total += now - c.since
	c.current, c.since = next, now
	c.published.Store(next)
}

// setRunningSystem makes system the running one and charges time to it from now on. The empty
// string means no system.
func (w *World) setRunningSystem(system string) {
	w.running = system
	if w.profiler.current == nil || w.profiler.current.System == system {
		return
	}
	if s := w.switches[system]; s != nil {
		w.profiler.chargeTime(s.account)
	} else {
		w.profiler.chargeTime(w.profiler.accounts[0])
	}
}

// CurrentSystem returns the system that tick time is being charged to, or [Sessions] between
// ticks. Any goroutine may call it.
func (w Engine) CurrentSystem() string {
	if account := w.profiler.published.Load(); account != nil {
		return account.System
	}
	return Sessions
}

// Accounts yields the Account of [Sessions], and then each system's in running order.
func (w Engine) Accounts() iter.Seq[Account] {
	return func(yield func(Account) bool) {
		for _, account := range w.profiler.accounts {
			if !yield(*account) {
				return
			}
		}
	}
}
