package systems_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

func TestVision_CrossingRegionBordersDoesNotFlicker(t *testing.T) {
	s := newTestWorld(t, "systems.region.size=64")
	pair := s.JoinAt(newPoint(10, 10), newPoint(40, 20))
	s.position(pair[0].Ref()).Walk(newPoint(1010, 710), 150)
	s.position(pair[1].Ref()).Walk(newPoint(1040, 720), 150)
	s.Run(9 * time.Second)
	expect.Equal(t, s.position(pair[1].Ref()).Point(), newPoint(1040, 720))
	expect.Equal(t, countTransitions(pair[0], pair[1].Ref()), transitionCounts{enters: 1})
	expect.Equal(t, countTransitions(pair[1], pair[0].Ref()), transitionCounts{enters: 1})
}

func TestVision_SeparatingInAnyDirectionSendsOneLeaveEach(t *testing.T) {
	for _, step := range []space.Point{newPoint(1, 0), newPoint(1, 1), newPoint(0, 1), newPoint(-1, 1), newPoint(-1, 0), newPoint(-1, -1), newPoint(0, -1), newPoint(1, -1)} {
		// Start at the center, and at the edge or corner that is farthest from the destination.
		for _, start := range []space.Point{center, newPoint(2047*((1-step.X)/2), 1535*((1-step.Y)/2))} {
			t.Run(fmt.Sprint(start, step), func(t *testing.T) {
				s := newTestWorld(t)
				pair := s.JoinAt(start, start)
				s.position(pair[1].Ref()).Walk(newPoint(start.X+740*step.X, start.Y+740*step.Y), 300)
				s.Run(6 * time.Second)
				expect.Equal(t, countTransitions(pair[0], pair[1].Ref()), transitionCounts{enters: 1, leaves: 1})
				expect.Equal(t, countTransitions(pair[1], pair[0].Ref()), transitionCounts{enters: 1, leaves: 1})
			})
		}
	}
}

func TestVision_RangeAndLayersHaveHysteresis(t *testing.T) {
	s := newTestWorld(t)
	pair := s.JoinAt(newPoint(0, 0), newPoint(601, 0))
	for _, stop := range [][2]int32{{601, 0}, {600, 3}, {660, 3}, {401, 3}, {400, 2}, {440, 2}, {201, 2}, {200, 1}, {220, 1}, {221, 2}, {441, 3}, {661, 0}} {
		s.position(pair[1].Ref()).Walk(newPoint(stop[0], 0), 10_000)
		s.Run(searchInterval)
		layers := [2]int{s.view(pair[0].Ref()).Layer(pair[1].Ref()), s.view(pair[1].Ref()).Layer(pair[0].Ref())}
		expect.True(t, layers == [2]int{int(stop[1]), int(stop[1])}, "at distance %d the layers are %v, want %d", stop[0], layers, stop[1])
	}
}

func TestVision_RemovedEntityLeavesInSameTick(t *testing.T) {
	for name, remove := range map[string]func(testWorld, ecs.Ref){
		"destroyed":  func(s testWorld, ref ecs.Ref) { s.World.Destroy(ref) },
		"hidden":     func(s testWorld, ref ecs.Ref) { s.World.Remove[components.Position](ref) },
		"teleported": func(s testWorld, ref ecs.Ref) { s.position(ref).Teleport(newPoint(0, 0)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newTestWorld(t)
			players, crate := s.JoinAt(center, center, newPoint(1, 1)), s.World.Spawn(components.At(center))
			s.Step()
			expect.Equal(t, countSeen(players[0], []ecs.Ref{players[1].Ref(), crate}), 2)
			remove(s, crate)
			remove(s, players[1].Ref())
			s.Step()
			expect.Equal(t, len(players[0].Entities), 1)
			expect.Equal(t, players[2].Sees(crate) && players[2].Sees(players[1].Ref()), name == "teleported")
		})
	}
}

func TestVision_EntityNeverInViewSendsNothing(t *testing.T) {
	s := newTestWorld(t)
	watcher, far := s.joinAt(newPoint(0, 0)), s.World.Spawn(components.At(newPoint(2000, 1500)))
	s.Run(searchInterval)
	s.World.Destroy(far)
	s.Run(searchInterval)
	expect.Equal(t, len(watcher.Frames), 1)
}

func TestVision_ShortLivedEntitySendsBothEntryAndLeaveOrNeither(t *testing.T) {
	builtIn := []string{"movement", "region", "vision", "viewcommit", "lod", "broadcast"}
	for i, spawnBefore := range builtIn {
		for _, destroyBefore := range append(builtIn[i:], "") {
			var projectile ecs.Ref
			end := ecs.Before(destroyBefore)
			if destroyBefore == "" {
				end = ecs.After("broadcast")
			}
			follow := func(name string) ecs.Rule { return ecs.After(builtIn[:max(0, slices.Index(builtIn, name))]...) }
			s := testWorld{throngtest.NewServer(t,
				throng.Use("fire", ecs.UpdateFunc(func(w *ecs.World) {
					if w.Tick() == 3 {
						projectile = w.Spawn(components.At(center))
					}
				}), follow(spawnBefore), ecs.Before(spawnBefore)),
				throng.Use("hit", ecs.UpdateFunc(func(w *ecs.World) { w.Destroy(projectile) }), ecs.After("fire"), follow(destroyBefore), end),
			)}
			s.Unchecked = destroyBefore == ""
			watcher := s.joinAt(center)
			s.Run(time.Second)
			want := transitionCounts{}
			if spawnBefore == "movement" && destroyBefore == "" {
				want = transitionCounts{enters: 1, leaves: 1}
			}
			expect.True(t, countTransitions(watcher, projectile) == want, "spawned before %s and destroyed before %q: %v", spawnBefore, destroyBefore, countTransitions(watcher, projectile))
		}
	}
}

func TestVision_ReusedSlotSendsLeaveAndNewEntry(t *testing.T) {
	s := newTestWorld(t)
	watcher, old := s.joinAt(center), s.World.Spawn(components.At(center))
	expect.Equal(t, s.World.Add(old, new(components.Vendor)), nil) // added after Spawn, because a slot is reused by the next entity spawned with the same components
	s.Run(searchInterval)
	slot := s.World.Slot(old)
	watcher.Stalled = true
	s.World.Destroy(old)
	s.Step()
	fresh := s.World.Spawn(components.At(newPoint(900, 700)))
	expect.Equal(t, s.World.Slot(fresh), slot)
	watcher.Stalled = false
	s.Step()
	frame := watcher.Frames[len(watcher.Frames)-1]
	expect.Equal(t, frame.Leaves, []ecs.Ref{old})
	expect.Equal(t, frame.Entries[0].Ref, fresh)
	expect.Equal(t, watcher.Entities[fresh].Get("Vendor"), nil)
}

func TestViewCommit_OnEnterHookMayDestroyEntity(t *testing.T) {
	s := newTestWorld(t)
	type trap struct{}
	balance := map[[2]ecs.Ref]int{}
	components.OnEnter(s.World, func(viewer, seen ecs.Ref) {
		balance[[2]ecs.Ref{viewer, seen}]++
		if s.World.Has[trap](viewer) {
			s.World.Destroy(seen)
		}
	})
	components.OnLeave(s.World, func(viewer, seen ecs.Ref) { balance[[2]ecs.Ref{viewer, seen}]-- })
	watchers := s.JoinAt(newPoint(500, 750), newPoint(500, 760))
	s.World.Spawn(components.At(newPoint(1400, 750)), new(components.ViewSet), new(trap))
	victims := s.spawnAvatars(randomRingPoints(20, 0, 50))
	s.Run(searchInterval)
	expect.Equal(t, slices.ContainsFunc(victims, s.World.Alive), false)
	expect.Equal(t, len(watchers[0].Entities), 2)
	for pair, count := range balance {
		expect.Equal(t, count == 1, components.Sees(s.World, pair[0], pair[1]))
	}
}

func TestRegion_WithinFindsEntitiesInShape(t *testing.T) {
	s := newTestWorld(t)
	points := randomRingPoints(300, 0, 700)
	refs, circle := s.spawnAvatars(points), space.Circle{Center: newPoint(1100, 700), Radius: 250}
	s.Step()
	want := slices.DeleteFunc(refs, func(ref ecs.Ref) bool { return !circle.Contains(s.position(ref).Point()) })
	expect.True(t, len(want) > 20, "only %d are inside", len(want))
	expect.Equal(t, slices.Sorted(s.World.Within(circle)), want)

	withoutGrid := newTestWorld(t, "systems.region.enabled=false", "systems.vision.enabled=false")
	expect.Panic(t, `needs the "region" system`, func() { withoutGrid.World.Within(circle) })
}

func TestMovement_SendsNoBytesUntilPathChanges(t *testing.T) {
	s := newTestWorld(t)
	pair := s.JoinAt(center, center)
	walker := s.position(pair[1].Ref())
	walker.Walk(newPoint(1100, 750), 50)
	s.Step()
	expect.Equal(t, walker.Point(), newPoint(1005, 750))
	pair[0].Frames = nil
	s.Run(time.Second)
	expect.Equal(t, len(pair[0].Frames), 0)
	walker.Walk(newPoint(-50, 9999), 50)
	s.Step()
	expect.Equal(t, pair[0].Frames[0].Turns[0].Goal, newPoint(0, 1535))
	walker.Stop()
	stopped := walker.Point()
	s.Run(time.Second)
	expect.Equal(t, walker.Point(), stopped)
}
