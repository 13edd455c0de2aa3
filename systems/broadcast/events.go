package broadcast

import (
	"math/bits"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
)

// An eventIndex maps each entity to this tick's events that concern it, as linked lists in
// nodes. An event is identified by its index in the queue, which is also the send order.
type eventIndex struct {
	world        *ecs.World
	affiliations *components.AffiliationIndex
	queue        *ecs.EventQueue

	lists         ecs.Table[eventLists]
	listedSlots   []ecs.Slot
	nodes         []listNode
	despawnEvents map[ecs.Ref]int32   // list heads for the events around destroyed entities
	formerOwners  map[ecs.Ref]ecs.Ref // the former owner of each entity that lost its Owner in this tick
	encodedEvents []encodedEvent      // by event index
	refs          []eventRef          // backing array of encodedEvent.refs
	redacted      []byte              // backing array of encodedEvent.redacted
	despawnFilter uint64              // bit ref%64 for each key of despawnEvents, to skip most map look-ups
	priorities    [ecs.Priorities]eventSet
	hasPriority   [ecs.Priorities]bool // whether there is any event of that priority
}

// eventLists holds the heads of one entity's lists, as indexes in nodes. 0 is an empty list.
type eventLists struct {
	around    int32 // events with the entity as subject, for its viewers
	addressed int32 // events addressed to it as a player
	own       int32 // events that name it or what it owns, or are addressed to it; exempt from the budget
}

// An encodedEvent is an event in wire format.
type encodedEvent struct {
	encoded  []byte
	refs     []eventRef // the refs that some recipients may not be allowed to see
	redacted []byte     // encoded, with all of those refs replaced by 0
}

type eventRef struct {
	ecs.EventRef
	slot ecs.Slot
}

type listNode struct{ event, next int32 }

// An eventSet has a bit for each of the tick's events.
type eventSet []uint64

// reset empties the set and sizes it for eventCount events. It reserves spareWords of
// capacity past the end for dummy indexes, which let copyValidUpdates set bits without
// branching. There are several such words because repeated writes to one word are slow.
func (s *eventSet) reset(eventCount int) {
	const wordsPerLine = 8 // whole cache lines prevent false sharing between workers
	*s = append((*s)[:0], make([]uint64, (countWords(eventCount)+spareWords+wordsPerLine-1)/wordsPerLine*wordsPerLine)...)[:countWords(eventCount)]
}

const spareWords = 8

func countWords(eventCount int) int { return (eventCount + 63) / 64 }

func (s eventSet) add(event int32) { s[event>>6] |= 1 << (event & 63) }

func (s eventSet) count() (count int) {
	for _, word := range s {
		count += bits.OnesCount64(word)
	}
	return count
}

func (e *eventIndex) init(w *ecs.World) {
	e.world, e.affiliations, e.queue = w, w.Resource[components.AffiliationIndex](), w.Engine().EventQueue()
	e.despawnEvents, e.formerOwners, e.nodes = map[ecs.Ref]int32{}, map[ecs.Ref]ecs.Ref{}, make([]listNode, 1)
	w.OnRemoveShown(func(ref ecs.Ref, owner *components.Owner) { e.formerOwners[ref] = owner.Avatar() })
}

// build indexes the queued events, and calls onSubject for each event's subject that is
// alive.
func (e *eventIndex) build(onSubject func(subject ecs.Slot)) {
	e.lists.Grow(e.world.Slots())
	for priority := range e.priorities {
		e.priorities[priority].reset(len(e.queue.Events))
		e.hasPriority[priority] = false
	}
	for i := range e.queue.Events {
		event, index, firstRef := &e.queue.Events[i], int32(i), len(e.refs)
		e.priorities[event.Priority].add(index)
		e.hasPriority[event.Priority] = true
		for _, player := range event.Players {
			c := e.getLists(e.world.Slot(player))
			c.addressed, c.own = e.prependEvent(c.addressed, index), e.prependEvent(c.own, index)
		}
		if subject := e.addOwnEvent(event.Subject, index); subject != 0 {
			c := e.getLists(subject)
			c.around = e.prependEvent(c.around, index)
			onSubject(subject)
		} else if event.Subject != 0 {
			e.despawnEvents[event.Subject] = e.prependEvent(e.despawnEvents[event.Subject], index)
			e.despawnFilter |= 1 << (event.Subject % 64)
		}
		for _, name := range event.Refs {
			if name.Ref != event.Subject || len(event.Players) > 0 { // otherwise every recipient sees the subject
				e.refs = append(e.refs, eventRef{name, e.addOwnEvent(name.Ref, index)})
			}
		}
		start := len(e.redacted)
		e.redacted = appendRedacted(e.redacted, event.Encoded, e.refs[firstRef:])
		e.encodedEvents = append(e.encodedEvents, encodedEvent{event.Encoded, e.refs[firstRef:], e.redacted[start:]})
	}
}

// appendRedacted appends encoded to dst, with 0 in place of each of refs.
func appendRedacted(dst, encoded []byte, refs []eventRef) []byte {
	offset := 0
	for _, eventRef := range refs {
		dst, offset = append(append(dst, encoded[offset:eventRef.Start]...), 0), eventRef.End // msgpack encodes 0 as the byte 0
	}
	return append(dst, encoded[offset:]...)
}

// addOwnEvent adds event to the own lists of ref and of its owner. It returns ref's slot,
// which is 0 if the entity is destroyed.
func (e *eventIndex) addOwnEvent(ref ecs.Ref, event int32) ecs.Slot {
	slot := e.world.Slot(ref)
	owner := e.affiliations.BySlot[slot].Owner
	if slot == 0 {
		owner = e.formerOwners[ref]
	}
	for _, player := range [...]ecs.Slot{slot, e.world.Slot(owner)} {
		if player != 0 {
			c := e.getLists(player)
			c.own = e.prependEvent(c.own, event)
		}
	}
	return slot
}

func (e *eventIndex) getLists(slot ecs.Slot) *eventLists {
	if e.lists[slot] == (eventLists{}) {
		e.listedSlots = append(e.listedSlots, slot)
	}
	return &e.lists[slot]
}

// prependEvent returns the head of the list with event at its front, unless it is there
// already.
func (e *eventIndex) prependEvent(head, event int32) int32 {
	if head != 0 && e.nodes[head].event == event {
		return head
	}
	e.nodes = append(e.nodes, listNode{event, head})
	return int32(len(e.nodes) - 1)
}

// addListToSet adds the events of the list at head to set.
func (e *eventIndex) addListToSet(set eventSet, head int32) {
	for ; head != 0; head = e.nodes[head].next {
		set.add(e.nodes[head].event)
	}
}

// listEvents fills dst with the indexes of the events around subject, padded with dummy
// indexes (see eventSet.reset). It reports whether all of the events fit.
func (e *eventIndex) listEvents(dst []uint32, subject ecs.Slot) bool {
	node := e.lists[subject].around
	for i := range dst {
		dst[i] = uint32(64 * (countWords(len(e.encodedEvents)) + (int(subject)*len(dst)+i)%spareWords))
		if node != 0 {
			dst[i], node = uint32(e.nodes[node].event), e.nodes[node].next
		}
	}
	return node == 0
}

func (e *eventIndex) endTick() {
	for _, slot := range e.listedSlots {
		e.lists[slot] = eventLists{}
	}
	e.listedSlots, e.nodes, e.encodedEvents, e.refs = e.listedSlots[:0], e.nodes[:1], e.encodedEvents[:0], e.refs[:0]
	e.redacted, e.despawnFilter = e.redacted[:0], 0
	e.queue.Clear()
	clear(e.despawnEvents)
	clear(e.formerOwners)
}
