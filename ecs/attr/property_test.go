package attr_test

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/fixture"
)

var allTags = []attr.Tag{attr.Owner, attr.Team, attr.Server, attr.Layer1, attr.Layer2, attr.Transient, fixture.TagPouch, fixture.TagDiary}

func newEditor(t *rapid.T) *fixture.Editor {
	return &fixture.Editor{Rand: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
}

func applyEdits(e *fixture.Editor, army *fixture.Army, edits int) *fixture.Army {
	for range edits {
		e.Edit(army)
	}
	return army
}

func pickTags(r *rand.Rand) []attr.Tag {
	return slices.DeleteFunc(slices.Clone(allTags), func(attr.Tag) bool { return r.IntN(3) == 0 })
}

func mustEqual(t *rapid.T, replica, source *fixture.Army, tagFilter fixture.TagFilter) {
	t.Helper()
	if got, want := fixture.All.Army(replica), tagFilter.Army(source); !reflect.DeepEqual(got, want) {
		t.Fatalf("replica:\n%v\nwant:\n%v", got, want)
	}
}

func TestCopy_RoundTripsFieldsThatPassFilter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := newEditor(t)
		army, allowed, denied := applyEdits(e, new(fixture.Army), 60), pickTags(e.Rand), pickTags(e.Rand)[:1]
		replica := applyEdits(e, new(fixture.Army), 20) // Build replaces whatever is there
		if err := attr.Build(replica, attr.Copy(nil, army, attr.Allow(allowed...).Deny(denied...))); err != nil {
			t.Fatal(err)
		}
		mustEqual(t, replica, army, func(tag attr.Tag) bool { return slices.Contains(allowed, tag) && tag != denied[0] })
	})
}

// Each consumer has its own filter and pace, and one replica feeds another.
func TestCollect_ConsumersAreIndependent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e, army := newEditor(t), new(fixture.Army)
		consumers := []attr.Consumer{attr.Clients, attr.Store, attr.Mirrors, attr.Spare}
		tags, replicas, relayed := map[attr.Consumer][]attr.Tag{}, map[attr.Consumer]*fixture.Army{}, new(fixture.Army)
		for _, c := range consumers {
			tags[c], replicas[c] = pickTags(e.Rand), new(fixture.Army)
		}
		for range 40 {
			applyEdits(e, army, e.Rand.IntN(6))
			for pace, c := range consumers {
				if e.Rand.IntN(1+pace*pace) > 0 {
					continue
				}
				if err := attr.Merge(replicas[c], attr.Collect(nil, army, c, attr.Allow(tags[c]...))); err != nil {
					t.Fatal(err)
				}
				mustEqual(t, replicas[c], army, fixture.WithTags(tags[c]...))
				if attr.Changed(army, c) {
					t.Fatal("the tree is still changed after Collect")
				}
			}
			if err := attr.Merge(relayed, attr.Collect(nil, replicas[attr.Clients], attr.Store, attr.Everything)); err != nil {
				t.Fatal(err)
			}
			mustEqual(t, relayed, army, fixture.WithTags(tags[attr.Clients]...))
		}
	})
}

func TestReveal_EncodesOnlyMissingFields(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := newEditor(t)
		army, had := applyEdits(e, new(fixture.Army), 80), pickTags(e.Rand)
		has := slices.Concat(had, pickTags(e.Rand))
		replica := new(fixture.Army)
		revealed := attr.Reveal(nil, army, attr.Allow(had...), attr.Allow(has...))
		if err := attr.Build(replica, attr.Copy(nil, army, attr.Allow(had...))); err != nil {
			t.Fatal(err)
		}
		if err := attr.Merge(replica, revealed); err != nil {
			t.Fatal(err)
		}
		mustEqual(t, replica, army, fixture.WithTags(has...))
		if army.Banner() != "" && bytes.Contains(revealed, append([]byte{0xa0 | byte(len(army.Banner()))}, army.Banner()...)) {
			t.Fatal("the revealed change repeats a field that the replica had")
		}
	})
}

func TestMerge_CorruptChangeFailsAtomically(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := newEditor(t)
		army := applyEdits(e, new(fixture.Army), 30)
		start := attr.Collect(nil, army, attr.Clients, attr.Everything)
		change := attr.Collect(nil, applyEdits(e, army, 10), attr.Clients, attr.Everything)
		for attempt := 0; attempt < 60 && len(change) > 1; attempt++ {
			replica, corrupted, at := new(fixture.Army), slices.Clone(change), 1+e.Rand.IntN(len(change)-1)
			if err := attr.Merge(replica, start); err != nil {
				t.Fatal(err)
			}
			before := attr.Copy(nil, replica, attr.Everything)
			isTruncated := attempt%3 == 0
			corrupted[at] = byte(e.Rand.IntN(256))
			if isTruncated {
				corrupted = change[:at]
			}
			err := attr.Merge(replica, corrupted)
			if isTruncated && err == nil {
				t.Fatalf("a change cut to %d of %d bytes was merged", at, len(change))
			}
			if err != nil && !bytes.Equal(before, attr.Copy(nil, replica, attr.Everything)) {
				t.Fatalf("a failed merge edited the tree: %v", err)
			}
		}
	})
}

func FuzzMerge(f *testing.F) {
	e := &fixture.Editor{Rand: rand.New(rand.NewPCG(1, 1))}
	army := applyEdits(e, new(fixture.Army), 40)
	start := attr.Collect(nil, army, attr.Clients, attr.Everything)
	f.Add(start)
	for range 20 {
		other := attr.Clone(army)
		attr.Clear(other, attr.Clients)
		f.Add(attr.Collect(nil, applyEdits(&fixture.Editor{Rand: e.Rand}, other, 3), attr.Clients, attr.Everything))
	}
	f.Fuzz(func(t *testing.T, change []byte) {
		replica := new(fixture.Army)
		if err := attr.Merge(replica, start); err != nil {
			t.Fatal(err)
		}
		before := attr.Copy(nil, replica, attr.Everything)
		if err := attr.Merge(replica, change); err != nil && !bytes.Equal(before, attr.Copy(nil, replica, attr.Everything)) {
			t.Fatalf("a failed merge edited the tree: %v", err)
		}
	})
}
