package bot_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/systems/camera"
	"github.com/throng-go/throng/throngtest"
)

// Each fault is injected into the replicas of a correct world, which then stops ticking.
func TestAudit_DetectsEachAvatarFault(t *testing.T) {
	type clients = []*throngtest.Client
	const friend, teammate, vendor, firstUnrelated = 1, 2, 3, 4
	unlink := func(c clients, other int) {
		delete(c[0].Entities, c[other].Ref())
		delete(c[other].Entities, c[0].Ref())
	}
	firstProximityPeer := func(c clients) (seen *client.Entity) {
		i := slices.IndexFunc(c[firstUnrelated:], func(other *throngtest.Client) bool { return c[0].Sees(other.Ref()) })
		return c[0].Entities[c[firstUnrelated+i].Ref()]
	}
	for want, injectFault := range map[string]func(c clients){
		"":                        func(clients) {},
		"who does not see it":     func(c clients) { delete(c[0].Entities, firstProximityPeer(c).Ref) },
		"long out of range":       func(c clients) { firstProximityPeer(c).Path = space.Stationary(space.Point{X: 700}) },
		"on layer 3 wrongly":      func(c clients) { firstProximityPeer(c).Access.Mask = 3 },
		"not see its relation":    func(c clients) { unlink(c, friend) },
		"not see its team":        func(c clients) { unlink(c, teammate) },
		"not see the stall":       func(c clients) { unlink(c, vendor) },
		"than its capacity of 12": func(c clients) { addCopies(c[0], firstProximityPeer(c), 10) },
		"over its hard cap":       func(c clients) { addCopies(c[0], firstProximityPeer(c), 600) },
		"in view although many are in range": func(c clients) {
			for other := firstUnrelated; other < len(c); other++ {
				unlink(c, other)
			}
		},
	} {
		s := throngtest.NewServer(t, throng.Set("systems.vision.cap=10", "systems.vision.near_extra=2"))
		c := s.JoinAt(make([]space.Point, 60)...)
		s.Add(c[0].Ref(), new(components.Relations)).Add(c[friend].Ref(), components.Friend)
		s.Add(c[friend].Ref(), new(components.Relations)).Add(c[0].Ref(), components.Friend)
		s.Add(c[0].Ref(), components.MemberOf(99))
		s.Add(c[teammate].Ref(), components.MemberOf(99))
		s.Add(c[vendor].Ref(), new(components.Vendor))
		s.Run(5 * time.Second)
		injectFault(c)
		expectAudit(t, c, want)
	}
}

func addCopies(c *throngtest.Client, e *client.Entity, count int) {
	for i := range count {
		c.Entities[ecs.Ref(1000+i)] = e
	}
}

func TestAudit_DetectsEachCameraFault(t *testing.T) {
	for want, injectFault := range map[string]func(c *throngtest.Client, seen *client.Entity){
		"":                          func(*throngtest.Client, *client.Entity) {},
		"or budget of 300":          func(c *throngtest.Client, seen *client.Entity) { addCopies(c, seen, 300) },
		"far outside its trapezoid": func(_ *throngtest.Client, seen *client.Entity) { seen.Path = space.Stationary(space.Point{X: 400}) },
		"on layer 2 wrongly":        func(_ *throngtest.Client, seen *client.Entity) { seen.Access.Mask = 2 },
		"and is not sent it":        func(c *throngtest.Client, seen *client.Entity) { delete(c.Entities, seen.Ref) },
		"with a trapezoid of size": func(c *throngtest.Client, _ *client.Entity) {
			c.Self().Get("Camera", "corners").([]any)[4] = int64(3000)
		},
	} {
		s := throngtest.NewServer(t)
		object, cameras := s.World.Spawn(components.At(space.Point{X: 100, Y: 100})), s.JoinAt(make([]space.Point, 2)...)
		for _, c := range cameras {
			s.Add(c.Ref(), new(components.Camera))
			c.Send(camera.Look, camera.LookAt([4]space.Point{{}, {X: 300}, {X: 300, Y: 300}, {Y: 300}}))
		}
		s.Run(time.Second)
		injectFault(cameras[0], cameras[0].Entities[object])
		expectAudit(t, cameras, want)
	}
}

func expectAudit(t *testing.T, clients []*throngtest.Client, want string) {
	t.Helper()
	audit := bot.NewAudit(&clients[0].Welcome.Game, bot.Workload{})
	for tick := int64(51); tick <= 120; tick++ {
		for _, c := range clients {
			audit.Observe(c.Replica, tick)
		}
		audit.CheckRounds(0)
	}
	count, examples := audit.Violations()
	expect.True(t, (count == 0) == (want == ""), "%d violations, want %q: %v", count, want, examples)
	expect.Contains(t, strings.Join(examples, "\n"), want)
}
