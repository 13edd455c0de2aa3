package siege

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/systems/camera"
	"github.com/throng-go/throng/systems/viewcommit"
)

// Spectators is the siege's workload. Each bot is a camera with about 1,000 armies
// in its trapezoid, and the first 720 also command armies. Nine in ten have a
// budget of 300 and the rest 1,000. At any time a fifth pan and a twentieth zoom.
var Spectators = bot.Workload{
	Name: "siege", Doc: "cameras pan and zoom over a battle, and 720 of them give orders",
	Cast:     func(count int, random *rand.Rand) []bot.Script { return createScripts(count, random, false) },
	Settings: []string{"systems.battlefields.enabled=false"},
}

// Skirmishers is the siege, but with every fourth camera over one of the 27
// battlefields. The first 80 over each command two armies there.
var Skirmishers = bot.Workload{
	Name: "battlefields", Doc: "the siege, with a quarter of the cameras over its 27 battlefields",
	Cast: func(count int, random *rand.Rand) []bot.Script {
		scripts := createScripts(count, random, false)
		for i, script := range scripts {
			s, skirmisherIndex := script.(*spectator), i/4
			s.isLord = i-skirmisherIndex < allianceCount*lordsPerAlliance
			if i%4 == 3 {
				s.front, s.isLord = uint8(1+skirmisherIndex%battlefieldCount), skirmisherIndex < battlefieldCount*allianceCount*battlefieldLordsPerAlliance
			}
		}
		return scripts
	},
}

// NineCells is what the same cameras would cost on a server that sends everything
// in the nine 100 m cells around each, in full detail.
var NineCells = bot.Workload{
	Name: "cells", Doc: "the siege's cameras are sent all nine grid cells around them, for comparison",
	Cast: func(count int, random *rand.Rand) []bot.Script { return createScripts(count, random, true) },
	Settings: []string{
		"systems.battlefields.enabled=false",
		"systems.camera.ground_size=3000", "systems.camera.budget=65536", "systems.camera.max_budget=65536",
		"systems.broadcast.events=1000000", "systems.broadcast.max_events=1000000", "systems.broadcast.entry_bytes_per_second=1000000000",
	},
}

const (
	stepInterval    = time.Second / 2
	maxCameraOffset = 35 * Metre // a camera's maximum distance from the field's centre, on each axis
)

// A spectator is one bot's script.
type spectator struct {
	isLord, nineCells bool
	started           bool
	front             uint8 // the battlefield that it watches, or 0

	x, y    float64 // from the middle of the field
	bearing float64
	size    float64
	budget  viewcommit.ViewSizeRequest
	look    camera.LookRequest

	// A motion is some steps of panning, of zooming out or in and back, or of idling.
	motionSteps, remainingSteps int
	panX, panY                  float64
	zoom                        float64 // the logarithm of the farthest scale
}

func createScripts(count int, random *rand.Rand, nineCells bool) []bot.Script {
	scripts := make([]bot.Script, count)
	for i := range scripts {
		scripts[i] = &spectator{
			isLord: i < allianceCount*lordsPerAlliance, nineCells: nineCells,
			x: randomInRange(random, -maxCameraOffset, maxCameraOffset), y: randomInRange(random, -maxCameraOffset, maxCameraOffset),
			bearing: randomInRange(random, 0, 2*math.Pi), size: randomInRange(random, 88*Metre, 96*Metre),
		}
	}
	return scripts
}

func randomInRange(random *rand.Rand, low, high float64) float64 {
	return low + (high-low)*random.Float64()
}

// Step implements bot.Script.
func (s *spectator) Step(b *bot.Bot) time.Duration {
	const stepsPerOrder, stepsPerBudgetChange = 10, 120
	if !s.started {
		return s.start(b)
	}
	if s.remainingSteps == 0 {
		s.startMotion(b.Rand)
	}
	s.remainingSteps--
	if s.panX != 0 || s.zoom != 0 {
		s.x, s.panX = advanceWithinBounds(s.x, s.panX)
		s.y, s.panY = advanceWithinBounds(s.y, s.panY)
		s.sendLook(b, math.Exp(s.zoom*math.Sin(math.Pi*float64(s.remainingSteps)/float64(s.motionSteps))))
	}
	if s.isLord && b.Rand.IntN(stepsPerOrder) == 0 {
		s.sendOrder(b)
	}
	if b.Rand.IntN(stepsPerBudgetChange) == 0 {
		s.chooseBudget(b)
	}
	return stepInterval
}

func (s *spectator) start(b *bot.Bot) time.Duration {
	s.started = true
	if s.isLord {
		b.Send(Enlist, &Enlistment{Battlefield: s.front, Temporary: true})
	}
	s.chooseBudget(b)
	s.sendLook(b, 1)
	return stepInterval + time.Duration(b.Rand.Int64N(int64(stepInterval/b.Interval())+1))*b.Interval() // staggers the bots
}

func (s *spectator) startMotion(random *rand.Rand) {
	const panProbability, zoomProbability, panStep = 0.2, 0.05, 5 * Metre
	s.motionSteps = 6 + random.IntN(9)
	s.remainingSteps, s.panX, s.panY, s.zoom = s.motionSteps, 0, 0, 0
	if roll := random.Float64(); roll < panProbability {
		sin, cos := math.Sincos(randomInRange(random, 0, 2*math.Pi))
		s.panX, s.panY = panStep*cos, panStep*sin
	} else if roll < panProbability+zoomProbability {
		s.zoom = randomInRange(random, math.Log(0.5), math.Log(4))
	}
}

// advanceWithinBounds adds step to position, first reversing step if the sum would exceed maxCameraOffset.
func advanceWithinBounds(position, step float64) (_, _ float64) {
	if math.Abs(position+step) > maxCameraOffset {
		step = -step
	}
	return position + step, step
}

func (s *spectator) chooseBudget(b *bot.Bot) {
	s.budget.Size = 300
	if b.Rand.IntN(10) == 0 {
		s.budget.Size = 1000
	}
	if !s.nineCells {
		b.Send(viewcommit.ViewSize, &s.budget)
	}
}

// unitView is the ground under a tilted camera, with an area of 1.
var unitView = [4][2]float64{{-0.45, -0.455}, {0.45, -0.455}, {0.65, 0.455}, {-0.65, 0.455}}

func (s *spectator) sendLook(b *bot.Bot, scale float64) {
	middle := frontArea(b.Game.Bounds(), s.front).Center()
	x, y := s.x+float64(middle.X), s.y+float64(middle.Y)
	sin, cos := math.Sincos(s.bearing)
	for i, corner := range unitView {
		across, along := corner[0]*s.size*scale, corner[1]*s.size*scale
		s.look.Corners[i] = [2]float64{x + across*cos - along*sin, y + across*sin + along*cos}
	}
	if s.nineCells {
		const cell = 100 * Metre
		left, top := (math.Floor(x/cell)-1)*cell, (math.Floor(y/cell)-1)*cell
		s.look.Corners = [4][2]float64{{left, top}, {left + 3*cell, top}, {left + 3*cell, top + 3*cell}, {left, top + 3*cell}}
	}
	s.look.Echo = b.IsChecked()
	b.Send(camera.Look, &s.look)
}

func (s *spectator) sendOrder(b *bot.Bot) {
	const retreatProbability, attackProbability = 0.03, 0.4
	army, roll := uint8(b.Rand.IntN(armiesPerLordOn(s.front))), b.Rand.Float64()
	if roll < retreatProbability {
		b.Send(Retreat, &RetreatOrder{army})
	} else if foe := b.Foe(); foe != 0 && roll < retreatProbability+attackProbability {
		b.Send(Attack, &AttackOrder{army, foe})
	} else {
		b.Send(March, &MarchOrder{Army: army, To: randomPoint(b.Rand, frontArea(b.Game.Bounds(), s.front))})
	}
}
