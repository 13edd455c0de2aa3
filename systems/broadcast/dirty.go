package broadcast

import (
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/hot"
)

// dirtyFlags records what changed about an entity in this tick.
type dirtyFlags uint8

const (
	turned             dirtyFlags = 1 << iota // it has a new destination, from which clients derive the path
	pathChanged                               // it has a new path that a turn cannot express
	editedNear                                // its fields changed, but none that unaffiliated viewers get beyond layer 1
	editedFar                                 // other fields changed
	affiliationChanged                        // its team or owner changed
	hasEvents                                 // there are events around it
	flagCombinations
	invalidated = flagCombinations // it may have to leave cameras' views; not part of the index into linkActions

	edited = editedNear | editedFar
)

// collectChanges sets the dirty flags for this tick's changes, encodes new paths, and evicts
// outdated encodings.
func (s *System) collectChanges() {
	w := s.world
	s.positions.Sync()
	s.affiliations.Sync()
	s.table.Grow()
	s.dirty.Grow(w.Slots())
	s.encodedRefs.Grow(w.Slots())
	s.paths.Grow(w.Slots())
	s.turnLists.Grow(w.Slots())
	s.fields.grow(w.Slots())

	for _, teleported := range [...][]components.PositionEntry{s.positions.Teleported, s.positions.TeleportedReplicas} {
		for _, entity := range teleported {
			s.fields.evict(entity.Slot, allEntries) // the slot may have held another entity
		}
	}
	for i := range s.positions.PathChanged {
		change := &s.positions.PathChanged[i]
		if s.positions.Has(change.Slot) {
			s.encodePath(change.Slot, &change.Path, change.Turn)
		}
	}
	s.reverseRefs.update()
	for _, slot := range s.fields.feed.Changed() {
		s.markDirty(slot, s.assemblers[0].encoder.invalidateEdited(slot, len(s.table.ViewerLinks(slot)) > 0))
	}
	for _, slot := range s.table.Invalidated() {
		s.markDirty(slot, invalidated)
	}
	s.events.build(func(subject ecs.Slot) { s.markDirty(subject, hasEvents) })
}

// encodePath encodes an entity's new path, which is nil if it is not on the map, and marks
// the entity dirty.
func (s *System) encodePath(slot ecs.Slot, path *space.Segment, turn bool) {
	encodedRef := s.encodedRefs.At(slot)
	s.pathEncoder.EncodeRefAndPath(encodedRef, s.paths.At(slot), s.world.RefAt(slot), path)
	if turn && encodedRef.HasTurn() {
		s.markDirty(slot, turned)
		return
	}
	encodedRef.ClearTurn()
	s.markDirty(slot, pathChanged)
}

func (s *System) markDirty(slot ecs.Slot, flags dirtyFlags) {
	current := s.dirty.At(slot)
	if *current == 0 {
		s.dirtySlots = hot.Append(s.dirtySlots, slot)
	}
	*current |= flags
}

// markViewerLinks pushes each dirty entity to the avatars that see it, through their turn
// lists and DirtyLinks. Above a threshold it leaves each viewer to scan its links instead.
func (s *System) markViewerLinks() {
	const maxMarks = 32 // per viewer; a mark costs about as much as scanning eight links
	turns, others := 0, 0
	for _, slot := range s.dirtySlots {
		viewerCount := len(s.table.ViewerLinks(slot))
		if s.dirty[slot]&turned != 0 {
			turns += viewerCount
		}
		if s.dirty[slot]&^turned != 0 {
			others += viewerCount
		}
	}
	// The threshold for turns is lower: a turnList holds fewer entries than a DirtyLinks,
	// and each list that overflows costs a scan as well.
	s.scanForTurns, s.scanForChanges = turns > maxMarks/3*len(s.viewers), others > maxMarks*len(s.viewers)
	for _, slot := range s.dirtySlots {
		if s.dirty[slot]&turned != 0 && !s.scanForTurns {
			appendTurn(s.turnLists, slot, s.table.ViewerLinks(slot))
		}
		if s.dirty[slot]&^turned != 0 && !s.scanForChanges {
			s.table.MarkInViewers(slot)
		}
	}
}
