package mirror

import (
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

func (m *Mirror) applyRecords(records []byte) error {
	r := &m.reader
	for r.Reset(records); r.More() && r.Err() == nil; {
		record, ref := r.Uint(8), ReadRef(r)
		slot := m.world.Slot(ref)
		if !m.Has(slot) {
			slot = 0
		}
		// While a snapshot is loading, ignore deltas for entities that it has not sent yet.
		isUpToDate := slot != 0 && m.generations[slot] == m.generation
		switch record {
		case recordLeave:
			if slot != 0 {
				m.Remove(slot)
			}
		case recordFull:
			m.applyFullEntity(ref, slot)
		case recordDelta:
			if change := r.Binary(); isUpToDate && r.Err() == nil {
				m.failOnError(m.replicas.Edit(slot, change))
			}
		case recordPosition:
			if replicaPath, onMap := m.readPath(); isUpToDate && r.Err() == nil {
				m.applyPosition(slot, replicaPath, onMap)
			}
		case recordVeil:
			if veil := m.readVeil(); isUpToDate {
				m.visibility.Set(slot, veil, false)
			}
		case recordTombstone:
			if veil := m.readVeil(); m.world.Slot(ref) == 0 || slot != 0 && !isUpToDate {
				m.addTombstone(ref, slot, veil)
			}
		case recordEvent:
			m.applyEvent(ref)
		default:
			r.Failf("there is no record %d", record)
		}
	}
	return r.Err()
}

func (m *Mirror) failOnError(err error) {
	if err != nil {
		m.reader.Failf("%w", err)
	}
}

func (m *Mirror) applyFullEntity(ref ecs.Ref, slot ecs.Slot) {
	fields := m.reader.Binary()
	replicaPath, onMap := m.readPath()
	veil, err := m.readVeil(), m.reader.Err()
	switch {
	case err != nil:
	case slot != 0:
		err = m.replicas.Replace(slot, fields)
		// Teleport only if it moved, or a snapshot would make every camera re-check all that it
		// sees.
		old := m.positions.At(slot)
		replicaPath.Teleported = old == nil || old.Point() != replicaPath.Path.At(m.tick, m.world.TickRate())
	case onMap:
		slot, err = m.replicas.Create(ref, fields, new(components.Position))
	default:
		slot, err = m.replicas.Create(ref, fields)
	}
	m.failOnError(err)
	if err != nil {
		return
	}
	*m.generations.At(slot) = m.generation
	m.applyPosition(slot, replicaPath, onMap)
	if veil.Hidden || m.visibility.AnyHidden() {
		m.visibility.Set(slot, veil, false)
	}
}

func (m *Mirror) addTombstone(ref ecs.Ref, slot ecs.Slot, veil components.Veil) {
	if slot != 0 {
		m.Remove(slot)
	}
	m.visibility.AddTombstone(ref, veil.Seers)
}

func (m *Mirror) readPath() (replicaPath components.ReplicaPath, onMap bool) {
	r := &m.reader
	if r.Nil() {
		return replicaPath, false
	}
	items := r.Array()
	replicaPath.Layers, replicaPath.Teleported = components.Layers(r.Uint(3)), r.Bool()
	path := space.Stationary(ReadPoint(r))
	if items > 4 {
		path.To, path.Speed = ReadPoint(r), int32(r.Uint(31))
		path.Start = m.tick - (int64(r.Uint(48))*int64(m.world.TickRate())+m.tickRate/2)/m.tickRate
	}
	if world := m.world.Bounds(); !world.Contains(path.From) || !world.Contains(path.To) {
		r.Failf("the path %v is off the map", path)
	}
	replicaPath.Path = path
	return replicaPath, true
}

func (m *Mirror) applyPosition(slot ecs.Slot, replicaPath components.ReplicaPath, onMap bool) {
	position, hasPosition := m.world.Shown[components.Position](m.world.RefAt(slot))
	if !onMap {
		if hasPosition {
			m.replicas.Remove(slot, position)
		}
		return
	}
	if !hasPosition {
		position = new(components.Position)
		m.failOnError(m.replicas.Add(slot, position))
	}
	m.positions.SetReplicaPath(components.PositionEntry{Slot: slot, Position: position}, replicaPath)
}

func (m *Mirror) readVeil() components.Veil {
	if m.reader.Nil() {
		return components.Veil{}
	}
	m.seers = ReadRefs(&m.reader, m.seers[:0])
	return components.Veil{Hidden: true, Seers: m.seers}
}

func (m *Mirror) applyEvent(subject ecs.Ref) {
	r, e := &m.reader, &m.event
	e.Subject, e.Priority = subject, ecs.Priority(r.Uint(8))
	e.Players, e.Encoded, e.Refs = ReadRefs(r, e.Players[:0]), r.Binary(), e.Refs[:0]
	for count, previousEnd := r.Uint(31), 0; count > 0 && r.Err() == nil; count-- {
		name := ecs.EventRef{Ref: ReadRef(r), Start: int(r.Uint(31)), End: int(r.Uint(31)), Far: r.Bool()}
		if name.Start < previousEnd || name.End < name.Start || name.End > len(e.Encoded) {
			r.Failf("an event names something outside its bytes")
		}
		e.Refs, previousEnd = append(e.Refs, name), name.End
	}
	if e.Priority >= ecs.Priorities {
		r.Failf("there is no priority %d", e.Priority)
	}
	if r.Err() == nil && m.state == stateCurrent && m.world.Runs("broadcast") {
		m.world.Engine().EventQueue().Add(*e)
	}
}
