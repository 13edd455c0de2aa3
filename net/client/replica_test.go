package client_test

import (
	"slices"
	"testing"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
)

func newWelcome(structs ...attr.StructSchema) *wire.Welcome {
	return &wire.Welcome{Game: wire.Game{TickRate: 10, Schema: attr.Schema{Structs: structs}}}
}

func newEntry(ref ecs.Ref, mask wire.AccessMask, fields ...byte) wire.Entry {
	return wire.Entry{Ref: ref, Access: wire.Access{Mask: mask}, Fields: fields}
}

// This program has no Go type for a Ship.
var ship = attr.StructSchema{Name: "Ship", Component: 50, Fields: []attr.FieldSchema{
	{Number: 1, Name: "name", Type: attr.TypeSchema{Kind: "string"}},
	{Number: 2, Name: "cargo", Type: attr.TypeSchema{Kind: "map", Key: &attr.TypeSchema{Kind: "uint8"}, Elem: &attr.TypeSchema{
		Kind: "list", Elem: &attr.TypeSchema{Kind: "int32"},
	}}},
	{Number: 3, Name: "hull", Type: attr.TypeSchema{Kind: "int32"}, Tags: []attr.Tag{attr.Layer1}},
}}

func TestReplica_DecodesWithOnlyTheSchema(t *testing.T) {
	replica, err := client.NewReplica(newWelcome(ship))
	expect.NoError(t, err)
	expect.NoError(t, replica.Apply(&wire.Frame{Entries: []wire.Entry{newEntry(7, 2, 0x92, 50, 0x92, 2, 0x92, 4, 0x92, 0, 0x92, 8, 9)}}))
	e := replica.Entities[7]
	expect.Equal(t, e.String(), `{"Ship":{"cargo":{"4":[8,9]},"name":""}}`)
	expect.Equal(t, e.Get("Ship", "cargo", 4, 1), any(int64(9)))
	for _, path := range [][]any{{"Boat"}, {"Ship", "hull"}, {"Ship", "cargo", 5, 0}, {"Ship", "cargo", 4, -1}, {"Ship", "name", "x"}} {
		expect.Equal(t, e.Get(path...), nil)
	}
	expect.NoError(t, replica.Apply(&wire.Frame{Retags: []wire.Retag{{Ref: 7, Access: wire.Access{Mask: 1}}}}))
	expect.Equal(t, e.Get("Ship", "hull"), any(int64(0)))
}

func TestReplica_DetectsProtocolViolations(t *testing.T) {
	for message, frame := range map[string]*wire.Frame{
		"entity 1: a second entry":     {Entries: []wire.Entry{newEntry(1, 1, 0x90), newEntry(1, 1, 0x90)}},
		"a leave for an entity":        {Leaves: []ecs.Ref{1}},
		"a turn for an entity":         {Turns: []wire.Turn{{Ref: 1}}},
		"a change for an entity":       {Changes: []wire.Change{{Ref: 1}}},
		"Ship.hull was sent without":   {Entries: []wire.Entry{newEntry(1, 2, 0x92, 50, 0x92, 3, 1)}},
		"index 3 is outside a list of": {Entries: []wire.Entry{newEntry(1, 2, 0x92, 50, 0x92, 2, 0x92, 4, 0x92, 3, 0xc0)}},
	} {
		replica, err := client.NewReplica(newWelcome(ship))
		expect.NoError(t, err)
		expect.Error(t, replica.Apply(frame), message)
	}
}

func TestReplica_RejectsOnlyAChangedFieldType(t *testing.T) {
	health := func(kind string) attr.StructSchema {
		return attr.StructSchema{Name: "Health", Component: 901, Fields: []attr.FieldSchema{
			{Number: 9, Name: "added", Type: attr.TypeSchema{Kind: "bool"}},
			{Number: 1, Name: "renamed", Type: attr.TypeSchema{Kind: kind}},
		}}
	}
	_, err := client.NewReplica(newWelcome(health("string")))
	expect.Error(t, err, "Health.hp is int32 here but string on the other side")

	replica, err := client.NewReplica(newWelcome(health("int32")))
	expect.NoError(t, err)
	fields := slices.Concat([]byte{0x92, 0xcd, 0x03, 0x85}, []byte{0x94, 9, 0xc3, 1, 42})
	expect.NoError(t, replica.Apply(&wire.Frame{Entries: []wire.Entry{newEntry(1, 1, fields...)}}))
	component, _ := replica.Entities[1].Component[fixture.Health]()
	expect.Equal(t, component.HP(), 42)
}

func TestReplica_LocalNamesBindByNumber(t *testing.T) {
	replica, err := client.NewReplica(newWelcome(attr.StructSchema{Name: "Vitality", Component: 901, Fields: []attr.FieldSchema{
		{Number: 9, Name: "hp", Type: attr.TypeSchema{Kind: "int32"}},
		{Number: 1, Name: "points", Type: attr.TypeSchema{Kind: "int32"}},
	}}))
	expect.NoError(t, err)
	replica = replica.Fork(wire.You{})
	expect.NoError(t, replica.Apply(&wire.Frame{Entries: []wire.Entry{newEntry(1, 1, 0x92, 0xcd, 0x03, 0x85, 0x94, 9, 7, 1, 42)}}))
	expect.Equal(t, replica.Entities[1].Get("Health", "hp"), any(int64(42)))
	expect.Equal(t, replica.Entities[1].Get("Vitality", "points"), any(int64(42)))
}
