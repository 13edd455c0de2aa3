package main

import (
	"time"

	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/net/bot"
)

var wanderers = bot.Each("wander", "bots walk to a random point every few seconds", wanderer{})

// A wanderer is one bot's script.
type wanderer struct{ goal space.Point }

// Step acts, and returns how long to wait before the next step.
func (s *wanderer) Step(b *bot.Bot) time.Duration {
	s.goal = b.Anywhere()
	b.Send(walk, &s.goal)
	return time.Second + b.Rand.N(4*time.Second)
}
