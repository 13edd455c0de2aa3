package inspector_test

import (
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/inspector"
	"github.com/throng-go/throng/systems/camera"
	"github.com/throng-go/throng/throngtest"
)

type scene struct {
	*throngtest.Server
	t *testing.T
}

func newScene(t *testing.T, settings ...string) scene {
	return scene{throngtest.NewServer(t, throng.Set(settings...)), t}
}

func (s scene) spawnAt(x int32, parts ...any) ecs.Ref {
	return s.World.Spawn(append(parts, components.At(space.Point{X: x}))...)
}

func (s scene) expectReason(a *throngtest.Client, b ecs.Ref, reason string) {
	s.t.Helper()
	s.Step()
	why := inspector.Explain(s.World, a.Ref(), b)
	expect.Contains(s.t, why.Reason, reason)
	expect.Equal(s.t, why.Sees, a.Sees(b))
}

func TestExplain_GivesEachReasonForAnAvatar(t *testing.T) {
	s := newScene(t, "systems.vision.cap=1", "systems.vision.near_extra=0")
	a := s.JoinAt(space.Point{})[0]
	s.expectReason(a, a.Ref(), "itself")
	s.expectReason(a, 999, "no entity 999")
	s.expectReason(a, s.World.Spawn(), "not on the map")
	s.expectReason(a, s.spawnAt(601), "out of range")
	unrelated := s.spawnAt(10, new(components.ViewSet))
	s.expectReason(a, unrelated, "proximity link")
	late := s.JoinAt(space.Point{Y: 600})[0]
	s.expectReason(a, late.Ref(), "A's view is full")
	s.expectReason(late, a.Ref(), "B's view is full")
	s.Server.Get[components.ViewSet](a.Ref()).Pin(late.Ref())
	s.expectReason(late, a.Ref(), "forced link")
	stall := s.spawnAt(30, new(components.Vendor))
	s.Run(2 * time.Second)
	s.expectReason(a, stall, "nearest stalls")
	s.Set("systems.vision.max_stalls=0")
	s.expectReason(a, stall, "not among the other's nearest 0")
	s.Server.Get[components.ViewSet](a.Ref()).SetLimit(2)
	s.expectReason(a, unrelated, "at most 2 entities")
	s.Add(late.Ref(), components.Cloaked())
	s.expectReason(a, late.Ref(), "Stealth")
	s.Set("systems.vision.enabled=false")
	s.expectReason(a, unrelated, "system is off")
	expect.Contains(t, inspector.Explain(s.World, stall, a.Ref()).Reason, "no viewer")
}

func TestExplain_GivesEachReasonForACamera(t *testing.T) {
	s := newScene(t, "systems.camera.budget=3", "systems.camera.refresh_interval=100ms")
	a, near, other := s.Join(""), s.spawnAt(150), s.Join("")
	s.Add(a.Ref(), new(components.Camera))
	s.expectReason(a, near, "not looked")
	s.expectReason(other, a.Ref(), "nobody sees a camera")
	expect.NoError(t, a.Do(camera.Look, camera.LookAt([4]space.Point{{Y: -150}, {X: 300, Y: -150}, {X: 300, Y: 150}, {Y: 150}})))
	s.expectReason(a, near, "among the most important")
	s.expectReason(a, s.spawnAt(400), "outside")
	s.expectReason(a, s.spawnAt(150, components.Cloaked()), "Stealth")
	s.expectReason(a, s.World.Spawn(components.At(space.Point{X: 150}).On(components.Realm)), "not shown on zoom layer 1")
	s.Set("systems.broadcast.entry_bytes_per_second=120")
	s.spawnAt(160)
	far := s.spawnAt(290)
	s.expectReason(a, far, "budget is full")
	s.Set("systems.camera.budget=20")
	for range 10 {
		s.spawnAt(150)
	}
	s.expectReason(a, far, "queued to enter")
	s.Set("systems.camera.enabled=false")
	s.expectReason(a, near, "system is off")
}
