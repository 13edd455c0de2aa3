package broadcast

import (
	"slices"

	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/hot"
	"github.com/throng-go/throng/net/wire"
)

// An updateTable holds this tick's updates for cameras' packed links, contiguously and at a
// fixed size, so that a camera copies them without branching.
//
// It is rebuilt in each tick from the dirty entities. A camera intersects its blocks with
// dirty, maps each hit to an encodedUpdate, and copies that. If a hit has no update that is
// valid for the camera, its link is unpacked and goes through updateLink instead.
type updateTable struct {
	dirty    ecs.Bits
	indexes  ecs.Table[uint32]  // each dirty slot's index in subjects
	subjects []ecs.Slot         // first those with updates, then those whose changes an update cannot express
	updates  [3][]encodedUpdate // by layer-1, then by 2*(index in subjects) + Block.TeamBit
}

// An encodedUpdate holds one entity's destination update, field delta and event indexes for
// the current tick. It is the size of one cache line.
type encodedUpdate struct {
	turn       wire.EncodedRef
	change     wire.ShortRecord
	changeSize wire.BatchCursor // how far change advances a batch
	events     [2]uint32        // indexes of the events around the entity, padded with dummy indexes
	validFor   validity
	_          [7]byte
}

// A validity says which cameras may copy an encodedUpdate.
type validity uint8

const (
	validForNone        validity = iota // the changes do not fit, or were not encoded because no viewer was likely to need them
	validIfNoneRevealed                 // cameras that see nothing hidden, since the delta masks a hidden ref
	validForAll
)

func (s *System) buildUpdateTable() {
	t := &s.updateTable
	t.dirty.Grow(s.world.Slots())
	t.indexes.Grow(s.world.Slots())
	t.subjects = t.subjects[:0]
	addSubjects := func(needsUnpacking bool) {
		for _, slot := range s.dirtySlots {
			if s.dirty[slot]&(pathChanged|affiliationChanged|invalidated) != 0 == needsUnpacking {
				t.dirty.Add(slot)
				t.indexes[slot], t.subjects = uint32(len(t.subjects)), append(t.subjects, slot)
			}
		}
	}
	addSubjects(false)
	for layer, updates := range t.updates {
		t.updates[layer] = slices.Grow(updates[:0], 2*len(t.subjects))[:2*len(t.subjects)]
	}
	s.world.ParallelFor(len(t.subjects), func(worker, first, end int) {
		for index := first; index < end; index++ {
			s.assemblers[worker].encodeUpdates(index)
		}
	})
	addSubjects(true)
}

// copyUpdates writes the turns, deltas and events of the packed links in blocks, and unpacks
// each link that has no valid update.
func (a *assembler) copyUpdates(blocks []links.Block, layer int) {
	t := &a.updateTable
	a.updateIndexes = slices.Grow(a.updateIndexes[:0], int(a.table.Sets[a.slot].Count))
	a.updateIndexes = a.updateIndexes[:listUpdateIndexes(a.updateIndexes[:cap(a.updateIndexes)], blocks, t.indexes)]
	minValidity := validIfNoneRevealed
	if a.visibility.Observer(a.slot).MaySeeHidden {
		minValidity = validForAll
	}
	for batchIndexes := range slices.Chunk(a.updateIndexes, wire.BatchSize) {
		valid := filterValidUpdates(a.validUpdates[:], batchIndexes, t.updates[layer-1], minValidity)
		for _, index := range batchIndexes[:len(batchIndexes)-len(valid)] {
			a.packer.Unpack(t.subjects[index/2])
		}
		turns, changes := copyValidUpdates(a.frame.TurnBatch(), a.frame.ChangeBatch(), a.collected[:cap(a.collected)], valid)
		a.frame.CommitTurns(turns)
		a.frame.CommitChanges(changes)
	}
}

// The loops below are not inlined, so that each has all registers available.

// listUpdateIndexes writes the update index of every peer in blocks to updateIndexes, and
// returns the count. It overwrites blocks. It takes one peer from each block per pass, since
// the exit of an inner loop over one block's peers would be mispredicted.
//
//go:noinline
func listUpdateIndexes(updateIndexes []uint32, blocks []links.Block, indexes []uint32) (count int) {
	for len(blocks) > 0 {
		remaining := 0
		for _, block := range blocks {
			*hot.At(updateIndexes, count), count = 2**hot.At(indexes, block.FirstSlot(block.Peers))+block.TeamBit(), count+1
			block.Peers &= block.Peers - 1
			*hot.At(blocks, remaining) = block
			remaining += hot.BoolToInt(block.Peers != 0)
		}
		blocks = blocks[:remaining]
	}
	return count
}

// filterValidUpdates returns the updates at batchIndexes whose validity is at least
// minValidity. It moves the remaining indexes to the front of batchIndexes.
//
//go:noinline
func filterValidUpdates(scratch []*encodedUpdate, batchIndexes []uint32, updates []encodedUpdate, minValidity validity) []*encodedUpdate {
	valid, invalidCount := 0, 0
	for _, index := range batchIndexes {
		if int(index) < len(updates) && updates[index].validFor >= minValidity {
			*hot.At(scratch, valid), valid = &updates[index], valid+1
		} else {
			*hot.At(batchIndexes, invalidCount), invalidCount = index, invalidCount+1
		}
	}
	return scratch[:valid]
}

//go:noinline
func copyValidUpdates(turnBatch, changeBatch *wire.Batch, collected eventSet, updates []*encodedUpdate) (turns, changes wire.BatchCursor) {
	for _, update := range updates {
		turns, changes = turnBatch.PutTurn(turns, &update.turn), changeBatch.PutRecord(changes, &update.change, update.changeSize)
		*hot.At(collected, update.events[0]/64) |= 1 << (update.events[0] % 64)
		*hot.At(collected, update.events[1]/64) |= 1 << (update.events[1] % 64)
	}
	return turns, changes
}

// encodeUpdates fills in the updates of the subject at index. It encodes a delta only if the
// cache page for it exists, which means that a viewer has needed the same kind for a nearby
// slot. Edits far from any camera therefore cost little.
func (a *assembler) encodeUpdates(index int) {
	peer := a.updateTable.subjects[index]
	base := encodedUpdate{turn: a.encodedRefs[peer]}
	if a.events.listEvents(base.events[:], peer) {
		base.validFor = validForAll
	}
	for i := range 2 * len(a.updateTable.updates) {
		update, access := &a.updateTable.updates[i/2][2*index+i%2], wire.AccessMask(1+i/2)|wire.AccessMask(i%2)*wire.AccessTeam
		*update = base
		if a.dirty[peer]&edited == 0 {
			continue
		}
		if a.fields.getPagePointer(peer, computeEntryKind(formDelta, access, access)).Load() == nil {
			update.validFor = validForNone
			continue
		}
		change, isMasked := a.encoder.getCommon(&accessChange{slot: peer, oldAccess: access, newAccess: access}, formDelta)
		var fits bool
		if update.changeSize, fits = update.change.Encode(&update.turn, change); !fits {
			update.validFor = validForNone
		} else if isMasked {
			update.validFor = min(update.validFor, validIfNoneRevealed)
		}
	}
}
