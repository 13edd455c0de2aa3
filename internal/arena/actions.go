package arena

import (
	"errors"
	"fmt"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/systems/instance"
)

// Act makes a unit perform an action, in whichever world holds it.
var Act = ecs.NewCommand[Action]("act", ecs.PerSecond(1000))

// Struck is the event of a strike.
var Struck = ecs.NewEvent[Strike]("struck", ecs.Normal)

// An Action is the payload of Act. Verb is one of
// walk, jump, strike, cloak, uncloak, die, breed, home, score, end, panic, hang,
// slow_ticks or delay_close.
type Action struct {
	Unit, Target ecs.Ref
	Verb         string
	At           space.Point
	Count        int // of units to breed, points to score, or milliseconds to hang or delay
}

// A Strike is the payload of Struck.
type Strike struct{ From, To ecs.Ref }

var scoreMessage = instance.NewMessage[scorePayload]("score")

type scorePayload struct{ Points int32 }

type actionSystem struct {
	world        *ecs.World
	shouldPanic  bool
	hangDuration time.Duration
	tickDelay    time.Duration
}

func (s *actionSystem) Setup(w *ecs.World) {
	s.world = w
	Act.HandleAt(w, func(_ ecs.Ref, action Action) (ecs.Ref, error) { return action.Unit, nil }, s.performAction)
}

func (s *actionSystem) Update(*ecs.World) {
	time.Sleep(s.hangDuration)
	for range s.tickDelay / time.Millisecond { // in steps, as a pause of the process would use up one long sleep
		time.Sleep(time.Millisecond)
	}
	if s.shouldPanic {
		panic("injected panic in an instance")
	}
	s.hangDuration = 0
}

func (s *actionSystem) performAction(from, ref ecs.Ref, action Action) error {
	w := s.world
	if owner, ok := w.Get[components.Owner](ref); !ok || owner.Avatar() != from {
		return errors.New("that is not your unit")
	}
	unit, _ := w.Get[Unit](ref)
	position, _ := w.Get[components.Position](ref)
	stealth, _ := w.Get[components.Stealth](ref)
	unit.SetOrders(unit.orders + 1)
	switch action.Verb {
	case "walk":
		position.March(action.At, 100)
	case "jump":
		position.Teleport(action.At)
	case "strike":
		return strikeTarget(w, from, ref, action.Target)
	case "cloak", "uncloak":
		stealth.SetCloaked(action.Verb == "cloak")
	case "die":
		w.Destroy(ref)
	case "breed":
		for range action.Count {
			unit.SetRival(spawnUnit(w, from, SpawnRequest{At: action.At}))
		}
	case "home":
		return instance.SendHome(w, ref, action.At)
	case "score":
		return scoreMessage.SendHome(w, scorePayload{int32(action.Count)})
	case "end":
		instance.End(w)
	case "panic":
		s.shouldPanic = w.Bounds().Min != (space.Point{})
		if !s.shouldPanic {
			return errors.New("only an instance can be made to panic")
		}
	case "hang":
		s.hangDuration = time.Duration(action.Count) * time.Millisecond
	case "slow_ticks":
		s.tickDelay = time.Duration(action.Count) * time.Millisecond
	case "delay_close":
		instance.OnClose(w, func() { time.Sleep(time.Duration(action.Count) * time.Millisecond) })
	default:
		return fmt.Errorf("no unit can %s", action.Verb)
	}
	return nil
}

func strikeTarget(w *ecs.World, player, ref, target ecs.Ref) error {
	victim, ok := w.Get[Unit](target)
	if !ok || !components.Sees(w, player, target) {
		return errors.New("you see no such unit")
	}
	victim.SetHP(victim.hp - 1)
	victim.SetRival(ref)
	victim.scars.Append(victim.hp)
	Struck.Emit(w, ecs.Around(target), Strike{ref, target})
	return nil
}
