package browsertest_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/throng-go/throng/internal/browsertest"
	"github.com/throng-go/throng/internal/expect"
)

func TestPage_AcceptsInputAndRecordsConsoleErrors(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><input><button onclick="console.error(this.textContent = document.querySelector('input').value)">go</button>`)
	}))
	t.Cleanup(site.Close)
	page := browsertest.Start(t).Open(site.URL)
	page.Type("input", "typed")
	page.Click("button")
	page.WaitText("button", "typed")
	expect.WaitUntil(t, "the error is recorded", func() bool { return len(page.Errors()) > 0 })
	expect.Equal(t, page.Errors(), []string{"typed"})
}

func serveHTML(t *testing.T, html string) string {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><meta name="viewport" content="width=device-width">`+html)
	}))
	t.Cleanup(site.Close)
	return site.URL
}

func TestBrowser_TabsShareAProfileThatSurvivesRestart(t *testing.T) {
	const loadCount = "Number(localStorage.loadCount)"
	url := serveHTML(t, "<script>localStorage.loadCount = Number(localStorage.loadCount ?? 0) + 1</script>")
	browser := browsertest.Start(t)
	browser.OpenTab(url)
	browser.OpenTab(url).Wait(loadCount + " === 2")
	expect.Equal(t, browser.Open(url).Eval[int](loadCount), 1)
	browser.Restart()
	expect.Equal(t, browser.OpenTab(url).Eval[int](loadCount), 3)
}

func TestPage_ClicksAndTapsReachOnlyWhatIsOnScreen(t *testing.T) {
	page := browsertest.Start(t).Open(serveHTML(t, `<script>clicks = []; onclick = e => clicks.push(e.target.id + e.detail)</script>
		<button id=a onclick="this.remove()">x</button><button id=b>x</button>
		<div style="overflow: hidden"><button id=wide style="width: 500px">x</button></div>`))
	page.DoubleClick("#a", 0)
	expect.Equal(t, page.IsOnScreen("#wide"), true)
	page.SetViewport(browsertest.Phone)
	expect.Equal(t, page.IsOnScreen("#wide"), false)
	page.Tap("#b")
	page.Wait("clicks.length === 3")
	expect.Equal(t, page.Eval[[]string]("clicks"), []string{"a1", "b2", "b1"})
}
