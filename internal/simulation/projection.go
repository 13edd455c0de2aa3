package simulation

import (
	"bytes"
	"maps"
	"slices"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems/instance"
)

// checkPawns rebuilds s.pawns. It checks that each lent pawn is in an instance, and that each
// projected pawn equals its original.
func (s *simulation) checkPawns() {
	w := s.server.World
	s.pawns = slices.Collect(maps.Keys(s.game.offlineBalances))
	s.game.pawnWorlds.Range(func(key, _ any) bool {
		if ref := key.(ecs.Ref); ref != treasury && w.Slot(ref) != 0 {
			s.pawns = append(s.pawns, ref)
		}
		return true
	})
	slices.Sort(s.pawns)
	s.pawns = slices.Compact(s.pawns)
	for _, ref := range s.pawns {
		if s.game.lent[ref] && instance.Holding(w, ref) == 0 {
			s.Fatalf("tick %d: %d was lent, and is neither back nor in an instance", w.Tick(), ref)
		}
		if shown, ok := w.Shown[Pawn](ref); ok && !w.Alive(ref) {
			actual, exists := s.game.worldOf(ref).Get[Pawn](ref)
			if !exists || !bytes.Equal(attr.Copy(nil, shown, wire.ClientFilter), attr.Copy(nil, actual, wire.ClientFilter)) {
				s.Fatalf("tick %d: the projection of %d differs from the original in its instance", w.Tick(), ref)
			}
		}
	}
}
