package instance_test

import (
	"fmt"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/arena"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems/instance"
)

func TestSees_InAnInstanceRefusesWhatItCannotKnow(t *testing.T) {
	var causes []string
	askAtClose := func(w *ecs.World) {
		instance.OnClose(w, func() {
			defer func() { causes = append(causes, fmt.Sprint(recover())) }()
			for unit, owner := range w.Each[components.Owner]() {
				components.Sees(w, owner.Avatar(), unit)
			}
		})
	}
	server, ada, _ := startServer(t, throng.Instance("asking", func() []throng.Option {
		return []throng.Option{throng.Use("asking", ecs.SetupFunc(askAtClose))}
	}))
	plan := pitPlan
	plan.Kind = "asking"
	instanceRef := ada.openInstance(plan)
	ada.spawnUnitIn(instanceRef)
	expect.NoError(t, ada.Do(arena.Close, arena.LendRequest{Instance: instanceRef}))
	server.Step()
	expect.Equal(t, len(causes), 1)
	expect.Contains(t, causes[0], "in an instance", "components.IsHidden")
}
