package instance

import (
	"fmt"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/hosting"
)

// A migrator is the resource that serializes units that leave a world, and spawns those that
// arrive.
type migrator struct {
	world   *ecs.World
	saves   *components.Saves
	leaving map[ecs.Ref]*hosting.Unit
}

func (m *migrator) Init(w *ecs.World) {
	m.world, m.saves, m.leaving = w, w.Resource[components.Saves](), map[ecs.Ref]*hosting.Unit{}
	// Encode after the removal hooks, or what they move out of the unit would be duplicated.
	w.Engine().OnDestroyed(func(slot ecs.Slot) {
		if unit := m.leaving[w.RefAt(slot)]; unit != nil {
			unit.Fields = w.Engine().Copy(nil, slot, attr.Everything, false)
		}
	})
}

// exportUnit removes unit.Ref from the world. Once that is committed, unit.Fields holds its
// components and send is called.
func (m *migrator) exportUnit(unit *hosting.Unit, send func()) {
	unit.Unsaved = m.world.Has[components.Unsaved](unit.Ref)
	m.leaving[unit.Ref] = unit
	m.world.OnRollback(func() { delete(m.leaving, unit.Ref) })
	m.saves.Lend(unit.Ref)
	m.world.Engine().AfterCommit(func() {
		delete(m.leaving, unit.Ref)
		send()
	})
}

// decodeUnit returns the components of unit, with any Position stationary at unit.At.
func (m *migrator) decodeUnit(unit hosting.Unit) ([]attr.Value, error) {
	record := attr.Record{Live: true}
	if err := record.Load(unit.Fields); err != nil {
		return nil, fmt.Errorf("unit %d is damaged: %w", unit.Ref, err)
	}
	for _, c := range record.Components {
		if position, ok := c.(*components.Position); ok {
			position.Teleport(m.world.Bounds().Clamp(unit.At))
		}
	}
	return record.Components, nil
}

func (m *migrator) importUnit(unit hosting.Unit) error {
	unpacked, err := m.decodeUnit(unit)
	if err != nil {
		return err
	}
	var parts []any
	for _, c := range unpacked {
		parts = append(parts, c)
	}
	if unit.Unsaved {
		parts = append(parts, new(components.Unsaved))
	}
	return m.world.Engine().SpawnMigrated(unit.Ref, parts, func(ecs.Slot) { m.saves.CompleteTransfer(unit.Ref) })
}
