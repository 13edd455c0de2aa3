package links

import (
	"slices"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// A Subscription holds the on-demand tags of one viewer on one entity. Its slices are sorted
// and immutable: a change replaces them.
type Subscription struct {
	Requested []attr.Tag
	Sent      []attr.Tag // what broadcast has sent
}

// Subscription returns the subscription of a link that is Subscribed.
func (t *Table) Subscription(viewer, seen ecs.Slot) *Subscription {
	return t.subscriptions[[2]ecs.Slot{viewer, seen}]
}

// Subscribe adds tag to the subscription of viewer's link to seen, or removes it if on is
// false. The link must exist.
func (t *Table) Subscribe(viewer, seen ecs.Slot, tag attr.Tag, on bool) {
	if block, bit := t.findBlock(viewer, seen); block != nil {
		t.unpack(&t.Sets[viewer], block, bit)
	}
	link := t.findUnpacked(viewer, seen)
	if t.subscriptions == nil {
		t.subscriptions = map[[2]ecs.Slot]*Subscription{}
	}
	if !link.Is(Subscribed) {
		t.subscriptions[[2]ecs.Slot{viewer, link.Peer()}] = new(Subscription)
	}
	*link |= Subscribed | Dirty
	t.Sets[viewer].RequestScan()
	s := t.Subscription(viewer, link.Peer())
	s.Requested = slices.DeleteFunc(slices.Clone(s.Requested), func(other attr.Tag) bool { return other == tag })
	if on {
		s.Requested = append(s.Requested, tag)
		slices.Sort(s.Requested)
	}
}

// ResetClientState records that viewer's client is new or gone, and so has no replicas and
// no subscriptions. The links stay.
func (t *Table) ResetClientState(viewer ecs.Slot) {
	t.Grow()
	t.UnpackAll(viewer)
	set, dirtyLinks := &t.Sets[viewer], &t.DirtyLinks[viewer]
	dirtyLinks.Leaves, set.Self = dirtyLinks.Leaves[:0], set.Self|makeLink(viewer, 0)
	set.RequestScan()
	resetLink := func(link *Link) {
		if link.Peer() != 0 {
			t.unsubscribe(viewer, *link)
			*link = link.WithSentMask(0) &^ (Subscribed | NeedsSnapshot)
		}
	}
	resetLink(&set.Self)
	for index := range set.Links {
		resetLink(&set.Links[index])
	}
}

func (t *Table) unsubscribe(viewer ecs.Slot, link Link) {
	if link.Is(Subscribed) {
		delete(t.subscriptions, [2]ecs.Slot{viewer, link.Peer()})
	}
}
