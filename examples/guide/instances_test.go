package guide

import (
	"errors"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems/instance"
	"github.com/throng-go/throng/throngtest"
)

type (
	Drill  struct{ Army ecs.Ref }
	Result struct{ Troops int32 }
)

var (
	drill  = ecs.NewCommand[Drill]("drill", ecs.PerSecond(5))
	result = instance.NewMessage[Result]("result")
)

func drills(w *ecs.World) {
	drill.HandleAt(w,
		func(_ ecs.Ref, request Drill) (ecs.Ref, error) { return request.Army, nil },
		func(from, unit ecs.Ref, _ Drill) error {
			army, isArmy := w.Get[Army](unit)
			if owner, ok := w.Get[components.Owner](unit); !ok || !isArmy || owner.Avatar() != from {
				return errors.New("that is not your army")
			}
			army.SetTroops(army.Troops() + 10)
			return nil
		})
}

func umpire(w *ecs.World) {
	instance.OnClose(w, func() {
		for _, army := range w.Each[Army]() {
			_ = result.SendHome(w, Result{army.Troops()}) // fails only in the main world
		}
	})
}

func TestAnArmyDrillsInACampAndComesHome(t *testing.T) {
	server := throngtest.NewServer(t,
		throng.Use("cameras", ecs.SetupFunc(giveCameras)),
		throng.Use("drills", ecs.SetupFunc(drills)),
		throng.Instance("camp", func() []throng.Option {
			return []throng.Option{throng.Use("drills", ecs.SetupFunc(drills)), throng.Use("umpire", ecs.SetupFunc(umpire))}
		}),
	)
	w, c := server.World, server.Join("")
	army, area := w.Spawn(components.At(space.Point{}), components.OwnedBy(c.Ref()), new(Army)), space.Circle{Center: p, Radius: 50}.Bounds()
	var results []Result
	result.Handle(w, func(_ ecs.Ref, r Result) { results = append(results, r) })

	camp, err := instance.Open(w, instance.Plan{Kind: "camp", Area: area, Projected: true, Lasts: time.Minute})
	if err == nil {
		err = instance.Lend(w, army, camp, area.Center())
	}

	expect.NoError(t, err)
	expect.Equal(t, [3]any{look(t, server, c, 200), c.Sees(army), w.Alive(army)}, [3]any{1, true, false})
	expect.NoError(t, c.Do(drill, Drill{army}))
	server.Run(time.Minute)
	expect.Equal(t, results, []Result{{10}})
	expect.Equal(t, server.Get[Army](army).Troops(), 10)
}
