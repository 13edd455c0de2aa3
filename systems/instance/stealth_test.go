package instance_test

import (
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/arena"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems/instance"
)

// withStealthHook declares the instance kind "spotlight", which calls do for each arriving unit
// with a Stealth.
func withStealthHook(do func(*ecs.World, ecs.Ref, *components.Stealth)) throng.Option {
	return throng.Instance("spotlight", func() []throng.Option {
		return []throng.Option{throng.Use("lamp", ecs.SetupFunc(func(w *ecs.World) {
			w.OnAdd(func(ref ecs.Ref, stealth *components.Stealth) { do(w, ref, stealth) })
		}))}
	})
}

func TestStealth_UnitThatReturnsWithoutStealthIsVisibleAtOnce(t *testing.T) {
	server, ada, _ := startServer(t, withStealthHook(func(w *ecs.World, ref ecs.Ref, _ *components.Stealth) {
		w.After(0, func() { w.Remove[components.Stealth](ref) })
	}))
	w, instanceRef, bob := server.World, ada.openInstance(instance.Plan{Kind: "spotlight", Area: pitPlan.Area}), server.JoinAt(outside)[0]
	var hiddenUnits []ecs.Ref
	for range 20 {
		hidden := w.Spawn(components.At(outside), components.Cloaked())
		server.Add(w.Spawn(components.At(outside)), new(arena.Unit)).SetRival(hidden) // so that it is not forgotten
		hiddenUnits = append(hiddenUnits, hidden)
	}
	server.Step()
	for _, hidden := range hiddenUnits {
		expect.NoError(t, instance.Lend(w, hidden, instanceRef, middle))
	}
	server.Run(time.Second)
	instance.Close(w, instanceRef)
	server.Step()
	for _, hidden := range hiddenUnits {
		expect.True(t, bob.Sees(hidden) && components.Sees(w, bob.Ref(), hidden), "%d is still hidden", hidden)
	}
}

func TestStealth_UnitThatUncloaksWhenLentLeavesNoVeilOnItsSlot(t *testing.T) {
	server, ada, _ := startServer(t, withStealthHook(func(_ *ecs.World, _ ecs.Ref, stealth *components.Stealth) { stealth.SetCloaked(false) }))
	w, instanceRef := server.World, ada.openInstance(instance.Plan{Kind: "spotlight", Area: pitPlan.Area, Projected: true})
	hidden := w.Spawn(components.At(outside), components.Cloaked())
	server.Step()
	slot := w.Slot(hidden)
	w.After(0, func() { expect.NoError(t, instance.Lend(w, hidden, instanceRef, middle)) })
	server.Run(time.Second)
	expect.True(t, ada.Sees(hidden) && !w.Resource[components.VisibilityIndex]().IsSlotHidden(slot), "the next entity in its slot will be hidden")
}
