package persist

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/systems/persist/store"
)

const maxStopTimes = 1000

// A loadedEntity has been read from the store, and is not yet spawned.
type loadedEntity struct {
	attr.Record
	ref    ecs.Ref
	record recordState
}

// addRow verifies and applies the entity's next row: its snapshot, then each delta in order.
func (e *loadedEntity) addRow(key, stored []byte) error {
	ref, row, ok := parseEntityKey(key)
	if !ok {
		return newDamageError(key, errors.New("the key is malformed"))
	}
	if row != e.record.rowCount {
		return newDamageError(keyPrefix(key[0]).appendRowKey(nil, ref, e.record.rowCount), errors.New("it is missing"))
	}
	value, err := verifyChecksum(key, stored)
	if err != nil {
		return err
	}
	if err := e.Load(value); err != nil {
		return newDamageError(key, err)
	}
	e.ref = ref
	e.record.countRow(len(value))
	return nil
}

// readEntity returns nil if ref is not stored. Its rows come from one scan, so they are
// consistent even while a server is writing.
func readEntity(ctx context.Context, db store.Reader, from keyPrefix, ref ecs.Ref) (*loadedEntity, error) {
	e := new(loadedEntity)
	if err := db.Scan(ctx, from.appendEntityPrefix(nil, ref), e.addRow); err != nil || e.ref == 0 {
		return nil, err
	}
	return e, nil
}

// readPlayer returns a player's header and avatar. e is nil if id is not stored.
func readPlayer(ctx context.Context, db store.Reader, id string) (h playerHeader, e *loadedEntity, err error) {
	key := playerPrefix + id
	value, err := readValue(ctx, db, key)
	if err != nil || value == nil {
		return h, nil, err
	}
	if err := decodeJSONRow([]byte(key), value, &h); err != nil {
		return h, nil, err
	}
	if e, err = readEntity(ctx, db, avatarPrefix, h.Ref); e == nil && err == nil {
		err = newDamageError(avatarPrefix.appendRowKey(nil, h.Ref, 0), errors.New("it is missing"))
	}
	return h, e, err
}

// restore loads the saved world, if there is one, without writing. It prepares this run's first
// write in b.startBatch.
func (b *backend) restore() (err error) {
	ctx, start := context.Background(), time.Now()
	opening := &b.startBatch
	if b.metadata, err = readMetadata(ctx, b.store); errors.Is(err, errNoWorld) {
		b.metadata = newMetadata()
		opening.Put([]byte(formatKey), []byte(strconv.Itoa(Format)))
	} else if err != nil {
		return err
	} else {
		b.isResumed = true
		b.resumeClock()
		putJSON(opening, stopsKey, b.metadata.stopTimes)
		if err := b.loadWorld(ctx); err != nil {
			return err
		}
		if err := b.loadTerrain(ctx); err != nil {
			return err
		}
		b.log.Info("loaded the saved world", "entities", b.world.Len(), "took", time.Since(start).Round(time.Millisecond))
	}
	b.setup.lastCheckedRef = b.world.Engine().LastRef()
	b.metadata.clock = clockRecord{Millis: b.nowMillis()}
	b.metadata.world.WorldIdentity = b.metadata.world.Next()
	b.restoreSeed()
	b.trackTerrain()
	putJSON(opening, worldKey, b.metadata.world)
	return nil
}

// resumeClock continues the tick and ref counters of the last run. After a crash it skips all
// refs that the run had reserved.
func (b *backend) resumeClock() {
	last := b.metadata.clock
	if !last.Closed {
		last.LastRef = max(last.LastRef+components.RefGap, b.metadata.refLimit)
	}
	b.metadata.stopTimes = append(b.metadata.stopTimes[max(0, len(b.metadata.stopTimes)-maxStopTimes):], last.Millis)
	// Resume at the next tick, so that every game time of this run is after the recorded stop.
	tick := last.Millis * int64(b.world.TickRate()) / time.Second.Milliseconds()
	for components.Millis(b.world, tick) <= last.Millis {
		tick++
	}
	b.world.Engine().Resume(tick, last.LastRef)
}

func (b *backend) loadWorld(ctx context.Context) error {
	var e loadedEntity
	flush := func() error {
		if e.ref == 0 {
			return nil
		}
		if err := b.spawnLoaded(&e, nil); err != nil {
			return newDamageError(worldPrefix.appendRowKey(nil, e.ref, 0), err)
		}
		e = loadedEntity{Components: e.Components[:0]}
		return nil
	}
	err := b.store.Scan(ctx, []byte{byte(worldPrefix)}, func(key, value []byte) error {
		if ref, _, _ := parseEntityKey(key); ref != e.ref {
			if err := flush(); err != nil {
				return err
			}
		}
		return e.addRow(key, value)
	})
	if err != nil {
		return err
	}
	return flush()
}

// spawnLoaded adds e to the world. owner is nil unless e is an avatar, which is stopped because
// no client controls it yet.
func (b *backend) spawnLoaded(e *loadedEntity, owner *player) error {
	for _, c := range e.Components {
		if position, ok := c.(*components.Position); ok && position.Resume(b.world, b.metadata.findStopTime) {
			e.record.needsSnapshot = true
			if owner != nil {
				position.Stop()
			}
		}
	}
	return b.tracker.SpawnStored(e.ref, e.Components, func(slot ecs.Slot) {
		*b.records.At(slot) = e.record
		if unknown := e.Unknown(); unknown != nil {
			b.unknownComponents[slot] = unknown
		}
		if owner != nil {
			b.registerPlayer(owner, slot)
		}
	})
}
