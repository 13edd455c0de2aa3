package guide

import (
	"testing"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
)

type auction struct{ bids map[string]int }

func (s *auction) bid(w *ecs.World, item string, price int) {
	s.bids[item] = price
	w.OnRollback(func() { delete(s.bids, item) })
}

func TestOnRollback_UndoesStateOutsideTheWorld(t *testing.T) {
	s := &auction{bids: map[string]int{}}
	serve(t, func(w *ecs.World) {
		w.After(0, func() { s.bid(w, "rope", 3) })
		w.After(0, func() {
			s.bid(w, "lantern", 5)
			panic("a bug")
		})
	}).Step()
	expect.Equal(t, s.bids, map[string]int{"rope": 3})
}
