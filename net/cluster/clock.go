package cluster

import (
	"fmt"
	"log/slog"
	"time"
)

// minInterruption is the shortest delay that counts as a pause of this process or an
// outage of NATS, rather than as scheduling noise.
const minInterruption = time.Second

// A timestamp is a reading of a [clock].
type timestamp struct {
	running   time.Duration // time in which this process was not paused
	reachable time.Duration // the part of that in which NATS answered
}

// A clock measures the timeouts between nodes. A peer's silence counts only while this
// process runs and NATS echoes its probes, so that a suspended process or a frozen NATS
// server is never taken for a dead peer.
type clock struct {
	log        *slog.Logger
	timeout    time.Duration
	now        timestamp
	observedAt time.Time
	echoAt     time.Duration // now.running at the last echo
	inOutage   bool

	interruption    string // describes the last one that was long enough for peers to time out
	interruptionEnd time.Duration
}

// advance must be called several times in each minInterruption.
func (c *clock) advance(wallTime time.Time) {
	elapsed := wallTime.Sub(c.observedAt)
	c.observedAt = wallTime
	if elapsed < minInterruption {
		c.now.running += elapsed
	} else {
		c.log.Warn("this process was paused, by a signal or for lack of CPU time", "duration", elapsed.Round(time.Millisecond))
		c.recordInterruption("this process was paused for %v", elapsed)
	}
	if outage := c.now.running - c.echoAt; outage > minInterruption {
		c.recordInterruption("this process could not reach NATS for %v", outage)
		if !c.inOutage {
			c.log.Warn("NATS does not answer; waiting for up to cluster.outage_limit")
		}
		c.inOutage = true
	}
}

// recordEcho records a probe that NATS has returned. Probes that were queued during an outage
// arrive together, so they add almost no reachable time.
func (c *clock) recordEcho() {
	elapsed := c.now.running - c.echoAt
	c.echoAt = c.now.running
	c.now.reachable += min(elapsed, 2*heartbeatInterval)
	if c.inOutage {
		c.log.Info("NATS answers again", "outage", elapsed.Round(time.Millisecond))
	}
	c.inOutage = false
}

func (c *clock) recordInterruption(format string, duration time.Duration) {
	if duration >= c.timeout/2 {
		c.interruption, c.interruptionEnd = fmt.Sprintf(format, duration.Round(100*time.Millisecond)), c.now.running
	}
}

// recentInterruption describes why peers may just have timed this process out, or is "".
func (c *clock) recentInterruption() string {
	if c.now.running-c.interruptionEnd > c.timeout {
		return ""
	}
	return c.interruption
}

// since returns how much of each kind of time has passed.
func (c *clock) since(start timestamp) timestamp {
	return timestamp{c.now.running - start.running, c.now.reachable - start.reachable}
}

// checkOutage returns an error if NATS has not answered for too much of the time since start.
func (c *clock) checkOutage(start timestamp, limit time.Duration) error {
	if elapsed := c.since(start); elapsed.running-elapsed.reachable > max(limit, c.timeout) {
		return fmt.Errorf("NATS was out of reach for longer than cluster.outage_limit, which is %v", limit)
	}
	return nil
}
