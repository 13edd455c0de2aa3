package persist

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/systems/persist/store"
)

// A backend is the state of the persist system once it has a store. It implements
// components.PersistenceBackend and components.Starter.
//
// Every Interval, or sooner if a Commit is waiting, it builds one atomic batch from the pending
// logouts, the checkpoints of lent units, the changed entities and terrain, any new schemas and
// the clock. The writer stores that batch in the background, and the Commit callbacks run once
// it is durable. So the store always holds the state at the end of some tick.
type backend struct {
	*writer
	settings *System
	world    *ecs.World
	log      *slog.Logger
	tracker  *ecs.ChangeTracker

	records            ecs.Table[recordState]
	unknownComponents  map[ecs.Slot][]byte // encoded components from the store whose types this program lacks
	describedTypeCount int                 // how many of the tracker's types have had their schema saved
	metadata           *metadata
	players            playerTable
	leases             leaseTable
	sweeper            guestSweeper
	lookups            lookupQueue
	terrain            terrainState
	refLimit           ecs.Ref // the highest ref that the store has reserved
	setup              setupCheck

	startBatch    store.Batch // this run's first write
	isStarted     bool        // startBatch is durable
	startDeferred bool
	isResumed     bool // the store held a world

	nextBatch      store.Batch // rows for the next save; buildBatch adds the entities' changes
	saveCount      int64       // the number of saves collected so far
	nextSaveTick   int64       // when the next periodic save is due
	pendingCommits []func()    // callbacks that wait for the next save
	stats          Stats

	key, value []byte // scratch space
	types      []*attr.Type
}

func newBackend(w *ecs.World, settings *System, db store.Store) *backend {
	b := &backend{
		writer: newWriter(w, db, settings.MaxLag), settings: settings, world: w, log: w.Log(),
		tracker: ecs.NewChangeTracker(w, attr.Store, attr.Saved), unknownComponents: map[ecs.Slot][]byte{},
		players: newPlayerTable(w), leases: leaseTable{byUnit: map[ecs.Ref]*lease{}}, sweeper: guestSweeper{pool: w.Engine().NewPool(1, 1)},
		lookups: lookupQueue{pool: w.Engine().NewPool(1, 1), unsavedDeletions: map[ecs.Ref]int64{}},
	}
	w.Engine().OnDestroyed(b.handleDestroyed)
	touch := func(ref ecs.Ref, _ *components.Unsaved) { b.tracker.Touch(w.Slot(ref)) }
	w.Engine().OnAdd(touch)
	w.Engine().OnRemove(touch)
	return b
}

// update runs once per tick. It collects a save only while no write is pending. Until then
// changes stay in the attribute trees, whose memory does not grow with the number of changes.
func (b *backend) update() {
	b.setup.isFinished, b.setup.spawnedOutsideOnce = true, nil
	if !b.isStarted && !b.startDeferred && !b.closed {
		if err := b.Start(); err != nil {
			b.world.Engine().Halt(err)
		}
	}
	if !b.isStarted || b.isStopped() {
		return
	}
	if !b.hasPendingBatch && (b.world.Tick() >= b.nextSaveTick || len(b.pendingCommits) > 0) {
		b.collectSave()
	}
	b.advanceWrite()
	b.sweepGuests()
	b.advanceLookups()
}

// collectSave submits all changes so far to the writer.
func (b *backend) collectSave() {
	b.buildBatch(false)
	save, commits, lastRef := b.saveCount, b.pendingCommits, b.world.Engine().LastRef()
	b.pendingCommits, b.nextSaveTick = nil, b.world.Tick()+int64(b.world.Ticks(b.settings.Interval))
	b.submitBatch(&b.nextBatch, func() {
		b.players.durableSaveCount = save
		b.dropSavedLogouts()
		b.dropSavedDeletions()
		b.raiseRefLimit(lastRef + components.RefGap)
		for _, done := range commits {
			if !b.isStopped() {
				done()
			}
		}
	})
}

// buildBatch completes nextBatch. isLast marks the save of a clean shutdown.
func (b *backend) buildBatch(isLast bool) {
	b.saveLogouts()
	b.saveCheckpoints()
	b.saveEntities()
	b.saveTerrain()
	for _, t := range b.tracker.Types()[b.describedTypeCount:] {
		b.metadata.putSchema(&b.nextBatch, t)
	}
	b.describedTypeCount = len(b.tracker.Types())
	putJSON(&b.nextBatch, clockKey, clockRecord{Millis: b.nowMillis(), LastRef: b.world.Engine().LastRef(), Closed: isLast})
	b.saveCount++
	b.stats.Bytes += int64(b.nextBatch.Size())
	b.stats.BytesIfFull += int64(b.nextBatch.Size())
}

// nowMillis returns the game time in milliseconds.
func (b *backend) nowMillis() int64 { return components.Millis(b.world, b.world.Tick()) }

// Commit implements components.PersistenceBackend.
func (b *backend) Commit(done func()) { b.pendingCommits = append(b.pendingCommits, done) }

// Secret implements components.PersistenceBackend. Before Start, a new secret is added to
// startBatch; afterwards it is written synchronously.
func (b *backend) Secret(name string) ([]byte, error) {
	if secret := b.metadata.secrets[name]; secret != nil {
		return secret, nil
	}
	secret := components.NewSecret()
	if b.isStarted {
		var batch store.Batch
		putJSON(&batch, secretPrefix+name, secret)
		if err := b.write(context.Background(), &batch); err != nil {
			return nil, err
		}
	} else {
		putJSON(&b.startBatch, secretPrefix+name, secret)
	}
	b.metadata.secrets[name] = secret
	return secret, nil
}

// Identity implements components.Starter.
func (b *backend) Identity() components.WorldIdentity { return b.metadata.world.WorldIdentity }

// DeferStart implements components.Starter.
func (b *backend) DeferStart() { b.startDeferred = true }

// Start marks the store as in use, so that the next run treats a missing last save as a crash.
func (b *backend) Start() error {
	if b.isStarted {
		return nil
	}
	if b.closed {
		return errClosed
	}
	b.metadata.clock.LastRef = b.world.Engine().LastRef()
	putJSON(&b.startBatch, clockKey, b.metadata.clock)
	refLimit := b.metadata.clock.LastRef + components.RefGap
	putJSON(&b.startBatch, refLimitKey, refLimit) // the batch that Setup collected may hold an older clock
	if err := b.write(context.Background(), &b.startBatch); err != nil {
		return fmt.Errorf("the first write to the store failed: %w", err)
	}
	b.isStarted, b.startBatch = true, store.Batch{}
	b.raiseRefLimit(refLimit)
	b.store.watch()
	return nil
}

// Close implements components.PersistenceBackend. It makes a last save, unless the world has
// halted or a deferred Start was never called.
func (b *backend) Close() error {
	if b.closed {
		return nil
	}
	if b.world.Engine().HaltErr() != nil || b.startDeferred && !b.isStarted {
		return b.abort()
	}
	if err := b.Start(); err != nil {
		return errors.Join(err, b.abort())
	}
	b.buildBatch(true)
	last := b.nextBatch
	b.nextBatch = store.Batch{}
	if err := b.flushAndClose(&last, b.settings.StopTimeout); err != nil {
		return fmt.Errorf("the last save failed, so what happened since %s may be lost: %w", b.savedAt.Format(time.TimeOnly), err)
	}
	return nil
}
