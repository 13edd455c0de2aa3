package ecs

import (
	"errors"
	"slices"

	"github.com/throng-go/throng/internal/pack"
)

// A Call is one player's command, in the form in which it is forwarded between worlds.
type Call struct {
	From    Ref
	Unit    Ref // the result of HandleAt's find, or 0 until that has run
	Name    string
	Payload []byte
	// Seen lists the refs in the payload that the sender has in view, for a world that does
	// not have the sender's view.
	Seen []Ref
}

// Pending is the outcome of a command that another world has yet to answer.
type Pending struct {
	Done    bool
	Refusal error
}

// Outcome returns the command's result, following the chain of Pending values if it was
// forwarded more than once.
func (p *Pending) Outcome() (done bool, refusal error) {
	if next, again := errors.AsType[*Pending](p.Refusal); again {
		return next.Outcome()
	}
	return p.Done, p.Refusal
}

func (*Pending) Error() string { return "the command is under way in another world" }

type forwardingState struct {
	call             Call // the command that is running
	forward          func(Call) *Pending
	hasRemotePlayers bool
}

var errNotDurable = errors.New("that unit is in an instance, where nothing is saved: try again when it is back")

// HandleAt is like Handle, for a command to a unit that may be in an instance. find runs in
// the main world and returns the target unit. handle runs in the world that owns the unit, so
// that world must have the same system. In an instance, from is only an ID: the player's
// entity is not there.
func (c *Command[T]) HandleAt(w *World, find func(from Ref, request T) (unit Ref, err error), handle func(from, unit Ref, request T) error) {
	c.register(w, func(call Call, request T) (err error) {
		if call.Unit == 0 {
			if call.Unit, err = find(call.From, request); err != nil {
				return err
			}
		}
		switch {
		case w.Alive(call.Unit):
			return handle(call.From, call.Unit, request)
		case w.forwarding.forward == nil:
		case c.durable && w.IsMirrored(w.Slot(call.Unit)):
			return errNotDurable
		case !c.durable:
			if pending := w.forwarding.forward(call); pending != nil {
				return pending
			}
		}
		return ErrNoEntity
	})
}

// SetForwarder sets the function that forwards calls for units that are not in this world. The
// instances system calls it. forward must copy any data that it retains, and returns nil if no
// world has the unit.
func (w Engine) SetForwarder(forward func(Call) *Pending) { w.forwarding.forward = forward }

// ExecuteForwarded is like Execute, for a call that another world has forwarded.
func (w Engine) ExecuteForwarded(call Call) (refusal error) {
	h, ok := w.handlers[call.Name]
	if !ok || w.disabledSwitch(h.system) != nil {
		return errNoCommand(call.Name)
	}
	return w.runHandler(h, call)
}

// HasCommand reports whether a handler is registered under name.
func (w Engine) HasCommand(name []byte) bool { return w.handlers[string(name)] != nil }

// IsVisibleInCall reports whether the running command was sent by viewer and lists target in
// [Call.Seen].
func (w Engine) IsVisibleInCall(viewer, target Ref) bool {
	return w.forwarding.call.From == viewer && slices.Contains(w.forwarding.call.Seen, target)
}

// IsInCallPayload reports whether the running command is the sender's, and has ref in its payload.
func (w Engine) IsInCallPayload(sender, ref Ref) bool {
	call := &w.forwarding.call
	return call.From == sender && len(RefsIn(nil, call.Payload, func(other Ref) bool { return other == ref })) > 0
}

// SetRemotePlayers marks the world as an instance, whose players and their views are in the main world.
func (w Engine) SetRemotePlayers() { w.forwarding.hasRemotePlayers = true }

// HasRemotePlayers reports whether [Engine.SetRemotePlayers] has been called.
func (w Engine) HasRemotePlayers() bool { return w.forwarding.hasRemotePlayers }

// RefsIn appends to dst the non-zero integers in a MessagePack payload for which isRef returns
// true.
func RefsIn(dst []Ref, payload []byte, isRef func(Ref) bool) []Ref {
	var r pack.Reader
	for r.Reset(payload); r.Err() == nil && r.More(); {
		if number := r.SkipToken(); number != 0 && isRef(Ref(number)) {
			dst = append(dst, Ref(number))
		}
	}
	return dst
}
