package persist

import (
	"hash/crc32"
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// A recordState describes an entity's rows in the store, as they will be once all batches are
// written.
type recordState struct {
	rowCount      int32 // the snapshot and its deltas; 0 if the entity is not stored
	snapshotSize  int32 // in bytes
	deltaSize     int32 // in bytes, including rowOverhead for each delta
	needsSnapshot bool  // the next save must write a snapshot, not a delta
	isAvatar      bool
}

const (
	rowOverhead = 32 // the approximate bytes that a store uses for a row besides its value
	// minCompactionSize is the deltaSize up to which no record is compacted, so that a small
	// record is not rewritten at every other change.
	minCompactionSize = 512
	// compactionBudget limits the snapshot bytes that one save compacts, so that many large
	// records that are due together do not delay a tick.
	compactionBudget = 1 << 20
)

// countRow accounts for one more row with a value of size bytes.
func (r *recordState) countRow(size int) {
	r.rowCount++
	if r.rowCount == 1 {
		r.snapshotSize, r.deltaSize = int32(size), 0
	} else {
		r.deltaSize += int32(size) + rowOverhead
	}
}

func (r *recordState) keyPrefix() keyPrefix {
	if r.isAvatar {
		return avatarPrefix
	}
	return worldPrefix
}

// saveEntities adds a row to nextBatch for each changed entity. That is a delta, unless the
// entity is new, needs a snapshot, or has deltas larger than fold_percent of its snapshot.
func (b *backend) saveEntities() {
	budget := int32(compactionBudget)
	for _, slot := range b.tracker.Changed() {
		ref := b.world.RefAt(slot)
		if ref == 0 || b.world.IsMirrored(slot) {
			continue
		}
		r := b.records.At(slot)
		if !b.isSaved(slot) {
			b.deleteEntity(slot)
			continue
		}
		if r.isAvatar {
			b.saveHeader(b.players.bySlot[slot])
		}
		needsCompaction := int64(r.deltaSize) > max(minCompactionSize, int64(r.snapshotSize)*int64(b.settings.FoldPercent)/100)
		if needsCompaction && budget > 0 {
			r.needsSnapshot, budget = true, budget-r.snapshotSize
		}
		if r.rowCount == 0 || r.needsSnapshot {
			b.value = b.appendSnapshot(b.value[:0], slot)
			b.putSnapshot(ref, r, b.value)
		} else {
			b.putDelta(ref, r, slot)
		}
	}
	b.tracker.Clear()
}

// isSaved reports whether the entity in slot belongs in the store. One with no saved component
// does not: it would be loaded as an empty entity that nothing ever destroys.
func (b *backend) isSaved(slot ecs.Slot) bool {
	if b.world.Has[components.Unsaved](b.world.RefAt(slot)) {
		return false
	}
	b.types = b.tracker.Components(b.types[:0], slot)
	return len(b.types) > 0 || b.records.Get(slot).isAvatar || b.unknownComponents[slot] != nil
}

// appendSnapshot appends the snapshot of the entity in slot, with spare capacity for a checksum.
func (b *backend) appendSnapshot(dst []byte, slot ecs.Slot) []byte {
	if position, ok := b.world.Get[components.Position](b.world.RefAt(slot)); ok {
		position.StampSegmentStart(b.world)
	}
	return slices.Grow(append(b.world.Engine().Copy(dst, slot, attr.Saved, false), b.unknownComponents[slot]...), crc32.Size)
}

// encodeStopped stops an entity that is leaving the world and returns its snapshot, so that it
// is stationary when it is loaded.
func (b *backend) encodeStopped(slot ecs.Slot) []byte {
	if position, ok := b.world.Get[components.Position](b.world.RefAt(slot)); ok {
		position.Walk(position.Point(), 0)
	}
	return b.appendSnapshot(nil, slot)
}

func (b *backend) putSnapshot(ref ecs.Ref, r *recordState, snapshot []byte) {
	b.deleteRows(ref, r, 1)
	r.rowCount, r.needsSnapshot = 0, false
	b.putRow(ref, r, snapshot)
	b.stats.Records++
}

func (b *backend) putDelta(ref ecs.Ref, r *recordState, slot ecs.Slot) {
	if position, ok := b.world.Get[components.Position](ref); ok && attr.Changed(position, attr.Store) {
		position.StampSegmentStart(b.world)
	}
	if b.value = b.tracker.Change(b.value[:0], slot, attr.Saved); len(b.value) > 0 {
		b.putRow(ref, r, b.value)
		b.stats.Changes++
		b.stats.BytesIfFull += int64(r.snapshotSize) - int64(len(b.value))
	}
}

func (b *backend) putRow(ref ecs.Ref, r *recordState, value []byte) {
	b.key = r.keyPrefix().appendRowKey(b.key[:0], ref, r.rowCount)
	putWithChecksum(&b.nextBatch, b.key, value)
	r.countRow(len(value))
}

func (b *backend) deleteRows(ref ecs.Ref, r *recordState, first int32) {
	before := b.nextBatch.Size()
	for ; r.rowCount > first; r.rowCount-- {
		b.key = r.keyPrefix().appendRowKey(b.key[:0], ref, r.rowCount-1)
		b.nextBatch.Delete(b.key)
	}
	b.stats.BytesIfFull -= int64(b.nextBatch.Size() - before) // with snapshots only, there would be no deltas to delete
}

// deleteEntity deletes the rows of the entity in slot, and the player header if it is an avatar.
func (b *backend) deleteEntity(slot ecs.Slot) {
	r := b.records.At(slot)
	if r.isAvatar && r.rowCount > 0 {
		p := b.players.bySlot[slot]
		p.isHeaderDirty = true
		b.nextBatch.Delete([]byte(playerPrefix + p.id))
	}
	b.deleteRows(b.world.RefAt(slot), r, 0)
}

func (b *backend) handleDestroyed(slot ecs.Slot) {
	switch unitLease := b.leases.byUnit[b.world.RefAt(slot)]; {
	case b.world.IsMirrored(slot):
		return
	case b.records.Get(slot).isAvatar:
		b.recordLogout(slot)
	case unitLease != nil && b.isSaved(slot):
		b.checkpointLentUnit(unitLease, slot)
	default:
		b.deleteEntity(slot)
	}
	*b.records.At(slot) = recordState{}
	delete(b.unknownComponents, slot)
}
