package mirror

import (
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/pack"
)

// A Source encodes a world's changes for its mirrors. A world has at most one. In each tick it
// sets dirty flags from the changes to attributes, positions and visibility. It then writes a
// full record for each entity that is new to the mirrors, deltas for the other dirty entities,
// and the tick's events.
type Source struct {
	world      *ecs.World
	tracker    *ecs.ChangeTracker
	positions  *components.PositionChanges
	visibility *components.VisibilityIndex
	events     *ecs.EventQueue

	replicated ecs.Bits // the entities that mirrors have
	flags      ecs.Table[dirtyFlags]
	dirty      ecs.Queue

	cache blockCache

	records pack.Writer
	fields  []byte
	types   []*attr.Type
	seers   []ecs.Ref
}

type dirtyFlags uint8

const (
	dirtyFields dirtyFlags = 1 << iota
	dirtyPath
	dirtyTeleport
	dirtyVisibility
)

// NewSource tracks the changes of w from now on. Call it from Setup.
func NewSource(w *ecs.World) *Source {
	s := &Source{
		world: w, tracker: ecs.NewChangeTracker(w, attr.Mirrors, replicatedFields), events: w.Engine().EventQueue(),
		positions: w.Resource[components.PositionChanges](), visibility: w.Resource[components.VisibilityIndex](),
	}
	w.OnRemoveShown(func(ref ecs.Ref, _ *components.Position) { s.markDirty(w.Slot(ref), dirtyTeleport) })
	w.Engine().OnDestroyed(func(slot ecs.Slot) {
		if s.replicated.Has(slot) {
			s.replicated.Remove(slot)
			beginRecord(&s.records, recordLeave, w.RefAt(slot))
		}
	})
	return s
}

// Update appends the tick's update. Call it, or Skip, once in every tick: after
// stealth has run, and before the events are sent.
func (s *Source) Update(dst []byte) []byte {
	for _, slot := range s.collectDirtySlots() {
		s.writeChanges(slot, s.flags[slot])
		s.flags[slot] = 0
	}
	for i := range s.events.Events {
		s.writeEvent(&s.events.Events[i])
	}
	out := pack.Writer{Buf: dst}
	out.Int(s.world.Tick())
	out.Int(int64(s.world.TickRate()))
	out.Bytes(s.records.Buf)
	s.endTick()
	return out.Buf
}

// Skip is Update for a tick in which there is no mirror.
func (s *Source) Skip() {
	for _, slot := range s.collectDirtySlots() {
		s.flags[slot] = 0
		if s.hasReplicatedState(slot) {
			s.replicated.Add(slot)
		}
	}
	s.endTick()
}

func (s *Source) endTick() {
	s.tracker.Clear()
	s.records.Reset()
	s.cache.reset()
	if !s.world.Runs("broadcast") {
		s.events.Clear()
	}
}

func (s *Source) collectDirtySlots() []ecs.Slot {
	s.positions.Sync()
	s.visibility.StartTick()
	for _, slot := range s.tracker.Changed() {
		s.markDirty(slot, dirtyFields)
	}
	for _, route := range s.positions.PathChanged {
		s.markDirty(route.Slot, dirtyPath)
	}
	for _, entity := range s.positions.LayersChanged {
		s.markDirty(entity.Slot, dirtyPath)
	}
	for _, arrivals := range [...][]components.PositionEntry{s.positions.Teleported, s.positions.TeleportedReplicas} {
		for _, entity := range arrivals {
			s.markDirty(entity.Slot, dirtyTeleport)
		}
	}
	for _, slot := range s.visibility.Changed {
		s.markDirty(slot, dirtyVisibility)
	}
	return s.dirty.Take()
}

func (s *Source) markDirty(slot ecs.Slot, flags dirtyFlags) {
	*s.flags.At(slot) |= flags
	s.dirty.Push(slot)
}

func (s *Source) hasReplicatedState(slot ecs.Slot) bool {
	if s.positions.Has(slot) {
		return true
	}
	s.types = s.tracker.Components(s.types[:0], slot)
	return len(s.types) > 0
}

func (s *Source) writeChanges(slot ecs.Slot, flags dirtyFlags) {
	w, ref := &s.records, s.world.RefAt(slot)
	if !s.replicated.Has(slot) {
		if s.hasReplicatedState(slot) {
			s.replicated.Add(slot)
			s.writeFullEntity(w, slot)
		}
		return
	}
	if flags&dirtyFields != 0 {
		if s.fields = s.tracker.Change(s.fields[:0], slot, replicatedFields); len(s.fields) > 0 {
			beginRecord(w, recordDelta, ref).Bytes(s.fields)
		}
	}
	if flags&(dirtyPath|dirtyTeleport) != 0 {
		s.writePosition(beginRecord(w, recordPosition, ref), slot, flags&dirtyTeleport != 0)
	}
	if flags&dirtyVisibility != 0 {
		s.writeVeil(beginRecord(w, recordVeil, ref), ref)
	}
}

func beginRecord(w *pack.Writer, record uint64, ref ecs.Ref) *pack.Writer {
	w.Uint(record)
	w.Uint(uint64(ref))
	return w
}

func (s *Source) writeFullEntity(w *pack.Writer, slot ecs.Slot) {
	ref := s.world.RefAt(slot)
	s.fields = s.world.Engine().Copy(s.fields[:0], slot, replicatedFields, false)
	beginRecord(w, recordFull, ref).Bytes(s.fields)
	s.writePosition(w, slot, true)
	s.writeVeil(w, ref)
}

func (s *Source) writePosition(w *pack.Writer, slot ecs.Slot, isTeleport bool) {
	position := s.positions.At(slot)
	if position == nil {
		w.Nil()
		return
	}
	path, start, items := position.Path(), w.BeginArray(), 4
	w.Uint(uint64(position.Layers()))
	w.Bool(isTeleport)
	WritePoint(w, path.From)
	if path.Speed != 0 {
		WritePoint(w, path.To)
		w.Int(int64(path.Speed))
		w.Int(s.world.Tick() - path.Start)
		items += 4
	}
	w.EndArray(start, items)
}

func (s *Source) writeVeil(w *pack.Writer, ref ecs.Ref) {
	if !s.visibility.IsRefHidden(ref) {
		w.Nil()
		return
	}
	s.seers = s.visibility.AppendSeers(s.seers[:0], ref)
	WriteRefs(w, s.seers)
}

func (s *Source) writeEvent(e *ecs.EmittedEvent) {
	w := beginRecord(&s.records, recordEvent, e.Subject)
	w.Uint(uint64(e.Priority))
	WriteRefs(w, e.Players)
	w.Bytes(e.Encoded)
	w.Uint(uint64(len(e.Refs)))
	for _, name := range e.Refs {
		w.Uint(uint64(name.Ref))
		w.Uint(uint64(name.Start))
		w.Uint(uint64(name.End))
		w.Bool(name.Far)
	}
}
