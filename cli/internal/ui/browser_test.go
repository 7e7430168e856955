package ui

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"fairlead.dev/internal/testing/testenv"
)

// browser is one tab of a headless Chromium.
type browser struct {
	t   testing.TB
	tab context.Context
}

func openBrowser(t testing.TB) *browser {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("%v: install Chromium, or set CHROMIUM to the path of it or of Chrome", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-gpu", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	process, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	tab, closeTab := chromedp.NewContext(process)
	t.Cleanup(closeTab)
	b := &browser{t: t, tab: tab}
	b.do(chromedp.EmulateViewport(1280, 960))
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.tab, steps...))
}

// press types as a keyboard does. chromedp.KeyEvent would enter a character even where the page has taken its key.
func (b *browser) press(keys string) {
	b.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := *events[0], *events[len(events)-1]
		down.Text = string(key)
		for _, event := range []input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(b.tab, input.DispatchKeyEvent, event)
			check(b.t, err)
		}
	}
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.see(selector, "")
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) evaluate(script string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.tab, chromedp.Evaluate[string](script))
	check(b.t, err)
	return result
}

// see waits until the first element that matches selector holds text.
func (b *browser) see(selector, text string) {
	b.t.Helper()
	const absent = "<absent>"
	testenv.Eventually(b.t, func() error {
		got := b.evaluate(fmt.Sprintf("document.querySelector(%q)?.textContent ?? %q", selector, absent))
		if got == absent || !strings.Contains(got, text) {
			return fmt.Errorf("%s holds %q, not %q, on this page:\n%s", selector, got, text, b.evaluate("document.body.innerText"))
		}
		return nil
	})
}

// screenshot saves a picture in the folder that SCREENSHOTS names, if it is set.
func (b *browser) screenshot(name string) {
	b.t.Helper()
	if folder := os.Getenv("SCREENSHOTS"); folder != "" {
		picture, err := chromedp.Run(b.tab, chromedp.CaptureScreenshot())
		check(b.t, err)
		check(b.t, os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600))
	}
}
