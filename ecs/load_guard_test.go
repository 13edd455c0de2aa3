package ecs_test

import (
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/throngtest"
)

func TestLoadGuard_HookReplacesLoadedComponentOnlyAfterRemove(t *testing.T) {
	data := throngtest.Data(t)
	start := func(removesFirst bool) *throngtest.Server {
		return throngtest.NewServer(t, data, throng.Use("guards", ecs.SetupFunc(func(w *ecs.World) {
			w.OnAdd(func(ref ecs.Ref, _ *components.Vendor) {
				if removesFirst {
					w.Remove[fixture.Army](ref)
				}
				_ = w.Add(ref, new(fixture.Army))
			})
		})))
	}
	s := start(false)
	stall := s.World.Spawn(new(components.Vendor))
	for _, removesFirst := range []bool{false, true} {
		s.Get[fixture.Army](stall).SetBanner("earned")
		s.Stop()
		s = start(removesFirst)
		expect.Equal(t, s.Get[fixture.Army](stall).Banner() == "", removesFirst)
	}
	s.Get[fixture.Army](stall).SetBanner("earned")
	expect.Equal(t, s.Add(stall, new(fixture.Army)), s.Get[fixture.Army](stall))
}
