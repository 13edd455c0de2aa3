package persist_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/faulty"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/systems/persist"
)

func TestLogout_HookTransfersAreSavedOnBothSides(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d)
	bank := r.Spawn(newHealth(0))
	r.OnRemove(func(ref ecs.Ref, h *fixture.Health) {
		expect.Equal(t, r.Unloading(ref), true)
		h.SetHP(h.HP() - 3)
		getComponent[fixture.Health](r, bank).SetHP(3)
	})
	r.UnloadPlayer(r.spawnPlayer("ada", false, newHealth(10)))
	r.waitForSave()

	r = startRun(t, d.Clone())
	expect.Equal(t, getComponent[fixture.Health](r, r.mustLoadPlayer("ada")).HP(), 7)
	expect.Equal(t, getComponent[fixture.Health](r, bank).HP(), 3)
}

func TestLoadPlayer_FailingHookKeepsTheRecord(t *testing.T) {
	for _, hook := range []func(*testRun, ecs.Ref){func(*testRun, ecs.Ref) { panic("oops") }, func(r *testRun, ref ecs.Ref) { r.Destroy(ref) }} {
		d := faulty.NewDisk()
		r := startRun(t, d)
		r.UnloadPlayer(r.spawnPlayer("ada", false, newHealth(10)))
		r.waitForSave()
		r.OnAdd(func(ref ecs.Ref, _ *fixture.Health) { hook(r, ref) })
		_, err := r.loadPlayer("ada")
		expect.Error(t, err, "a hook")
		expect.Equal(t, r.Len(), 0)
		r.waitForSave()

		r = startRun(t, d.Clone())
		expect.Equal(t, getComponent[fixture.Health](r, r.mustLoadPlayer("ada")).HP(), 10)
	}
}

func TestLoadPlayer_RejectsAnOversizedID(t *testing.T) {
	_, err := startRun(t, faulty.NewDisk()).loadPlayer(strings.Repeat("x", 3000))
	expect.Error(t, err, "at most 1024 bytes")
}

func TestGuests_ExpireWhileOffline(t *testing.T) {
	d, expiry := faulty.NewDisk(), withSettings(func(s *persist.System) { s.GuestExpiry = 10 * time.Second })
	r := startRun(t, d, expiry)
	for _, id := range []string{"gone", "returns", "account"} {
		r.UnloadPlayer(r.spawnPlayer(id, id != "account", newHealth(1)))
	}
	r.spawnPlayer("stays", true, newHealth(1))
	r.runFor(8 * time.Second)
	r.UnloadPlayer(r.mustLoadPlayer("returns"))
	r.runFor(8 * time.Second)

	d = d.Clone()
	startRun(t, d, expiry).runFor(time.Second) // a guest who was online at the crash counts as just seen
	expect.Equal(t, d.Keys("p/"), []string{"p/account", "p/returns", "p/stays"})
	expect.Equal(t, len(d.Keys("a")), 3)
	expect.Equal(t, r.mustLoadPlayer("gone"), 0)
}

func TestGuests_LeastPlayedAreEvictedFirst(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d, withSettings(func(s *persist.System) { s.GuestExpiry, s.MaxGuests = 100*time.Second, 5 }))
	regular := r.spawnPlayer("a regular", true, newHealth(1))
	r.runFor(5 * time.Second)
	r.UnloadPlayer(regular)
	for i := range 100 {
		r.UnloadPlayer(r.spawnPlayer(fmt.Sprint("flood", i), true, newHealth(1)))
	}
	r.runFor(7 * time.Second)
	expect.Equal(t, len(d.Keys("p/")), 5)
	expect.Equal(t, r.mustLoadPlayer("a regular"), regular)
}

func TestLogout_UnsavedAvatarLeavesNoRows(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d)
	avatar := r.spawnPlayer("ada", true, newHealth(1))
	r.waitForSave()
	expect.NoError(t, r.Add(avatar, new(components.Unsaved)))
	r.UnloadPlayer(avatar)
	r.waitForSave()
	expect.Equal(t, len(d.Keys("p/"))+len(d.Keys("a")), 0)
}
