// Package arena is the test game for instances and clusters. Clients can trigger all of its
// behaviour by commands, so a test needs no access to its worlds.
package arena

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/systems/instance"
)

//go:generate go tool attrgen

//attr:tags pack

// Secret is in every unit's server field.
const Secret = "for the server alone"

// Unit has a field for each audience.
//
//attr:component 920
type Unit struct {
	attr.Node
	hp     int32            `attr:"1"`
	secret string           `attr:"2,server"`
	orders int32            `attr:"3,owner"` // the number of actions it has performed
	rival  ecs.Ref          `attr:"4"`
	scars  attr.List[int32] `attr:"5,layer1"`
	cargo  []byte           `attr:"6,pack"`
	mood   int32            `attr:"7,transient"`
}

// The main world's commands. Spawn, Open and Query reply with the event Reported.
var (
	Spawn        = ecs.NewCommand[SpawnRequest]("raise", ecs.PerSecond(1000))
	Open         = ecs.NewCommand[instance.Plan]("open", ecs.PerSecond(1000))
	Close        = ecs.NewCommand[LendRequest]("close", ecs.PerSecond(1000))
	Lend         = ecs.NewCommand[LendRequest]("lend", ecs.PerSecond(1000))
	Query        = ecs.NewCommand[struct{}]("count", ecs.PerSecond(1000))
	ToggleCamera = ecs.NewCommand[struct{}]("morph", ecs.PerSecond(1000)) // switches the sender between camera and avatar
	Aim          = ecs.NewCommand[AimRequest]("aim", ecs.PerSecond(1000)) // sets the sender's camera from gameplay code
	Save         = ecs.NewCommand[struct{}]("save", ecs.PerSecond(1000), ecs.Durable)

	Reported = ecs.NewEvent[Status]("told", ecs.High)
)

// A SpawnRequest is the payload of Spawn, which creates a unit that the sender owns.
type SpawnRequest struct {
	At      space.Point
	Cloaked bool
	Cargo   int // bytes
}

// A LendRequest is the payload of Lend, and of Close, which uses only Instance.
type LendRequest struct {
	Unit, Instance ecs.Ref
	At             space.Point
}

// An AimRequest is the payload of Aim.
type AimRequest struct {
	Corners [4]space.Point
	Budget  int
	Pin     ecs.Ref
}

// A Status is the payload of Reported. It holds refs as plain numbers, since a ref to an entity
// outside the client's view would be sent as 0.
type Status struct {
	Made       uint64   // the new unit or instance
	Home, Away []uint64 // the units in the main world, and the lent ones, in ascending order
	Failures   []string // of the instances that have ended, or "" for each that closed
	Scores     []int32  // that instances have sent
}

// Game returns the arena. A player whose name starts with "camera" gets a Camera.
func Game() throng.Option {
	return throng.Game("arena",
		throng.Set("world.width=2000", "world.height=2000", "cluster.gateway_views=true"),
		throng.Use("stewards", new(controlSystem)),
		throng.Use("deeds", new(actionSystem)),
		throng.Instance("pit", func() []throng.Option { return []throng.Option{throng.Use("deeds", new(actionSystem))} }),
	)
}

type controlSystem struct {
	lentUnits map[uint64]bool
	status    Status
}

func spawnUnit(w *ecs.World, owner ecs.Ref, request SpawnRequest) ecs.Ref {
	stealth := new(components.Stealth)
	stealth.SetCloaked(request.Cloaked)
	cargo := make([]byte, request.Cargo)
	_, _ = rand.NewChaCha8([32]byte{}).Read(cargo) // so that it does not compress; this never fails
	return w.Spawn(&Unit{hp: 100, secret: Secret, mood: 7, cargo: cargo}, components.At(request.At), components.OwnedBy(owner), stealth)
}

func (s *controlSystem) Setup(w *ecs.World) {
	s.lentUnits = map[uint64]bool{}
	w.OnAdd(func(ref ecs.Ref, player *components.Player) {
		if strings.HasPrefix(player.Name, "camera") {
			_ = w.Add(ref, new(components.Camera))
		}
	})
	w.OnAdd(func(ref ecs.Ref, _ *Unit) { delete(s.lentUnits, uint64(ref)) })
	instance.OnLost(w, func(unit, _ ecs.Ref) { delete(s.lentUnits, uint64(unit)) })
	instance.OnEnd(w, func(_ ecs.Ref, err error) {
		s.status.Failures = append(s.status.Failures, "")
		if err != nil {
			s.status.Failures[len(s.status.Failures)-1] = err.Error()
		}
	})
	scoreMessage.Handle(w, func(_ ecs.Ref, t scorePayload) { s.status.Scores = append(s.status.Scores, t.Points) })
	Spawn.Handle(w, func(from ecs.Ref, request SpawnRequest) error {
		Reported.Emit(w, ecs.To(from), Status{Made: uint64(spawnUnit(w, from, request))})
		return nil
	})
	Open.Handle(w, func(from ecs.Ref, plan instance.Plan) error {
		opened, err := instance.Open(w, plan)
		Reported.Emit(w, ecs.To(from), Status{Made: uint64(opened)})
		return err
	})
	Close.Handle(w, func(_ ecs.Ref, request LendRequest) error {
		instance.Close(w, request.Instance)
		return nil
	})
	Lend.Handle(w, func(_ ecs.Ref, request LendRequest) error {
		err := instance.Lend(w, request.Unit, request.Instance, request.At)
		if err == nil {
			s.lentUnits[uint64(request.Unit)] = true
		}
		return err
	})
	Query.Handle(w, func(from ecs.Ref, _ struct{}) error {
		status := s.status
		for ref := range w.Each[Unit]() {
			status.Home = append(status.Home, uint64(ref))
		}
		slices.Sort(status.Home)
		status.Away = slices.Sorted(maps.Keys(s.lentUnits))
		Reported.Emit(w, ecs.To(from), status)
		return nil
	})
	Save.Handle(w, func(ecs.Ref, struct{}) error { return nil })
	handleCameras(w)
}

func handleCameras(w *ecs.World) {
	ToggleCamera.Handle(w, func(from ecs.Ref, _ struct{}) error {
		if w.Has[components.Camera](from) {
			return w.Add(from, components.At(w.Bounds().Center()))
		}
		return w.Add(from, new(components.Camera))
	})
	Aim.Handle(w, func(from ecs.Ref, request AimRequest) error {
		camera, ok := w.Get[components.Camera](from)
		shape, err := space.NewTrapezoid(request.Corners)
		if !ok || err != nil {
			return errors.New("that takes a camera and a shape")
		}
		view, _ := w.Get[components.ViewSet](from)
		camera.Look(shape)
		view.SetLimit(request.Budget)
		view.Pin(request.Pin)
		return nil
	})
}
