//go:build !race

package plaza_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/browsertest"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/viewer"
	"github.com/throng-go/throng/throngtest"
)

// A browserPlayer is a player in a browser tab.
type browserPlayer struct {
	*browsertest.Page
	ref int64
}

// openPlaza serves a square so small that all are in range of each other.
func openPlaza(t *testing.T, options ...throng.Option) (enter func(name string) browserPlayer, live *throngtest.Live) {
	browser := browsertest.Start(t)
	live = throngtest.Serve(t, append([]throng.Option{plaza.Game(), throng.Set("world.width=130", "world.height=130")}, options...)...)
	return func(name string) browserPlayer {
		page := browser.Open(viewer.URL(live.URL))
		page.Type("#door input", name+"\n")
		page.Wait("document.getElementById('you')")
		return browserPlayer{page, page.Eval[int64]("client.ref")}
	}, live
}

func (v browserPlayer) walkTo(x, y int) {
	v.Eval[chromedp.Void](fmt.Sprintf("client.send('walk', {x: %d, y: %d})", x, y))
	v.Wait("client.self.path.progress(client.now()) === 1")
}

func (v browserPlayer) clickOn(other browserPlayer) {
	v.ClickAt(v.findOnScreen(other))
}

func (v browserPlayer) findOnScreen(other browserPlayer) browsertest.Pixel {
	sight := fmt.Sprintf("stage.sights.find(s => s.entity.ref === %d && s.entity.path.progress(client.now() - 5) === 1)", other.ref)
	v.Wait(sight)
	return v.Eval[browsertest.Pixel]("(s => ({x: s.x, y: s.y - 10}))(" + sight + ")")
}

func TestPage_TwoPlayersChatTradeAndTeamUp(t *testing.T) {
	enter, _ := openPlaza(t)
	ada, bob := enter("Ada"), enter("Bob")
	bob.walkTo(0, 0)
	ada.walkTo(65, 65)
	ada.ClickAt(browsertest.Pixel{X: 900, Y: 700}) // off the square, so she walks to its corner
	bob.Wait(fmt.Sprintf("client.entities.get(%d)?.pointAt(client.now()).x === 129", ada.ref))

	ada.Type("#say input", "was that sad?\n") // typing WASD is not walking
	bob.WaitText("#log", "Ada was that sad?")
	expect.Equal(t, ada.Eval[int]("client.self.path.to.x"), 129)
	bob.clickOn(ada)
	bob.WaitText("#why", "You each had a place free")

	ada.Type("#open-stall input", "Lanterns\n")
	ada.Click("#stock button")
	bob.WaitText("#why", "Everyone in range sees a stall")
	bob.Click("#player .buy")
	bob.WaitText("#you", "95 coins")
	ada.WaitText("#you", "105 coins")
	ada.ClickAt(browsertest.Pixel{X: 900, Y: 700})
	ada.WaitText("#notice", "Close your stall first")

	bob.Click("#befriend")
	ada.Click("#suitors .primary")
	bob.WaitText("#why", "A friend in range")

	ada.Click("#form-team")
	bob.Click("#join-team")
	bob.WaitText("#why", "A team-mate in range")
	ada.WaitText("#team", "Bob")
	ada.WaitText("#legend", "Team-mates1")

	bob.Eval[chromedp.Void]("dispatchEvent(new KeyboardEvent('keydown', {code: 'KeyD'}))") // and holds it
	bob.Wait("client.self.path.to.x === 129")

	bob.Do(chromedp.Reload())
	bob.WaitText("#team", "Ada")
	expect.Equal(t, bob.Eval[int64]("client.ref"), bob.ref)
	expect.Equal(t, append(ada.Errors(), bob.Errors()...), nil)
}

func TestPage_PlayerTextIsNotParsedAsHTML(t *testing.T) {
	const name, words, sign = `<img src=x onerror=hacked=1>`, `</p><script>hacked=1</script>&amp;`, `"><svg onload=hacked=1>`
	enter, _ := openPlaza(t)
	eve, bob := enter(name), enter("Bob")
	eve.walkTo(0, 0)
	bob.walkTo(129, 129)
	bob.clickOn(eve)
	eve.Type("#say input", words+"\n")
	eve.Type("#open-stall input", sign+"\n")
	eve.Click("#form-team")
	bob.Click("#join-team")
	eve.clickOn(bob)
	eve.Click("#befriend")

	for selector, text := range map[string]string{"#log": name + " " + words, "#player h1": name, "#player b": sign, "#team": name, "#suitors": name} {
		bob.WaitText(selector, text)
	}
	eve.WaitText("#you", name)
	eve.WaitText("#stall", sign)
	for _, v := range []browserPlayer{eve, bob} {
		expect.Equal(t, v.Eval[bool]("'hacked' in window || !!document.body.querySelector('img, svg, script')"), false)
		expect.Equal(t, v.Errors(), nil)
	}
}

func TestPage_ShowsConnectionStatus(t *testing.T) {
	enter, live := openPlaza(t)
	ada := enter("Ada")
	ada.Eval[chromedp.Void]("sessionStorage.setItem('throng token', 'from another world')")
	ada.Do(chromedp.Reload())
	ada.Type("#door input", "Ada again\n")
	ada.WaitText("#you", "Ada again")
	live.Stop()
	ada.WaitText("#status", "Reconnecting")
}

// send runs a command, whose payload is in JavaScript, without the page's controls.
func (v browserPlayer) send(command, payload string) {
	v.Eval[chromedp.Void](fmt.Sprintf("client.send(%q, %s)", command, payload))
}

// countListed waits for every pending action, and returns the number of items on the visitor's stall.
func (v browserPlayer) countListed() int {
	v.Wait("!document.querySelector('[aria-busy], .pointer-block')")
	v.send("subscribe", "{ref: client.ref, tag: 'goods'}")
	return v.Eval[int]("[...client.self.components.Stall.goods.values()].reduce((sum, good) => sum + good.count, 0)")
}

// oneOfEachWare gives each player exactly an apple, a cloak and a rope.
type oneOfEachWare struct{}

func (*oneOfEachWare) Setup(w *ecs.World) {
	w.OnAdd(func(_ ecs.Ref, bag *plaza.Bag) {
		bag.Items().Clear()
		for _, item := range []string{"apple", "cloak", "rope"} {
			bag.Items().Set(item, 1)
		}
	})
}

func TestPage_DoubleClickTradesOnce(t *testing.T) {
	const interval = 200 * time.Millisecond
	enter, _ := openPlaza(t, throng.Use("wares", new(oneOfEachWare)))
	vendor, buyer := enter("Ada"), enter("Bob")
	vendor.walkTo(0, 0)
	buyer.walkTo(129, 129)
	vendor.DoubleClick("#open-stall button", interval)
	vendor.DoubleClick("#stock button", interval)
	expect.Equal(t, vendor.countListed(), 1)

	vendor.Eval[string]("document.querySelector('#stock input').value = ''")
	vendor.Click("#stock button")
	expect.Equal(t, vendor.countListed(), 1)
	vendor.Type("#stock input", "60\n")
	vendor.WaitText("#stall", "cloak at 60")

	buyer.clickOn(vendor)
	buyer.WaitText("#goods", "Buy 1 for 60")
	buyer.DoubleClick("#good-apple .buy", interval)
	buyer.WaitText("#good-apple", "Sold out")
	buyer.Wait("!document.querySelector('[aria-busy], .pointer-block')")
	buyer.SaveScreenshot("buyer")
	vendor.SaveScreenshot("vendor")
	buyer.WaitText("#you", "95 coins")

	vendor.Click("#listing-cloak .unstock")
	vendor.WaitText("#you", "cloak")
	expect.Equal(t, vendor.countListed(), 0)
}

func TestPage_FriendRequestsAreState(t *testing.T) {
	enter, _ := openPlaza(t, throng.Set("world.width=520", "systems.walking.speed=5000"))
	ada, bob := enter("Ada"), enter("Bob")
	ada.walkTo(0, 0)
	bob.walkTo(480, 0)
	bob.Wait(fmt.Sprintf("client.entities.get(%d)?.access.layer === 3", ada.ref))
	ada.Type("#say input", "over here\n")
	bob.WaitText("#log", "Ada over here")

	ada.clickOn(bob)
	ada.Click("#befriend")
	ada.WaitText("#sent-requests", "Bob has not answered")
	bob.Click("#suitors .decline")
	ada.Click("#befriend")
	bob.WaitText("#suitors", "Ada asks")
	bob.Reload()
	bob.WaitText("#suitors", "Ada asks")
	bob.SaveScreenshot("request")
	bob.DoubleClick("#suitors .accept", 200*time.Millisecond)
	bob.WaitText("#friend-list", "Ada")
	ada.WaitText("#friend-list", "Bob")
	ada.WaitText("#player", "Unfriend")
}

func TestPage_ReloadWhileHoldingAKeyStopsTheAvatar(t *testing.T) {
	enter, _ := openPlaza(t, throng.Set("world.width=100000", "world.height=100000", "systems.walking.speed=1"))
	ada := enter("Ada")
	ada.HoldKey("KeyD")
	ada.Wait("client.self.path.to.x === 99999")
	ada.Reload()
	ada.WaitText("#you", "Ada")
	ada.Wait("client.self.path.progress(client.now()) === 1")
}

func TestPage_EveryActionWorksOnAPhone(t *testing.T) {
	for _, viewport := range []browsertest.Viewport{browsertest.Phone, browsertest.LandscapePhone} {
		t.Run(viewport.String(), func(t *testing.T) {
			enter, _ := openPlaza(t, throng.Set("systems.walking.speed=5000"))
			ada, bob := enter("Ada"), enter("Bob")
			for _, v := range []browserPlayer{ada, bob} {
				v.SetViewport(viewport)
			}
			ada.walkTo(0, 0)
			bob.walkTo(129, 129)

			ada.Tap("#open-stall button")
			ada.Type("#stock input", "12345")
			expect.Equal(t, ada.Eval[bool]("(e => e.scrollWidth <= e.clientWidth)(document.querySelector('#stock input'))"), true)
			ada.Eval[string]("document.querySelector('#stock input').value = '7'")
			ada.Tap("#stock button")
			ada.WaitText("#stall", "at 7 coins")
			ada.Tap("#form-team")
			ada.SaveScreenshot("vendor")

			bob.TapAt(bob.findOnScreen(ada))
			bob.WaitOnScreen("#player .buy")
			bob.SaveScreenshot("buyer")
			bob.Tap("#player .buy")
			bob.WaitText("#goods", "You have 93 coins")
			bob.Tap("#join-team")
			bob.Tap("#befriend")
			ada.Tap("#suitors .decline")
			bob.Tap("#befriend")
			ada.WaitText("#suitors", "Bob")
			ada.SaveScreenshot("request")
			ada.Tap("#suitors .accept")
			bob.WaitText("#friend-list", "Ada")
			bob.Type("#say input", "thanks")
			bob.Tap("#say button")
			ada.WaitText("#log", "Bob thanks")
			bob.SaveScreenshot("chat")
			ada.Tap("#close-stall")
			ada.WaitText("#stall", "Open")
		})
	}
}
