package tutorial

import (
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/throngtest"
)

func TestGems_PlayerCollectsGemInReach(t *testing.T) {
	server := throngtest.NewServer(t, throng.Use("gems", &Gems{Reach: 30}))
	ada := server.Join("Ada")
	gem := server.World.Spawn(components.At(server.Get[components.Position](ada.Ref()).Point()), &Gem{value: 1000})
	server.Run(time.Second)

	if score, _ := ada.Self().Component[Score](); score.Points() < 1000 {
		t.Errorf("Ada's client has %d points, want at least 1000", score.Points())
	}
	if server.World.Alive(gem) || len(ada.Events(pickedUp)) == 0 {
		t.Error("the gem was not picked up")
	}
}
