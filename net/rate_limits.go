package net

import "github.com/throng-go/throng/ecs"

// A throttledPlayer has logged out with commands that still count against a rate limit.
type throttledPlayer struct {
	sender ecs.Sender
	expiry ecs.Timer
}

// retainRateLimits keeps p's command rate limits until they expire, so that logging out does
// not reset them.
func (h *Hub) retainRateLimits(p *player) {
	remaining := p.sender.ThrottledUntil() - h.world.Now()
	if remaining <= 0 {
		return
	}
	id, sender := p.id, p.sender
	sender.Ref, sender.Seen = 0, nil
	h.throttled[id] = &throttledPlayer{sender, h.world.After(remaining, func() { delete(h.throttled, id) })}
}

func (h *Hub) takeRateLimits(playerID string) ecs.Sender {
	throttled := h.throttled[playerID]
	if throttled == nil {
		return ecs.Sender{}
	}
	throttled.expiry.Cancel()
	delete(h.throttled, playerID)
	return throttled.sender
}
