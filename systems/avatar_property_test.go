package systems_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/internal/oracle"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/throngtest"
)

// An avatarScenario applies random actions to a world of avatars. throngtest compares every
// replica with the world after each tick, and the tests below add their own checks.
type avatarScenario struct {
	testWorld
	t      *rapid.T
	random *rand.Rand
	editor *fixture.Editor // nil if only views are under test
	rules  wire.ViewRules
	refs   []ecs.Ref // includes destroyed entities
}

func newAvatarScenario(t *rapid.T, settings ...string) *avatarScenario {
	choose := func(key string, values ...int) string {
		return fmt.Sprint(key, "=", rapid.SampledFrom(values).Draw(t, key))
	}
	c := &avatarScenario{t: t, random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
	c.testWorld = newTestWorld(t, append(settings,
		choose("world.width", 2048, 1, 300, 9000), choose("world.height", 1536, 1, 700),
		choose("systems.region.size", 200, 23, 600, 2048), choose("systems.vision.radius", 600, 90, 5000),
		choose("world.workers", 1, 3), "systems.vision.search_interval=500ms",
	)...)
	c.rules = *c.World.Resource[wire.ViewRules]()
	for range rapid.SampledFrom([]int{0, 62, 70}).Draw(t, "absent members") { // above 64 members, teammates are found by spatial query
		c.World.Spawn(components.MemberOf(1))
	}
	points := make([]space.Point, 12)
	for i := range points {
		points[i] = c.randomPoint()
	}
	for _, player := range c.JoinAt(points...) {
		c.refs = append(c.refs, player.Ref())
	}
	return c
}

func (c *avatarScenario) randomPoint() space.Point {
	corner := c.World.Bounds().Max
	return newPoint(c.random.Int32N(corner.X+1), c.random.Int32N(corner.Y+1))
}

func (c *avatarScenario) randomRef() ecs.Ref { return c.refs[c.random.IntN(len(c.refs))] }

func (c *avatarScenario) withArmies() *avatarScenario {
	c.editor = &fixture.Editor{Rand: c.random}
	return c
}

func addOrRemoveComponent[T any](c *avatarScenario, ref ecs.Ref, component *T) {
	if c.random.IntN(3) == 0 {
		c.World.Remove[T](ref)
	} else {
		c.Add(ref, component)
	}
}

func (c *avatarScenario) applyRandomAction() {
	w, ref, r := c.World, c.randomRef(), c.random
	position, isOnMap := w.Get[components.Position](ref)
	view, views := w.Get[components.ViewSet](ref)
	switch choice := r.IntN(24); {
	case !w.Alive(ref) || choice == 0:
		c.refs = append(c.refs, w.Spawn(components.At(c.randomPoint())))
		if r.IntN(2) == 0 {
			c.Add(c.refs[len(c.refs)-1], new(components.ViewSet))
		}
	case choice == 1 && r.IntN(3) == 0:
		w.Destroy(ref)
	case choice == 2:
		addOrRemoveComponent(c, ref, components.At(c.randomPoint()))
	case choice == 3 && isOnMap:
		position.Teleport(c.randomPoint())
	case choice < 9 && isOnMap:
		position.Walk(c.randomPoint(), 300*r.Int32N(3))
	case choice == 9:
		addOrRemoveComponent(c, ref, components.CaptainOf(ecs.Ref(r.IntN(4)), r.Int32N(2)*4))
	case choice == 10:
		addOrRemoveComponent(c, ref, components.OwnedBy(c.randomRef()))
	case choice == 11 && r.IntN(2) == 0:
		addOrRemoveComponent(c, ref, new(components.Vendor))
	case choice == 12:
		relations := new(components.Relations)
		relations.Add(c.randomRef(), components.Friend)
		addOrRemoveComponent(c, ref, relations)
	case choice == 13 && views:
		view.Unpin(c.randomRef())
		view.Pin(c.randomRef())
	case choice == 14 && views:
		view.SetLimit(r.IntN(2) * r.IntN(8))
	case choice < 17 && views:
		c.subscribe(ref, view)
	case choice == 17:
		player := c.Clients[r.IntN(len(c.Clients))]
		player.Stalled = !player.Stalled && r.IntN(2) == 0
	case c.editor == nil:
	case choice == 18 && r.IntN(3) == 0:
		addOrRemoveComponent(c, ref, new(fixture.Army))
		addOrRemoveComponent(c, ref, new(fixture.Health))
	default:
		c.edit(ref)
	}
}

func (c *avatarScenario) subscribe(ref ecs.Ref, view *components.ViewSet) {
	seen := append(slices.Collect(view.All()), ref)
	target, tag := seen[c.random.IntN(len(seen))], []attr.Tag{fixture.TagDiary, fixture.TagPouch}[c.random.IntN(2)]
	if c.random.IntN(3) == 0 {
		view.Unsubscribe(target, tag)
	} else {
		expect.NoError(c.t, view.Subscribe(target, tag))
	}
}

func (c *avatarScenario) edit(ref ecs.Ref) {
	if health, ok := c.World.Get[fixture.Health](ref); ok {
		health.SetHP(c.random.Int32N(3))
	}
	army, ok := c.World.Get[fixture.Army](ref)
	if !ok {
		army = c.Add(ref, new(fixture.Army))
	}
	c.editor.Edit(army)
}

func (c *avatarScenario) run(ticks int, check func()) {
	for range ticks {
		for range c.random.IntN(12) {
			c.applyRandomAction()
		}
		c.Step()
		check()
	}
}

func (c *avatarScenario) checkCaps() { expect.NoError(c.t, oracle.CheckLinks(c.World)) }

// checkSettled stops all movement, and compares each view with the distance between every pair of
// entities.
func (c *avatarScenario) checkSettled(hasCapacityForAll bool) {
	for _, position := range c.World.Each[components.Position]() {
		position.Stop()
	}
	for range max(2*c.rules.SearchTicks, c.World.Ticks(time.Second/2)) + 1 {
		c.Step()
	}
	expect.NoError(c.t, oracle.CheckSettled(c.World, hasCapacityForAll))
}

func TestVision_ViewsUnderCapContainExactlyEntitiesInRange(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		c := newAvatarScenario(t)
		c.run(40, c.checkCaps)
		c.checkSettled(true)
	})
}

func TestVision_FullViewsKeepCapsAndForcedLinks(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		c := newAvatarScenario(t,
			fmt.Sprint("systems.vision.cap=", rapid.IntRange(0, 6).Draw(t, "cap")),
			fmt.Sprint("systems.vision.near_extra=", rapid.IntRange(0, 2).Draw(t, "extra")),
			fmt.Sprint("systems.vision.hard_cap=", rapid.SampledFrom([]int{512, 7}).Draw(t, "hard cap")),
		)
		c.run(40, c.checkCaps)
		c.checkSettled(false)
	})
}

// computeAccess derives from the world alone which tags viewer has on seen.
func (c *avatarScenario) computeAccess(viewer, seen ecs.Ref) fixture.TagFilter {
	view, team := c.view(viewer), oracle.TeamOf(c.World, seen)
	layer, owner := view.Layer(seen), viewer == seen || oracle.OwnerOf(c.World, seen) == viewer
	held := map[attr.Tag]bool{
		attr.Transient: true, attr.Layer1: layer == 1, attr.Layer2: layer <= 2,
		attr.Owner: owner, attr.Team: owner || team != 0 && team == oracle.TeamOf(c.World, viewer),
	}
	return func(tag attr.Tag) bool { return held[tag] || slices.Contains(view.Subscriptions(seen), tag) }
}

func (c *avatarScenario) activeClients() []*throngtest.Client {
	return slices.DeleteFunc(slices.Clone(c.Clients), func(p *throngtest.Client) bool { return p.Closed != nil || p.Stalled })
}

func TestReplication_ReplicaEqualsFilteredCopy(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		c := newAvatarScenario(t).withArmies()
		c.run(20, func() {
			for _, player := range c.activeClients() {
				for _, ref := range slices.Sorted(maps.Keys(player.Entities)) {
					army, has := c.World.Get[fixture.Army](ref)
					replica, holds := player.Entities[ref].Component[fixture.Army]()
					expect.Equal(t, holds, has)
					if has && !reflect.DeepEqual(fixture.All.Army(replica), c.computeAccess(player.Ref(), ref).Army(army)) {
						t.Fatalf("%d has %d as\n%v\nwant\n%v", player.Ref(), ref, fixture.All.Army(replica), c.computeAccess(player.Ref(), ref).Army(army))
					}
				}
			}
		})
	})
}

func TestReplication_FramesContainNoForbiddenValue(t *testing.T) {
	t.Parallel()
	guarded, checked := regexp.MustCompile(`<([a-z0-9,]+)>[0-9]`), 0
	rapid.Check(t, func(t *rapid.T) {
		c := newAvatarScenario(t).withArmies()
		c.Unchecked = true
		c.run(30, func() {
			for _, player := range c.activeClients() {
				for _, frame := range player.Frames {
					unaccounted := len(guarded.FindAll(frame.Bytes, -1))
					check := func(ref ecs.Ref, fields []byte) {
						for _, match := range guarded.FindAllSubmatch(fields, -1) {
							unaccounted, checked = unaccounted-1, checked+1
							for tag := range strings.SplitSeq(string(match[1]), ",") {
								expect.True(t, c.computeAccess(player.Ref(), ref)(attr.Tag(tag)), "%d was sent %s of %d", player.Ref(), match[0], ref)
							}
						}
					}
					for _, entry := range frame.Entries {
						check(entry.Ref, entry.Fields)
					}
					for _, change := range frame.Changes {
						check(change.Ref, change.Fields)
					}
					expect.Equal(t, unaccounted, 0)
				}
				player.Frames = nil
			}
		})
	})
	expect.True(t, checked > 100, "only %d guarded values were sent", checked)
}
