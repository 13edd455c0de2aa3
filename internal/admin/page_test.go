package admin_test

import (
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/internal/browsertest"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/nginxtest"
)

func TestToken_InspectorKeepsItAcrossReloadsAndRestarts(t *testing.T) {
	browser, data := browsertest.Start(t), throng.Set("data.dir="+t.TempDir())
	s := startServer(t, data)
	link, err := url.Parse(s.AdminURL)
	expect.NoError(t, err)

	page := browser.Open(s.baseURL)
	page.WaitText("#trouble", "needs the admin token")
	page.Do(chromedp.Navigate("about:blank"), chromedp.Navigate(s.AdminURL))
	page.WaitText("#config", "tick_rate")
	expect.Equal(t, page.Eval[string]("location.href"), s.baseURL)
	page.Do(chromedp.Navigate("about:blank"), chromedp.Navigate(s.baseURL))
	page.WaitText("#config", "tick_rate")

	s.Stop()
	page.WaitText("#trouble", "does not answer")
	startServer(t, data, throng.Set("admin.listen="+link.Host))
	page.Wait(`document.querySelector("#trouble").hidden`)

	proxied := browser.Open("http://" + nginxtest.Start(t, "location /admin/ { proxy_pass "+s.baseURL+"; }") + "/admin/#" + link.Fragment)
	proxied.WaitText("#config", "tick_rate")
	proxied.Click("#reload")
	proxied.WaitText("#outcome", "reloaded")
}
