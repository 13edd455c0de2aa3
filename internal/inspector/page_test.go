package inspector_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/browsertest"
	"github.com/throng-go/throng/internal/expect"
)

func TestPage_WorksInABrowser(t *testing.T) {
	const hostile = `<img src=x onerror=window.p=1>`
	browser, path := browsertest.Start(t), filepath.Join(t.TempDir(), "game.toml")
	save := func(text string) { expect.NoError(t, os.WriteFile(path, []byte(text), 0o600)) }
	save("")
	s := serve(t, plaza.Game(), throng.ConfigFile(path), throng.Set("systems.vitals.every=100ms"), setUp(func(w *ecs.World) {
		x := int32(1040)
		w.OnAdd(func(ref ecs.Ref, _ *components.Player) {
			_ = w.Add(ref, components.At(space.Point{X: x, Y: 780}))
			x += 400
		})
	}))
	mallory, ada := s.join(hostile), s.join("Ada")

	page := browser.Open(s.AdminURL)
	page.WaitText("#vitals", "players2")
	page.WaitText("#systems", "viewcommit")
	page.WaitText("#traffic", "Avatarcomponent")
	page.WaitText("#total", "2 found")
	page.Wait(`document.querySelector("#map").getContext("2d").getImageData(0, 0, 2000, 2000).data.some(Boolean)`)
	spot := page.Eval[[2]float64](`(b => [b.x + b.width * 1040 / 2048, b.y + b.height * 780 / 1536])(document.querySelector("#map").getBoundingClientRect())`)
	page.Do(chromedp.MouseClickXY(spot[0], spot[1]))
	page.WaitText("#total", "1 found")

	page.Click(fmt.Sprintf(`#matches .show[data-ref="%d"]`, mallory))
	page.WaitText("#title", hostile)
	page.WaitText("#entity td", hostile)
	page.WaitText("#entity", "coins100")
	page.Click("#title .a")
	page.Type("#name", "aDA")
	page.Click(fmt.Sprintf(`#matches .b[data-ref="%d"]`, ada))
	page.WaitText("#answer", "A sees B.")

	save("[systems.vision]\nradius = 100\n[world]\nseed = 5")
	page.WaitText("#answer", "B is out of range.")
	page.WaitText("#outcome", "world.seed = 5 needs a restart")
	page.WaitText("#config tr.given", "game.toml, line 2")
	save("'" + hostile + "' = 1")
	page.WaitText("#outcome .bad", hostile)
	save("") // which only a deliberate reload applies
	page.WaitText("#outcome .bad", "is empty")
	page.Click("#reload")
	page.WaitText("#outcome .good", "systems.vision.radius = 600 (was 100)")
	page.WaitText("#answer", "A sees B.")
	expect.Equal(t, page.Eval[bool](`"p" in window || !!document.querySelector("img")`), false)
	expect.Equal(t, page.Errors(), nil)

	expectCrossOriginRefused(t, browser, s)
	s.Stop()
	page.WaitText("#trouble", "does not answer")
}

func expectCrossOriginRefused(t *testing.T, browser *browsertest.Browser, s testServer) {
	baseURL, _, _ := strings.Cut(s.AdminURL, "#")
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><form method=post action="%sapi/reload"><button>go</button></form>`, baseURL)
	}))
	defer other.Close()
	type reloads struct {
		Status struct {
			Reload struct{ Accepted, Refused int }
		}
	}
	before, page := getJSON[reloads](s, "overview"), browser.Open(other.URL)
	for _, request := range []string{`api/config"`, `api/reload", {method: "POST"}`, `api/reload", {method: "POST", mode: "no-cors"}`} {
		expect.Equal(t, page.Eval[string](`fetch("`+baseURL+request+`).then(r => r.text(), () => "")`), "")
	}
	page.Click("button")
	page.Do(chromedp.WaitVisible(chromedp.CSS("pre"))) // the answer to the form
	page.WaitText("pre", "does not answer other sites' pages")
	expect.Equal(t, getJSON[reloads](s, "overview"), before)
}
