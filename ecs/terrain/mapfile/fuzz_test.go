package mapfile_test

import (
	"strings"
	"testing"

	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/ecs/terrain/mapfile"
	"github.com/throng-go/throng/internal/expect"
)

func FuzzLoad(f *testing.F) {
	for _, text := range []string{
		movingAI, markedTMX, buildTMX(buildBase64Layer("", 1, 2, 3, 4, 0, 2)), buildTMX(buildBase64Layer("zlib", 1, 2, 3, 4, 0, 2)),
		buildTMX(`<layer><data><tile gid="2"/><tile/><tile/><tile/><tile/><tile gid="3"/></data></layer>`),
		buildTMX(`<group name="walls" offsetx="30"><group>` + buildCSVLayer(`offsety="33"`, "10,0,10,0,0,0") + `</group></group>`),
		buildTMX(`<group><objectgroup name="walls"><object x="-9" y="5" width="50" height="2"/></objectgroup></group>`),
		buildTMX(`<objectgroup><object gid="2" template="marked.tsx"><polygon points="0,0 1,1"/><text>a</text></object></objectgroup><imagelayer/>`),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path := writeMapFile(t, text)
		if file, err := mapfile.Load(path, mapfile.DefaultNames()); err == nil {
			expect.NoError(t, terrain.CheckSize(file.Map.Size()))
		} else {
			expect.True(t, strings.HasPrefix(err.Error(), path) && !strings.Contains(err.Error(), "runtime error"), "the error is %v", err)
		}
	})
}

func FuzzLoadScenario(f *testing.F) {
	f.Add("version 1\n0\ta map\t4\t2\t0\t0\t3\t1\t4.24\n")
	f.Fuzz(func(t *testing.T, text string) {
		queries, _ := mapfile.LoadScenario(writeMapFile(t, text), terrain.Draw(4, 2, func(int, int) terrain.Kind { return terrain.Open }))
		for _, q := range queries {
			expect.True(t, min(q.From.X, q.From.Y, q.To.X, q.To.Y) >= 0 && max(q.From.X, q.To.X) < 4 && max(q.From.Y, q.To.Y) < 2, "%v is off the map", q)
		}
	})
}
