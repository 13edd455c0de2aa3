// Package bot plays a game with many scripted clients, and reports what they saw.
// The same scripts drive a live server and the socket-free benchmark.
//
//   - Say what a bot does: [Script], [Bot], [Bot.Send].
//   - Give every bot the same script, or each a role: [Each], [Workload], [Mix].
//   - Play on a live server, with ramps, churn, storms and slow readers: [Run].
//     Package scenario reads its [Options] from a file.
//   - Evaluate the outcome: [Report], [Threshold]. Package page plots it.
//
// [Crowd], [Link] and [Audit] are for those who write a runner of their own.
package bot

import (
	"math/rand/v2"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/net/wire"
)

// A Workload is a named behaviour for a population of bots.
type Workload struct {
	Name string
	Doc  string
	// Cast returns a script for each of count bots. When new players replace those who left,
	// it is called again with the same random sequence, so that each new player gets a new
	// script for the same role.
	Cast func(count int, random *rand.Rand) []Script
	// HasHiddenLinks declares that the game pins entities, or has one-way relations or a
	// custom stealth rule. Clients cannot detect those, so the audit relaxes the affected
	// checks.
	HasHiddenLinks bool
	// Settings are the server's config overrides in a benchmark, each as key=value.
	Settings []string
}

// Each returns a workload in which every bot has its own copy of a script. What the
// script points to is shared, and bots may be stepped in parallel.
func Each[S any, P interface {
	*S
	Script
}](name, doc string, script S) Workload {
	return Workload{Name: name, Doc: doc, Cast: func(count int, _ *rand.Rand) []Script {
		scripts := make([]Script, count)
		for i := range scripts {
			own := script
			scripts[i] = P(&own)
		}
		return scripts
	}}
}

// A Script decides what one bot does.
type Script interface {
	// Step acts, and returns how long to wait before the next step. It must not
	// block, as thousands of bots share its goroutine.
	Step(b *Bot) (wait time.Duration)
}

// A ScriptFunc is a script with no state.
type ScriptFunc func(b *Bot) (wait time.Duration)

// Step implements Script.
func (f ScriptFunc) Step(b *Bot) time.Duration { return f(b) }

// Forever is the wait that a finished script returns. Its bot stays connected.
const Forever = 100_000 * time.Hour

// A Bot is one scripted player.
type Bot struct {
	Rand *rand.Rand // private to this bot, and derived from the run's seed
	Game *wire.Game // the server's description from the welcome message

	crowd       *Crowd
	script      Script
	link        Link
	self        ecs.Ref
	peerIndexes []int // in a mix, the indexes of the bots in the same share; otherwise nil
}

// Self returns the bot's avatar.
func (b *Bot) Self() ecs.Ref { return b.self }

// Position returns where the bot's avatar is.
func (b *Bot) Position() space.Point { return b.link.Position() }

// Anywhere returns a random point of the map.
func (b *Bot) Anywhere() space.Point {
	return space.Point{X: b.Rand.Int32N(b.Game.Width), Y: b.Rand.Int32N(b.Game.Height)}
}

// IsChecked reports whether the audit checks the bot's whole view. A camera must then ask for
// its corners to be echoed.
func (b *Bot) IsChecked() bool { return b.link.IsChecked() }

// Foe returns an enemy: an entity in view that has a Combat and is not on the bot's team. It
// returns 0 if MaxFoeAttempts attempts find none, or if the bot keeps no full replica.
func (b *Bot) Foe() ecs.Ref { return b.link.Foe(b.Rand) }

// Peers returns how many bots run this bot's workload, including itself.
func (b *Bot) Peers() int {
	if b.peerIndexes != nil {
		return len(b.peerIndexes)
	}
	return len(b.crowd.refs)
}

// Peer returns the avatar of the bot at index in the result of Workload.Cast, or 0 while that
// bot is not logged in. It changes when a new player replaces that bot.
func (b *Bot) Peer(index int) ecs.Ref {
	if b.peerIndexes != nil {
		index = b.peerIndexes[index]
	}
	return ecs.Ref(b.crowd.refs[index].Load())
}

// Interval returns the length of a tick.
func (b *Bot) Interval() time.Duration { return time.Second / time.Duration(b.Game.TickRate) }

// Send sends a command. It does not allocate if request points into the script.
func (b *Bot) Send[T any](command *ecs.Command[T], request *T) {
	b.link.Request(command.Name(), request)
}
