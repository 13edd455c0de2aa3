package simulation

import (
	"errors"
	"maps"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/systems/instance"
)

// actCommand makes any pawn perform an action, in whichever world it is.
var actCommand = ecs.NewCommand[action]("act", ecs.PerSecond(1000))

// An action has a random value for every parameter that any action kind may need. Verb is the
// kind's name.
type action struct {
	Verb                           string
	Unit, Target, Player, Instance ecs.Ref
	At                             space.Point
	Number                         int32 // from 0 to 999
}

var (
	struckEvent     = ecs.NewEvent[strikePayload]("struck", ecs.Normal)
	backgroundEvent = ecs.NewEvent[struct{}]("rumour", ecs.Low) // concerns no player, so each one counts against the event budget
)

type strikePayload struct {
	From, To ecs.Ref
	Patron   ecs.FarRef
}

// actionSystem performs actions, in the main world and in each instance.
type actionSystem struct {
	*game
	w             *ecs.World
	instanceFault *instanceFaultSystem // nil in the main world

	spawned  map[ecs.Ref]bool // pawns spawned here; they do not trade, since a failed instance destroys them
	injector *panicInjector
}

var errNotApplicable = errors.New("this pawn cannot do that here")

// An actionKind is one thing that a pawn can do. do returns errNotApplicable, or another
// refusal, if it has no effect.
type actionKind struct {
	name   string // as the summary counts it
	weight int
	do     func(*actionSystem, *Pawn, action) error
}

var actionKinds = []actionKind{
	{"walks", 14, withPosition(func(p *components.Position, d action) { p.Walk(d.At, d.Number/2) })},
	{"marches", 5, withPosition(func(p *components.Position, d action) { p.March(d.At, d.Number/2) })},
	{"teleports", 6, withPosition(func(p *components.Position, d action) { p.Teleport(d.At) })},
	{"layer changes", 1, withPosition(func(p *components.Position, d action) { p.On(components.Layers(d.Number % 8)) })},
	{"team changes", 6, toggleComponent(func(d action) *components.Team { return components.CaptainOf(ecs.Ref(1+d.Number%5/2), d.Number%2*8) })},
	{"owner changes", 6, toggleComponent(func(d action) *components.Owner { return components.OwnedBy(d.Player) })},
	{"stealth changes", 7, toggleComponent(func(d action) *components.Stealth {
		stealth := new(components.Stealth)
		stealth.SetCloaked(d.Number%2 == 0)
		return stealth
	})},
	{"detector changes", 2, toggleComponent(func(d action) *components.Detector { return components.Detecting(d.Number / 4) })},
	{"bond changes", 3, toggleComponent(func(d action) *components.Relations {
		relations := new(components.Relations)
		relations.Add(d.Target, components.Friend)
		return relations
	})},
	{"stall changes", 1, toggleComponent(func(action) *components.Vendor { return new(components.Vendor) })},
	{"edits", 12, func(s *actionSystem, pawn *Pawn, d action) error { pawn.randomizeTexts(d.Unit, s.w.Rand()); return nil }},
	{"strikes", 8, (*actionSystem).strike},
	{"payments", 8, (*actionSystem).pay},
	{"morphs", 2, (*actionSystem).togglePosition},
	{"births", 2, (*actionSystem).spawnChild},
	{"deaths", 1, (*actionSystem).destroyPawn},
	{"crossings", 12, (*actionSystem).migrate},
	{"cave-ins", 1, (*actionSystem).failInstance},
}

func (s *actionSystem) Setup(w *ecs.World) {
	s.w, s.spawned = w, map[ecs.Ref]bool{}
	w.OnAdd(func(ref ecs.Ref, _ *Pawn) { s.pawnWorlds.Store(ref, w) })
	randomizeTerrain(w, w.Rand())
	s.injector = newPanicInjector(s)
	actCommand.HandleAt(w, func(_ ecs.Ref, d action) (ecs.Ref, error) { return d.Unit, nil }, func(_, unit ecs.Ref, d action) error {
		s.restoreStateOnRollback()
		pawn, _ := w.Get[Pawn](unit)
		err := errNotApplicable
		for _, kind := range actionKinds {
			if kind.name == d.Verb {
				err = kind.do(s, pawn, d)
			}
		}
		s.injector.maybePanic("handlers", 25)
		if err == nil {
			s.counters.increment(d.Verb)
		}
		return err
	})
}

// restoreStateOnRollback makes a rollback also restore the simulation's bookkeeping, which is
// outside the world.
func (s *actionSystem) restoreStateOnRollback() {
	spawned := maps.Clone(s.spawned)
	if s.instanceFault != nil {
		departed := s.instanceFault.departed
		s.w.OnRollback(func() { s.spawned, s.instanceFault.departed = spawned, departed })
		return
	}
	offline, lent := maps.Clone(s.offlineBalances), maps.Clone(s.lent)
	s.w.OnRollback(func() { s.spawned, s.offlineBalances, s.lent = spawned, offline, lent })
}

func withPosition(do func(*components.Position, action)) func(*actionSystem, *Pawn, action) error {
	return func(s *actionSystem, _ *Pawn, d action) error {
		position, ok := s.w.Get[components.Position](d.Unit)
		if !ok {
			return errNotApplicable
		}
		do(position, d)
		return nil
	}
}

// toggleComponent returns an action that adds a new T or, one time in three, removes the
// existing one.
func toggleComponent[T any](create func(action) *T) func(*actionSystem, *Pawn, action) error {
	return func(s *actionSystem, _ *Pawn, d action) error {
		if d.Number%3 == 0 && s.w.Remove[T](d.Unit) {
			return nil
		}
		return s.w.Add(d.Unit, create(d))
	}
}

func (s *actionSystem) strike(pawn *Pawn, d action) error {
	const maxGrudges = 4
	if pawn.grudges.Len() == maxGrudges {
		pawn.grudges.Clear()
	}
	pawn.SetRival(d.Target)
	pawn.grudges.Set(d.Target, d.Number)
	if view, ok := s.w.Get[components.ViewSet](d.Unit); ok && d.Number%4 == 0 {
		view.Pin(d.Target)
	} else if ok {
		view.Unpin(d.Target)
	}
	struckEvent.Emit(s.w, ecs.Around(d.Unit), strikePayload{d.Unit, d.Target, ecs.FarRef(d.Player)})
	return nil
}

func (s *actionSystem) pay(_ *Pawn, d action) error {
	if s.instanceFault == nil {
		return pay(s.w, d)
	}
	for d.Target = range s.w.Each[Pawn]() { // the requested target is seldom in this instance
		if d.Target != d.Unit && !s.spawned[d.Target] && !s.spawned[d.Unit] {
			return pay(s.w, d)
		}
	}
	return errNotApplicable
}

// togglePosition turns an avatar into a camera, takes a unit off the map, or reverses either.
func (s *actionSystem) togglePosition(_ *Pawn, d action) error {
	switch {
	case !s.w.Has[components.Position](d.Unit):
		return s.w.Add(d.Unit, components.At(d.At))
	case s.w.Has[components.Player](d.Unit):
		return s.w.Add(d.Unit, new(components.Camera))
	}
	s.w.Remove[components.Position](d.Unit)
	return nil
}

func (s *actionSystem) spawnChild(_ *Pawn, d action) error {
	child := s.w.Spawn(components.At(d.At), components.OwnedBy(d.Player))
	s.spawned[child] = true
	return s.w.Add(child, s.newPawn(s.w, child))
}

func (s *actionSystem) destroyPawn(pawn *Pawn, d action) error {
	if s.instanceFault != nil {
		s.coinsAtDeath.Store(d.Unit, pawn.coins)
		s.instanceFault.departed = append(s.instanceFault.departed, d.Unit)
	}
	if s.w.Has[components.Player](d.Unit) && d.Number%2 == 0 {
		components.Kick(s.w, d.Unit, "out")
	} else {
		s.w.Destroy(d.Unit)
	}
	return nil
}

func (s *actionSystem) migrate(_ *Pawn, d action) error {
	if s.instanceFault == nil {
		err := instance.Lend(s.w, d.Unit, d.Instance, d.At)
		if err == nil {
			s.lent[d.Unit] = true
		}
		return err
	}
	delete(s.spawned, d.Unit)
	s.instanceFault.departed = append(s.instanceFault.departed, d.Unit)
	return instance.SendHome(s.w, d.Unit, d.At)
}

func (s *actionSystem) failInstance(*Pawn, action) error {
	if s.instanceFault == nil || s.isStopping.Load() {
		return errNotApplicable
	}
	s.instanceFault.shouldPanic = true
	return nil
}
