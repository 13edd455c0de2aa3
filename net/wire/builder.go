package wire

import (
	"slices"
	"unsafe"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/pack"
)

// The sections of a frame, which is [tick, section...]. Each section is a flat array of
// records. Trailing empty sections are omitted, so the rare ones come last.
const (
	sectionLeaves  = iota // ref
	sectionEntries        // ref, access, fields, path
	sectionRetags         // ref, access
	sectionTurns          // ref, x, y
	sectionChanges        // ref, fields
	sectionPaths          // ref, path
	sectionEvents         // name, payload
	sectionReplies        // id, nil or [command, reason]
	sectionCount
)

// recordSizes is the number of array items in one record of each section.
var recordSizes = [sectionCount]int{1, 4, 2, 3, 2, 2, 2, 2}

// An EncodedRef is an entity's ref, encoded once for all its viewers. In a tick in which the
// entity turns (gets a new destination), the destination follows the ref, and the two form a
// complete record of the turns section.
type EncodedRef struct {
	encoded [13]byte
	refSize uint8
	// turn is the BatchCursor increment for the turn record, or 0 if there is none.
	turn uint16
}

// copyTo copies all of h to target. The fixed-size copy is one instruction, whereas copying
// only the used bytes would call memmove.
func (h *EncodedRef) copyTo(target *[encodedRefSize]byte) {
	*target = *(*[encodedRefSize]byte)(unsafe.Pointer(h))
}

const encodedRefSize = int(unsafe.Sizeof(EncodedRef{}))

// Prefetch reads h to load it into the CPU cache.
func (h *EncodedRef) Prefetch() uint8 { return h.refSize }

// HasTurn reports whether h contains a turn record.
func (h *EncodedRef) HasTurn() bool { return h.turn != 0 }

// ClearTurn removes the turn record, and keeps the ref.
func (h *EncodedRef) ClearTurn() { h.turn = 0 }

// A Batch collects the turn records, or the change records, of up to BatchSize entities. In
// a battle these are most of a frame, so appending has no branch or call: it copies a fixed
// number of bytes to the cursor's offset, and advances the cursor by the record's real size.
// The next record overwrites the excess.
type Batch [sizeMask + 1 + len(ShortRecord{})]byte

// A BatchCursor is the write position in a Batch. Its low sizeBits bits are the byte offset
// and the rest are the record count, so one addition advances both.
type BatchCursor uint32

// BatchSize is how many records may be put in one Batch.
const BatchSize = sizeMask / len(ShortRecord{})

const (
	sizeBits  = 13
	sizeMask  = 1<<sizeBits - 1
	oneRecord = 1 << sizeBits
)

// PutTurn appends h's turn record at cursor if it has one, without branching, and returns
// the new cursor.
func (b *Batch) PutTurn(cursor BatchCursor, h *EncodedRef) BatchCursor {
	h.copyTo((*[encodedRefSize]byte)(b[cursor&sizeMask:]))
	return cursor + BatchCursor(h.turn)
}

// PutRecord appends r at cursor and returns the new cursor. increment is the result of
// r.Encode.
func (b *Batch) PutRecord(cursor BatchCursor, r *ShortRecord, increment BatchCursor) BatchCursor {
	// Two overlapping 16-byte copies are inlined, whereas one 28-byte copy would call
	// memmove.
	target := (*ShortRecord)(b[cursor&sizeMask:])
	*(*[16]byte)(target[:]), *(*[16]byte)(target[12:]) = *(*[16]byte)(r[:]), *(*[16]byte)(r[12:])
	return cursor + increment
}

// An EncodedPath is an entity's path, encoded once for all its viewers. A moving path ends
// with its age in ticks, which is appended for each frame.
type EncodedPath struct {
	encoded [26]byte
	size    uint8
	hasAge  bool
	start   uint32
}

// Prefetch reads t to load it into the CPU cache.
func (t *EncodedPath) Prefetch() uint8 { return t.size }

// A FrameBuilder assembles frames, one at a time. The zero value is ready to use.
type FrameBuilder struct {
	tick     int64
	sections [sectionCount]section
	out      pack.Writer
	clipped  int
}

type section struct {
	pack.Writer
	records int
}

// EncodeRefAndPath encodes path into t and ref into h. If the path's destination fits in h
// too, h gets a turn record. path is nil for an entity that is not on the map.
func (b *FrameBuilder) EncodeRefAndPath(h *EncodedRef, t *EncodedPath, ref ecs.Ref, path *space.Segment) {
	w := &b.out
	w.Reset()
	w.Uint(uint64(ref))
	refSize := len(w.Buf)
	if path != nil {
		writePoint(w, path.To)
	}
	turnSize := len(w.Buf)
	t.hasAge = path != nil && path.Speed != 0
	switch {
	case path == nil:
		w.Nil()
	case t.hasAge:
		w.Array(6)
		writePoint(w, path.From)
		w.Raw(w.Buf[refSize:turnSize])
		w.Int(int64(path.Speed))
		t.start = uint32(path.Start)
	default:
		w.Array(2)
		w.Raw(w.Buf[refSize:turnSize])
	}
	t.size = uint8(copy(t.encoded[:], w.Buf[turnSize:]))
	h.refSize, h.turn = uint8(refSize), 0
	if copy(h.encoded[:], w.Buf[:turnSize]) == turnSize {
		h.turn = uint16(oneRecord | turnSize)
	}
}

func writePoint(w *pack.Writer, p space.Point) {
	w.Int(int64(p.X))
	w.Int(int64(p.Y))
}

// Start begins an empty frame.
func (b *FrameBuilder) Start(tick int64) {
	b.tick, b.clipped = tick, 0
	for i := range b.sections {
		b.sections[i].Reset()
		b.sections[i].records = 0
	}
}

// StartFrom begins a frame with the tick and records of message, an encoded frame, except
// for its replies.
func (b *FrameBuilder) StartFrom(message []byte) {
	var r pack.Reader
	r.Reset(message)
	sections := r.Array() - 1
	b.Start(r.Int(64))
	for i := range min(sections, sectionReplies) {
		items := r.Array()
		for range items {
			b.sections[i].Raw(r.Skip(maxFieldsDepth))
		}
		b.sections[i].records = items / recordSizes[i]
	}
}

func (b *FrameBuilder) beginRecord(section int) *pack.Writer {
	b.sections[section].records++
	return &b.sections[section].Writer
}

func (b *FrameBuilder) beginEntityRecord(section int, h *EncodedRef) *pack.Writer {
	s := &b.sections[section]
	end := len(s.Buf)
	if cap(s.Buf)-end < encodedRefSize {
		s.Buf = append(s.Buf, make([]byte, encodedRefSize)...)
	}
	h.copyTo((*[encodedRefSize]byte)(s.Buf[end : end+encodedRefSize]))
	s.Buf = s.Buf[:end+int(h.refSize)]
	s.records++
	return &s.Writer
}

func (b *FrameBuilder) writePath(w *pack.Writer, t *EncodedPath) {
	w.Raw(t.encoded[:t.size])
	if t.hasAge {
		w.Uint(uint64(uint32(b.tick) - t.start))
	}
}

// Leave records that an entity has left the view.
func (b *FrameBuilder) Leave(ref ecs.Ref) { b.beginRecord(sectionLeaves).Uint(uint64(ref)) }

// Enter records that an entity has entered the view, with a snapshot of its fields.
func (b *FrameBuilder) Enter(h *EncodedRef, access Access, fields []byte, t *EncodedPath) {
	w := b.beginEntityRecord(sectionEntries, h)
	access.write(w)
	w.Raw(fields)
	b.writePath(w, t)
}

// Retag changes the tags that the client holds on an entity.
func (b *FrameBuilder) Retag(h *EncodedRef, access Access) {
	access.write(b.beginEntityRecord(sectionRetags, h))
}

// RetagLayer is Retag for a viewer that has only a layer: no team or owner flag, and no
// subscription.
func (b *FrameBuilder) RetagLayer(h *EncodedRef, layer int) {
	w := b.beginEntityRecord(sectionRetags, h)
	w.Buf = append(w.Buf, byte(layer)) // a small integer is its own encoding
}

// TurnBatch returns an empty batch that aliases the frame's buffer. Fill it, and then call
// CommitTurns.
func (b *FrameBuilder) TurnBatch() *Batch { return b.sections[sectionTurns].reserveBatch() }

// CommitTurns adds the records of the TurnBatch, up to cursor, to the frame.
func (b *FrameBuilder) CommitTurns(cursor BatchCursor) { b.sections[sectionTurns].commitBatch(cursor) }

func (s *section) reserveBatch() *Batch {
	s.Buf = slices.Grow(s.Buf, len(Batch{}))
	return (*Batch)(s.Buf[len(s.Buf):cap(s.Buf)])
}

func (s *section) commitBatch(cursor BatchCursor) {
	s.Buf, s.records = s.Buf[:len(s.Buf)+int(cursor&sizeMask)], s.records+int(cursor>>sizeBits)
}

// Change records a delta of an entity's fields. It adds nothing if fields is empty.
func (b *FrameBuilder) Change(h *EncodedRef, fields []byte) {
	if len(fields) > 0 {
		b.beginEntityRecord(sectionChanges, h).Raw(fields)
	}
}

// A ShortRecord is a fixed-size buffer for a change record, a ref and a delta. Most fit in
// it.
type ShortRecord [28]byte

// Encode stores the change record for h and fields, and returns its increment for
// [Batch.PutRecord]. It returns false if the record does not fit.
func (r *ShortRecord) Encode(h *EncodedRef, fields []byte) (BatchCursor, bool) {
	size := int(h.refSize) + len(fields)
	if len(fields) == 0 || size > len(r) {
		return 0, len(fields) == 0
	}
	copy(r[copy(r[:], h.encoded[:h.refSize]):], fields)
	return oneRecord | BatchCursor(size), true
}

// ChangeBatch is TurnBatch for changes.
func (b *FrameBuilder) ChangeBatch() *Batch { return b.sections[sectionChanges].reserveBatch() }

// CommitChanges adds the records of the ChangeBatch, up to cursor, to the frame.
func (b *FrameBuilder) CommitChanges(cursor BatchCursor) {
	b.sections[sectionChanges].commitBatch(cursor)
}

// Path records an entity's complete path.
func (b *FrameBuilder) Path(h *EncodedRef, t *EncodedPath) {
	b.writePath(b.beginEntityRecord(sectionPaths, h), t)
}

// Event adds an event as ecs encoded it.
func (b *FrameBuilder) Event(encoded []byte) { b.beginRecord(sectionEvents).Raw(encoded) }

// AddClipped counts events that were dropped for exceeding the client's budget.
func (b *FrameBuilder) AddClipped(count int) { b.clipped += count }

// Events returns how many events are in this frame, and how many were clipped from it.
func (b *FrameBuilder) Events() (sent, clipped int) {
	return b.sections[sectionEvents].records, b.clipped
}

// EntryBytes returns the size of the entries so far.
func (b *FrameBuilder) EntryBytes() int { return len(b.sections[sectionEntries].Buf) }

// Reply adds the reply to a request.
func (b *FrameBuilder) Reply(reply Reply) {
	w := b.beginRecord(sectionReplies)
	w.Uint(uint64(reply.ID))
	if reply.Refusal == nil {
		w.Nil()
		return
	}
	w.Array(2)
	w.String(reply.Refusal.Command)
	w.String(reply.Refusal.Reason)
}

// Entries returns how many entities enter the view in this frame.
func (b *FrameBuilder) Entries() int { return b.sections[sectionEntries].records }

// Leaves returns how many entities leave the view in this frame.
func (b *FrameBuilder) Leaves() int { return b.sections[sectionLeaves].records }

// Message returns the frame, valid until the next Start, or nil if it is empty.
func (b *FrameBuilder) Message() []byte {
	used := sectionCount
	for used > 0 && b.sections[used-1].records == 0 {
		used--
	}
	if used == 0 {
		return nil
	}
	w := &b.out
	w.Reset()
	w.Array(1 + used)
	w.Int(b.tick)
	for i := range used {
		w.Array(b.sections[i].records * recordSizes[i])
		if len(b.sections[i].Buf) > 0 {
			w.Raw(b.sections[i].Buf)
		}
	}
	return w.Buf
}
