//go:build services

package console_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/reprise-kafka/reprise/pkg/console"
)

// browser is a tab in a Chromium of its own, which is found on the PATH.
type browser struct {
	*testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 800))

	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Source == "security" || strings.Contains(m.Text, "Content Security Policy") {
				t.Errorf("the browser says: %s", m)
			}
		}
	}()
	t.Cleanup(func() { cancel(); <-done })
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// press clicks the link or button that has this text, and waits for the next page.
func (b browser) press(text string) {
	b.Helper()
	if _, err := chromedp.RunResponse(b.ctx, chromedp.Click(fmt.Sprintf("//main//*[self::a or self::button][contains(., %q)]", text))); err != nil {
		b.Fatal(text, err)
	}
}

func (b browser) eval(expression string) string {
	b.Helper()
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")")))
}

func (b browser) sees(text string) {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if visible := b.eval("document.body.innerText"); strings.Contains(visible, text) {
			return
		} else if time.Now().After(deadline) {
			b.Fatalf("the page lacks %q:\n%s", text, visible)
		}
	}
}

func TestBrowserWithoutJavaScriptFiltersSelectsAndReplays(t *testing.T) {
	f := newFixture(t)
	f.fill(3)
	f.bury(f.letter("declined", "card declined"))
	b := newBrowser(t)
	must(chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))

	b.do(chromedp.Navigate(f.URL))
	b.sees("Refresh")
	b.press("Browse messages")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=error]"), "timed"))
	b.press("Filter")
	b.sees("3 messages")
	b.do(chromedp.Click(chromedp.CSS("[name=at][value$=':0:1']")))
	b.press("Replay selected")
	b.do(chromedp.Click(chromedp.CSS("summary")), chromedp.SetValue(chromedp.CSS("textarea"), "{\n  \"mended\": \"é\"\n}"))
	b.press("Replay 1 dead letter")
	if sent := f.Await(f.route.TierAfter(1).Topic, 1); len(sent) != 1 || string(sent[0].Key) != "order-1" || string(sent[0].Value) != "{\n  \"mended\": \"é\"\n}" {
		t.Errorf("sent %v", sent)
	}
}

func TestBrowserKeepsPagesLive(t *testing.T) {
	f := newFixture(t, func(c *console.Config) { c.Authenticate, c.Prefix = console.Password("s3cret"), "/ops" })
	f.Client().Transport = signedIn{f.Client().Transport}
	b := newBrowser(t)
	home := strings.Replace(f.URL, "//", "//bo:s3cret@", 1) + "/ops/"
	b.do(chromedp.Navigate(home), chromedp.Focus(chromedp.CSS(".stage[href]")))
	f.fill(6)
	b.sees("6 open")
	if focused := b.eval("document.activeElement.innerText"); !strings.Contains(focused, "Retry after 1h") || strings.Contains(focused, "Main") {
		t.Errorf("the refresh moved the focus to %q", focused)
	}

	b.do(chromedp.Navigate(f.URL+f.list), chromedp.Click(chromedp.CSS("#pick-all")))
	b.press("Replay selected")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=rate]"), "2"))
	b.press("Replay 6 dead letters")
	b.sees("Replayed 6 dead letters")
	f.get(f.list).says(http.StatusOK, "No open dead letters")

	b.press("All routes")
	b.eval("document.getElementById('pause').click()")
	b.sees("Resume")
	b.eval("document.getElementById('pause').click()")
	f.Close()
	b.sees("The console is not answering")
}
