// Package browsertest drives pages in a real Chromium, for tests.
//
//	page := browsertest.Start(t).Open(url)
//	page.Click("#join")
//	page.WaitText("#status", "online")
package browsertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// stepTimeout limits each step, and is long enough for a heavily loaded machine.
const stepTimeout = 90 * time.Second

// A Browser is a headless Chromium that belongs to one test.
type Browser struct {
	t       testing.TB
	ctx     context.Context
	options []chromedp.ExecAllocatorOption
	kill    context.CancelFunc
}

// Start runs Chromium until the test ends. If none is on the PATH it skips the test, or fails
// it if THRONG_NEED_BROWSER is set.
func Start(t testing.TB) *Browser {
	t.Helper()
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	found := slices.IndexFunc(names, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if found < 0 && os.Getenv("THRONG_NEED_BROWSER") == "" {
		t.Skip("chromium is not on the PATH")
	}
	// chromedp adds --no-sandbox itself, and only for root.
	b := &Browser{t: t, options: append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(names[max(found, 0)]), chromedp.DisableGPU, chromedp.WSURLReadTimeout(stepTimeout),
		chromedp.UserDataDir(t.TempDir()),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))}
	b.launch()
	t.Cleanup(b.quit)
	return b
}

// Restart quits the browser as a user does, and starts it again on the same profile.
// All its pages are closed. Those from OpenTab find their localStorage again.
func (b *Browser) Restart() {
	b.t.Helper()
	b.quit()
	b.launch()
}

func (b *Browser) launch() {
	b.t.Helper()
	allocator, kill := chromedp.NewExecAllocator(context.Background(), b.options...)
	ctx, cancel := chromedp.NewContext(allocator)
	b.ctx, b.kill = ctx, func() { cancel(); kill() }
	if err := chromedp.Do(ctx); err != nil {
		b.kill()
		b.t.Fatalf("cannot start Chromium: %v", err)
	}
}

// quit asks Chromium to exit before it kills it, so that the profile is flushed and no
// child process still writes there.
func (b *Browser) quit() {
	ctx, cancel := context.WithTimeout(b.ctx, stepTimeout)
	defer cancel()
	if err := chromedp.Cancel(ctx); err != nil {
		b.t.Logf("Chromium did not exit cleanly: %v", err)
	}
	b.kill()
}

// A Page is a window. Its methods fail the test if they cannot do their work.
type Page struct {
	t     testing.TB
	ctx   context.Context
	close func()

	mutex  sync.Mutex
	errors []string
}

// Open loads a page in a window of 1280×800 that shares no storage with the others.
// An uncaught exception there fails the test.
func (b *Browser) Open(url string) *Page {
	b.t.Helper()
	return b.open(url, chromedp.WithNewBrowserContext())
}

// OpenTab is like Open, but all such pages share the browser's profile, as a user's tabs do.
func (b *Browser) OpenTab(url string) *Page {
	b.t.Helper()
	return b.open(url)
}

func (b *Browser) open(url string, options ...chromedp.ContextOption) *Page {
	b.t.Helper()
	// A page in a window of its own is never hidden, so it gets animation frames.
	ctx, closePage := chromedp.NewContext(b.ctx, append(options, chromedp.WithNewWindow(true))...)
	p := &Page{t: b.t, ctx: ctx}
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			p.recordMessage(message)
		}
	})
	p.close = sync.OnceFunc(func() { closePage(); listening.Wait() })
	b.t.Cleanup(p.close)
	p.SetViewport(Desktop)
	p.Do(chromedp.Navigate(url))
	return p
}

// Close closes the page before the test ends.
func (p *Page) Close() { p.close() }

// Reload loads the page again.
func (p *Page) Reload() {
	p.t.Helper()
	p.Do(chromedp.Reload())
}

func (p *Page) recordMessage(message chromedp.ConsoleMessage) {
	if message.IsException() {
		p.t.Errorf("the page threw: %v", message)
	} else if message.Type == chromedp.ConsoleError {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.errors = append(p.errors, message.Text)
	}
}

// Errors returns the errors in the console so far, such as failed requests and what
// the Content-Security-Policy has blocked.
func (p *Page) Errors() []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Clone(p.errors)
}

// Run runs an action, and returns its result.
func (p *Page) Run[T any](action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, stepTimeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		p.t.Fatalf("%v\nconsole: %s", err, strings.Join(p.Errors(), "\n"))
	}
	return result
}

// Do runs actions that have no result.
func (p *Page) Do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	p.Run(chromedp.Steps(steps...))
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives.
func (p *Page) Eval[T any](expression string) T {
	p.t.Helper()
	return p.Run(chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Wait waits until a JavaScript expression is truthy.
func (p *Page) Wait(expression string) {
	p.t.Helper()
	for deadline := time.Now().Add(stepTimeout); !p.Eval[bool]("!!(" + expression + ")"); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("gave up waiting for %s\nconsole: %s\npage: %s",
				expression, strings.Join(p.Errors(), "\n"), p.Eval[string]("document.body.innerText"))
		}
	}
}

// WaitText waits until an element that matches the CSS selector contains text.
func (p *Page) WaitText(selector, text string) {
	p.t.Helper()
	p.Wait(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", selector, text))
}

// Click waits until an element is visible and no action blocks it, and clicks it with the mouse.
func (p *Page) Click(selector string) {
	p.t.Helper()
	p.Wait(fmt.Sprintf(`!document.querySelector(".pointer-block") && !document.querySelector(%q)?.ariaBusy`, selector))
	p.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Type waits until an element is visible, and types into it. "\n" is the Enter key.
func (p *Page) Type(selector, text string) {
	p.t.Helper()
	p.Do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// HoldKey presses the key with a KeyboardEvent.code such as "KeyD", and does not release it.
func (p *Page) HoldKey(code string) {
	p.t.Helper()
	p.Do(chromedp.Func(func(ctx context.Context, t *chromedp.Target) error {
		_, err := cdp.Call(ctx, t, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "rawKeyDown", Code: code})
		return err
	}))
}
