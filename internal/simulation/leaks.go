package simulation

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/oracle"
	"github.com/throng-go/throng/throngtest"
)

// checkLeaks searches a frame's raw bytes for fields and refs that p must not receive. It is
// independent of the replica, and uses only the decoded frame's Leaves.
func (s *simulation) checkLeaks(p *player, frame throngtest.Frame) {
	found := canaryPattern.FindAllSubmatch(frame.Bytes, -1)
	s.counters.add("canaries", len(found))
	for _, match := range found {
		ref, _ := strconv.ParseUint(string(match[2]), 10, 64)
		for tag := range strings.SplitSeq(string(match[1]), ",") {
			if !s.mayRead(p, ecs.Ref(ref), attr.Tag(tag)) {
				s.Fatalf("tick %d: %d was sent a field of %d with the tags %q", frame.Tick, p.avatar, ref, match[1])
			}
		}
	}
	for ref, count := range countRefs(frame.Bytes) {
		if !s.isHidden(ref, p.avatar) {
			continue
		}
		s.counters.increment("hidden refs")
		if count > 1 || !slices.Contains(frame.Leaves, ref) {
			s.Fatalf("tick %d: %d was sent the ref %d, which is hidden from it", frame.Tick, p.avatar, ref)
		}
	}
}

// countRefs counts every byte sequence in message that could be a MessagePack-encoded ref.
func countRefs(message []byte) map[ecs.Ref]int {
	const uint32Code = 0xce
	refs := map[ecs.Ref]int{}
	for i := 0; i+4 < len(message); i++ {
		if message[i] == uint32Code {
			refs[ecs.Ref(binary.BigEndian.Uint32(message[i+1:]))]++
		}
	}
	return refs
}

// mayRead reports whether p may receive a field of ref with tag. The empty tag means a public
// field.
func (s *simulation) mayRead(p *player, ref ecs.Ref, tag attr.Tag) bool {
	w := s.server.World
	view, _ := w.Get[components.ViewSet](p.avatar)
	if !view.Has(ref) || s.isHidden(ref, p.avatar) {
		return false
	}
	world := s.game.worldOf(ref)
	owns, team := ref == p.avatar || oracle.OwnerOf(world, ref) == p.avatar, oracle.TeamOf(world, ref)
	switch tag {
	case attr.Owner:
		return owns
	case attr.Team:
		return owns || team != 0 && team == oracle.TeamOf(w, p.avatar)
	case attr.Layer1:
		return view.Layer(ref) == 1
	case TagBag:
		return p.subscriptions[ref]
	}
	return tag == ""
}

func (s *simulation) isHidden(ref, viewer ecs.Ref) bool {
	w := s.server.World
	if _, shown := w.Shown[Pawn](ref); !shown { // only the server knows who could see an entity that no longer exists
		visibility := w.Resource[components.VisibilityIndex]()
		return visibility.IsHiddenFrom(ref, visibility.Observer(w.Slot(viewer)))
	}
	return oracle.Hides(s.game.worldOf(ref), ref, viewer, oracle.TeamOf(w, viewer))
}
