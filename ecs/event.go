package ecs

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/throng-go/throng/internal/pack"
)

// A Priority decides which events are dropped last when a client's event budget is exceeded.
// Events that refer to the client's own entities or are addressed to it are never dropped.
type Priority uint8

// The priorities.
const (
	Low    Priority = iota // such as an ordinary hit
	Normal                 // such as a common skill, or a line of chat
	High                   // such as a rare skill

	Priorities = 3
)

// An Event is a one-off notification to clients that leaves no state, such as a hit.
//
// Its payload T is a struct as for a [Command]. A [Ref] in it is sent as zero to a client that
// does not have that entity in view, so an event neither arrives before the entities that it
// refers to nor reveals a hidden one.
type Event[T any] struct {
	name     string
	priority Priority
	payload  *pack.Codec
	scratch  sync.Pool // of *T, since reflecting on an argument would allocate
}

// A FarRef is a Ref in an event that may refer to an entity out of view, such as the sender of
// a letter. It is sent as zero only to clients from which the entity is hidden.
type FarRef Ref

// NewEvent declares an event. It panics if T cannot be a payload.
func NewEvent[T any](name string, priority Priority) *Event[T] {
	payload, err := pack.CodecFor(reflect.TypeFor[T]())
	if err != nil {
		panic(fmt.Errorf("ecs: event %q: %w", name, err))
	}
	if priority >= Priorities {
		panic(fmt.Errorf("ecs: event %q needs the priority ecs.Low, ecs.Normal or ecs.High", name))
	}
	return &Event[T]{name: name, priority: priority, payload: payload, scratch: sync.Pool{New: func() any { return new(T) }}}
}

// Name returns the event's name on the wire.
func (e *Event[T]) Name() string { return e.name }

// An Audience specifies the recipients of an event.
type Audience struct {
	Subject Ref   // everyone who sees this entity, and its own player
	Players []Ref // these players, wherever they are
}

// Around addresses everyone who sees an entity, and its own player.
func Around(subject Ref) Audience { return Audience{Subject: subject} }

// To addresses players wherever they are.
func To(players ...Ref) Audience { return Audience{Players: players} }

// Emit sends the event with the audience's next frame. A client that is too far
// behind to get that frame misses it.
func (e *Event[T]) Emit(w *World, audience Audience, payload T) {
	w.mustBeSerial("emit an event")
	q := w.events
	if q == nil || w.pausedSwitch(w.running) != nil {
		return
	}
	start, firstPlayer, firstRef := len(q.encoded.Buf), len(q.players), len(q.refs)
	copied := e.scratch.Get().(*T)
	*copied = payload
	q.encoded.String(e.name)
	e.payload.WriteWithHook(&q.encoded, reflect.ValueOf(copied).Elem(), func(number reflect.Value, at int) {
		far := number.Type() == reflect.TypeFor[FarRef]()
		if number.Uint() != 0 && (far || number.Type() == reflect.TypeFor[Ref]()) {
			q.refs = append(q.refs, EventRef{Ref: Ref(number.Uint()), Far: far, Start: at - start, End: len(q.encoded.Buf) - start})
		}
	})
	e.scratch.Put(copied)
	q.players = append(q.players, audience.Players...)
	q.Events = append(q.Events, EmittedEvent{
		Audience{audience.Subject, q.players[firstPlayer:]}, e.priority, q.encoded.Buf[start:], q.refs[firstRef:],
	})
}

// An EventQueue holds emitted events until the system that sends them clears it.
type EventQueue struct {
	Events  []EmittedEvent
	encoded pack.Writer
	players []Ref
	refs    []EventRef
}

// An EmittedEvent is an encoded event in an EventQueue.
type EmittedEvent struct {
	Audience
	Priority Priority
	Encoded  []byte // two MessagePack values: the name and the payload
	Refs     []EventRef
}

// An EventRef locates a ref in an event's encoded payload, so that it can be zeroed for some
// recipients.
type EventRef struct {
	Ref        Ref
	Start, End int // its bytes in Encoded
	Far        bool
}

// EventQueue returns the world's queue. Events emitted before the first call are dropped.
func (w Engine) EventQueue() *EventQueue {
	if w.events == nil {
		w.events = new(EventQueue)
	}
	return w.events
}

// Clear empties the queue.
func (q *EventQueue) Clear() {
	q.Events, q.players, q.refs = q.Events[:0], q.players[:0], q.refs[:0]
	q.encoded.Reset()
}

// eventQueueSize holds the lengths of an EventQueue's slices.
type eventQueueSize struct{ events, encodedBytes, players, refs int }

func (q *EventQueue) size() eventQueueSize {
	if q == nil {
		return eventQueueSize{}
	}
	return eventQueueSize{len(q.Events), len(q.encoded.Buf), len(q.players), len(q.refs)}
}

// truncate drops the events that were emitted since the queue had a size.
func (q *EventQueue) truncate(size eventQueueSize) {
	if q != nil {
		q.Events, q.encoded.Buf = q.Events[:size.events], q.encoded.Buf[:size.encodedBytes]
		q.players, q.refs = q.players[:size.players], q.refs[:size.refs]
	}
}

// Add queues a copy of an event from another world.
func (q *EventQueue) Add(e EmittedEvent) {
	start, firstPlayer, firstRef := len(q.encoded.Buf), len(q.players), len(q.refs)
	q.encoded.Raw(e.Encoded)
	q.players, q.refs = append(q.players, e.Players...), append(q.refs, e.Refs...)
	e.Players, e.Encoded, e.Refs = q.players[firstPlayer:], q.encoded.Buf[start:], q.refs[firstRef:]
	q.Events = append(q.Events, e)
}
