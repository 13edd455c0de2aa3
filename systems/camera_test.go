package systems_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/systems/camera"
	"github.com/throng-go/throng/systems/viewcommit"
	"github.com/throng-go/throng/throngtest"
)

func newSquareLook(middle space.Point, side int32) camera.LookRequest {
	box := space.Circle{Center: middle, Radius: side / 2}.Bounds()
	return camera.LookAt([4]space.Point{box.Min, newPoint(box.Max.X, box.Min.Y), box.Max, newPoint(box.Min.X, box.Max.Y)})
}

// joinCamera logs in a camera that shows a square of the given side around center. By default
// layer 1 ends at a side of 400, and layer 2 at 1000.
func (s testWorld) joinCamera(t *testing.T, side int32) *throngtest.Client {
	c := s.Join("")
	s.Add(c.Ref(), new(components.Camera))
	s.Step()
	c.Frames = nil
	expect.NoError(t, c.Do(camera.Look, newSquareLook(center, side)))
	return c
}

func (s testWorld) spawnObjects(points []space.Point) (refs []ecs.Ref) {
	for _, p := range points {
		refs = append(refs, s.World.Spawn(components.At(p)))
	}
	return refs
}

func replicatedCamera(c *throngtest.Client) *components.Camera {
	own, _ := c.Self().Component[components.Camera]()
	return own
}

func TestCamera_ZoomInSendsOnlyAddedFieldsImmediately(t *testing.T) {
	s, army := newTestWorld(t), new(fixture.Army)
	army.SetBanner("red")
	army.SetTroops(7)
	ref := s.World.Spawn(components.At(center), army)
	c := s.joinCamera(t, 2000)
	expect.Equal(t, replicatedCamera(c).Layer(), 3)
	expect.Equal(t, c.Entities[ref].Get("Army", "troops"), nil)

	c.Frames = nil
	expect.NoError(t, c.Do(camera.Look, newSquareLook(center, 900)))
	expect.Equal(t, takeChanges(c)[1:], [][]byte{slices.Concat([]byte{0x92}, armyNumber, []byte{0x92, 2, 7})}) // index 0 is the change to the camera's own entity

	for side, layer := range map[int32]int{1080: 2, 1000: 2} {
		expect.NoError(t, c.Do(camera.Look, newSquareLook(center, side)))
		expect.Equal(t, replicatedCamera(c).Layer(), layer)
	}
	expect.NoError(t, c.Do(camera.Look, newSquareLook(center, 1120)))
	expect.Equal(t, replicatedCamera(c).Layer(), 3)
	expect.Equal(t, c.Entities[ref].Get("Army", "troops"), nil)
}

func TestCamera_EntitiesAppearOnlyOnTheirLayers(t *testing.T) {
	s := newTestWorld(t)
	tree, border := s.World.Spawn(components.At(center).On(components.Ground)), s.World.Spawn(components.At(center).On(components.Realm))
	ranked := 0
	components.RankBy(s.World, func(sighting components.Sighting) float32 {
		if sighting.Object == tree {
			ranked++
		}
		return 0
	})
	c := s.joinCamera(t, 2000)
	s.Run(time.Second)
	expect.Equal(t, c.Sees(tree), false)
	expect.Equal(t, c.Sees(border), true)
	expect.Equal(t, ranked, 0)
	expect.NoError(t, c.Do(camera.Look, newSquareLook(center, 300)))
	expect.Equal(t, c.Sees(tree), true)
	expect.Equal(t, c.Sees(border), false)
}

func TestCamera_InvalidShapeIsRejectedWithoutEffect(t *testing.T) {
	s := newTestWorld(t)
	ref, c := s.World.Spawn(components.At(center)), s.joinCamera(t, 300)
	for want, corners := range map[string][]any{
		"no three in a line": {[]int{0, 0}, []int{5, 5}, []int{9, 9}, []int{0, 9}},
		"in order round":     {[]int{0, 0}, []int{9, 9}, []int{9, 0}, []int{0, 9}},
		"a convex shape":     {[]int{0, 0}, []int{9, 0}, []int{1, 1}, []int{0, 9}},
		"the four corners":   {[]float64{0, 0}, []float64{0.1, 0}, []float64{0.1, 0.1}, []float64{0, 0.1}},
		"want a finite":      {[]float64{math.NaN(), 0}, []int{9, 0}, []int{9, 9}, []int{0, 9}},
		"got +Inf":           {[]int{0, 0}, []int{9, 0}, []float64{9, math.Inf(1)}, []int{0, 9}},
		"of the origin":      {[]int{0, 0}, []int{9, 0}, []float64{1e300, 1e300}, []int{0, 9}},
		"want 4 items":       {[]int{0, 0}, []int{9, 0}, []int{9, 9}},
	} {
		id := c.Request("look", map[string]any{"corners": corners})
		s.Step()
		expect.Error(t, c.Reply(id), want)
		expect.True(t, c.Sees(ref), "the view changed")
	}
	expect.Error(t, s.Join("an avatar").Do(camera.Look, newSquareLook(center, 300)), "no camera")
}

func TestCamera_OversizedShapeIsClampedAndReported(t *testing.T) {
	s := newTestWorld(t, "world.width=100000", "world.height=100000")
	near, far := s.World.Spawn(components.At(newPoint(2000, 750))), s.World.Spawn(components.At(newPoint(9000, 750)))
	c := s.joinCamera(t, 400_000_000)
	shape := replicatedCamera(c).Shape()
	expect.Equal(t, replicatedCamera(c).Clamped(), true)
	expect.Equal(t, shape.Size(), 2500.0)
	expect.Equal(t, shape.Center(), center)
	expect.Equal(t, c.Sees(near), true)
	expect.Equal(t, c.Sees(far), false)

	sliver := camera.LookAt([4]space.Point{newPoint(0, 745), newPoint(4000, 745), newPoint(4000, 755), newPoint(0, 755)})
	expect.NoError(t, c.Do(camera.Look, sliver))
	expect.Equal(t, replicatedCamera(c).Clamped(), false)
	expect.Equal(t, replicatedCamera(c).Layer(), 3)
}

func TestCamera_BudgetPrefersOwnThenFoesThenAlliesThenNearest(t *testing.T) {
	s := newTestWorld(t)
	c := s.joinCamera(t, 380)
	s.Add(c.Ref(), components.MemberOf(99))
	spawnAtOffset := func(x int32, parts ...any) ecs.Ref {
		return s.World.Spawn(append(parts, components.At(newPoint(center.X+x, center.Y)))...)
	}
	own, combat := spawnAtOffset(180, components.OwnedBy(c.Ref())), new(components.Combat)
	combat.SetTarget(own)
	order := []ecs.Ref{own, spawnAtOffset(170, combat), spawnAtOffset(160, components.MemberOf(99)), spawnAtOffset(10), spawnAtOffset(-50)}
	for size := len(order); size >= 0; size-- {
		expect.NoError(t, c.Do(viewcommit.ViewSize, viewcommit.ViewSizeRequest{Size: uint32(1 + size)}))
		expect.Equal(t, countSeen(c, order[:size]), size)
		expect.Equal(t, len(c.Entities), 1+size)
		s.Run(time.Second / 5)
	}
	for asked, granted := range map[uint32]int{0: 300, math.MaxUint32: 2048} {
		expect.NoError(t, c.Do(viewcommit.ViewSize, viewcommit.ViewSizeRequest{Size: asked}))
		expect.Equal(t, replicatedCamera(c).Budget(), granted)
	}
}

func TestCamera_BudgetCutoffDoesNotFlicker(t *testing.T) {
	s := newTestWorld(t, "systems.camera.budget=2")
	first, c := s.World.Spawn(components.At(newPoint(1100, 750))), s.joinCamera(t, 380)
	competitor := s.World.Spawn(components.At(newPoint(900, 750)))
	for i := range int32(6) {
		s.position(competitor).Walk(newPoint(894+12*(i%2), 750), 100)
		s.Run(time.Second)
	}
	expect.Equal(t, countTransitions(c, first), transitionCounts{enters: 1})
	expect.Equal(t, countTransitions(c, competitor), transitionCounts{})
	s.position(competitor).Walk(newPoint(920, 750), 100)
	s.Run(time.Second)
	expect.True(t, c.Sees(competitor), "a clearly nearer entity did not replace the linked one")
}

func TestCamera_RefreshesAreSpreadOverInterval(t *testing.T) {
	s, refreshes := newTestWorld(t, "world.workers=1"), map[ecs.Ref][]int64{}
	s.World.Spawn(components.At(center))
	components.RankBy(s.World, func(sighting components.Sighting) float32 {
		refreshes[sighting.Camera] = append(refreshes[sighting.Camera], s.World.Tick())
		return 0
	})
	shape, _ := space.NewTrapezoid([4]space.Point{newPoint(0, 0), newPoint(2000, 0), newPoint(2000, 1500), newPoint(0, 1500)})
	for range 100 {
		cameraComponent := new(components.Camera)
		cameraComponent.Look(shape)
		s.World.Spawn(cameraComponent, new(components.ViewSet))
	}
	s.Run(3 * time.Second)
	load := map[int64]int{}
	for _, ticks := range refreshes {
		for i, tick := range append(ticks[1:], s.World.Tick()) {
			expect.True(t, tick-ticks[i] <= 5, "refreshed in ticks %v", ticks)
		}
		load[ticks[len(ticks)-1]]++
	}
	expect.Equal(t, len(refreshes), 100)
	for tick, count := range load {
		expect.True(t, count <= 25, "%d of 100 were refreshed in tick %d", count, tick)
	}
}

func TestCamera_EntriesAreRateLimitedNearestFirst(t *testing.T) {
	s := newTestWorld(t, "systems.broadcast.entry_bytes_per_second=3000")
	refs := s.spawnObjects(randomRingPoints(250, 0, 180))
	distance := func(ref ecs.Ref) int { return int(center.DistanceSquared(s.position(ref).Point())) }
	slices.SortStableFunc(refs, func(a, b ecs.Ref) int { return distance(a) - distance(b) })
	c := s.joinCamera(t, 380)
	for seen := 0; seen < len(refs); s.Step() {
		now := len(c.Entities) - 1
		expect.True(t, now > seen && now <= seen+30 && countSeen(c, refs[:now]) == now, "from %d to %d in one tick, or not the nearest", seen, now)
		seen = now
	}
}

func TestCamera_DelayedEntryIsNotStarved(t *testing.T) {
	s := newTestWorld(t, "systems.broadcast.entry_bytes_per_second=200", "systems.camera.refresh_interval=100ms")
	c := s.joinCamera(t, 380)
	far, transients := s.World.Spawn(components.At(newPoint(1180, 750))), []ecs.Ref(nil)
	for tick := 0; !c.Sees(far); tick++ {
		expect.True(t, tick < 40, "the far entity is starved by nearer entries")
		for _, transient := range transients {
			s.World.Destroy(transient)
		}
		transients = s.spawnObjects(randomRingPoints(10, 0, 50))
		s.Step()
		expect.True(t, tick > 0 || !c.Sees(far), "the far entity's entry was not delayed")
	}
}

func TestReplication_SlowClientConvergesAfterMovementStops(t *testing.T) {
	for _, isCamera := range []bool{true, false} {
		s := newTestWorld(t, "systems.camera.budget=600", "systems.vision.cap=500", "systems.vision.admissions=500")
		c := s.joinAt(center)
		if isCamera {
			c = s.joinCamera(t, 900)
		}
		movers, backlog := s.spawnObjects(randomRingPoints(500, 0, 400)), 0
		step := func() {
			const bytesPerTick = 100
			c.Frames, c.Stalled = nil, backlog > 0
			s.Step()
			for _, frame := range c.Frames {
				backlog += len(frame.Bytes)
			}
			backlog = max(0, backlog-bytesPerTick)
		}
		for tick := range 100 {
			for i, goal := range randomRingPoints(500+tick, 0, 400)[:500] {
				s.position(movers[i]).Walk(goal, 100)
			}
			step()
		}
		for _, ref := range movers {
			s.position(ref).Stop()
		}
		for range 600 {
			step()
		}
		expect.Equal(t, countSeen(c, movers), 500)
		expect.Equal(t, backlog, 0)
		for _, ref := range movers {
			expect.Equal(t, c.Entities[ref].Path.To, s.position(ref).Point())
		}
	}
}

func TestCamera_DestroyedOrTeleportedEntityLeavesInSameTick(t *testing.T) {
	s := newTestWorld(t, "systems.camera.refresh_interval=1m")
	refs, c := s.spawnObjects(randomRingPoints(3, 0, 100)), s.joinCamera(t, 380)
	var left []ecs.Ref
	components.OnLeave(s.World, func(_, seen ecs.Ref) { left = append(left, seen) })
	s.World.Destroy(refs[0])
	expect.Equal(t, s.view(c.Ref()).Len(), 2)
	s.position(refs[1]).Teleport(newPoint(0, 0))
	s.position(refs[2]).Teleport(center)
	s.Step()
	expect.Equal(t, slices.Sorted(slices.Values(left)), refs[:2])
	expect.Equal(t, countTransitions(c, refs[2]), transitionCounts{enters: 1})
	expect.Equal(t, countSeen(c, refs), 1)
}

func TestCamera_SharesWorldWithAvatars(t *testing.T) {
	s := newTestWorld(t)
	walker, watcher := s.joinAt(center), s.joinCamera(t, 380)
	s.Run(time.Second)
	expect.Equal(t, watcher.Sees(walker.Ref()), true)
	expect.Equal(t, walker.Sees(watcher.Ref()), false)

	s.Add(watcher.Ref(), components.At(center))
	s.Run(time.Second)
	expect.Equal(t, watcher.Sees(walker.Ref()), true)
	expect.Equal(t, walker.Sees(watcher.Ref()), true)
	expect.Equal(t, replicatedCamera(watcher) != nil, false)
}
