package systems_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/internal/oracle"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/throngtest"
)

// A cameraScenario applies random actions to a world that has both cameras and avatars, and
// computes by brute force what each client may receive.
type cameraScenario struct {
	testWorld
	t                *rapid.T
	random           *rand.Rand
	worldTerrain     *components.Terrain
	refs             []ecs.Ref                    // includes destroyed entities
	seen             map[ecs.Ref]map[ecs.Ref]bool // by camera, after the last tick
	mustRefresh      map[ecs.Ref]bool             // the cameras that must be refreshed in the next tick
	ranksByRef       bool                         // RankBy orders entities by ref
	refreshEveryTick bool                         // every camera is refreshed in every tick
}

type hitPayload struct {
	From ecs.Ref
	To   ecs.Ref
	Kin  ecs.FarRef
}

var hitEvent = ecs.NewEvent[hitPayload]("struck", ecs.Normal)

const scenarioWorldSize = 1200

func newCameraScenario(t *rapid.T) *cameraScenario {
	b := &cameraScenario{
		t: t, random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), refreshEveryTick: rapid.Bool().Draw(t, "refresh every tick"),
		seen: map[ecs.Ref]map[ecs.Ref]bool{}, mustRefresh: map[ecs.Ref]bool{},
	}
	b.testWorld = newTestWorld(t,
		fmt.Sprint("world.width=", scenarioWorldSize), fmt.Sprint("world.height=", scenarioWorldSize), fmt.Sprint("world.workers=", 1+2*b.random.IntN(2)),
		"systems.camera.ground_size=300", "systems.camera.battlefield_size=700", "systems.camera.realm_size=1500", "systems.camera.budget=25",
		"systems.camera.refresh_interval="+map[bool]string{true: "100ms", false: "500ms"}[b.refreshEveryTick],
		fmt.Sprint("systems.broadcast.entry_bytes_per_second=", rapid.SampledFrom([]int{40_000, 600}).Draw(t, "entry rate")),
	)
	b.worldTerrain = b.World.Resource[components.Terrain]()
	b.ranksByRef = b.random.IntN(4) == 0
	if b.ranksByRef {
		components.RankBy(b.World, func(s components.Sighting) float32 { return float32(s.Object%50) - 20 })
	}
	if b.random.IntN(4) == 0 {
		components.OnLeave(b.World, func(ecs.Ref, ecs.Ref) {}) // so the camera system sweeps, not broadcast
	}
	for i, player := range b.JoinAt(b.randomPoint(), b.randomPoint(), b.randomPoint(), b.randomPoint(), b.randomPoint(), b.randomPoint(), b.randomPoint()) {
		b.refs = append(b.refs, player.Ref())
		if i > 1 {
			b.addCamera(player.Ref())
		}
	}
	b.refs = append(b.refs, b.World.Spawn(new(components.ViewSet))) // with no client
	b.addCamera(b.refs[len(b.refs)-1])
	for range 20 + b.random.IntN(200) {
		b.spawnRandomEntity()
	}
	for range 6 {
		b.fillRandomArea(terrain.Bush)
	}
	return b
}

func (b *cameraScenario) randomPoint() space.Point {
	return newPoint(b.random.Int32N(scenarioWorldSize), b.random.Int32N(scenarioWorldSize))
}

func (b *cameraScenario) randomRef() ecs.Ref    { return b.refs[b.random.IntN(len(b.refs))] }
func (b *cameraScenario) randomPlayer() ecs.Ref { return b.refs[b.random.IntN(8)] }
func (b *cameraScenario) randomTeam() ecs.Ref   { return ecs.Ref(1000 + b.random.IntN(3)) }

func (b *cameraScenario) randomLiveRef() ecs.Ref {
	for {
		if ref := b.randomRef(); b.World.Alive(ref) {
			return ref
		}
	}
}

func (b *cameraScenario) fillRandomArea(kind terrain.Kind) {
	b.worldTerrain.Fill(space.Circle{Center: b.randomPoint(), Radius: 30 + b.random.Int32N(120)}.Bounds(), kind)
}

func (b *cameraScenario) addCamera(ref ecs.Ref) {
	b.lookRandomly(ref, b.Add(ref, new(components.Camera)))
	delete(b.seen, ref)
	b.forgetEntity(ref)
}

// forgetEntity records that ref left the map, even if only within one tick.
func (b *cameraScenario) forgetEntity(ref ecs.Ref) {
	for _, seen := range b.seen {
		delete(seen, ref)
	}
}

func (b *cameraScenario) lookRandomly(ref ecs.Ref, camera *components.Camera) {
	r, old := b.random, camera.Shape()
	corners, shapeCenter, size, bearing := old.Corners(), b.randomPoint(), 20*math.Pow(100, r.Float64()), 7*r.Float64()
	for i, pan := 0, !old.IsEmpty() && r.IntN(2) == 0; i < 4; i++ {
		sin, cos := math.Sincos(bearing + (float64(i)+r.Float64()/2)*math.Pi/2)
		corners[i].X += 17
		if !pan {
			corners[i] = newPoint(shapeCenter.X+int32(size*cos), shapeCenter.Y+int32(size*sin))
		}
	}
	if shape, err := space.NewTrapezoid(corners); err == nil {
		camera.Look(shape)
		b.mustRefresh[ref] = true
	}
}

func (b *cameraScenario) spawnRandomEntity() {
	r := b.random
	parts := []any{components.At(b.randomPoint()).On(components.Layers(r.IntN(8) | r.IntN(8))), new(fixture.Health), new(fixture.Grudges)}
	for _, part := range []any{
		components.MemberOf(b.randomTeam()), components.OwnedBy(b.randomPlayer()), new(components.Combat), new(components.Stealth),
	} {
		if r.IntN(3) == 0 {
			parts = append(parts, part)
		}
	}
	b.refs = append(b.refs, b.World.Spawn(parts...))
}

func toggleComponent[T any](b *cameraScenario, ref ecs.Ref, component *T) {
	if !b.World.Remove[T](ref) {
		b.Add(ref, component)
	}
}

func (b *cameraScenario) applyRandomAction() {
	w, r, ref := b.World, b.random, b.randomLiveRef()
	if r.IntN(4) == 0 {
		ref = b.randomPlayer()
	}
	position, isOnMap := w.Get[components.Position](ref)
	view, views := w.Get[components.ViewSet](ref)
	camera, isCamera := w.Get[components.Camera](ref)
	refFields, hasRefFields := w.Get[fixture.Grudges](ref)
	switch choice := r.IntN(30); {
	case choice == 0:
		b.spawnRandomEntity()
	case choice == 1 && !views:
		w.Destroy(ref)
	case choice == 2 && r.IntN(3) == 0:
		b.forgetEntity(ref)
		toggleComponent(b, ref, components.At(b.randomPoint()))
		if views && isOnMap {
			b.addCamera(ref)
		}
	case choice == 3 && isOnMap && r.IntN(3) == 0:
		position.Teleport(b.randomPoint())
	case choice == 4 && isOnMap && r.IntN(3) == 0:
		position.On(components.Layers(r.IntN(8)))
	case choice < 9 && isOnMap:
		position.Walk(b.randomPoint(), 150*r.Int32N(3))
	case choice < 9 && isCamera:
		b.lookRandomly(ref, camera)
	case choice == 9:
		toggleComponent(b, ref, components.MemberOf(b.randomTeam()))
	case choice == 10:
		w.Remove[components.Combat](ref) // or its target would count as a foe one refresh late
		toggleComponent(b, ref, components.OwnedBy(b.randomPlayer()))
	case choice == 11:
		toggleComponent(b, ref, components.Cloaked())
	case choice == 12:
		toggleComponent(b, ref, components.Detecting(r.Int32N(300)))
	case choice == 13:
		b.fillRandomArea(terrain.Kind(r.IntN(2)) * terrain.Bush)
	case choice == 14 && views:
		view.Unpin(b.randomRef())
		view.Pin(b.randomRef())
	case choice == 15 && views:
		view.SetLimit(r.IntN(60))
	case choice == 16:
		player := b.Clients[r.IntN(len(b.Clients))]
		player.Stalled = !player.Stalled && r.IntN(2) == 0
	case choice == 17 && views:
		_ = view.Subscribe(b.randomRef(), fixture.TagPouch) // most are not in view
	case choice < 22:
		hitEvent.Emit(w, ecs.Around(ref), hitPayload{b.randomLiveRef(), ref, ecs.FarRef(b.randomLiveRef())})
	case hasRefFields:
		refFields.Edit(r, b.randomLiveRef)
		b.Server.Get[fixture.Health](ref).SetHP(r.Int32N(5))
		if combat, ok := w.Get[components.Combat](ref); ok && r.IntN(4) == 0 && b.World.Tick() > 1 {
			combat.SetTarget(b.randomLiveRef())
		}
	}
}

func (b *cameraScenario) sides(ref ecs.Ref) [3]ecs.Ref { return oracle.Sides(b.World, ref) }

func (b *cameraScenario) isHidden(ref, viewer ecs.Ref) bool {
	return oracle.Hides(b.World, ref, viewer, oracle.TeamOf(b.World, viewer))
}

func containsPoint(corners [4]space.Point, p space.Point) bool {
	var left, right bool
	for i, a := range corners {
		c := corners[(i+1)%4]
		turn := int64(c.X-a.X)*int64(p.Y-a.Y) - int64(c.Y-a.Y)*int64(p.X-a.X)
		left, right = left || turn > 0, right || turn < 0
	}
	return left != right
}

// computeExpectedView ranks every entity on the map for a camera that has just been refreshed, and
// returns those within its budget.
func (b *cameraScenario) computeExpectedView(viewer ecs.Ref, camera *components.Camera) []ecs.Ref {
	w, shape, old := b.World, camera.Shape(), b.seen[viewer]
	var candidates []ecs.Ref
	foes := slices.Collect(b.view(viewer).Pins())
	target := func(ref ecs.Ref) ecs.Ref {
		combat, _ := w.Get[components.Combat](ref)
		return cmp.Or(combat, new(components.Combat)).Target()
	}
	for ref, position := range w.Each[components.Position]() {
		inside := containsPoint(shape.Corners(), position.Point()) || old[ref] && shape.EdgeDistance(position.Point()) <= 0.05*shape.Size()
		if !shape.IsEmpty() && inside && position.Layers().Has(camera.Layer()) && !b.isHidden(ref, viewer) {
			candidates = append(candidates, ref)
			if old[ref] && b.sides(ref)[1] == viewer {
				foes = append(foes, target(ref))
			}
		}
	}
	score := func(ref ecs.Ref) int64 {
		standing, distance := components.Stranger, shape.Center().DistanceSquared(b.position(ref).Point())
		switch sides := b.sides(ref); {
		case b.ranksByRef:
			return -int64(ref % 50)
		case sides[1] == viewer:
			standing = components.Own
		case slices.Contains(foes, ref), b.sides(target(ref))[1] == viewer:
			standing = components.Foe
		case sides[0] != 0 && sides[0] == b.sides(viewer)[0]:
			standing = components.Ally
		}
		if old[ref] {
			distance = distance * 13 / 16
		}
		return int64(standing)<<40 + distance
	}
	slices.SortFunc(candidates, func(x, y ecs.Ref) int {
		return cmp.Or(cmp.Compare(score(x), score(y)), cmp.Compare(w.Slot(x), w.Slot(y)))
	})
	return slices.Sorted(slices.Values(candidates[:min(len(candidates), camera.Budget()-1)]))
}

func (b *cameraScenario) checkCameras() {
	for ref, camera := range b.World.Each[components.Camera]() {
		got := slices.Sorted(b.view(ref).All())
		if b.refreshEveryTick || b.mustRefresh[ref] && !camera.Clamped() {
			expect.Equal(b.t, got, b.computeExpectedView(ref, camera))
		}
		b.seen[ref] = map[ecs.Ref]bool{}
		for _, seen := range got {
			b.seen[ref][seen] = true
		}
	}
	clear(b.mustRefresh)
}

func (b *cameraScenario) checkNoHiddenDataLeaks(c *throngtest.Client) {
	viewer, visibility := c.Ref(), b.World.Resource[components.VisibilityIndex]()
	hidden := map[ecs.Ref]bool{}
	for _, ref := range b.refs {
		hidden[ref] = b.isHidden(ref, viewer)
		if !b.World.Alive(ref) {
			hidden[ref] = visibility.IsHiddenFrom(ref, visibility.Observer(b.World.Slot(viewer))) // destroyed entities have a separate test
		}
		expect.True(b.t, !hidden[ref] || !components.Sees(b.World, viewer, ref), "components.Sees(%d, %d) is true for a hidden entity", viewer, ref)
	}
	if c.Stalled {
		return
	}
	for _, ref := range slices.Sorted(maps.Keys(c.Entities)) {
		expect.True(b.t, !hidden[ref], "the replica of %d has hidden entity %d", viewer, ref)
		if want, ok := b.World.Get[fixture.Grudges](ref); ok {
			got, _ := c.Entities[ref].Component[fixture.Grudges]()
			onLayer1 := c.Entities[ref].Access.Mask.Layer() == 1
			expect.Equal(b.t, got.VisibleState(func(ecs.Ref) bool { return false }, onLayer1), want.VisibleState(func(r ecs.Ref) bool { return hidden[r] }, onLayer1))
		}
	}
	for _, received := range c.Events(hitEvent) {
		known := func(ref ecs.Ref) bool {
			return c.Sees(ref) || slices.Contains(c.Frames[0].Leaves, ref) && !b.World.Alive(ref)
		}
		expect.True(b.t, known(received.To) && (received.From == 0 || known(received.From)) && !hidden[ecs.Ref(received.Kin)], "%d received the event %+v", viewer, received)
	}
	for _, frame := range c.Frames {
		skimmed := new(wire.Frame)
		left, entered, err := skimmed.DecodeSummary(frame.Bytes)
		expect.Equal(b.t, left, len(frame.Leaves))
		expect.Equal(b.t, entered, len(frame.Entries))
		expect.Equal(b.t, err, nil)
		expect.Equal(b.t, skimmed.Tick, frame.Tick)
	}
	c.Frames = nil
}

func (b *cameraScenario) run(ticks int, check func()) {
	for range ticks {
		for range b.random.IntN(25) {
			b.applyRandomAction()
		}
		b.Step()
		check()
	}
}

func TestCamera_SeesMostImportantEntitiesInTrapezoid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := newCameraScenario(t)
		b.run(25, b.checkCameras)
	})
}

func TestStealth_HiddenEntitiesAreNeverReplicated(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := newCameraScenario(t)
		for _, c := range b.Clients {
			c.Frames = nil
		}
		b.run(20, func() {
			for _, c := range b.Clients {
				b.checkNoHiddenDataLeaks(c)
			}
		})
	})
}
