package viewer_test

import (
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/internal/browsertest"
	"github.com/throng-go/throng/internal/expect"
)

func TestLayout_GenericPageWorksOnPhones(t *testing.T) {
	page := openPage(t, throng.Use("unknown_game", new(unknownGame)))
	for _, viewport := range []browsertest.Viewport{browsertest.Phone, browsertest.LandscapePhone} {
		page.SetViewport(viewport)
		page.Type("#command-rename [name=banner]", viewport.String())
		width := page.Eval[float64]("document.querySelector('[name=banner]').offsetWidth")
		expect.True(t, width > 150, "at %v the input is %v px wide", viewport, width)
		page.Tap("#command-rename button")
		page.WaitText("#events", viewport.String())
		page.SaveScreenshot(viewport.String() + "-command")

		page.Eval[bool]("scrollTo(0, 0), true")
		page.TapAt(page.Eval[browsertest.Pixel]("(({x, y}) => ({x, y}))(stage.sights.find(s => s.entity === client.self))"))
		page.WaitOnScreen("#entity h1")
		page.SaveScreenshot(viewport.String() + "-entity")
		page.Tap("#panel-tabs button")
		page.WaitOnScreen("#view h1")
	}
}

func TestActions_DoubleClickSendsOneCommand(t *testing.T) {
	page := openPage(t, throng.Use("unknown_game", new(unknownGame)))
	page.DoubleClick("#command-rename button", 150*time.Millisecond)
	page.Wait("!document.querySelector('[aria-busy]')")
	page.Eval[bool]("client.send('rename', {whom: client.ref, banner: 'last'}).then(() => true)")
	page.WaitText("#events", "last")
	expect.Equal(t, page.Eval[int]("document.querySelectorAll('#events bdi').length"), 2)
}
