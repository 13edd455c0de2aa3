package attr

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/throng-go/throng/internal/attrtag"
)

// A Tag labels fields. This package only filters by tags; systems give them
// their meaning.
type Tag string

// The built-in tags.
const (
	Owner     Tag = "owner"     // only for the entity's own player
	Team      Tag = "team"      // only for its player and their team
	Server    Tag = "server"    // for no client
	Layer1    Tag = "layer1"    // only in the nearest view
	Layer2    Tag = "layer2"    // in the nearest and middle views
	Transient Tag = "transient" // not saved
)

// MaxTags is how many tags a program may have, the built-in ones included.
const MaxTags = 128

var declared = struct {
	sync.RWMutex
	names []string // a tag's index is its bit
}{names: slices.Clone(attrtag.BuiltIn)}

// Declare adds a game's own tags. attrgen calls it for each //attr:tags line.
// The same name is the same tag in every package.
func Declare(tags ...Tag) {
	declared.Lock()
	defer declared.Unlock()
	for _, tag := range tags {
		if slices.Contains(declared.names, string(tag)) {
			continue
		}
		if len(declared.names) == MaxTags {
			panic(fmt.Sprintf("attr: tag %q is one more than the %d that a program may have", tag, MaxTags))
		}
		declared.names = append(declared.names, string(tag))
	}
}

// Declared returns the program's own tags.
func Declared() (tags []Tag) {
	declared.RLock()
	defer declared.RUnlock()
	for _, name := range declared.names[len(attrtag.BuiltIn):] {
		tags = append(tags, Tag(name))
	}
	return tags
}

// OnDemand reports whether a game declared the tag.
func (t Tag) OnDemand() bool { return t.bit() >= len(attrtag.BuiltIn) }

func (t Tag) bit() int {
	declared.RLock()
	defer declared.RUnlock()
	return slices.Index(declared.names, string(t))
}

type tagSet struct{ low, high uint64 }

var serverTag = newTagSet([]Tag{Server})

// newTagSet panics on an undeclared tag, because a typo in a deny list would leak fields.
func newTagSet(tags []Tag) (set tagSet) {
	for _, tag := range tags {
		switch bit := tag.bit(); {
		case bit < 0:
			panic(fmt.Sprintf("attr: tag %q is not declared: add //attr:tags %s and run go generate", tag, tag))
		case bit < 64:
			set.low |= 1 << bit
		default:
			set.high |= 1 << (bit - 64)
		}
	}
	return set
}

func (s tagSet) union(t tagSet) tagSet    { return tagSet{s.low | t.low, s.high | t.high} }
func (s tagSet) without(t tagSet) tagSet  { return tagSet{s.low &^ t.low, s.high &^ t.high} }
func (s tagSet) intersects(t tagSet) bool { return s.low&t.low|s.high&t.high != 0 }

// A Filter picks fields by their tags. A field passes only if every tag on it
// and on its ancestors does. Filters are comparable.
type Filter struct {
	blocked tagSet
	mask    *Mask
}

// Everything passes every field.
var Everything Filter

// Allow passes untagged fields and those whose tags are all in the list.
func Allow(tags ...Tag) Filter {
	return Filter{blocked: tagSet{^uint64(0), ^uint64(0)}.without(newTagSet(tags))}
}

// Deny passes the fields that have none of the tags.
func Deny(tags ...Tag) Filter { return Filter{blocked: newTagSet(tags)} }

// Deny narrows f to the fields that have none of the tags.
func (f Filter) Deny(tags ...Tag) Filter { return f.And(Deny(tags...)) }

// And passes what both filters pass. It has f's mask, or else the other's.
func (f Filter) And(other Filter) Filter {
	return Filter{f.blocked.union(other.blocked), cmp.Or(f.mask, other.mask)}
}

func (f Filter) passes(field *Field) bool { return !f.blocked.intersects(field.tags) }

// Shows reports whether component is visible under f: one of its fields passes, or it is a
// marker with no fields.
func (f Filter) Shows(component *Type) bool {
	for i := range component.Fields {
		if f.passes(&component.Fields[i]) {
			return true
		}
	}
	return len(component.Fields) == 0
}
