package browsertest

import (
	"context"
	"fmt"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// A Pixel is a point of the window.
type Pixel struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// ClickAt clicks whatever is at a pixel.
func (p *Page) ClickAt(at Pixel) {
	p.t.Helper()
	p.Do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at.X, at.Y), chromedp.MouseClickXY(at.X, at.Y))
}

// DoubleClick clicks twice on the pixel where an element's centre is at first. The
// interval lets the page redraw, so the second click hits whatever is there by then.
func (p *Page) DoubleClick(selector string, interval time.Duration) {
	p.t.Helper()
	at := p.scrollTo(selector)
	p.ClickAt(at)
	p.Do(chromedp.Sleep(interval), chromedp.MouseClickXY(at.X, at.Y, chromedp.ClickCount(2)))
}

// Tap scrolls to an element, waits until all of it is on the screen, and touches its
// centre. The viewport must be a phone's.
func (p *Page) Tap(selector string) {
	p.t.Helper()
	p.TapAt(p.scrollTo(selector))
}

// TapAt touches whatever is at a pixel.
func (p *Page) TapAt(at Pixel) {
	p.t.Helper()
	p.Do(chromedp.TapXY(at.X, at.Y))
}

// scrollTo scrolls only vertically, as the pages let a user do, and returns the element's centre.
func (p *Page) scrollTo(selector string) Pixel {
	p.t.Helper()
	p.Wait(fmt.Sprintf(`(e => {
		e?.scrollIntoView({block: "nearest"});
		for (let parent = e?.parentElement; parent; parent = parent.parentElement) parent.scrollLeft = 0;
		return !e?.disabled && !e?.ariaBusy && (%s)(e);
	})(document.querySelector(%q))`, isOnScreen, selector))
	return p.Eval[Pixel](fmt.Sprintf(
		"(r => ({x: r.x + r.width / 2, y: r.y + r.height / 2}))(document.querySelector(%q).getBoundingClientRect())", selector))
}

// Drag moves the mouse with its button down.
func (p *Page) Drag(from, to Pixel) {
	p.t.Helper()
	p.Do(chromedp.DragAndDropXY(from.X, from.Y, to.X, to.Y))
}

// Scroll turns the mouse wheel at a pixel. deltaY is in pixels, and positive scrolls down.
func (p *Page) Scroll(at Pixel, deltaY float64) {
	p.t.Helper()
	p.Do(chromedp.Func(func(ctx context.Context, t *chromedp.Target) error {
		_, err := cdp.Call(ctx, t, input.DispatchMouseEvent, input.DispatchMouseEventParams{
			Type: input.DispatchMouseEventTypeMouseWheel, X: at.X, Y: at.Y, DeltaY: deltaY,
			DeltaX: 0.01, // Chromium requires both deltas, and a zero would be omitted
		})
		return err
	}))
}
