package pathfinding_test

import (
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
)

func TestMarch_WaitsOneTickForPathAndNotAtCorners(t *testing.T) {
	f := newWalledWorld(t)
	player := f.JoinAt(west)[0] // throngtest checks its replica in every tick
	u := unit{f.Get[components.Position](player.Ref()), player.Ref()}
	u.March(east, speed)
	expect.Equal(t, f.runMarch(u), 1)
	f.expectArrival(u, east)
}

func TestMarch_UnobstructedStartsImmediatelyWithoutAllocating(t *testing.T) {
	f := newWalledWorld(t)
	u := f.spawnMarcher(west, newPoint(105, 900))
	f.Step()
	expect.Equal(t, u.Point(), newPoint(105, 113))

	expect.SkipUnderRace(t)
	goal, idle := newPoint(105, 900), testing.AllocsPerRun(20, func() { f.World.Engine().Step(nil) })
	expect.Equal(t, testing.AllocsPerRun(20, func() {
		goal.Y++
		u.March(goal, speed)
		f.World.Engine().Step(nil)
	}), idle)
}

func TestMarch_ToCurrentPositionArrives(t *testing.T) {
	f := newWalledWorld(t)
	u := f.spawnMarcher(west, west)
	f.Step()
	u.March(west, speed)
	f.Step()
	f.expectEnd(u, west, nil, nil)
}

func TestMarch_RepeatedRequestDoesNotRestartSearch(t *testing.T) {
	f := newWalledWorld(t)
	u := f.spawnMarcher(west, east)
	for i := 0; i < 200 && u.Point() != east; i++ {
		u.March(east, speed)
		f.Step()
	}
	f.expectArrival(u, east)
}

func TestMarch_GoalChangedEveryTickKeepsMoving(t *testing.T) {
	for _, goalOffset := range []space.Point{newPoint(0, 1), newPoint(3, 0), newPoint(1, 5)} {
		f := newWalledWorld(t)
		u, target, stationaryTicks := f.spawnMarcher(west, east), east, 0
		for ticks := 0; u.Point() != target; ticks++ {
			before := u.Point()
			target = target.Plus(goalOffset)
			u.March(target, speed)
			f.Step()
			if u.Point() == before {
				stationaryTicks++
			}
			expect.True(t, f.At(u.Point()) != terrain.Wall && ticks < 200, "at %v after %d ticks", u.Point(), ticks)
		}
		expect.True(t, stationaryTicks <= 4, "the unit was stationary for %d ticks", stationaryTicks)
	}
}

func TestMarch_StaleSearchResultIsDiscarded(t *testing.T) {
	otherPoint := newPoint(50, 50)
	for name, c := range map[string]struct {
		order func(*testWorld, unit)
		point space.Point
		ends  []error
	}{
		"stop":     {func(_ *testWorld, u unit) { u.Stop() }, west, nil},
		"walk":     {func(_ *testWorld, u unit) { u.Walk(otherPoint, speed) }, otherPoint, nil},
		"teleport": {func(_ *testWorld, u unit) { u.Teleport(otherPoint) }, otherPoint, nil},
		"march":    {func(_ *testWorld, u unit) { u.March(newPoint(700, 50), speed) }, newPoint(700, 50), []error{nil}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newWalledWorld(t)
			u := f.spawnMarcher(west, east)
			f.Step()
			c.order(f, u)
			f.Run(20 * time.Second)
			f.expectEnd(u, c.point, c.ends...)
		})
	}
	t.Run("destroy", func(t *testing.T) {
		f := newWalledWorld(t)
		u := f.spawnMarcher(west, east)
		f.Step()
		f.World.Destroy(u.ref)
		f.Step()
		successor := unit{Position: components.At(otherPoint)} // reuses the destroyed entity's slot
		successor.ref = f.World.Spawn(successor.Position)
		f.Run(20 * time.Second)
		f.expectEnd(successor, otherPoint)
		expect.Equal(t, len(f.marchResults), 0)
	})
}

func TestMarch_CannotPassBetweenDiagonalWalls(t *testing.T) {
	f := newTestWorld(t)
	f.UseOpen(20)
	f.Fill(newRect(200, 0, 219, 199), terrain.Wall)
	f.Fill(newRect(20, 200, 199, 219), terrain.Wall)
	inside, outside := newPoint(190, 190), newPoint(210, 210)
	u := f.spawnMarcher(inside, outside)
	f.Run(2 * time.Second)
	expect.True(t, u.Marching() && u.Point().X < 50, "at %v, not on the route around the walls", u.Point())
	f.runMarch(u)
	f.expectArrival(u, outside)

	f.Fill(newRect(0, 200, 19, 219), terrain.Wall)
	expect.Equal(t, f.Reachable(inside, outside), false)
}

func TestMarch_UnreachableGoalFailsInSameTick(t *testing.T) {
	f := newWalledWorld(t)
	f.Fill(newRect(300, 0, 319, 9999), terrain.Wall)
	for _, goal := range []space.Point{east, newPoint(305, 5)} {
		expect.Equal(t, f.Reachable(west, goal), false)
		u := f.spawnMarcher(west, goal)
		f.Step()
		f.expectEnd(u, west, components.ErrUnreachable)
	}
}

func TestMarch_NewWallReroutesAtEveryStage(t *testing.T) {
	for _, ticks := range []int{0, 1, 2, 20} {
		f := newWalledWorld(t)
		u := f.spawnMarcher(west, east)
		for range ticks {
			f.Step()
		}
		f.Fill(newRect(300, 400, 319, 799), terrain.Wall)
		f.runMarch(u)
		f.expectArrival(u, east)
	}
}

func TestMarch_NewWallBehindCausesNoDelay(t *testing.T) {
	f := newWalledWorld(t)
	u := f.spawnMarcher(west, east)
	f.Run(time.Second)
	f.Fill(space.Rect{Min: west, Max: west}, terrain.Wall)
	expect.Equal(t, f.runMarch(u), 0)
}

func TestMarch_FailsWhenGoalBecomesUnreachable(t *testing.T) {
	f := newWalledWorld(t)
	u := f.spawnMarcher(west, east)
	f.Run(time.Second)
	current := u.Point()
	f.Fill(newRect(300, 0, 319, 9999), terrain.Wall)
	f.Run(time.Second)
	f.expectEnd(u, current, components.ErrUnreachable)
}

func TestMarch_LeavesWallBuiltOnUnit(t *testing.T) {
	f := newWalledWorld(t)
	u := f.spawnMarcher(west, east)
	f.Step()
	f.Fill(newRect(40, 40, 199, 199), terrain.Wall)
	expect.Equal(t, f.Reachable(west, east), true)
	f.runMarch(u)
	f.expectArrival(u, east)
}

func TestMarch_InsideWallUsesExitOpenedLater(t *testing.T) {
	f := newWalledWorld(t)
	f.Fill(newRect(0, 0, 199, 299), terrain.Wall)
	u := f.spawnMarcher(west, east)
	f.Step()
	f.Fill(newRect(140, 100, 159, 119), terrain.Open) // an enclosed cell on its way out, which it must not leave through the wall
	f.runMarch(u)
	expect.Equal(t, f.marchResults[u.ref], []error{components.ErrUnreachable})
}

func TestMarch_FirstWallReroutesActiveMarches(t *testing.T) {
	f := newTestWorld(t)
	u := f.spawnMarcher(west, east)
	f.Run(time.Second)
	expect.Equal(t, f.Loaded(), false)
	f.Fill(newRect(300, 0, 319, 399), terrain.Wall)
	f.runMarch(u)
	f.expectArrival(u, east)
}

func TestMarch_RequestAfterPathfindingWaitsForNextTick(t *testing.T) {
	var u unit
	late := ecs.UpdateFunc(func(*ecs.World) { u.March(east, speed) })
	f := newWalledWorld(t, throng.Use("late", late, ecs.After("pathfinding"), ecs.Before("movement")))
	u = f.spawnMarcher(newPoint(299, 101), newPoint(0, 0))
	u.Stop()
	f.Step()
	f.runMarch(u)
	f.expectArrival(u, east)
}

func TestMarch_HooksMayMoveAndDestroyEntities(t *testing.T) {
	f := newWalledWorld(t)
	patrol, first, second := f.spawnMarcher(west, newPoint(105, 123)), f.spawnMarcher(west, newPoint(305, 5)), f.spawnMarcher(west, newPoint(305, 5))
	components.OnMarchEnd(f.World, func(ref ecs.Ref, _ error) {
		if ref == first.ref {
			f.World.Destroy(second.ref)
		} else if patrol.Point() != west {
			patrol.March(west, speed)
		}
	})
	expect.Equal(t, f.runMarch(patrol), 0)
	f.expectEnd(patrol, west, nil, nil)
	expect.Equal(t, len(f.marchResults[second.ref]), 0)
}

func TestMarch_NoRequestIsLostWhenPoolIsFull(t *testing.T) {
	f := newWalledWorld(t)
	units := make([]unit, 5000)
	for i := range units {
		units[i] = f.spawnMarcher(newPoint(290, 390), newPoint(330, 390))
	}
	f.Run(2 * time.Second)
	for _, u := range units {
		f.expectArrival(u, newPoint(330, 390))
	}
}

func TestMarch_GoesStraightWithPathfindingDisabled(t *testing.T) {
	f := newWalledWorld(t, throng.Set("systems.pathfinding.enabled=false"))
	u := f.spawnMarcher(west, east)
	f.Run(4100 * time.Millisecond)
	f.expectArrival(u, east)
}
