package broadcast

import (
	"math/bits"
	"slices"

	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
)

// An eventScratch is an assembler's scratch space for the current viewer's events.
type eventScratch struct {
	collected, selected eventSet            // the events that the viewer may receive, and those within its budget
	despawned           []ecs.Ref           // entities that were destroyed in this tick while visible to the viewer
	sentPeers           links.GenerationSet // the peers of unpacked links that the client has, if hasSentPeers
	hasSentPeers        bool
	hiddenRefs          []eventRef
	redacted            []byte
}

func (a *assembler) collectEvents(head int32) { a.events.addListToSet(a.collected, head) }

// collectInitialEvents collects the events that are addressed to the viewer, and those
// around the entities in leaves that were destroyed.
func (a *assembler) collectInitialEvents(leaves []ecs.Ref) {
	a.despawned, a.hasSentPeers = a.despawned[:0], false
	if len(a.events.encodedEvents) == 0 {
		return
	}
	if head := a.events.lists[a.slot].addressed; head != 0 {
		a.collectEvents(head)
	}
	for _, ref := range leaves {
		if a.events.despawnFilter>>(ref%64)&1 == 0 {
			continue
		}
		if head, ok := a.events.despawnEvents[ref]; ok && !a.visibility.IsHiddenFrom(ref, a.visibility.Observer(a.slot)) {
			a.despawned = append(a.despawned, ref)
			a.collectEvents(head)
		}
	}
}

// writeEvents writes the collected events that fit in the client's budget to the frame, with
// the count of those that were dropped.
func (a *assembler) writeEvents() {
	collected := a.collected.count()
	if collected == 0 {
		return
	}
	sent := a.selectEvents()
	a.quotas[a.slot].spendEvents(sent, sent < collected)
	a.frame.AddClipped(collected - sent)
	for i, word := range a.selected {
		for ; word != 0; word &= word - 1 {
			a.writeEvent(i*64 + bits.TrailingZeros64(word))
		}
	}
	clear(a.collected)
	clear(a.selected)
}

// selectEvents selects the client's own events, and then others by priority while the budget
// lasts. It returns the total count.
func (a *assembler) selectEvents() (count int) {
	if own := a.events.lists[a.slot].own; own != 0 {
		a.events.addListToSet(a.selected, own)
		for i := range a.selected {
			a.selected[i] &= a.collected[i]
		}
		count = a.selected.count()
	}
	high, others := a.quotas[a.slot].computeEventLimits(a.world.Tick())
	count += a.selectByPriority(ecs.High, high-count)
	count += a.selectByPriority(ecs.Normal, others-count)
	return count + a.selectByPriority(ecs.Low, others-count)
}

// selectByPriority selects up to limit more events of one priority, and returns the count.
// Its starting word varies with the tick and the viewer, so that the events dropped are not
// always those of the same entities.
func (a *assembler) selectByPriority(priority ecs.Priority, limit int) (count int) {
	if limit <= 0 || !a.events.hasPriority[priority] {
		return 0
	}
	collected, selected, ofPriority := a.collected, a.selected[:len(a.collected)], a.events.priorities[priority][:len(a.collected)]
	for i, word := range collected {
		count += bits.OnesCount64(word & ofPriority[i] &^ selected[i])
	}
	if count <= limit {
		for i := 0; count > 0 && i < len(collected); i++ {
			selected[i] |= collected[i] & ofPriority[i]
		}
		return count
	}
	count = 0
	i := int(uint32(a.world.Tick()+int64(a.slot)) % uint32(len(collected)))
	for remaining := len(collected); remaining > 0 && count < limit; remaining-- {
		for word := collected[i] & ofPriority[i] &^ selected[i]; word != 0 && count < limit; word &= word - 1 {
			selected[i], count = selected[i]|word&-word, count+1
		}
		i++
		if i == len(collected) {
			i = 0
		}
	}
	return count
}

// writeEvent writes the event at index, with 0 for each ref that the viewer may not see.
func (a *assembler) writeEvent(index int) {
	event := &a.events.encodedEvents[index]
	if len(event.refs) == 1 && a.isCamera && a.packer.Has(event.refs[0].slot) { // fast path for most events in a battle
		a.frame.Event(event.encoded)
		return
	}
	a.hiddenRefs = a.hiddenRefs[:0]
	for i := range event.refs {
		if eventRef := &event.refs[i]; !a.isRefVisible(eventRef) {
			a.hiddenRefs = append(a.hiddenRefs, *eventRef)
		}
	}
	switch len(a.hiddenRefs) {
	case 0:
		a.frame.Event(event.encoded)
	case len(event.refs):
		a.frame.Event(event.redacted)
	default:
		a.redacted = appendRedacted(a.redacted[:0], event.encoded, a.hiddenRefs)
		a.frame.Event(a.redacted)
	}
}

// isRefVisible reports whether an event may reveal eventRef to the current viewer.
func (a *assembler) isRefVisible(eventRef *eventRef) bool {
	set := &a.table.Sets[a.slot]
	switch {
	case eventRef.Far:
		return !a.visibility.IsHiddenFrom(eventRef.Ref, a.visibility.Observer(a.slot))
	case eventRef.slot == 0:
		return slices.Contains(a.despawned, eventRef.Ref)
	case eventRef.slot == a.slot, a.isCamera && a.packer.Has(eventRef.slot):
		return true
	case len(set.Links) == 0:
		return false
	case !a.hasSentPeers:
		a.hasSentPeers = true
		a.sentPeers.Reset(a.world.Slots())
		a.sentPeers.AddSentPeers(set.Links)
	}
	return a.sentPeers.Has(eventRef.slot)
}
