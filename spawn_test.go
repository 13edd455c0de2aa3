package throng_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

// withMapRow configures a map of one row of five cells, each 10 units wide.
func withMapRow(t *testing.T, row string) throng.Option {
	path := filepath.Join(t.TempDir(), "row.map")
	expect.NoError(t, os.WriteFile(path, []byte("type octile\nheight 1\nwidth 5\nmap\n"+row+"\n"), 0o600))
	return throng.Set("systems.terrain.map="+path, "systems.terrain.cell_size=10")
}

func TestSpawn_NewPlayerStartsOnTheNearestOpenGround(t *testing.T) {
	for row, wantX := range map[string]int32{".....": 24, ".@@..": 30, "..@@.": 19, "@@@@@": 24} {
		server := throngtest.NewServer(t, withMapRow(t, row))
		expect.Equal(t, server.Get[components.Position](server.Join("Ada").Ref()).Point(), space.Point{X: wantX, Y: 4})
	}
}

func TestSpawn_ReturningPlayerLeavesANewWall(t *testing.T) {
	data := throngtest.Data(t)
	server := throngtest.NewServer(t, data, withMapRow(t, "....."))
	clients := server.JoinAt(space.Point{X: 5, Y: 5}, space.Point{X: 45, Y: 5})
	server.Stop()

	server = throngtest.NewServer(t, data, withMapRow(t, "@@..."))
	for i, wantX := range []int32{20, 45} {
		expect.Equal(t, server.Get[components.Position](server.Rejoin(clients[i]).Ref()).Point(), space.Point{X: wantX, Y: 5})
	}
}
