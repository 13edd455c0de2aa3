// Package mirror replicates what cameras can see of one world into another. The
// same code serves an instance's projection, in this process or from another
// machine, and a gateway's copy of the main world.
//
// A [Source] turns each tick into an update, and a [Mirror] applies it. Updates
// never hold server fields.
package mirror

import (
	"reflect"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/pack"
)

// An update is a sequence of MessagePack values: the tick, the tick rate, and a binary value
// that holds the tick's records.

// A record is one of these types, a ref, and the payload that its comment lists. A veil is the
// visibility state of a hidden entity.
const (
	recordLeave     = iota
	recordFull      // all fields, then the payloads of recordPosition and recordVeil
	recordDelta     // the changed fields
	recordPosition  // nil, or [layers, teleported, x, y], or those and [goal x, goal y, speed, age]
	recordVeil      // nil if it is not hidden, or the refs of the sides that can see it
	recordTombstone // as recordVeil, for a hidden entity that has been destroyed
	recordEvent     // priority, players, bytes, names; the ref is its subject
)

var replicatedFields = attr.Deny(attr.Server)

// isReplicated reports whether components of type t are mirrored. Camera is not, since it
// belongs to the world that computes its view.
func isReplicated(t *attr.Type) bool {
	return replicatedFields.Shows(t) && reflect.TypeOf(t.New()) != reflect.TypeFor[*components.Camera]()
}

// WriteRefs writes a list of refs, as the messages between worlds hold them.
func WriteRefs(w *pack.Writer, refs []ecs.Ref) {
	w.Array(len(refs))
	for _, ref := range refs {
		w.Uint(uint64(ref))
	}
}

// ReadRefs appends what WriteRefs wrote.
func ReadRefs(r *pack.Reader, dst []ecs.Ref) []ecs.Ref {
	for count := r.Array(); count > 0 && r.Err() == nil; count-- {
		dst = append(dst, ReadRef(r))
	}
	return dst
}

// ReadRef reads one ref.
func ReadRef(r *pack.Reader) ecs.Ref { return ecs.Ref(r.Uint(53)) }

// WritePoint writes a point as two numbers.
func WritePoint(w *pack.Writer, p space.Point) {
	w.Int(int64(p.X))
	w.Int(int64(p.Y))
}

// ReadPoint reads what WritePoint wrote.
func ReadPoint(r *pack.Reader) space.Point {
	return space.Point{X: int32(r.Int(32)), Y: int32(r.Int(32))}
}
