package client

import (
	"fmt"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/net/wire"
)

// A Replica is a client's copy of the entities in its view.
type Replica struct {
	Welcome   *wire.Welcome // replaced with a copy when the server's rules change
	RulesTick int64         // the tick of the last change of the rules, or 0
	Tick      int64         // of the last frame
	Entities  map[ecs.Ref]*Entity

	entity     *attr.Type
	names      localNames
	prefetcher prefetcher
}

// An Entity is one replicated entity. The fields of its Object are its components.
type Entity struct {
	Object
	names      localNames
	lastEdited int // index in Values of the last edited component, for prefetching

	Ref    ecs.Ref
	Access wire.Access
	OnMap  bool
	Path   space.Segment
}

// Get is [Object.Get]. If this program has a component's Go type, its names for the
// component and the fields work too, whatever the server calls those numbers.
func (e *Entity) Get(path ...any) any { return e.get(e.names, path) }

// NewReplica returns an empty replica for a game.
func NewReplica(welcome *wire.Welcome) (*Replica, error) {
	entity, err := welcome.Game.Schema.Entity()
	if err != nil {
		return nil, err
	}
	for _, localType := range attr.Components() {
		// Two games may use one number for unrelated components, so the names must agree too.
		if index := entity.FieldIndex(localType.Name); index >= 0 && entity.Fields[index].Number == localType.Component {
			if err := attr.Reconcile(localType, entity.Fields[index].Type); err != nil {
				return nil, fmt.Errorf("this client is incompatible with the server: %w", err)
			}
		}
	}
	return &Replica{Welcome: welcome, Tick: welcome.You.Tick, Entities: map[ecs.Ref]*Entity{}, entity: entity, names: bindNames(entity)}, nil
}

// Fork returns an empty replica for another player of the same game, and shares
// the schema with it.
func (r *Replica) Fork(you wire.You) *Replica {
	welcome := &wire.Welcome{You: you, Game: r.Welcome.Game}
	return &Replica{Welcome: welcome, Tick: you.Tick, Entities: map[ecs.Ref]*Entity{}, entity: r.entity, names: r.names}
}

// Self returns the player's own avatar, or nil before the first frame.
func (r *Replica) Self() *Entity { return r.Entities[r.Welcome.You.Ref] }

// Point returns where an entity was at the last frame's tick.
func (r *Replica) Point(e *Entity) space.Point { return e.Path.At(r.Tick, r.Welcome.Game.TickRate) }

func (r *Replica) decode(entry wire.Entry) (*Entity, error) {
	e := &Entity{names: r.names, Ref: entry.Ref, Access: entry.Access, OnMap: entry.OnMap, Path: entry.Segment}
	e.Object = *newObject(r.entity, e.Access)
	return e, e.merge(entry.Fields)
}

// Apply updates the replica with frame. An error means that the server violated the
// protocol, and that the replica is no longer reliable.
func (r *Replica) Apply(frame *wire.Frame) (err error) {
	r.Tick = frame.Tick
	r.prefetcher.prefetch(r, frame)
	fail := func(ref ecs.Ref, cause error) {
		if err == nil && cause != nil {
			err = fmt.Errorf("tick %d, entity %d: %w", frame.Tick, ref, cause)
		}
	}
	findEntity := func(ref ecs.Ref, recordName string) (*Entity, bool) {
		e, ok := r.Entities[ref]
		if !ok {
			fail(ref, fmt.Errorf("%s for an entity that is not in view", recordName))
		}
		return e, ok
	}
	for _, ref := range frame.Leaves {
		findEntity(ref, "a leave")
		delete(r.Entities, ref)
	}
	for _, entry := range frame.Entries {
		e, cause := r.decode(entry)
		if r.Entities[entry.Ref] != nil {
			cause = fmt.Errorf("a second entry")
		}
		fail(entry.Ref, cause)
		r.Entities[entry.Ref] = e
	}
	for _, retag := range frame.Retags {
		if e, ok := findEntity(retag.Ref, "a retag"); ok {
			e.setAccess(retag.Access)
		}
	}
	for _, turn := range frame.Turns {
		if e, ok := findEntity(turn.Ref, "a turn"); ok {
			e.Path = e.Path.Toward(turn.Goal, frame.Tick-1, r.Welcome.Game.TickRate)
		}
	}
	for _, change := range frame.Changes {
		if e, ok := findEntity(change.Ref, "a change"); ok {
			fail(change.Ref, e.merge(change.Fields))
		}
	}
	for _, path := range frame.Paths {
		if e, ok := findEntity(path.Ref, "a path"); ok {
			e.OnMap, e.Path = path.OnMap, path.Segment
		}
	}
	for _, event := range frame.Events {
		if event.Name == wire.RulesEvent {
			fail(0, r.applyRules(event))
		}
	}
	return err
}

func (r *Replica) applyRules(event wire.Event) error {
	var rules wire.Rules
	if err := event.Decode(&rules); err != nil {
		return err
	}
	welcome := *r.Welcome
	welcome.Game.View, welcome.Game.Camera, welcome.Game.Events = rules.View, rules.Camera, rules.Events
	r.Welcome, r.RulesTick = &welcome, r.Tick
	return nil
}

func (e *Entity) merge(fields []byte) error {
	return e.Type.Parse(fields, func(change *attr.Change) error {
		if len(change.Edits) > 0 {
			e.lastEdited = change.Edits[0].Key.(int)
		}
		return e.Object.merge(change, e.Access)
	})
}

// setAccess clears the fields that access does not allow, and removes a component that has
// no field which both the old and the new access allow.
func (e *Entity) setAccess(access wire.Access) {
	for index, field := range e.Type.Fields {
		hasAllowedField := len(field.Type.Fields) == 0
		for i := range field.Type.Fields {
			hasAllowedField = hasAllowedField || e.Access.Allows(&field.Type.Fields[i]) && access.Allows(&field.Type.Fields[i])
		}
		if !hasAllowedField {
			e.Values[index] = nil
		}
	}
	applyAccess(&e.Object, access)
	e.Access = access
}
