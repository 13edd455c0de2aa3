package ecs

import (
	"time"

	"github.com/throng-go/throng/ecs/attr"
)

//go:generate go tool attrgen

// A Sender holds one player's use of the commands' rate limits.
type Sender struct {
	Ref Ref
	// Seen is copied to the [Call] of the sender's next command.
	Seen      []Ref
	paidUntil []time.Duration // by handler: the game time up to which commands have used the allowance
}

// ThrottledUntil returns the game time from which the sender's past commands no longer
// count against any rate limit.
func (s *Sender) ThrottledUntil() (until time.Duration) {
	for _, paidUntil := range s.paidUntil {
		until = max(until, paidUntil)
	}
	return until
}

// rateLimits is on the avatar of a player who has used a command that is allowed less than
// once a second. It is saved, so that a restart does not renew the allowance.
//
//attr:component 11
//attr:private
type rateLimits struct {
	attr.Node `attr:"server"`
	paidUntil attr.Map[string, time.Duration] `attr:"1"` // by command
}

// allowCommand keeps one number for each player and command, where a rate.Limiter would
// be a lock and a cache miss in every command of the tick.
func (w *World) allowCommand(s *Sender, h *handler) bool {
	if h.index >= len(s.paidUntil) {
		s.paidUntil = append(s.paidUntil, make([]time.Duration, h.index+1-len(s.paidUntil))...)
	}
	now, paidUntil := w.Now(), s.paidUntil[h.index]
	var saved *rateLimits
	if h.cost > time.Second {
		saved = w.findRateLimits(s.Ref)
		savedUntil, _ := saved.paidUntil.Get(h.info.Name)
		paidUntil = max(paidUntil, savedUntil)
	}
	paidUntil = max(paidUntil, now) + h.cost
	if paidUntil > now+h.burst {
		return false
	}
	s.paidUntil[h.index] = paidUntil
	if saved != nil {
		saved.paidUntil.Set(h.info.Name, paidUntil)
	}
	return true
}

func (w *World) findRateLimits(avatar Ref) *rateLimits {
	limits, ok := w.Get[rateLimits](avatar)
	if !ok {
		limits = new(rateLimits)
		_ = w.Add(avatar, limits) // a sender without an avatar has nothing to save
	}
	return limits
}
