package viewer_test

import (
	"crypto/rand"
	"embed"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/golang-jwt/jwt/v5"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/browsertest"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/internal/viewer"
	"github.com/throng-go/throng/throngtest"
)

func get(t *testing.T, url string) (status int, header http.Header, body string) {
	response, err := http.Get(url)
	expect.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	expect.NoError(t, err)
	return response.StatusCode, response.Header, string(text)
}

func pageWithFiles(files map[string]string) throng.Option {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return throng.Page(tree, "page")
}

func TestHandler_GameFilesOverrideBuiltInFiles(t *testing.T) {
	site := viewer.URL(throngtest.Serve(t,
		throng.Game("modded", pageWithFiles(map[string]string{
			"page/game.js": "the game's", "page/art/map.txt": "a map", "page/.env": "secret", "page/.git/config": "secret", "beside.txt": "secret",
		})),
		pageWithFiles(map[string]string{"page/game.js": "the mod's"}),
	).URL)
	for path, want := range map[string]string{"": `src="game.js"`, "game.js": "the mod's", "art/map.txt": "a map", "throng.js": "export{", "healthz": "ok"} {
		status, _, body := get(t, site+path)
		expect.Equal(t, status, http.StatusOK)
		expect.Contains(t, body, want)
	}
	for _, path := range []string{"art", "art/", ".env", ".git/config", "beside.txt", "%2e%2e/beside.txt", "art/..%2f..%2fbeside.txt", "absent"} {
		status, _, _ := get(t, site+path)
		expect.True(t, status == http.StatusNotFound, "%s gets status %d", path, status)
	}
	_, header, _ := get(t, site)
	expect.Contains(t, header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")

	_, err := throng.NewServer(pageWithFiles(map[string]string{"game.js": ""}))
	expect.Error(t, err, `directory "page" has neither game.js nor index.html`)
}

//go:embed page
var files embed.FS

var ownPage = throng.Page(files, "page") // an option for throng.Main

func TestHandler_ServesAnEmbeddedDirectory(t *testing.T) {
	want, err := files.ReadFile("page/game.js")
	expect.NoError(t, err)
	other := throng.Game("other", pageWithFiles(map[string]string{"page/game.js": "another script"}))
	_, _, body := get(t, viewer.URL(throngtest.Serve(t, other, ownPage).URL)+"game.js")
	expect.Equal(t, body, string(want))
}

type renameRequest struct {
	Whom   ecs.Ref `json:"whom"`
	Banner string  `json:"banner"`
	Loot   int64   `json:"loot"`
}

var (
	stroll  = ecs.NewCommand[space.Point]("stroll", ecs.PerSecond(10))
	rename  = ecs.NewCommand[renameRequest]("rename", ecs.PerSecond(10))
	renamed = ecs.NewEvent[renameRequest]("renamed", ecs.Normal)
)

// unknownGame is a game that has no page of its own.
type unknownGame struct{ cameras bool }

func (g *unknownGame) Setup(w *ecs.World) {
	w.Spawn(components.At(space.Point{X: w.Bounds().Max.X/2 + 100, Y: w.Bounds().Max.Y / 2}), new(fixture.Flag), new(components.Unsaved))
	components.Equip(w, func(ecs.Ref, *components.Player) *fixture.Army { return new(fixture.Army) })
	if g.cameras {
		components.Equip(w, func(ecs.Ref, *components.Player) *components.Camera { return new(components.Camera) })
	}
	stroll.Handle(w, func(from ecs.Ref, to space.Point) error {
		position, _ := w.Get[components.Position](from)
		position.Walk(to, 1000)
		return nil
	})
	rename.Handle(w, func(from ecs.Ref, request renameRequest) error {
		army, _ := w.Get[fixture.Army](request.Whom)
		army.SetBanner(request.Banner)
		army.Loot().Add(request.Loot)
		renamed.Emit(w, ecs.To(from), request)
		return nil
	})
}

func openPage(t *testing.T, options ...throng.Option) *browsertest.Page {
	browser := browsertest.Start(t)
	return browser.Open(viewer.URL(throngtest.Serve(t, options...).URL))
}

func clickOnTheFlag(page *browsertest.Page) {
	const flag = "window.stage?.sights.find(s => s.entity.components.Flag)"
	page.Wait(flag)
	page.ClickAt(page.Eval[browsertest.Pixel]("(({x, y}) => ({x, y}))(" + flag + ")"))
	page.WaitText("#entity", "Flag")
}

func TestGenericPage_PlaysAnyGame(t *testing.T) {
	const hostile = "<img src=x onerror=hacked=1>"
	page := openPage(t, throng.Use("unknown_game", new(unknownGame)))
	page.Type("#command-rename [name=banner]", hostile)
	page.Type("#command-rename [name=loot]", "9007199254740993\n")
	page.WaitText("#entity", hostile)
	page.WaitText("#events", hostile+`", loot: 9007199254740993}`)
	page.Click("#entity [name=pouch]")
	page.WaitText("#entity", "9007199254740993")
	expect.Equal(t, page.Eval[int]("document.images.length"), 0)

	clickOnTheFlag(page)
	page.ClickAt(browsertest.Pixel{X: 640, Y: 200})
	page.Wait("client.self.pointAt(client.now()).y < client.game.height / 2 - 100")
	expect.Equal(t, page.Errors(), nil)
}

func TestGenericPage_SupportsCameras(t *testing.T) {
	page := openPage(t, throng.Use("unknown_game", &unknownGame{cameras: true}))
	clickOnTheFlag(page)
	page.Drag(browsertest.Pixel{X: 300, Y: 700}, browsertest.Pixel{X: 980, Y: 700})
	page.WaitText("#view", "1 in view")
}

func TestLogin_AsksForATokenIfGuestsAreDisabled(t *testing.T) {
	secret, path := []byte(rand.Text()+rand.Text()), filepath.Join(t.TempDir(), "secret")
	expect.NoError(t, os.WriteFile(path, secret, 0o600))
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sub": "ada", "exp": time.Now().Add(time.Hour).Unix()}).SignedString(secret)
	expect.NoError(t, err)
	page := openPage(t, throng.Set("login.secret_file="+path))
	page.Wait("document.querySelector('#door [name=token]')")
	page.Eval[chromedp.Void]("document.querySelector('#door [name=token]').value = '" + token + "'")
	page.Click("#door button")
	page.WaitText("#entity", "(you)")
}

func TestPage_RunsTheGuidesScriptAndBlocksMarkupFromStrings(t *testing.T) {
	guide, err := os.ReadFile("../../docs/web.md")
	expect.NoError(t, err)
	_, script, _ := strings.Cut(strings.ReplaceAll(string(guide), "\r", ""), "```js\n")
	script, _, _ = strings.Cut(script, "```")
	page := openPage(t, pageWithFiles(map[string]string{"page/game.js": script}))
	page.WaitText(".panel", "1 in view")
	expect.Equal(t, page.Errors(), nil)
	expect.Contains(t, page.Eval[string]("try { document.body.innerHTML = '<b>' } catch (e) { e.message }"), "TrustedHTML")
}
