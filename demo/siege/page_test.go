//go:build !race

package siege_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/internal/browsertest"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/viewer"
	"github.com/throng-go/throng/throngtest"
)

func openSiege(t testing.TB, settings ...string) *browsertest.Page {
	browser := browsertest.Start(t)
	return browser.Open(viewer.URL(throngtest.Serve(t, siege.Game(), throng.Set("world.seed=1"), throng.Set(settings...)).URL))
}

// openStaticSiege serves a small siege whose armies move only when ordered.
func openStaticSiege(t *testing.T, settings ...string) *browsertest.Page {
	return openSiege(t, append(settings,
		"systems.alliances.lords=10", "systems.battlefields.count=1", "systems.tactics.enabled=false", "systems.combat.enabled=false")...)
}

const noWalls = "systems.land.enabled=false"

var screenCentre = browsertest.Pixel{X: 640, Y: 400}

func TestPage_CameraPansAndZooms(t *testing.T) {
	page := openStaticSiege(t, "systems.land.objects=50000")
	const anArmy = "[...client.entities.values()].find(e => e.components.Army)?.components.Army"
	for layer, fields := range []string{"alliance,heroes,lord,troops", "alliance,lord,troops", "alliance"} {
		page.Wait(fmt.Sprintf("document.querySelector('#layer-%d[aria-pressed=true]')", layer+1))
		page.Wait(fmt.Sprintf("String(Object.keys(%s ?? {}).sort()) === %q", anArmy, fields))
		page.Scroll(screenCentre, 700)
	}
	page.Wait("stage.settled && stage.view.size > 14000")
	page.Eval[chromedp.Void]("new Promise(done => setTimeout(done, 300)).then(() => client.send('event_budget', {count: 50}))")
	expect.Equal(t, page.Eval[bool]("client.self.components.Camera.clamped"), false)

	page.Click("#layer-1")
	page.Wait("stage.settled && stage.sights.length > 0")
	for range 5 { // off the field
		page.Drag(browsertest.Pixel{X: 980, Y: 400}, browsertest.Pixel{X: 300, Y: 400})
	}
	page.Wait("stage.view.x > 26500 && client.entities.size > 0 && !" + anArmy)
	expect.Equal(t, page.Errors(), nil)
}

func TestPage_LordSendsOrders(t *testing.T) {
	page := openStaticSiege(t, noWalls)
	page.Click("#enlist-2")
	page.WaitText("#lord", "Blue alliance")
	page.Wait("stage.settled && stage.sights.filter(s => s.entity.access.owner).length === 5")
	const army = "client.entities.get(client.self.components.Lord.armies[2]).components"

	page.Click("#army-3")
	const enemy = "stage.sights.find(s => s.entity.components.Army && !s.entity.access.team && s.x > 300 && s.x < 980 && " +
		"stage.sights.every(other => other === s || Math.hypot(other.x - s.x, other.y - s.y) > 25))"
	page.Wait(enemy)
	page.ClickAt(page.Eval[browsertest.Pixel]("(s => (window.target = s.entity.ref, {x: s.x, y: s.y - 2}))(" + enemy + ")"))
	page.Wait(army + ".Combat.target === target")
	page.WaitText("#card", "Lord ")

	page.ClickAt(browsertest.Pixel{X: 640, Y: 10})
	page.WaitText("#army-3", "Marching")
	page.Do(chromedp.KeyEvent("0r"))
	page.WaitText("#army-1", "Retreating")
	expect.Equal(t, page.Errors(), nil)
}

func TestPage_EnlistsInBattlefieldUnderCamera(t *testing.T) {
	page := openStaticSiege(t, noWalls)
	page.Wait("window.client?.onEvent('surveyed', chart => window.site = chart.sites[0]) && window.site")
	page.ClickAt(page.Eval[browsertest.Pixel](`(box => { // the chart shows the middle quarter of the map
		const share = at => 0.5 + 4 * (at / client.game.width - 0.5);
		return {x: box.x + box.width * share(site.middle.x), y: box.y + box.height * share(site.middle.y)};
	})(document.getElementById('chart').getBoundingClientRect())`))
	page.WaitText("#lord", "two armies in battlefield 1")
	page.Click("#enlist-3")
	page.Wait("stage.sights.filter(s => s.entity.access.owner).length === 2")
	page.Click("#retreat")
	page.WaitText("#armies", "Retreating")
	expect.Equal(t, page.Errors(), nil)
}

func TestPage_AppliesConfigReload(t *testing.T) {
	browser := browsertest.Start(t)
	live := throngtest.Serve(t, siege.Game(), throng.Set(noWalls, "systems.alliances.lords=1", "systems.battlefields.count=0"))
	page := browser.Open(viewer.URL(live.URL))
	page.WaitText("#budget-2048", "2,048")
	_, err := live.Reload("systems.camera.max_budget=1500", "systems.camera.realm_size=5000")
	expect.NoError(t, err)
	page.WaitText("#budget-1500", "1,500")
	page.Eval[chromedp.Void]("stage.flyTo(undefined, Infinity)")
	page.Wait("stage.settled && stage.view.size === 4900")
}

// BenchmarkThePageDrawsAFullBudget reports rendered frames per second, with no GPU, and
// the script time per frame.
func BenchmarkThePageDrawsAFullBudget(b *testing.B) {
	page := openSiege(b)
	page.Wait("window.stage")
	for _, layer := range []struct {
		name string
		size int
	}{{"ground", 1190}, {"battlefield", 2000}} {
		page.Eval[chromedp.Void](fmt.Sprintf("stage.flyTo(undefined, %d)", layer.size))
		page.Wait("stage.settled")
		var figures [3]float64
		for range b.N {
			figures = page.Eval[[3]float64](`(async () => {
				await new Promise(done => setTimeout(done, 4000)); // for the view to fill
				let [pictures, busy] = [0, 0];
				for (const end = performance.now() + 5000; performance.now() < end; pictures++) {
					const start = await new Promise(requestAnimationFrame);
					busy += performance.now() - start;
				}
				return [stage.sights.length, pictures / 5, busy / pictures];
			})()`)
		}
		for i, unit := range []string{"objects", "pictures/s", "ms/picture"} {
			b.ReportMetric(figures[i], layer.name+"-"+unit)
		}
	}
}
