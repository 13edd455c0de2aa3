// Package broadcast replicates the world: it sends each client the changes in its view, in
// one frame a tick.
//
// Each change to an entity is encoded once, and each viewer copies the encodings that it
// needs. When few entities are dirty, each marks its viewers' links. Above a threshold, each
// viewer scans its own links against a table of one byte of dirty flags per entity instead.
// A camera intersects its packed links with the dirty set, 64 at a time. Viewers write no
// shared state, so their frames are built in parallel.
package broadcast

import (
	"fmt"
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/wire"
)

// System is the built-in "broadcast" system.
type System struct {
	Events              int `toml:"events" min:"0" max:"1000000" doc:"The most events that a client gets in any half second, until it asks for another number. Its own always come."`
	MaxEvents           int `toml:"max_events" min:"0" max:"1000000" doc:"The most that it may ask for."`
	EntryBytesPerSecond int `toml:"entry_bytes_per_second" min:"120" max:"1000000000" doc:"How fast objects enter a camera's view. The most important come first."`

	world             *ecs.World
	table             *links.Table
	positions         *components.PositionChanges
	affiliations      *components.AffiliationIndex
	visibility        *components.VisibilityIndex
	entryBytesPerTick int // EntryBytesPerSecond divided by the tick rate
	isOff             bool

	viewers    []ecs.Slot // those with a client, in ascending order
	outboxes   ecs.Table[wire.Outbox]
	quotas     ecs.Table[*quota]
	dirty      ecs.Table[dirtyFlags]
	dirtySlots []ecs.Slot
	// scanForTurns and scanForChanges are set when so many entities have turned, or are
	// otherwise dirty, that scanning each view is faster than marking links.
	scanForTurns, scanForChanges bool
	encodedRefs                  ecs.Table[wire.EncodedRef]
	paths                        ecs.Table[wire.EncodedPath]
	turnLists                    ecs.Table[turnList]
	fields                       fieldCache
	updateTable                  updateTable
	reverseRefs                  reverseRefIndex
	events                       eventIndex
	rulesNotifier                rulesNotifier
	pathEncoder                  wire.FrameBuilder
	assemblers                   []assembler     // one for each worker
	editors                      []*links.Editor // the assemblers' editors
}

// New returns the system with its defaults.
func New() *System { return &System{Events: 50, MaxEvents: 1000, EntryBytesPerSecond: 40_000} }

// Validate checks the settings against each other.
func (s *System) Validate() error {
	if s.Events > s.MaxEvents {
		return fmt.Errorf("events: %d is more than max_events, which is %d: lower one or raise the other", s.Events, s.MaxEvents)
	}
	return nil
}

// Setup implements ecs.System.
func (s *System) Setup(w *ecs.World) {
	s.world, s.table, s.positions = w, &w.Resource[components.Views]().Table, w.Resource[components.PositionChanges]()
	s.affiliations, s.visibility = w.Resource[components.AffiliationIndex](), w.Resource[components.VisibilityIndex]()
	s.fields.init(w)
	s.reverseRefs.init(w, s.fields.feed)
	s.events.init(w)
	s.assemblers = make([]assembler, w.Workers())
	for i := range s.assemblers {
		s.assemblers[i].System, s.assemblers[i].encoder = s, newFieldEncoder(&s.fields)
		s.assemblers[i].packer.Table, s.assemblers[i].editor.Table = s.table, s.table
	}
	w.Engine().OnAdd(s.addViewer)
	w.Engine().OnRemove(s.removeViewer)
	s.affiliations.OnChange(func(slot ecs.Slot) { s.markDirty(slot, affiliationChanged) })
	w.OnRemoveShown(func(ref ecs.Ref, _ *components.Position) { s.encodePath(w.Slot(ref), nil, false) })
	handleSubscriptions(w)
	s.handleEventBudgets(w)
	s.Reconfigure(w)
}

func (s *System) addViewer(ref ecs.Ref, recipient *wire.Recipient) {
	slot := s.world.Slot(ref)
	index, _ := slices.BinarySearch(s.viewers, slot)
	s.viewers, *s.outboxes.At(slot) = slices.Insert(s.viewers, index, slot), recipient.Outbox
	*s.quotas.At(slot) = &quota{eventBudget: int32(s.Events), recent: make([]int32, s.world.Ticks(wire.EventWindow))}
	s.table.ResetClientState(slot)
	s.turnLists.At(slot).count = 0
	if !s.positions.Has(slot) {
		s.encodePath(slot, nil, false)
	}
	s.fields.evict(slot, allEntries)
}

func (s *System) removeViewer(ref ecs.Ref, _ *wire.Recipient) {
	slot := s.world.Slot(ref)
	index, _ := slices.BinarySearch(s.viewers, slot)
	s.viewers, s.outboxes[slot], s.quotas[slot] = slices.Delete(s.viewers, index, index+1), nil, nil
	s.table.ResetClientState(slot)
	s.rulesNotifier.clearPending(slot)
}

// Update implements ecs.Updater.
func (s *System) Update(w *ecs.World) {
	s.collectChanges()
	s.markViewerLinks()
	if s.table.CameraCount() > 0 {
		s.buildUpdateTable()
	}
	for i := range s.assemblers {
		s.assemblers[i].collected.reset(len(s.events.queue.Events))
		s.assemblers[i].selected.reset(len(s.events.queue.Events))
	}
	w.ParallelFor(len(s.viewers), func(worker, first, end int) {
		for group := range slices.Chunk(s.viewers[first:end], groupSize) {
			s.assemblers[worker].buildFrames(group)
		}
	})
	s.finishSweep()
	s.endTick()
}

func (s *System) endTick() {
	for _, slot := range s.dirtySlots {
		s.dirty[slot] = 0
		s.updateTable.dirty.Remove(slot)
		s.encodedRefs[slot].ClearTurn()
	}
	s.dirtySlots = s.dirtySlots[:0]
	s.fields.endTick()
	s.events.endTick()
	s.rulesNotifier.endTick()
}
