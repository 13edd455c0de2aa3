//go:build !race

package siege_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/browsertest"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/viewer"
	"github.com/throng-go/throng/throngtest"
)

// openPeacefulSiege opens the page of a siege with peacefulSettings. runInTick queues a
// function for the world's goroutine.
func openPeacefulSiege(t *testing.T, settings ...string) (page *browsertest.Page, runInTick func(func(*ecs.World))) {
	browser, queue := browsertest.Start(t), make(chan func(*ecs.World), 8)
	live := throngtest.Serve(t, siege.Game(), throng.Set(peacefulSettings...), throng.Set("world.seed=1"), throng.Set(settings...),
		throng.Use("test", ecs.UpdateFunc(func(w *ecs.World) {
			for len(queue) > 0 {
				(<-queue)(w)
			}
		})))
	return browser.Open(viewer.URL(live.URL)), func(edit func(*ecs.World)) { queue <- edit }
}

func getArmyRef(page *browsertest.Page, index int) ecs.Ref {
	return page.Eval[ecs.Ref](fmt.Sprintf("client.self.components.Lord.armies[%d]", index))
}

const noArmyInView = "stage.settled && ![...client.entities.values()].some(e => e.components.Army)"

func TestPage_ShowsArmiesOutOfViewAndAnnouncesLosses(t *testing.T) {
	page, runInTick := openPeacefulSiege(t)
	page.Click("#enlist-1")
	page.WaitText("#lord", "Red alliance")
	page.Eval[chromedp.Void]("stage.flyTo({x: 9000, y: 9000}, 400)")
	page.Wait(noArmyInView)
	wounded, fallen := getArmyRef(page, 1), getArmyRef(page, 3)
	runInTick(func(w *ecs.World) {
		army, _ := w.Get[siege.Army](wounded)
		army.SetTroops(1234)
		w.Destroy(fallen)
	})
	page.WaitText("#army-2", "At will1,234")
	page.WaitText("#announcements", "Army 4 has fallen")
	page.SaveScreenshot("out-of-view")

	page.Click("#army-2")
	page.Click("#army-2")
	page.Wait(fmt.Sprintf("stage.settled && stage.sights.some(s => s.entity.ref === %d)", wounded))
	expect.Equal(t, page.Errors(), nil)
}

func TestPage_AnnouncesTheEndOfARound(t *testing.T) {
	page, _ := openPeacefulSiege(t, "systems.battlefields.round=4s")
	page.Wait("window.client?.send('enlist', {alliance: 1, battlefield: 1})")
	page.WaitText("#round", "Battlefield 1 · the round ends in 0:0")
	page.WaitText("#announcements", "The round in battlefield 1 has ended")
	page.WaitText("#army-2", "At will")
	expect.Equal(t, page.Eval[bool]("document.body.innerText.includes('fallen')"), false)
}

func TestPage_CameraSurvivesAReload(t *testing.T) {
	page, _ := openPeacefulSiege(t)
	page.Click("#enlist-1")
	page.Click("#army-3")
	page.Click("#budget-1000")
	page.Eval[chromedp.Void]("stage.flyTo({x: 7000, y: 2000}, 900)")
	const isRestored = "window.stage?.settled && Math.hypot(stage.view.x - 7000, stage.view.y - 2000) < 2 && stage.view.size === 900 && " +
		"document.querySelector('#budget-1000[aria-pressed=true]') && document.querySelector('#army-3.chosen')"
	page.Wait(isRestored)
	page.Reload()
	page.Wait(isRestored)
	expect.Equal(t, page.Errors(), nil)
}

func TestPage_RapidClicksAndClicksOnWallsAreAccepted(t *testing.T) {
	page, runInTick := openPeacefulSiege(t, noWalls, "systems.battlefields.count=0")
	runInTick(func(w *ecs.World) {
		w.Resource[components.Terrain]().Fill(space.Rect{Min: space.Point{X: 8000, Y: 8000}, Max: w.Bounds().Max}, terrain.Wall)
	})
	page.Click("#enlist-1")
	page.Wait("document.querySelector('#army-5.chosen')")
	page.Eval[chromedp.Void]("window.refusals = []; client.on('refusal', r => refusals.push(r.reason)); stage.flyTo({x: 9000, y: 9000}, 400)")
	page.Wait(noArmyInView)
	page.Eval[chromedp.Void]("for (let i = 0; i < 60; i++) dispatchEvent(new KeyboardEvent('keydown', {key: 'r', repeat: i > 0}))")
	for range 15 {
		page.ClickAt(screenCentre)
	}
	for number := range 5 {
		page.WaitText(fmt.Sprint("#army-", number+1), "Marching")
	}
	expect.Equal(t, page.Eval[[]string]("refusals"), []string{})
}

func TestPage_EveryActionWorksOnAPhone(t *testing.T) {
	for _, viewport := range []browsertest.Viewport{browsertest.Phone, browsertest.LandscapePhone} {
		t.Run(viewport.String(), func(t *testing.T) {
			page, _ := openPeacefulSiege(t, noWalls, "systems.alliances.lords=10")
			page.SetViewport(viewport)
			page.WaitOnScreen("#enlist-4")
			page.SaveScreenshot("enlist")
			page.Tap("#enlist-4")
			page.Wait("stage.settled && stage.sights.filter(s => s.entity.access.owner).length === 5")
			page.Tap("#retreat")
			page.WaitText("#army-5", "Retreating")
			page.Tap("#none")

			const enemy = "stage.sights.find(s => s.entity.components.Army && !s.entity.access.team && s.x > 20 && s.y > 20 && " +
				"s.x < stage.view.width - 20 && s.y < stage.view.height - 20 && " +
				"stage.sights.every(other => !other.entity.access.owner || Math.hypot(other.x - s.x, other.y - s.y) > 80))"
			page.Wait(enemy)
			page.TapAt(page.Eval[browsertest.Pixel]("(s => ({x: s.x, y: s.y - 2}))(" + enemy + ")"))
			page.WaitOnScreen("#card h1")
			page.SaveScreenshot("card")

			page.Tap("#army-1")
			page.Tap("#layer-1")
			page.Tap("#budget-300")
			page.Wait("document.querySelector('#budget-300[aria-pressed=true]')")
			page.Wait("stage.settled")
			page.TapAt(browsertest.Pixel{X: 8, Y: 8})
			page.WaitOnScreen("#army-1")
			page.WaitOnScreen("#retreat")
			page.SaveScreenshot("orders")
			page.Tap("#chart")
			page.SaveScreenshot("chart")
			expect.Equal(t, page.Errors(), nil)
		})
	}
}
