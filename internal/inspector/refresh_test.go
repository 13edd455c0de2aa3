package inspector_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/internal/browsertest"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

func TestPage_FollowsLoginsAndARestart(t *testing.T) {
	browser, data := browsertest.Start(t), throngtest.Data(t)
	s := serve(t, plaza.Game(), data, throng.Set("systems.vision.radius=555"))
	address, err := url.Parse(s.AdminURL)
	expect.NoError(t, err)
	s.join("Ada")
	page := browser.Open(s.AdminURL)
	page.WaitText("#matches", "Ada")
	page.WaitText("#config tr.given", "555")
	s.join("Bob")
	page.WaitText("#matches", "Bob")
	page.Type("#name", "cy")
	page.WaitText("#total", "0 found")
	s.join("Cy")
	page.WaitText("#matches", "Cy")

	s.Stop()
	page.Wait("document.querySelector('main.stale')")
	serve(t, plaza.Game(), data, throng.Set("systems.vision.radius=444", "admin.listen="+address.Host))
	page.WaitText("#config tr.given", "444")
	page.WaitText("#total", "0 found")
	page.Wait("document.querySelector('#trouble').hidden && !document.querySelector('main.stale')")
}

func TestPage_SaysWhySettingsHaveNoEffect(t *testing.T) {
	browser, data, path := browsertest.Start(t), throngtest.Data(t), filepath.Join(t.TempDir(), "game.toml")
	size := throng.Set("world.width=1000", "world.height=1000", "systems.land.objects=0", "systems.combat.damage=7")
	throngtest.NewServer(t, siege.Game(), data, size, throng.Set("systems.alliances.lords=2")).Stop()
	expect.NoError(t, os.WriteFile(path, []byte("[systems.alliances]\nlords = 3"), 0o600))
	page := browser.Open(serve(t, siege.Game(), data, throng.ConfigFile(path), size).AdminURL)
	page.WaitText("#outcome", "systems.alliances.lords has no effect: it applies only to a new world, and this one was created with 2")
	page.WaitText("#config tr.given", "created with 2")

	expect.NoError(t, os.WriteFile(path, []byte("[systems.alliances]\nlords = 2\n[systems.combat]\ndamage = 9"), 0o600))
	page.WaitText("#outcome", "systems.combat.damage has no effect")
	expect.Equal(t, page.Eval[bool]("document.querySelector('#outcome').textContent.includes('nothing to apply')"), false)
}

func TestPage_FitsAPhone(t *testing.T) {
	browser, s := browsertest.Start(t), serve(t, plaza.Game())
	ada, bob := s.join(strings.Repeat("W", 32)), s.join("Bob")
	for _, viewport := range []browsertest.Viewport{browsertest.Phone, browsertest.LandscapePhone} {
		page := browser.Open(s.AdminURL)
		page.SetViewport(viewport)
		page.WaitText("#config", "world.width")
		page.WaitText("#traffic", "framing")
		page.SaveScreenshot(viewport.String() + "-top")
		page.Tap("#map")
		page.WaitOnScreen("#total")
		page.Type("#name", "w")
		page.Tap(fmt.Sprintf(`#matches .show[data-ref="%d"]`, ada))
		page.WaitText("#entity", "coins")
		page.WaitOnScreen("#title .a")
		page.SaveScreenshot(viewport.String() + "-entity")
		page.Tap("#title .a")
		page.Type("#b", fmt.Sprint(bob))
		page.WaitText("#answer", "A ")
		page.Tap("#reload")
		page.WaitText("#outcome", "reloaded")
		page.WaitOnScreen("#outcome p")
		page.SaveScreenshot(viewport.String() + "-config")
		const overflowing = `[document.documentElement, ...document.querySelectorAll("section")].filter(e => e.scrollWidth > e.clientWidth).map(e => e.id)`
		expect.Equal(t, page.Eval[[]string](overflowing), []string{})
		page.Close()
	}
}
