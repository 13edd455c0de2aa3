package persist_test

import (
	"testing"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/faulty"
)

func TestRefs_OutageNeverLeadsToReuse(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d, withShortTimeouts)
	r.waitForSave()
	d.Set(func() { d.Down = true })
	r.Engine().ReserveRefs(components.RefGap - 5)
	var last ecs.Ref
	func() {
		defer func() { _ = recover() }()
		for range 10 {
			last = r.Spawn()
		}
	}()
	first := startRun(t, d.Clone()).Spawn()
	expect.True(t, first > last, "ref %d follows %d", first, last)
	expect.Equal(t, last, components.RefGap)
	expect.Error(t, r.Engine().HaltErr(), "reserved refs", "the store is down")
}

func TestRefs_LargeGrantIsReservedBeforeUse(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d)
	grant := r.Engine().ReserveRefs(3 * components.RefGap)
	for range 2 { // before and after the batch from Setup, which holds an older clock
		first := startRun(t, d.Clone()).Spawn()
		expect.True(t, first >= grant.End, "ref %d is inside the grant %v", first, grant)
		r.Engine().Step(nil)
		r.Engine().AwaitJobs()
	}
	expect.NoError(t, r.Engine().HaltErr())
}

func TestRefs_EachSaveExtendsTheReservation(t *testing.T) {
	d := faulty.NewDisk()
	r := startRun(t, d)
	for range 3 {
		r.Engine().ReserveRefs(components.RefGap)
		r.waitForSave()
	}
	d.Set(func() { d.Down = true })
	r.Engine().ReserveRefs(components.RefGap)
	expect.NoError(t, r.Engine().HaltErr())
}
