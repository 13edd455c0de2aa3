package persist

import (
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// A leaseTable holds the units that are lent to instances. Each keeps its rows under worldPrefix
// as a checkpoint, so a restart loads it like any other entity.
type leaseTable struct {
	byUnit map[ecs.Ref]*lease
	dirty  []ecs.Ref // the units that were lent or checkpointed since the last save
}

type lease struct {
	record            recordState
	snapshot          []byte // nil once it is in a batch
	unknownComponents []byte
	isSaved           bool
}

// Lend implements components.PersistenceBackend.
func (b *backend) Lend(unit ecs.Ref) { b.leases.byUnit[unit] = new(lease) }

// checkpointLentUnit takes the first checkpoint of a unit that is leaving. Like recordLogout, it
// runs after the removal hooks.
func (b *backend) checkpointLentUnit(l *lease, slot ecs.Slot) {
	*l = lease{b.records.Get(slot), b.encodeStopped(slot), b.unknownComponents[slot], true}
	b.leases.dirty = append(b.leases.dirty, b.world.RefAt(slot))
}

// UpdateCheckpoint implements components.PersistenceBackend.
func (b *backend) UpdateCheckpoint(unit ecs.Ref, components []attr.Value) {
	if l := b.leases.byUnit[unit]; l != nil && l.isSaved {
		l.snapshot, b.leases.dirty = append(ecs.CopyOf(components, attr.Saved), l.unknownComponents...), append(b.leases.dirty, unit)
	}
}

func (b *backend) saveCheckpoints() {
	for _, unit := range b.leases.dirty {
		if l := b.leases.byUnit[unit]; l != nil && l.snapshot != nil {
			b.putSnapshot(unit, &l.record, l.snapshot)
			l.snapshot = nil
		}
	}
	b.leases.dirty = b.leases.dirty[:0]
}

// CompleteTransfer implements components.PersistenceBackend.
func (b *backend) CompleteTransfer(unit ecs.Ref) {
	l, slot := b.leases.byUnit[unit], b.world.Slot(unit)
	if l == nil {
		return
	}
	delete(b.leases.byUnit, unit)
	l.record.needsSnapshot = true
	*b.records.At(slot) = l.record
	if l.unknownComponents != nil {
		b.unknownComponents[slot] = l.unknownComponents
	}
	b.tracker.Touch(slot)
}

// DeleteCheckpoint implements components.PersistenceBackend.
func (b *backend) DeleteCheckpoint(unit ecs.Ref) {
	if l := b.leases.byUnit[unit]; l != nil {
		delete(b.leases.byUnit, unit)
		b.deleteRows(unit, &l.record, 0)
	}
}
