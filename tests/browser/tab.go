package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/weir-etl/weir/tests/skip"
)

// patience bounds each action, generously, since the machine may be busy.
const patience = 90 * time.Second

// tab is one person's window, with cookies of its own.
type tab struct {
	t   *testing.T
	ctx context.Context
	url string
	// checked counts the calls of check.
	checked int
}

func newTab(t *testing.T, url string) *tab {
	t.Helper()
	browser, err := chromium()
	if errors.Is(err, exec.ErrNotFound) {
		skip.Missing(t, "browser", "put chromium on PATH")
	} else if err != nil {
		t.Fatal(err)
	}
	var mutex sync.Mutex
	var complaints []string
	listen := func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		if complaint := complaintIn(event); complaint != "" {
			complaints = append(complaints, complaint)
		}
	}
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewBrowserContext(), chromedp.WithListener(listen))
	t.Cleanup(func() {
		closeTab()
		mutex.Lock()
		defer mutex.Unlock()
		for _, complaint := range complaints {
			t.Errorf("the browser's console has: %s", complaint)
		}
	})
	// The tab lives as long as the context of its first action.
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(wide.width, wide.height)); err != nil {
		t.Fatal(err)
	}
	return &tab{t: t, ctx: ctx, url: url}
}

// sibling opens another tab with the same cookies.
func (b *tab) sibling() *tab {
	b.t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx)
	b.t.Cleanup(closeTab)
	if err := chromedp.Do(ctx); err != nil {
		b.t.Fatal(err)
	}
	return &tab{t: b.t, ctx: ctx, url: b.url}
}

func complaintIn(event any) string {
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		details, _ := json.Marshal(event.ExceptionDetails)
		return string(details)
	case *log.EventEntryAdded:
		// A page that refuses has a status that says so.
		refusal := strings.Contains(event.Entry.Text, "status of 4") && !strings.Contains(event.Entry.URL, "/assets/")
		if event.Entry.Level == "error" && !refusal {
			return event.Entry.Text + " " + event.Entry.URL
		}
	}
	return ""
}

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// withTexts makes each %s in a script one of texts, as a string.
func withTexts(script string, texts ...string) string {
	for _, text := range texts {
		quoted, _ := json.Marshal(text)
		before, after, _ := strings.Cut(script, "%s")
		script = before + strings.ReplaceAll(string(quoted), "%", `\u0025`) + after
	}
	return script
}

// evaluate runs JavaScript.
func evaluate[T any](b *tab, script string, texts ...string) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](withTexts(script, texts...), chromedp.EvalAwaitPromise))
}

// open goes to a path, or a whole address.
func (b *tab) open(address string) {
	b.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = b.url + address
	}
	run(b, chromedp.Navigate(address))
}

// loading does something that leads to another page, and waits for that.
func (b *tab) loading(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.RunResponse(ctx, action)
		return err
	}))
}

// clicking clicks the element that a script finds with a text. A part of the page that refreshes itself could be
// replaced under the pointer, so there the script clicks as it finds.
func (b *tab) clicking(find, text string) chromedp.Action[chromedp.Void] {
	b.t.Helper()
	find = withTexts(find, text)
	switch evaluate[string](b, `{
		document.querySelector("[data-pressed]")?.removeAttribute("data-pressed");
		const control = `+find+`;
		control?.setAttribute("data-pressed", "");
		!control ? "missing" : control.closest("[data-refresh]") ? "live" : "still" }`) {
	case "missing":
		b.t.Fatalf("there is no %q to click in:\n%s", text, b.text("body"))
	case "live":
		return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
			_, err := chromedp.Run(ctx,
				chromedp.Evaluate[bool](find+`.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true}))`))
			return err
		})
	}
	return chromedp.Click(chromedp.CSS("[data-pressed]"))
}

const (
	bySelector = `document.querySelector(%s)`
	byLabel    = `[...document.querySelectorAll("a, ` +
		`button")].find((e) => e.checkVisibility() && e.textContent.trim().startsWith(%s))`
)

// press clicks the first visible button or link whose text starts with label, and waits for the next page.
func (b *tab) press(label string) {
	b.t.Helper()
	b.loading(b.clicking(byLabel, label))
}

// follow clicks what a selector finds, and waits for the next page.
func (b *tab) follow(selector string) {
	b.t.Helper()
	b.loading(b.clicking(bySelector, selector))
}

// click clicks something that does not lead to another page.
func (b *tab) click(selector string) {
	b.t.Helper()
	run(b, b.clicking(bySelector, selector))
}

// fill sets the value of a field, or picks one in a select.
func (b *tab) fill(selector, value string) {
	b.t.Helper()
	evaluate[bool](b, `{
		const field = document.querySelector(%s);
		field.value = %s;
		["input", "change"].every((kind) => field.dispatchEvent(new Event(kind, {bubbles: true}))) }`, selector, value)
}

func (b *tab) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b,
		`[...document.querySelectorAll(%s)].map((e) => e.innerText ?? e.textContent).join("\n")`, selector)
}

// sees fails unless the page shows each text.
func (b *tab) sees(texts ...string) {
	b.t.Helper()
	page := b.text("body")
	for _, text := range texts {
		if !strings.Contains(page, text) {
			b.t.Fatalf("%s does not show %q:\n%s", run(b, chromedp.Location()), text, page)
		}
	}
}

// awaits reloads the page until it shows a text.
func (b *tab) awaits(text string) {
	b.t.Helper()
	for end := time.Now().Add(patience); time.Now().Before(end) && !strings.Contains(b.text("body"), text); {
		time.Sleep(200 * time.Millisecond)
		run(b, chromedp.Reload())
	}
	b.sees(text)
}

func (b *tab) complain(format string, args ...any) {
	b.t.Helper()
	b.t.Errorf("%s: %s", run(b, chromedp.Location()), fmt.Sprintf(format, args...))
}
