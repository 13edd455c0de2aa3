package wire

import (
	"cmp"
	"fmt"
	"math"
	"sync"

	"github.com/go-faster/jx"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/pack"
)

// A jsonFrameEncoder converts frames to JSON. It streams its output and builds no tree,
// because it runs for each client in each tick.
type jsonFrameEncoder struct {
	jx.Encoder
	entity  *attr.Type
	frame   Frame
	payload pack.Reader
	err     error
}

var jsonEncoderPool = sync.Pool{New: func() any { return new(jsonFrameEncoder) }}

func (t *jsonFrameEncoder) encodeFrame(message []byte, entity *attr.Type) error {
	f := &t.frame
	t.entity, t.err = entity, f.Decode(message)
	if t.err != nil {
		return t.err
	}
	t.Reset()
	t.ObjStart()
	t.writeKey("tick").Int64(f.Tick)
	if len(f.Leaves) > 0 {
		t.writeKey("leaves").ArrStart()
		for _, ref := range f.Leaves {
			t.UInt64(uint64(ref))
		}
		t.ArrEnd()
	}
	t.writeSection("entries", f.Entries, func(e *Entry) { t.writeRef(e.Ref).writeAccess(e.Access).writeFields(e.Fields).writePath(&e.Path) })
	t.writeSection("retags", f.Retags, func(r *Retag) { t.writeRef(r.Ref).writeAccess(r.Access) })
	t.writeSection("turns", f.Turns, func(turn *Turn) { t.writeRef(turn.Ref).writePoint("to", turn.Goal) })
	t.writeSection("changes", f.Changes, func(c *Change) { t.writeRef(c.Ref).writeFields(c.Fields) })
	t.writeSection("paths", f.Paths, func(p *Path) { t.writeRef(p.Ref).writePath(p) })
	t.writeSection("events", f.Events, t.writeEvent)
	t.writeSection("replies", f.Replies, t.writeReply)
	t.ObjEnd()
	return t.err
}

func (t *jsonFrameEncoder) writeSection[T any](name string, records []T, write func(*T)) {
	if len(records) == 0 {
		return
	}
	t.writeKey(name).ArrStart()
	for i := range records {
		t.ObjStart()
		write(&records[i])
		t.ObjEnd()
	}
	t.ArrEnd()
}

func (t *jsonFrameEncoder) writeKey(name string) *jsonFrameEncoder {
	t.FieldStart(name)
	return t
}

func (t *jsonFrameEncoder) writeRef(ref ecs.Ref) *jsonFrameEncoder {
	t.writeKey("ref").UInt64(uint64(ref))
	return t
}

func (t *jsonFrameEncoder) writeAccess(a Access) *jsonFrameEncoder {
	t.writeKey("access").ObjStart()
	t.writeKey("layer").Int(a.Mask.Layer())
	t.writeKey("team").Bool(a.Mask&AccessTeam != 0)
	t.writeKey("owner").Bool(a.Mask&AccessOwner != 0)
	if len(a.Subscriptions) > 0 {
		t.writeKey("subscriptions").ArrStart()
		for _, tag := range a.Subscriptions {
			t.StrEscape(string(tag))
		}
		t.ArrEnd()
	}
	t.ObjEnd()
	return t
}

func (t *jsonFrameEncoder) writePoint(name string, p space.Point) {
	t.writeKey(name).ObjStart()
	t.writeKey("x").Int32(p.X)
	t.writeKey("y").Int32(p.Y)
	t.ObjEnd()
}

func (t *jsonFrameEncoder) writePath(p *Path) {
	t.writeKey("path")
	if !p.OnMap {
		t.Null()
		return
	}
	t.ObjStart()
	t.writePoint("from", p.Segment.From)
	t.writePoint("to", p.Segment.To)
	t.writeKey("speed").Int32(p.Segment.Speed)
	t.writeKey("start").Int64(p.Segment.Start)
	t.ObjEnd()
}

func (t *jsonFrameEncoder) writeReply(r *Reply) {
	t.writeKey("id").UInt32(r.ID)
	if r.Refusal != nil {
		t.writeKey("refusal").ObjStart()
		t.writeKey("command").StrEscape(r.Refusal.Command)
		t.writeKey("reason").StrEscape(r.Refusal.Reason)
		t.ObjEnd()
	}
}

func (t *jsonFrameEncoder) writeFields(encoded []byte) *jsonFrameEncoder {
	t.writeKey("fields")
	t.err = cmp.Or(t.err, t.entity.Parse(encoded, func(change *attr.Change) error {
		t.writeStructChange(t.entity, change)
		return nil
	}))
	return t
}

// writeValue writes the value of an attr.Edit.
func (t *jsonFrameEncoder) writeValue(valueType *attr.Type, value any) {
	switch v := value.(type) {
	case *attr.Change:
		if valueType.Kind == attr.KindStruct {
			t.writeStructChange(valueType, v)
		} else {
			t.writeCollectionChange(valueType, v)
		}
	case bool:
		t.Bool(v)
	case int64:
		t.Int64(v)
	case uint64:
		t.UInt64(v)
	case attr.Ref:
		t.UInt64(uint64(v))
	case float64:
		t.writeFloat(v, valueType.Kind == attr.KindFloat32)
	case string:
		t.StrEscape(v)
	case []byte:
		t.writeBinary(v)
	default:
		t.Null()
	}
}

// writeFloat writes v. NaN and the infinities, which JSON lacks, become strings.
func (t *jsonFrameEncoder) writeFloat(v float64, isFloat32 bool) {
	switch {
	case math.IsNaN(v) || math.IsInf(v, 0):
		t.Str(fmt.Sprint(v))
	case isFloat32:
		t.Float32(float32(v)) // so that 0.1 does not print as 0.10000000149011612
	default:
		t.Float64(v)
	}
}

func (t *jsonFrameEncoder) writeBinary(v []byte) {
	if len(v) == 0 {
		t.Str("") // the library would write null for a nil slice
	} else {
		t.Base64(v)
	}
}

func (t *jsonFrameEncoder) writeStructChange(valueType *attr.Type, change *attr.Change) {
	t.ObjStart()
	if change.Reset {
		t.writeKey("$clear").Bool(true)
	}
	for _, edit := range change.Edits {
		field := &valueType.Fields[edit.Key.(int)]
		t.writeKey(field.Name).writeValue(field.Type, edit.Value)
	}
	t.ObjEnd()
}

func (t *jsonFrameEncoder) writeCollectionChange(valueType *attr.Type, change *attr.Change) {
	t.ArrStart()
	if change.Reset {
		t.RawStr(`{"op":"clear"}`)
	}
	for _, edit := range change.Edits {
		op := "set"
		switch edit.Value {
		case nil:
			op = "remove"
		case attr.Blank:
			op = "insert"
		}
		t.ObjStart()
		t.writeKey("op").Str(op)
		if index, isList := edit.Key.(int); isList {
			t.writeKey("index").Int(index)
		} else {
			t.writeKey("key").writeValue(valueType.Key, edit.Key)
		}
		if op == "set" {
			t.writeKey("value").writeValue(valueType.Elem, edit.Value)
		}
		t.ObjEnd()
	}
	t.ArrEnd()
}

func (t *jsonFrameEncoder) writeEvent(e *Event) {
	t.writeKey("name").StrEscape(e.Name)
	t.payload.Reset(e.Payload)
	t.writeKey("payload").writeUntyped(&t.payload)
	t.err = cmp.Or(t.err, t.payload.Finish())
}

// writeUntyped converts the next value of r, which has no schema. Frame.Decode has already
// bounded its depth.
func (t *jsonFrameEncoder) writeUntyped(r *pack.Reader) {
	switch r.Peek() {
	case pack.Map:
		t.ObjStart()
		for pairs := r.Map(); pairs > 0 && r.Err() == nil; pairs-- {
			t.writeKey(string(r.String())).writeUntyped(r)
		}
		t.ObjEnd()
	case pack.Array:
		t.ArrStart()
		for items := r.Array(); items > 0 && r.Err() == nil; items-- {
			t.writeUntyped(r)
		}
		t.ArrEnd()
	case pack.Int:
		if bits, exceedsInt64 := r.Integer(); exceedsInt64 {
			t.UInt64(uint64(bits))
		} else {
			t.Int64(bits)
		}
	case pack.Float:
		isFloat32 := r.IsFloat32()
		t.writeFloat(r.Float(), isFloat32)
	case pack.Bool:
		t.Bool(r.Bool())
	case pack.Binary:
		t.writeBinary(r.Binary())
	case pack.Nil:
		r.Nil()
		t.Null()
	default:
		t.ByteStrEscape(r.String())
	}
}
