package viewer_test

import (
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/internal/browsertest"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/viewer"
	"github.com/throng-go/throng/throngtest"
)

func waitForLogin(page *browsertest.Page) (ref int64) {
	page.WaitText("#entity", "(you)")
	return page.Eval[int64]("client.ref")
}

func TestLogin_CharactersSurviveBrowserRestart(t *testing.T) {
	browser := browsertest.Start(t)
	url := viewer.URL(throngtest.Serve(t, throng.Use("unknown_game", new(unknownGame))).URL)
	first := browser.OpenTab(url)
	firstRef := waitForLogin(first)

	second := browser.OpenTab(url)
	second.WaitText("#characters .resume", "Open in another tab")
	second.Click("#enter")
	secondRef := waitForLogin(second)
	expect.True(t, secondRef != firstRef, "both tabs play entity %d", firstRef)
	first.Reload()
	expect.Equal(t, waitForLogin(first), firstRef)
	expect.Equal(t, second.Eval[string]("client.status"), "online")

	browser.Restart()
	page := browser.OpenTab(url)
	page.Wait("document.querySelectorAll('#characters .resume').length === 2")
	page.SaveScreenshot("characters")
	page.DoubleClick("#characters .row:last-child .forget", 0)
	page.WaitText("#characters .row:last-child .forget", "Forget for good")
	page.Click("#characters .row:last-child .forget")
	page.Wait("document.querySelectorAll('#characters .resume').length === 1")
	page.Click("#characters .resume")
	ref := waitForLogin(page)
	expect.True(t, ref == firstRef || ref == secondRef, "resumed as entity %d, expected %d or %d", ref, firstRef, secondRef)
	expect.Equal(t, page.Errors(), nil)
}

func TestLogin_CharacterSurvivesAnotherDataDirectory(t *testing.T) {
	browser := browsertest.Start(t)
	address, dataDirectory := "127.0.0.1:0", t.TempDir()
	serve := func(directory string) *throngtest.Live {
		live := throngtest.Serve(t, throng.Use("unknown_game", new(unknownGame)), throng.Set("data.dir="+directory, "net.listen="+address))
		address = live.URL[len("ws://") : len(live.URL)-len("/ws")]
		return live
	}
	live := serve(dataDirectory)
	page := browser.OpenTab(viewer.URL(live.URL))
	waitForLogin(page)
	page.Eval[bool]("client.send('rename', {whom: client.ref, banner: 'the first world'}).then(() => true)")
	live.Stop()

	live = serve(t.TempDir())
	page.WaitText("#status", "does not know")
	page.Reload()
	page.WaitText("#door .problem", "does not know")
	page.SetViewport(browsertest.Phone)
	page.SaveScreenshot("unknown")
	page.Tap("#enter")
	waitForLogin(page)
	live.Stop()

	serve(dataDirectory)
	page.Reload()
	page.Tap("#characters .row:last-child .resume")
	page.WaitText("#entity", "the first world")
}
