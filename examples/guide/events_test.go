package guide

import (
	"testing"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

type Strike struct {
	From   ecs.Ref `json:"from"`
	To     ecs.Ref `json:"to"`
	Damage int32   `json:"damage"`
}

var Hit = ecs.NewEvent[Strike]("hit", ecs.Low)

func TestAnOnlookerHearsOfAHit(t *testing.T) {
	server := throngtest.NewServer(t)
	w, damage := server.World, int32(7)
	attacker, victim, onlooker := server.Join("").Ref(), server.Join("").Ref(), server.Join("")

	Hit.Emit(w, ecs.Around(victim), Strike{attacker, victim, damage})

	server.Step()
	expect.Equal(t, onlooker.Events(Hit), []Strike{{attacker, victim, 7}})
}
