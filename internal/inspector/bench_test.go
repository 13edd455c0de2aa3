package inspector_test

import (
	"flag"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/internal/cputime"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

var bots = flag.Int("bots", 300, "how many bots BenchmarkOpenPage connects")

// BenchmarkOpenPage measures the CPU that an open inspector page costs a server whose bots run
// in another process. Each round compares two seconds without requests to two seconds with a
// page's requests, with an entity and a pair selected. The HTTP client runs in this process
// too, so the result is an overestimate.
func BenchmarkOpenPage(b *testing.B) {
	program := filepath.Join(b.TempDir(), "bot")
	output, err := exec.Command("go", "build", "-o", program, "../../cmd/bot").CombinedOutput()
	expect.True(b, err == nil, "%v: %s", err, output)
	for name, game := range map[string]func() throng.Option{"plaza": plaza.Game, "siege": siege.Game} {
		b.Run(name, func(b *testing.B) {
			s := serve(b, game(), throngtest.Data(b))
			load := exec.CommandContext(b.Context(), program, name, "--url", s.URL, "--bots", fmt.Sprint(*bots), "--duration", "20m")
			expect.NoError(b, load.Start())
			b.Cleanup(func() { _ = load.Wait() }) // the context has killed it
			expect.WaitUntil(b, "the bots are in", func() bool { return s.Status().Players == *bots })
			players := getJSON[struct{ First []struct{ Ref int } }](s, "find").First
			time.Sleep(4 * time.Second)
			compare(b, func() {
				for _, player := range players[:3] {
					s.get(fmt.Sprint("api/entity?ref=", player.Ref))
				}
				s.get(fmt.Sprintf("api/why?a=%d&b=%d", players[1].Ref, players[2].Ref))
				s.get("api/overview")
			})
		})
	}
}

func compare(b *testing.B, poll func()) {
	perSecond := func(do func()) (milliseconds float64) {
		start, used := time.Now(), cputime.Used()
		for second := range time.Duration(2) {
			do()
			time.Sleep(time.Until(start.Add((second + 1) * time.Second)))
		}
		return 1e3 * float64(cputime.Used()-used) / float64(time.Since(start))
	}
	var rounds, closed, added, squares float64
	for b.Loop() {
		without := perSecond(func() {})
		more := perSecond(poll) - without
		rounds, closed, added, squares = rounds+1, closed+without, added+more, squares+more*more
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(closed/rounds, "closed-cpu-ms/s")
	b.ReportMetric(100*added/closed, "%added")
	b.ReportMetric(100*math.Sqrt(squares-added*added/rounds)/closed, "%std-error")
}
