package systems_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/systems/viewcommit"
	"github.com/throng-go/throng/throngtest"
)

// newFullCrowd returns a world in which every view is full, with one client and the other avatars:
// 221 avatars at one point all see each other.
func newFullCrowd(t *testing.T, settings ...string) (testWorld, *throngtest.Client, []ecs.Ref) {
	s := newTestWorld(t, settings...)
	crowd := s.spawnAvatars(slices.Repeat([]space.Point{center}, 220))
	c := s.joinAt(center)
	s.Run(8 * time.Second)
	expect.Equal(t, len(c.Entities), 221)
	return s, c, crowd
}

func TestVision_NewViewerGetsMinimumLinks(t *testing.T) {
	for _, point := range []space.Point{center, newPoint(1590, 750)} {
		s, _, crowd := newFullCrowd(t)
		newViewers := s.JoinAt(point, point, point)
		s.Run(900 * time.Millisecond)
		for _, c := range newViewers {
			expect.True(t, countSeen(c, crowd) >= 30, "sees %d after a second", countSeen(c, crowd))
		}
		s.Run(9 * time.Second)
		for _, c := range newViewers {
			expect.True(t, len(c.Entities) > 171, "sees %d after ten seconds", len(c.Entities)-1)
			c.Frames = nil
		}
		for _, ref := range crowd {
			expect.Equal(t, s.view(ref).Len(), 220)
		}
		s.Run(2 * searchInterval)
		expect.Equal(t, len(newViewers[0].Frames), 0) // with enough links, the view is stable
	}
}

func TestVision_ExistingLinksStayAndFreedCapacityRefills(t *testing.T) {
	s := newTestWorld(t, "systems.vision.cap=20", "systems.vision.near_extra=0")
	c, objects := s.joinAt(center), []ecs.Ref(nil)
	for _, p := range randomRingPoints(100, 250, 500) {
		objects = append(objects, s.World.Spawn(components.At(p)))
	}
	s.Run(searchInterval)
	c.Frames = nil
	nearer := s.World.Spawn(components.At(center))
	s.Run(3 * searchInterval)
	expect.Equal(t, len(c.Frames), 0)

	for _, ref := range slices.DeleteFunc(slices.Clone(objects), func(ref ecs.Ref) bool { return !c.Sees(ref) })[:7] {
		s.World.Destroy(ref)
	}
	s.Run(searchInterval)
	expect.Equal(t, countSeen(c, append(objects, nearer)), 20)
}

func TestVision_NearExtraAppliesOnlyToNearEntities(t *testing.T) {
	s := newTestWorld(t, "systems.vision.cap=10", "systems.vision.near_extra=3")
	c := s.joinAt(center)
	spawn := func(points []space.Point) (refs []ecs.Ref) {
		for _, p := range points {
			refs = append(refs, s.World.Spawn(components.At(p)))
		}
		s.Run(searchInterval)
		return refs
	}
	expect.Equal(t, countSeen(c, spawn(randomRingPoints(30, 205, 590))), 10)
	expect.Equal(t, countSeen(c, spawn(randomRingPoints(8, 0, 195))), 3)
}

func TestVision_AdmissionsAreLimitedAndProportionalToRegions(t *testing.T) {
	s := newTestWorld(t)
	var west, east []ecs.Ref
	for i := range int32(400) {
		if i < 100 {
			west = append(west, s.World.Spawn(components.At(newPoint(650, 750))))
		} else {
			east = append(east, s.World.Spawn(components.At(newPoint(1350, 750))))
		}
	}
	s.Step()
	viewers := s.JoinAt(newPoint(1000, 300))
	expect.Equal(t, len(viewers[0].Entities), 1+50)
	inWest := countSeen(viewers[0], west)
	expect.True(t, inWest >= 8 && inWest <= 17, "a quarter of the crowd got %d of 50 links", inWest)

	early, late := 0, 0
	for range 40 {
		c := s.joinAt(newPoint(1800, 750))
		early, late = early+countSeen(c, east[:150]), late+countSeen(c, east[150:])
		c.Leave()
	}
	expect.True(t, early > late*9/10 && late > early*9/10, "the first to join got %d links and the last %d", early, late)
}

func TestVision_SearchesAreSpreadOverInterval(t *testing.T) {
	s := newTestWorld(t)
	s.spawnAvatars(randomRingPoints(200, 0, 700))
	s.Run(time.Second)
	for range 20 {
		s.Step()
		expect.Equal(t, len(s.World.Resource[components.Views]().Proposals.Searches), 10)
	}
}

func TestVision_ForcedLinksIgnoreFullViews(t *testing.T) {
	for name, forceLink := range map[string]func(s testWorld, a, b ecs.Ref){
		"pin": func(s testWorld, a, b ecs.Ref) { s.view(a).Pin(b) },
		"relation": func(s testWorld, a, b ecs.Ref) {
			s.Server.Add(b, new(components.Relations)).Add(a, components.CustomRelation)
		},
		"owner": func(s testWorld, a, b ecs.Ref) { s.Add(b, components.OwnedBy(a)) },
		"team": func(s testWorld, a, b ecs.Ref) {
			s.Add(a, components.MemberOf(9))
			s.Add(b, components.MemberOf(9))
		},
	} {
		t.Run(name, func(t *testing.T) {
			for hardCap, proximityCount := range map[string]int{"512": 220, "221": 219} {
				s, c, crowd := newFullCrowd(t, "systems.vision.hard_cap="+hardCap)
				attacker := s.World.Spawn(components.At(newPoint(0, 750)))
				forceLink(s, c.Ref(), attacker)
				s.Run(time.Second)
				s.position(attacker).Walk(newPoint(450, 750), 10_000)
				s.Run(500 * time.Millisecond)
				expect.Equal(t, s.view(c.Ref()).Layer(attacker), 1)
				expect.Equal(t, countSeen(c, crowd), proximityCount)
			}
		})
	}
}

func TestVision_FormerTeammateLinkBecomesProximityLink(t *testing.T) {
	s, c, crowd := newFullCrowd(t)
	teammate := s.joinAt(newPoint(0, 750))
	s.Add(c.Ref(), components.MemberOf(9))
	s.Add(teammate.Ref(), components.MemberOf(9))
	s.position(teammate.Ref()).Teleport(newPoint(450, 750))
	s.Run(time.Second)
	s.World.Remove[components.Team](teammate.Ref())
	s.Step()
	expect.Equal(t, s.view(c.Ref()).Layer(teammate.Ref()), 3)
	expect.Equal(t, countSeen(c, crowd), 219)
	expect.Equal(t, countTransitions(c, teammate.Ref()), transitionCounts{enters: 1})
	expect.Equal(t, countTransitions(teammate, c.Ref()), transitionCounts{enters: 1})
}

func TestVision_RecruitingCaptainGetsCaptainCap(t *testing.T) {
	s := newTestWorld(t, "systems.vision.cap=10", "systems.vision.near_extra=0")
	captain := s.joinAt(center)
	s.Add(captain.Ref(), components.CaptainOf(9, 2))
	for _, p := range randomRingPoints(50, 0, 500) {
		s.World.Spawn(components.At(p))
	}
	s.Run(searchInterval)
	expect.Equal(t, len(captain.Entities), 1+20)
	s.World.Spawn(components.MemberOf(9))
	s.Step()
	expect.Equal(t, len(captain.Entities), 1+10)
}

func TestVision_EveryViewerSeesVendor(t *testing.T) {
	s := newTestWorld(t)
	crowd, vendor := s.spawnAvatars(randomRingPoints(900, 0, 590)), s.joinAt(center)
	s.Run(10 * time.Second)
	s.Add(vendor.Ref(), new(components.Vendor))
	s.Run(searchInterval)
	expect.Equal(t, s.view(vendor.Ref()).Len(), 900)
	s.Run(searchInterval)
	expect.Equal(t, len(vendor.Entities), 512)
	slices.SortFunc(crowd, compareByDistanceTo(s, center))
	expect.Equal(t, countSeen(vendor, crowd[:380]), 380)

	s.World.Remove[components.Vendor](vendor.Ref())
	s.Step()
	for _, ref := range append(crowd, vendor.Ref()) {
		expect.True(t, s.view(ref).Len() <= 220, "%d sees %d after the Vendor was removed", ref, s.view(ref).Len())
	}
}

func compareByDistanceTo(s testWorld, p space.Point) func(a, b ecs.Ref) int {
	return func(a, b ecs.Ref) int {
		return cmp.Compare(s.position(a).Point().DistanceSquared(p), s.position(b).Point().DistanceSquared(p))
	}
}

func TestVision_NearestVendorsIgnoreFullView(t *testing.T) {
	s, c, crowd := newFullCrowd(t)
	var vendors []ecs.Ref
	for _, p := range randomRingPoints(300, 0, 590) {
		vendors = append(vendors, s.World.Spawn(components.At(p), new(components.Vendor)))
	}
	for _, point := range []space.Point{center, newPoint(1200, 750)} {
		s.position(c.Ref()).Walk(point, 10_000)
		s.Run(searchInterval)
		slices.SortFunc(vendors, compareByDistanceTo(s, point))
		expect.Equal(t, countSeen(c, vendors[:128]), 128)
		expect.Equal(t, countSeen(c, vendors[128:]), 0)
		expect.Equal(t, countSeen(c, crowd), 220)
	}
}

func TestVision_ViewerSeesExactlyNearestVendors(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		maxStalls, random := rapid.IntRange(0, 9).Draw(rt, "max_stalls"), rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), 0))
		s := newTestWorld(t, fmt.Sprint("systems.vision.max_stalls=", maxStalls), "systems.vision.search_interval=100ms")
		c, vendors := s.joinAt(center), []ecs.Ref(nil)
		for range 4 {
			count, spread := rapid.IntRange(0, 150).Draw(rt, "vendors"), rapid.Int32Range(1, 1500).Draw(rt, "spread")
			for ; len(vendors) > count; vendors = vendors[1:] {
				s.World.Destroy(vendors[0])
			}
			for len(vendors) < count {
				vendors = append(vendors, s.World.Spawn(components.At(newPoint(random.Int32N(spread), random.Int32N(spread))), new(components.Vendor)))
			}
			point := newPoint(random.Int32N(1500), random.Int32N(1500))
			s.position(c.Ref()).Walk(point, 100_000)
			s.Run(time.Second / 2)
			var seen, eligible []int64
			for _, vendor := range vendors {
				distance := s.position(vendor).Point().DistanceSquared(point)
				if c.Sees(vendor) {
					seen = append(seen, distance)
				}
				if distance <= 600*600 || c.Sees(vendor) && distance <= 660*660 {
					eligible = append(eligible, distance)
				}
			}
			slices.Sort(seen)
			slices.Sort(eligible)
			expect.True(rt, slices.Equal(seen, eligible[:min(maxStalls, len(eligible))]), "sees vendors at %v, of %v", seen, eligible)
		}
	})
}

func TestViewCommit_ClientLimitKeepsMostImportantLinks(t *testing.T) {
	s := newTestWorld(t)
	c, near, far := s.joinAt(center), s.spawnAvatars(randomRingPoints(5, 0, 100)), s.spawnAvatars(randomRingPoints(40, 300, 500))
	vendor := s.World.Spawn(components.At(newPoint(1580, 750)), new(components.Vendor))
	s.view(c.Ref()).Pin(far[0])
	s.Run(2 * searchInterval)
	for _, step := range []struct {
		size uint32
		want []ecs.Ref
	}{{8, append([]ecs.Ref{far[0], vendor}, near...)}, {3, []ecs.Ref{far[0], vendor}}, {2, far[:1]}, {1, nil}, {0, slices.Concat(near, far, []ecs.Ref{vendor})}} {
		expect.NoError(t, c.Do(viewcommit.ViewSize, viewcommit.ViewSizeRequest{Size: step.size}))
		expect.Equal(t, countSeen(c, step.want), len(step.want))
		expect.Equal(t, len(c.Entities)-1, len(step.want))
		expect.Equal(t, s.view(far[9]).Has(c.Ref()), true)
	}
}

func TestVision_NewViewerRetriesAfterRejectedProposals(t *testing.T) {
	s, _, crowd := newFullCrowd(t)
	s.World.Destroy(crowd[0]) // each remaining avatar now has capacity for one link, which every new viewer proposes
	newViewers := s.JoinAt(slices.Repeat([]space.Point{center}, 25)...)
	s.Run(900 * time.Millisecond)
	for _, c := range newViewers {
		expect.True(t, len(c.Entities) > 30, "sees %d after a second", len(c.Entities)-1)
	}
}

// Broadcast switches strategy as the number of dirty entities grows, both per view and in the
// world.
func TestReplication_AnyNumberOfDirtyEntitiesIsSent(t *testing.T) {
	for _, otherViewerCount := range []int{0, 150} {
		s := newTestWorld(t, "systems.vision.cap=700", "systems.vision.hard_cap=800", "systems.vision.admissions=700")
		s.JoinAt(make([]space.Point, otherViewerCount)...)
		c, objects := s.joinAt(center), []ecs.Ref(nil)
		for _, p := range randomRingPoints(700, 0, 100) {
			objects = append(objects, s.World.Spawn(components.At(p), new(fixture.Health)))
			s.position(objects[len(objects)-1]).Walk(newPoint(0, 1535), 1)
		}
		s.Step()
		for _, count := range []int{1, 15, 16, 100, 700} {
			for _, ref := range objects[700-count:] {
				s.position(ref).Walk(newPoint(int32(count), 1535), 1)
				s.Server.Get[fixture.Health](ref).SetHP(int32(count))
			}
			s.Step()
			frame := c.Frames[len(c.Frames)-1]
			expect.Equal(t, len(frame.Turns), count)
			expect.Equal(t, len(frame.Changes), count)
		}
	}
}
