package browsertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/chromedp"
)

// A Viewport is a screen's size in CSS pixels, and whether it is a phone's touch screen.
type Viewport struct {
	Width, Height int64
	Touch         bool
}

// The screens on which every page must work.
var (
	Desktop        = Viewport{Width: 1280, Height: 800}
	Phone          = Viewport{Width: 360, Height: 640, Touch: true}
	LandscapePhone = Viewport{Width: 740, Height: 360, Touch: true}
)

// String returns a name for a subtest, such as "360x640".
func (v Viewport) String() string { return fmt.Sprintf("%dx%d", v.Width, v.Height) }

// SetViewport resizes the page, and waits until it has been drawn at that size.
func (p *Page) SetViewport(viewport Viewport) {
	p.t.Helper()
	var options []chromedp.EmulateViewportOption
	if viewport.Touch {
		options = append(options, chromedp.EmulateMobile, chromedp.EmulateTouch)
	}
	p.Do(chromedp.EmulateViewport(viewport.Width, viewport.Height, options...))
	p.Eval[bool]("new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(() => resolve(true))))")
}

// isOnScreen is a JavaScript function of an element. It hit-tests the centre and the
// middle of each edge, so it is false if the element is clipped, scrolled away or covered.
const isOnScreen = `e => {
	const r = e?.getBoundingClientRect();
	if (!r?.width || !r.height) return false;
	const [x, y] = [r.x + r.width / 2, r.y + r.height / 2];
	const points = [[x, y], [r.left + 2, y], [r.right - 2, y], [x, r.top + 2], [x, r.bottom - 2]];
	return points.every(point => e.contains(document.elementFromPoint(...point)));
}`

// IsOnScreen reports whether a user sees all of the first element that selector matches,
// without scrolling. It is false for an element with pointer-events: none.
func (p *Page) IsOnScreen(selector string) bool {
	p.t.Helper()
	return p.Eval[bool](fmt.Sprintf("(%s)(document.querySelector(%q))", isOnScreen, selector))
}

// WaitOnScreen waits until IsOnScreen is true.
func (p *Page) WaitOnScreen(selector string) {
	p.t.Helper()
	p.Wait(fmt.Sprintf("(%s)(document.querySelector(%q))", isOnScreen, selector))
}

// SaveScreenshot writes TESTNAME-name.png to the directory in THRONG_SCREENSHOT_DIR.
// It does nothing if that variable is not set.
func (p *Page) SaveScreenshot(name string) {
	p.t.Helper()
	directory := os.Getenv("THRONG_SCREENSHOT_DIR")
	if directory == "" {
		return
	}
	path := filepath.Join(directory, strings.ReplaceAll(p.t.Name(), "/", "-")+"-"+name+".png")
	if err := os.WriteFile(path, p.Run(chromedp.CaptureScreenshot()), 0o600); err != nil {
		p.t.Fatalf("cannot save the screenshot: %v", err)
	}
}
