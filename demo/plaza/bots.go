package plaza

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/net/bot"
)

// The plaza's workloads. In both, 1% of the bots (at most 60) keep stalls, 30%
// are in teams of two to five, and each has three friends on average.
var (
	Strollers = bot.Workload{
		Name: "plaza", Doc: "bots walk to random points without pause",
		Cast: func(count int, random *rand.Rand) []bot.Script {
			return createScripts(count, random, (*visitor).walkRandomly)
		},
	}
	Steerers = bot.Workload{
		Name: "steer", Doc: "the same, but each bot sends a new heading every tick",
		Cast: func(count int, random *rand.Rand) []bot.Script {
			return createScripts(count, random, (*visitor).steerRandomly)
		},
	}
)

// A visitor is one bot's script. It moves continuously, and joins its team and befriends
// its peers as they log in.
type visitor struct {
	move                            func(*visitor, *bot.Bot) time.Duration
	untilMove, untilRelationsUpdate time.Duration
	goal                            space.Point
	heading                         Heading

	mustFormTeam     bool // it is a captain that has not sent FormTeam yet
	captain          *peer
	captainWaitCount int // calls of updateRelations since a new captain appeared
	friends          []peer
}

// A peer is another bot's role, with the avatar that had the role when the visitor last
// acted on it. Under churn, a role passes to a new avatar.
type peer struct {
	index      int
	lastAvatar ecs.Ref
}

func (p peer) isNew(b *bot.Bot) bool { return b.Peer(p.index) != 0 && b.Peer(p.index) != p.lastAvatar }

func createScripts(count int, random *rand.Rand, move func(*visitor, *bot.Bot) time.Duration) []bot.Script {
	visitors, scripts := make([]visitor, count), make([]bot.Script, count)
	for i := range visitors {
		visitors[i].move, scripts[i] = move, &visitors[i]
	}
	for _, i := range random.Perm(count)[:min(count/100, 60)] {
		visitors[i].move = (*visitor).openStall
	}
	for members := random.Perm(count)[:count*3/10]; len(members) >= 2; {
		size := min(2+random.IntN(maxTeamSize-1), len(members))
		visitors[members[0]].mustFormTeam = true
		for _, i := range members[1:size] {
			visitors[i].captain = &peer{index: members[0]}
		}
		members = members[size:]
	}
	for pairs := min(count*3/2, count*(count-1)/2); pairs > 0; {
		if a, b := random.IntN(count), random.IntN(count); a != b && !slices.Contains(visitors[a].friends, peer{index: b}) {
			visitors[a].friends, visitors[b].friends = append(visitors[a].friends, peer{index: b}), append(visitors[b].friends, peer{index: a})
			pairs--
		}
	}
	return scripts
}

// Step implements bot.Script.
func (v *visitor) Step(b *bot.Bot) time.Duration {
	if v.untilMove <= 0 {
		v.untilMove = v.move(v, b)
	}
	if v.untilRelationsUpdate <= 0 {
		v.untilRelationsUpdate = time.Second / 2
		if v.updateRelations(b) {
			v.untilRelationsUpdate = 10 * time.Second
		}
	}
	wait := min(v.untilMove, v.untilRelationsUpdate)
	v.untilMove, v.untilRelationsUpdate = v.untilMove-wait, v.untilRelationsUpdate-wait
	return wait
}

// updateRelations takes one step towards joining a team and befriending peers, and reports
// whether both are complete.
func (v *visitor) updateRelations(b *bot.Bot) bool {
	if v.mustFormTeam {
		b.Send(FormTeam, &None{})
		v.mustFormTeam = false
	}
	// Different players' commands are unordered, so wait for the captain's FormTeam to run
	// first.
	if c := v.captain; c != nil && c.isNew(b) {
		v.captainWaitCount++
		if v.captainWaitCount > 2 {
			if c.lastAvatar != 0 {
				b.Send(LeaveTeam, &None{})
			}
			c.lastAvatar, v.captainWaitCount = b.Peer(c.index), 0
			b.Send(JoinTeam, &Target{Ref: c.lastAvatar})
		}
	}
	if i := slices.IndexFunc(v.friends, func(friend peer) bool { return friend.isNew(b) }); i >= 0 {
		v.friends[i].lastAvatar = b.Peer(v.friends[i].index)
		b.Send(Befriend, &Target{Ref: v.friends[i].lastAvatar})
	}
	isPending := func(p peer) bool { return p.lastAvatar == 0 || p.isNew(b) }
	return (v.captain == nil || !isPending(*v.captain)) && !slices.ContainsFunc(v.friends, isPending)
}

var signs = []string{"Fine wares", "Bargains", "Odds and ends", "All must go", "Curios", "Sundries"}

func (*visitor) openStall(b *bot.Bot) time.Duration {
	b.Send(OpenStall, &Opening{Sign: signs[b.Rand.IntN(len(signs))], Price: 2 + b.Rand.Uint32N(8)})
	return bot.Forever
}

// walkRandomly walks to a new random point, and returns the delay until the next call: the
// last tick of the walk, so that the bot never stops.
func (v *visitor) walkRandomly(b *bot.Bot) time.Duration {
	v.goal = b.Anywhere()
	b.Send(Walk, &v.goal)
	seconds := space.Segment{From: b.Position(), To: v.goal}.Length() / walkSpeed
	return max(time.Duration(seconds*float64(time.Second)).Truncate(b.Interval()), b.Interval())
}

// steerRandomly heads for random points like walkRandomly, but adds jitter so that every
// heading differs from the last.
func (v *visitor) steerRandomly(b *bot.Bot) time.Duration {
	const arrivalRadius, maxJitter = 2 * walkSpeed / 10, 0.3
	here := b.Position()
	if v.goal == (space.Point{}) || here.DistanceSquared(v.goal) < arrivalRadius*arrivalRadius {
		v.goal = b.Anywhere()
	}
	bearing := math.Atan2(float64(v.goal.Y-here.Y), float64(v.goal.X-here.X))
	v.heading.Radians = float32(bearing + maxJitter*(2*b.Rand.Float64()-1))
	b.Send(Steer, &v.heading)
	return b.Interval()
}
