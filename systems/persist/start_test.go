package persist_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/faulty"
)

func TestIdentity_EpochRisesAtEveryStart(t *testing.T) {
	d := faulty.NewDisk()
	previous := startRun(t, d).Identity()
	backup := d.Clone()
	for _, disk := range []*faulty.Disk{d, d, backup} {
		time.Sleep(20 * time.Millisecond) // longer than any platform's clock resolution
		current := startRun(t, disk).Identity()
		expect.Equal(t, current.ID, previous.ID)
		expect.True(t, current.Epoch > previous.Epoch, "epoch %d follows %d", current.Epoch, previous.Epoch)
		previous = current
	}
	expect.True(t, startRun(t, faulty.NewDisk()).Identity().ID != previous.ID, "two stores have the ID %q", previous.ID)

	const futureEpoch = 1 << 52 // as if the system clock had been set back
	writeRow(d, "m/world", fmt.Appendf(nil, `{"id":"x","epoch":%d}`, uint64(futureEpoch)))
	expect.Equal(t, startRun(t, d).Identity().Epoch, futureEpoch+1)
	expect.Equal(t, startRun(t, d).Identity().Epoch, futureEpoch+2)
}

func TestStart_RefusedSetupWritesNothing(t *testing.T) {
	saved := faulty.NewDisk()
	expect.NoError(t, startRun(t, saved).Close())
	for _, d := range []*faulty.Disk{faulty.NewDisk(), saved} {
		writeCount := d.AppliedWrites
		_, err := tryStartRun(t, d, withSetup(func(w *ecs.World, saves *components.Saves) {
			_, secretErr := saves.Secret("key")
			expect.NoError(t, secretErr)
			w.Spawn(newHealth(1))
		}))
		expect.Error(t, err, "Once(")
		expect.Equal(t, d.AppliedWrites, writeCount)
	}
}

func TestStart_DeferredStartWritesNothing(t *testing.T) {
	d := faulty.NewDisk()
	r, err := tryStartRun(t, d)
	expect.NoError(t, err)
	r.DeferStart()
	r.Spawn(newHealth(1))
	r.runFor(time.Second)
	expect.NoError(t, r.Close())
	expect.Equal(t, d.AppliedWrites, 0)
}

func TestStart_FirstTickStartsOrHalts(t *testing.T) {
	for _, isDown := range []bool{false, true} {
		d := faulty.NewDisk()
		r, err := tryStartRun(t, d)
		expect.NoError(t, err)
		d.Down = isDown
		r.Engine().Step(nil)
		expect.Equal(t, r.Engine().HaltErr() != nil, isDown)
		expect.Equal(t, len(d.Keys("m/world")) == 0, isDown)
	}
}
