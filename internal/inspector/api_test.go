package inspector_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
)

func setUp(do func(w *ecs.World)) throng.Option { return throng.Use("game", ecs.SetupFunc(do)) }

func TestHeatMap_CountsMatchTheWorld(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	point := func() space.Point { return space.Point{X: random.Int32N(2048), Y: random.Int32N(1536)} }
	points := []space.Point{{}, {X: 2047, Y: 1535}}
	for range 400 {
		points = append(points, point())
	}
	const viewers = 100
	s := serve(t, setUp(func(w *ecs.World) {
		for i, p := range points {
			ref := w.Spawn(components.At(p))
			if i < viewers {
				_ = w.Add(ref, new(components.ViewSet))
			}
		}
	}))
	for round := range 20 {
		area, query, counted := space.Rect{Max: points[1]}, "", points[:viewers]
		a, b := point(), point()
		if round > 1 {
			area = space.Rect{Min: space.Point{X: min(a.X, b.X), Y: min(a.Y, b.Y)}, Max: space.Point{X: max(a.X, b.X), Y: max(a.Y, b.Y)}}
			query = fmt.Sprintf("area=%d,%d,%d,%d", area.Min.X, area.Min.Y, area.Max.X, area.Max.Y)
		}
		if round%2 == 1 {
			query, counted = query+"&all", points
		}
		counted = slices.DeleteFunc(slices.Clone(counted), func(p space.Point) bool { return !area.Contains(p) })
		heat := getJSON[struct {
			Crowd struct {
				Cell, Columns int32
				Counts        []int
			}
		}](s, "overview?"+query).Crowd
		total := 0
		for i, got := range heat.Counts {
			corner := area.Min.Plus(space.Point{X: int32(i) % heat.Columns * heat.Cell, Y: int32(i) / heat.Columns * heat.Cell})
			cell := space.Rect{Min: corner, Max: corner.Plus(space.Point{X: heat.Cell - 1, Y: heat.Cell - 1})}
			expect.Equal(t, got, len(slices.DeleteFunc(slices.Clone(counted), func(p space.Point) bool { return !cell.Contains(p) })))
			total += got
		}
		expect.Equal(t, total, len(counted))
		expect.Equal(t, getJSON[struct{ Total int }](s, "find?"+query).Total, len(counted))
	}
}

func TestEntity_ShowsServerFieldsAndRefusesInvalidQueries(t *testing.T) {
	t.Parallel()
	s := serve(t, setUp(func(w *ecs.World) {
		editor := &fixture.Editor{Rand: rand.New(rand.NewPCG(1, 2))}
		w.Spawn(components.At(space.Point{X: 12, Y: 34}), components.OwnedBy(2))
		for range 30 {
			army := new(fixture.Army)
			for range 200 {
				editor.Edit(army)
			}
			w.Spawn(army)
		}
	}))
	expect.Contains(t, s.get("api/entity?ref=1"), `"at 12, 34"`, `"name":"goalX","value":"12"`, `"name":"avatar","value":"2","ref":2`)
	var armies string
	for ref := 2; ref <= 31; ref++ {
		armies += s.get(fmt.Sprint("api/entity?ref=", ref))
	}
	expect.Contains(t, armies, `"label":"Army"`, `"tags":["server"]`, `"depth":3`)
	for path, want := range map[string]string{
		"entity?ref=999": "no entity 999", "entity?ref=0": "no entity 0", "entity": "want an entity's ref", "why?a=1&b=-4": "b: want",
		"entity?ref=99999999999999999999": "want an entity's ref", "overview?area=5,5,1,1": "want left,top", "find?area=1,2,99999999999,4": "want left,top",
	} {
		status, body := s.send("GET api/" + path)
		expect.Equal(t, status, http.StatusUnprocessableEntity)
		expect.Contains(t, body, want)
	}
}

type letter struct{ Text string }

var posted = ecs.NewEvent[letter]("posted", ecs.Normal)

func TestTraffic_AttributesBytesToComponentsAndEvents(t *testing.T) {
	t.Parallel()
	s := serve(t, throng.Set("world.workers=3"), throng.Use("game", ecs.UpdateFunc(func(w *ecs.World) {
		for ref := range w.Each[components.Player]() {
			army := new(fixture.Army)
			army.SetBanner(strings.Repeat("b", 3000))
			_ = w.Add(ref, army)
			posted.Emit(w, ecs.To(ref), letter{strings.Repeat("l", 1000)})
		}
	})))
	s.join("")
	shares := map[string]float64{}
	expect.WaitUntil(t, "there is a sample", func() bool {
		for _, share := range getJSON[struct {
			Traffic struct {
				Shares []struct {
					Kind, Name string
					Share      float64
				}
			}
		}](s, "overview").Traffic.Shares {
			shares[share.Kind+" "+share.Name] = share.Share
		}
		return len(shares) > 0
	})
	army, event, framing := shares["component Army"], shares["event posted"], shares["protocol framing"]+shares["protocol refs of changes"]
	expect.True(t, math.Abs(army-0.75) < 0.01 && math.Abs(event-0.25) < 0.01 && math.Abs(army+event+framing-1) < 1e-9, "the shares are %v", shares)
}

func TestMetrics_AreWellFormedAndDocumented(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.join("")
	_, err := s.Reload("systems.lod.enabled=false", "world.seed=2")
	expect.NoError(t, err)
	_, err = s.Reload("world.seed=x")
	expect.Error(t, err)
	expect.WaitUntil(t, "they are renewed", func() bool { return strings.Contains(s.get("metrics"), `throng_system_enabled{system="lod"} 0`) })
	text := s.get("metrics")
	expect.Contains(t, text, "throng_players 1\n", "throng_config_reloads_total 1\n", "throng_config_refusals_total 1\n", "throng_config_ok 0\n",
		"throng_config_awaiting_restart 1\n", "throng_store_healthy 1\n", `throng_system_enabled{system="vision"} 1`, "go_goroutines")
	expect.True(t, !regexp.MustCompile(`(sent_bytes_total|tick_duration_seconds_count|seconds_total\{system="broadcast"\}) 0\n`).MatchString(text), "nothing is counted:\n%s", text)
	problems, err := promlint.New(strings.NewReader(text)).Lint()
	expect.True(t, err == nil && len(problems) == 0, "%v %v", err, problems)
	page, err := os.ReadFile("../../docs/inspector.md")
	expect.NoError(t, err)
	for _, name := range regexp.MustCompile(`# TYPE throng_(\w+)`).FindAllStringSubmatch(text, -1) {
		expect.Contains(t, string(page), "`"+name[1])
	}
}
