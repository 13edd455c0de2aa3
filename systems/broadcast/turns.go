package broadcast

import (
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/wire"
)

// A turn is a change of destination, from which the client derives the new path. Turns are
// by far the most common change, and are sent over any link that is not culled. A turn for
// an entity that enters the view in the same frame is harmless: it results in the path that
// the entry already gave.

// A turnList holds the entities in one view that turned in this tick, so that the viewer's
// links need not be read. It is the size of one cache line.
type turnList struct {
	count uint32 // if above len(slots), the list has overflowed and the links are scanned instead
	slots [15]ecs.Slot
}

// appendTurn adds slot to the list of each viewer that receives it.
func appendTurn(lists []turnList, slot ecs.Slot, viewers []links.Link) {
	for _, link := range viewers {
		list := &lists[link.ReceivingPeer()]
		list.slots[min(list.count, uint32(len(list.slots)-1))] = slot
		list.count++
	}
}

// copyTurns writes the turns in the view of slot to its frame, and empties its turnList.
func (a *assembler) copyTurns(slot ecs.Slot) {
	list, allLinks := &a.turnLists[slot], a.table.Sets[slot].Links
	batch, cursor := a.frame.TurnBatch(), wire.BatchCursor(0)
	if a.table.Sets[slot].Self.SentMask() != 0 {
		cursor = batch.PutTurn(cursor, &a.encodedRefs[slot])
	}
	if !a.scanForTurns && int(list.count) <= len(list.slots) {
		for _, turnedSlot := range list.slots[:list.count] {
			cursor = batch.PutTurn(cursor, &a.encodedRefs[turnedSlot])
		}
		allLinks = nil
	}
	a.frame.CommitTurns(cursor)
	list.count = 0
	a.copyTurnsByScan(allLinks)
}

func (a *assembler) copyTurnsByScan(allLinks []links.Link) {
	for len(allLinks) > 0 {
		count := min(len(allLinks), wire.BatchSize)
		a.frame.CommitTurns(scanTurns(a.frame.TurnBatch(), allLinks[:count], a.encodedRefs))
		allLinks = allLinks[count:]
	}
}

// turnMasks holds a mask for each Link.State. It reduces a link to its peer's slot if the
// client has that peer and the link is not culled, and otherwise to slot 0, which never
// turns.
var turnMasks = func() (masks [links.StateCount]links.Link) {
	for state := range masks {
		if link := links.FromState(state); link.SentMask() != 0 && !link.Is(links.Culled) {
			masks[state] = links.Link((^links.Link(0)).Peer())
		}
	}
	return masks
}()

// scanTurns writes the turn of each link's peer, if it has one, to batch. It is not inlined,
// so that its loop has all registers available.
//
//go:noinline
func scanTurns(batch *wire.Batch, batchLinks []links.Link, encodedRefs []wire.EncodedRef) (cursor wire.BatchCursor) {
	masks := &turnMasks
	for _, link := range batchLinks {
		cursor = batch.PutTurn(cursor, &encodedRefs[link&masks[link.State()]])
	}
	return cursor
}
