package browser

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/weir-etl/weir/tests/scenarios"
	"github.com/weir-etl/weir/tests/skip"
)

// look is one way of showing a page.
type look struct {
	name, scheme  string
	width, height int64
}

var (
	wide  = look{"wide-light", "light", 1366, 768}
	phone = look{"narrow-dark", "dark", 390, 760}
)

func (b *tab) adopt(l look) {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(l.width, l.height))
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: l.scheme}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		b.t.Fatal(err)
	}
}

var axeScript = sync.OnceValues(func() ([]byte, error) {
	return os.ReadFile(filepath.Join(scenarios.Root(), ".ci", "node_modules", "axe-core", "axe.min.js"))
})

// check fails on a serious finding of axe-core, or if the page is wider than the screen. name is for the pictures.
// axe-core is slow, so a tab's pages take turns at its two looks.
func (b *tab) check(name string) {
	b.t.Helper()
	b.checked++
	b.checkAs(name, []look{phone, wide}[b.checked%2])
}

// checkAs runs axe-core in each of the looks.
func (b *tab) checkAs(name string, looks ...look) {
	b.t.Helper()
	axe, err := axeScript()
	if err != nil {
		skip.Missing(b.t, "browser", "run make test with npm on PATH, which installs axe-core")
	}
	evaluate[bool](b, string(axe)+"; true")
	for _, l := range []look{phone, wide} {
		b.adopt(l)
		if evaluate[bool](b, `document.documentElement.scrollWidth > innerWidth`) {
			b.complain("%s: the page is wider than the screen", l.name)
		}
		if !slices.Contains(looks, l) {
			continue
		}
		for _, finding := range evaluate[[]string](b, seriousFindings) {
			b.complain("%s: %s", l.name, finding)
		}
	}
	if folder := os.Getenv("WEIR_SCREENSHOTS"); folder != "" {
		for _, l := range []look{
			phone, {"narrow-light", "light", phone.width, phone.height}, {
				"wide-dark", "dark", wide.width, wide.height,
			}, wide,
		} {
			b.adopt(l)
			b.save(filepath.Join(folder, name+"-"+l.name+".png"), chromedp.FullScreenshot(100))
		}
	}
}

const seriousFindings = `axe.run({resultTypes: ["violations"], preload: false}).then((found) => found.violations
	.filter((v) => v.impact === "serious" || v.impact === "critical")
	.map((v) => v.id + ": " + v.nodes.slice(0, 3).map((n) => n.html + " " + n.failureSummary).join("\n")))`

// illustrate saves what is on the screen for the manual, if make pictures asks.
func (b *tab) illustrate(name string) {
	b.t.Helper()
	if folder := os.Getenv("WEIR_PICTURES"); folder != "" {
		// The pointer would light up whatever it rests on.
		run(b, chromedp.MouseEvent("mouseMoved", 0, 0))
		b.save(filepath.Join(folder, name+".png"), chromedp.CaptureScreenshot())
	}
}

func (b *tab) save(file string, picture chromedp.Action[[]byte]) {
	b.t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777),
		os.WriteFile(file, run(b, picture), 0o666)); err != nil {
		b.t.Fatal(err)
	}
}
