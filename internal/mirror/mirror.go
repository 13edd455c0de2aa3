package mirror

import (
	"fmt"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/pack"
)

// A Mirror maintains read-only replicas of one other world's entities. A world may have many.
//
// Updates are deltas, so after a missed or invalid one the mirror ignores the rest until a
// snapshot begins. The snapshot starts a new generation. Each entity that arrives in full gets
// that generation, and only those accept deltas. After the last chunk, the entities of older
// generations are removed and the mirror is current again.
type Mirror struct {
	*sharedState
	generation generation
	state      syncState

	// The state of the update that is being applied.
	reader   pack.Reader
	tick     int64 // the tick of this world at which the update applies
	tickRate int64 // of the source
}

type syncState uint8

const (
	stateCurrent  syncState = iota
	stateDesynced           // updates were missed, and no snapshot has begun
	stateLoadingSnapshot
)

// A generation identifies the mirror that owns an entity, and that mirror's snapshot count when
// the entity was last received in full.
type generation struct{ mirrorID, snapshotCount uint32 }

// sharedState is the resource that a world's mirrors share.
type sharedState struct {
	world       *ecs.World
	replicas    *ecs.ReplicaSet
	positions   *components.PositionChanges
	visibility  *components.VisibilityIndex
	generations ecs.Table[generation]
	mirrorCount uint32
	event       ecs.EmittedEvent
	seers       []ecs.Ref
}

func (shared *sharedState) Init(w *ecs.World) {
	shared.world, shared.replicas = w, ecs.NewReplicaSet(w, isReplicated)
	shared.positions, shared.visibility = w.Resource[components.PositionChanges](), w.Resource[components.VisibilityIndex]()
}

// New returns a mirror for a source that has sent nothing yet. Otherwise, also call MarkDesynced.
func New(w *ecs.World) *Mirror {
	shared := w.Resource[sharedState]()
	shared.mirrorCount++
	return &Mirror{sharedState: shared, generation: generation{mirrorID: shared.mirrorCount}}
}

// MarkDesynced records that updates were missed. The replicas do not change until a snapshot
// begins.
func (m *Mirror) MarkDesynced() { m.state = stateDesynced }

// IsCurrent reports whether the mirror equals its source, as of the last update.
func (m *Mirror) IsCurrent() bool { return m.state == stateCurrent }

// NeedsSnapshot reports whether only a new snapshot can make the mirror current.
func (m *Mirror) NeedsSnapshot() bool { return m.state == stateDesynced }

// Has reports whether the entity in a slot is this mirror's.
func (m *Mirror) Has(slot ecs.Slot) bool {
	return m.generations.Get(slot).mirrorID == m.generation.mirrorID
}

// Attach adds a local component to the replica ref.
func (m *Mirror) Attach(ref ecs.Ref, component any) error {
	return m.replicas.Attach(m.world.Slot(ref), component)
}

// Clear removes the mirror's entities.
func (m *Mirror) Clear() {
	m.generation.snapshotCount++
	m.dropStale()
}

// TickOf returns the source's tick in which update was encoded.
func TickOf(update []byte) int64 {
	var r pack.Reader
	r.Reset(update)
	return r.Int(64)
}

// Apply applies update as of tick, which must not be after this world's current tick. Call it
// before any system that moves entities. After an error the mirror needs a snapshot.
func (m *Mirror) Apply(update []byte, tick int64) error { return m.ApplyWithChunk(update, nil, tick) }

// ApplyWithChunk is Apply for a tick in which the source also encoded a chunk of this
// mirror's [Snapshot]. The chunk may be nil.
func (m *Mirror) ApplyWithChunk(update, chunk []byte, tick int64) error {
	r := &m.reader
	r.Reset(update)
	r.Int(64)
	m.tick, m.tickRate = tick, max(1, r.Int(16))
	records := r.Binary()
	err := r.Finish()
	if IsFirstChunk(chunk) {
		m.state = stateLoadingSnapshot
		m.generation.snapshotCount++
	}
	m.visibility.StartTick()
	if err == nil && m.state != stateDesynced {
		err = m.applyRecords(records)
	}
	if err == nil && m.state == stateLoadingSnapshot && len(chunk) > 0 {
		err = m.applyRecords(chunk[1:])
	}
	if err != nil {
		m.MarkDesynced()
		return fmt.Errorf("bad update from another world: %w", err)
	}
	if m.state == stateLoadingSnapshot && len(chunk) > 0 && chunk[0]&chunkIsLast != 0 {
		m.dropStale()
		m.state = stateCurrent
	}
	return nil
}

func (m *Mirror) dropStale() {
	for slot, s := range m.generations {
		if s.mirrorID == m.generation.mirrorID && s != m.generation {
			m.Remove(ecs.Slot(slot))
		}
	}
}

// Remove destroys the mirror's replica in slot.
func (m *Mirror) Remove(slot ecs.Slot) {
	m.visibility.ReleaseSlot(slot, m.world.RefAt(slot))
	m.replicas.Destroy(slot)
	m.generations[slot] = generation{}
}
