package wire

import (
	"fmt"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/pack"
)

// A Frame is everything that one client receives in one tick, with its fields in the order
// in which to apply them. Its byte slices point into the message.
type Frame struct {
	Tick    int64
	Leaves  []ecs.Ref
	Entries []Entry
	Retags  []Retag
	Turns   []Turn
	Changes []Change
	Paths   []Path
	Events  []Event
	Replies []Reply

	reader pack.Reader
}

// An Entry is the snapshot of an entity that enters the view.
type Entry struct {
	Path
	Access Access
	Fields []byte
}

// A Retag changes the tags that the client holds on an entity.
type Retag struct {
	Ref    ecs.Ref
	Access Access
}

// A Turn gives an entity a new destination, starting from its position in the previous tick.
type Turn struct {
	Ref  ecs.Ref
	Goal space.Point
}

// A Change is a delta of an entity's fields.
type Change struct {
	Ref    ecs.Ref
	Fields []byte
}

// A Path replaces an entity's path.
type Path struct {
	Ref     ecs.Ref
	OnMap   bool
	Segment space.Segment
}

// An Event is a one-time message from the game, with an encoded payload.
type Event struct {
	Name    string
	Payload []byte
}

// Decode reads the payload into a pointer to its struct, or to a map.
func (e Event) Decode(into any) error { return pack.Unmarshal(e.Payload, maxFieldsDepth, into) }

// A Reply answers a request.
type Reply struct {
	ID      uint32   `json:"id"`
	Refusal *Refusal `json:"refusal,omitempty"` // nil for success
}

// A Refusal is the error in the reply to a rejected command.
type Refusal struct {
	Command string `json:"command"`
	Reason  string `json:"reason"`
}

func (r *Refusal) Error() string { return r.Command + " was refused: " + r.Reason }

const maxFieldsDepth = 2 * attr.MaxDepth // a list level takes two arrays

// Decode replaces f with a message's contents, reusing its memory.
func (f *Frame) Decode(message []byte) error {
	r := &f.reader
	r.Reset(message)
	sections := r.Array() - 1
	f.Tick = r.Int(64)
	f.Leaves = readSection(r, sections, sectionLeaves, f.Leaves, func() ecs.Ref { return readRef(r) })
	f.Entries = readSection(r, sections, sectionEntries, f.Entries, func() Entry {
		ref, access, fields := readRef(r), readAccess(r), r.Skip(maxFieldsDepth)
		return Entry{f.readPath(ref), access, fields}
	})
	f.Retags = readSection(r, sections, sectionRetags, f.Retags, func() Retag { return Retag{readRef(r), readAccess(r)} })
	f.Turns = readSection(r, sections, sectionTurns, f.Turns, func() Turn { return Turn{readRef(r), readPoint(r)} })
	f.Changes = readSection(r, sections, sectionChanges, f.Changes, func() Change { return Change{readRef(r), r.Skip(maxFieldsDepth)} })
	f.Paths = readSection(r, sections, sectionPaths, f.Paths, func() Path { return f.readPath(readRef(r)) })
	f.Events = readSection(r, sections, sectionEvents, f.Events, func() Event { return Event{string(r.String()), r.Skip(maxFieldsDepth)} })
	f.Replies = readSection(r, sections, sectionReplies, f.Replies, func() Reply { return readReply(r) })
	if err := r.Finish(); err != nil {
		return fmt.Errorf("bad frame from the server: %w", err)
	}
	return nil
}

// DecodeSummary is a faster Decode for a client that keeps no replica. It sets only Tick and
// Replies, and returns how many entities left and entered the view.
func (f *Frame) DecodeSummary(message []byte) (left, entered int, err error) {
	r := &f.reader
	r.Reset(message)
	sections := r.Array() - 1
	f.Tick, f.Leaves, f.Entries, f.Retags, f.Turns = r.Int(64), f.Leaves[:0], f.Entries[:0], f.Retags[:0], f.Turns[:0]
	f.Changes, f.Paths, f.Events, f.Replies = f.Changes[:0], f.Paths[:0], f.Events[:0], f.Replies[:0]
	var records [sectionCount]int
	for section := range min(sections, sectionReplies) {
		items := r.Array()
		records[section] = items / recordSizes[section]
		if section == sectionEntries && sections <= sectionReplies {
			break
		}
		r.SkipValues(items)
	}
	f.Replies = readSection(r, sections, sectionReplies, f.Replies, func() Reply { return readReply(r) })
	if r.Err() != nil {
		err = fmt.Errorf("bad frame from the server: %w", r.Err())
	}
	return records[sectionLeaves], records[sectionEntries], err
}

func readSection[T any](r *pack.Reader, sections, section int, records []T, read func() T) []T {
	records = records[:0]
	if section >= sections {
		return records
	}
	items := r.Array()
	if items%recordSizes[section] != 0 {
		r.Failf("section %d ends in the middle of a record", section+1)
	}
	for ; items > 0 && r.Err() == nil; items -= recordSizes[section] {
		records = append(records, read())
	}
	return records
}

func readRef(r *pack.Reader) ecs.Ref { return ecs.Ref(r.Uint(64)) }

func readPoint(r *pack.Reader) space.Point {
	return space.Point{X: int32(r.Int(32)), Y: int32(r.Int(32))}
}

func (f *Frame) readPath(ref ecs.Ref) Path {
	r := &f.reader
	if r.Nil() {
		return Path{Ref: ref}
	}
	items := r.Array()
	segment := space.Stationary(readPoint(r))
	if items == 6 {
		segment.To, segment.Speed, segment.Start = readPoint(r), int32(r.Int(32)), f.Tick-r.Int(64)
	} else if items != 2 {
		r.Failf("a path has %d items", items)
	}
	return Path{ref, true, segment}
}

func readReply(r *pack.Reader) Reply {
	reply := Reply{ID: uint32(r.Uint(32))}
	if !r.Nil() {
		if r.Array() != 2 {
			r.Failf("a refusal must be [command, reason]")
		}
		reply.Refusal = &Refusal{string(r.String()), string(r.String())}
	}
	return reply
}
