package wire

import (
	"slices"

	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/pack"
)

// An AccessMask is a viewer's level of access to an entity, which docs/protocol.md calls the
// grade. The low two bits are the layer of detail, from 1 to 3, and the others are the flags
// below.
type AccessMask uint8

// The flags of an AccessMask. An owner has both.
const (
	AccessTeam  AccessMask = 4
	AccessOwner AccessMask = 8

	layerBits AccessMask = 3
)

const maskCount = 16

// Layer returns the layer of detail.
func (g AccessMask) Layer() int { return int(g & layerBits) }

// Access is the tags that a viewer holds on an entity.
type Access struct {
	Mask          AccessMask
	Subscriptions []attr.Tag
}

// ClientFilter allows every field that any client could be sent.
var ClientFilter = attr.Deny(attr.Server)

// HasTag reports whether the viewer holds tag.
func (a Access) HasTag(tag attr.Tag) bool {
	switch tag {
	case attr.Layer1:
		return a.Mask.Layer() == 1
	case attr.Layer2:
		return a.Mask.Layer() <= 2
	case attr.Team:
		return a.Mask&AccessTeam != 0
	case attr.Owner:
		return a.Mask&AccessOwner != 0
	case attr.Transient:
		return true
	default:
		return slices.Contains(a.Subscriptions, tag)
	}
}

// Allows reports whether the viewer holds all of a field's tags.
func (a Access) Allows(field *attr.Field) bool {
	return !slices.ContainsFunc(field.Tags, func(tag attr.Tag) bool { return !a.HasTag(tag) })
}

// Equal reports whether both hold the same tags.
func (a Access) Equal(b Access) bool {
	return a.Mask == b.Mask && slices.Equal(a.Subscriptions, b.Subscriptions)
}

// Filter returns the filter for the held tags.
func (a Access) Filter() attr.Filter {
	if len(a.Subscriptions) == 0 {
		return filtersByMask[a.Mask]
	}
	return a.makeFilter()
}

var filtersByMask = func() (filters [maskCount]attr.Filter) {
	for mask := range filters {
		filters[mask] = Access{Mask: AccessMask(mask)}.makeFilter()
	}
	return filters
}()

func (a Access) makeFilter() attr.Filter {
	tags := make([]attr.Tag, 0, 8)
	for _, tag := range []attr.Tag{attr.Layer1, attr.Layer2, attr.Team, attr.Owner, attr.Transient} {
		if a.HasTag(tag) {
			tags = append(tags, tag)
		}
	}
	return attr.Allow(append(tags, a.Subscriptions...)...)
}

// write appends the mask alone, or [mask, tag, ...] if there are subscriptions.
func (a Access) write(w *pack.Writer) {
	if len(a.Subscriptions) == 0 {
		w.Buf = append(w.Buf, byte(a.Mask)) // a small integer is its own encoding
	} else {
		a.writeList(w)
	}
}

func (a Access) writeList(w *pack.Writer) {
	w.Array(1 + len(a.Subscriptions))
	w.Uint(uint64(a.Mask))
	for _, tag := range a.Subscriptions {
		w.String(string(tag))
	}
}

func readAccess(r *pack.Reader) (a Access) {
	items := 1
	if r.Peek() == pack.Array {
		items = r.Array()
	}
	a.Mask = AccessMask(r.Uint(4))
	if a.Mask.Layer() == 0 {
		r.Failf("an access needs a layer")
	}
	for ; items > 1 && r.Err() == nil; items-- {
		a.Subscriptions = append(a.Subscriptions, attr.Tag(r.String()))
	}
	return a
}
