package cluster

import (
	"context"
	"fmt"
	"time"
)

// minClaimTime lets a world and its nodes reconnect to a NATS server that has just
// restarted, and lets two worlds that start together detect each other.
const minClaimTime = 3 * heartbeatInterval

// WorldOptions describe a world to its bus. The functions are called on one of the bus's
// goroutines, and must not wait or use the bus.
type WorldOptions struct {
	Game   string
	Schema Schema
	// Store identifies the world's store, or is "". Epoch rises each time that it is opened.
	Store string
	Epoch uint64
	// Joined is called for each node that joins.
	Joined func(Peer)
	// Overtaken is called once if another world takes the cluster.
	Overtaken func(cause error)
}

// A claim holds what a starting world has learned of its predecessors.
type claim struct {
	start timestamp
	// maxTerm is the highest term among them, if hasPredecessor.
	maxTerm        uint64
	hasPredecessor bool
	// hasTheirStore says that this world has opened the store of a predecessor, which is thus fenced.
	hasTheirStore bool
	// followedUntil is the reachable time up to which a node is known to follow another store's world.
	followedUntil time.Duration
}

func (c *claim) observe(other, self announcement, now timestamp) {
	if other.State == stateClaiming {
		return
	}
	c.hasPredecessor, c.maxTerm = true, max(c.maxTerm, other.Term)
	if self.succeeds(other) {
		c.hasTheirStore = true
	} else if other.State == stateFollowed {
		c.followedUntil = now.reachable + minClaimTime
	}
}

// ClaimLeadership makes this the cluster's world, and lets nodes join. It returns an error if
// the cluster has a running world that has not lost its store to this one. It waits for
// cluster.timeout if the cluster has a world that does not answer.
func (b *Bus) ClaimLeadership(ctx context.Context, options WorldOptions) error {
	b.startClaim(options)
	for {
		if decided, err := b.decideClaim(); decided {
			return err
		}
		if err := sleep(ctx, pumpInterval); err != nil {
			return err
		}
	}
}

func (b *Bus) startClaim(options WorldOptions) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	e := &b.election
	e.options, e.claim = options, &claim{start: b.clock.now}
	e.self = announcement{
		Version: Version, World: b.id, Name: processName(), State: stateClaiming,
		Store: options.Store, Epoch: options.Epoch, StartedAt: time.Now().UnixNano(),
	}
	b.announce()
}

func (b *Bus) decideClaim() (decided bool, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	e := &b.election
	mustWait, err := b.evaluateClaim()
	if err != nil {
		e.claim = nil
		return true, err
	}
	if mustWait {
		return false, nil
	}
	if e.claim.hasPredecessor || !e.hasNoWorld {
		// A frozen predecessor that has no nodes cannot tell its term, which is at most the time at which it started.
		e.self.Term = max(e.claim.maxTerm+1, uint64(time.Now().UnixMilli()))
	}
	e.self.State, e.claim = stateActive, nil
	b.subscribe(b.subject("join"), b.answerProbe)
	b.announce()
	return true, nil
}

func (b *Bus) evaluateClaim() (mustWait bool, err error) {
	const fix = "stop it, or choose another cluster.name"
	e := &b.election
	elapsed := b.clock.since(e.claim.start).reachable
	isTimedOut := elapsed > b.config.Timeout
	if e.versionRefusal != "" {
		return false, fmt.Errorf("the cluster %q has a world already, of another build: %s", b.config.Name, fix)
	}
	for _, other := range e.worlds {
		switch {
		case !b.isLive(other):
		case other.State == stateClaiming:
			mustWait = mustWait || other.compare(e.self) > 0
		case other.State != stateActive:
		case e.self.Store == "" || other.Store != e.self.Store:
			return false, fmt.Errorf("the cluster %q has a world already, %s, which does not share this one's store: %s", b.config.Name, other.Name, fix)
		case !e.self.succeeds(other.announcement) || other.Refuted == b.id:
			return false, fmt.Errorf("the cluster %q has a world already, %s, and this one has only a copy of its store: %s", b.config.Name, other.Name, fix)
		default: // its next write either halts it or refutes this claim
			mustWait = mustWait || !isTimedOut
		}
	}
	mayHaveFrozenWorld := !e.hasNoWorld && !e.claim.hasTheirStore && !isTimedOut
	mustWait = mustWait || mayHaveFrozenWorld || elapsed < minClaimTime || b.clock.now.reachable < e.claim.followedUntil
	return mustWait, b.clock.checkOutage(e.claim.start, b.config.OutageLimit)
}

// Challenger returns the id of a starting world that claims to have taken this world's
// store, or "". If a write that starts afterwards succeeds, pass the id to [Bus.Refute].
func (b *Bus) Challenger() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	e := &b.election
	for id, other := range e.worlds {
		if other.State == stateClaiming && b.isLive(other) && other.succeeds(e.self) && id != e.self.Refuted {
			return id
		}
	}
	return ""
}

// Refute tells a challenger that it has only a copy of this world's store.
func (b *Bus) Refute(challenger string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.election.self.Refuted = challenger
	b.announce()
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err()
}
