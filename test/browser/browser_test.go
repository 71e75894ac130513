//go:build browser

// Package browser drives the page of -o html in Chromium. Run it with make test-browser.
package browser

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/report"
)

var browser context.Context

func TestMain(m *testing.M) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		log.Fatal("these tests need chromium on PATH: ", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	defer stop()
	var closeBrowser context.CancelFunc
	browser, closeBrowser = chromedp.NewContext(allocator)
	defer closeBrowser()
	if err := chromedp.Do(browser, chromedp.Navigate("about:blank")); err != nil {
		log.Panic(err)
	}
	m.Run()
}

// tab is a report's page, opened from a file as its users do.
type tab struct {
	*testing.T
	ctx context.Context
}

// open fails the test if the page ever asks for anything but itself, or throws.
func open(t *testing.T, shown *finding.Report) tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	t.Cleanup(cancel)
	p := tab{t, ctx}

	var page bytes.Buffer
	path := filepath.Join(t.TempDir(), "report.html")
	p.must(report.HTML(&page, shown))
	p.must(os.WriteFile(path, page.Bytes(), 0o600))

	var mu sync.Mutex
	var seen []string
	p.must(chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			if event.Request.URL != "data:," {
				seen = append(seen, event.Request.URL)
			}
		case *runtime.EventExceptionThrown:
			seen = append(seen, fmt.Sprintf("%+v", event.ExceptionDetails.Exception))
		}
	}))
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		if len(seen) != 1 || seen[0] != "file://"+path {
			t.Errorf("want one request, for the page, and no exception; got %q", seen)
		}
	})
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	p.must(err)
	p.do(chromedp.EmulateViewport(1100, 800), chromedp.Navigate("file://"+path))
	return p
}

func (p tab) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	p.must(chromedp.Do(p.ctx, steps...))
}

func (p tab) value(expression string) string {
	p.Helper()
	got, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	p.must(err)
	return got
}

func (p tab) expect(expression, want string) {
	p.Helper()
	if got := p.value(expression); got != want {
		p.Errorf("%s is %q, want %q", expression, got, want)
	}
}

func texts(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent).join('|')", selector)
}

func count(selector string) string {
	return fmt.Sprintf("document.querySelectorAll(%q).length", selector)
}

// tabTo presses Tab until the focus is on a control with these words.
func (p tab) tabTo(words string) {
	p.Helper()
	for range 30 {
		p.do(chromedp.KeyEvent(kb.Tab))
		if strings.Contains(p.value("document.activeElement === document.body ? '' : document.activeElement.textContent"), words) {
			return
		}
	}
	p.Fatalf("Tab never reaches %q", words)
}

// pressSlash sends the key and its character as one event, as a keyboard does, so that the page can keep it from being typed.
func (p tab) pressSlash() {
	p.Helper()
	_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
	p.must(err)
}

func TestMapMarksTheFailingHop(t *testing.T) {
	p := open(t, mixedReport())
	p.expect(texts("#headline"), "1 Broken, 2 Degraded")
	p.expect(texts("h2 .mark"), "✗ Broken: ServiceNotFound|! Degraded: CertificateUntrusted|✓ Healthy")
	p.expect(texts(".hops .failed"), "✗ Service|✗ TLS")
	p.expect(texts(".node.failed strong"), "kube-system/metrics-server:443|✗ guard-1")
	p.expect(texts("article:nth-child(2) .node strong"), "guard|guard|policy/guard:443|✗ guard-1|✓ guard-0")

	open(t, finding.NewReport(nil, nil)).expect(texts("#headline"), "No reference to show")
}

func TestKeyboardAlone(t *testing.T) {
	p := open(t, mixedReport())
	p.tabTo("2 Degraded")
	p.do(chromedp.KeyEvent(kb.Enter))
	p.expect(texts("h2 .mark"), "! Degraded: CertificateUntrusted")
	p.tabTo("All kinds")
	p.do(chromedp.KeyEvent("M"))
	p.expect(texts("#count"), "1 of 4 references, worst first")

	p.tabTo("Copy")
	// The button says for only a moment that it has copied.
	p.value("new MutationObserver(() => { window.copied = true }).observe(document.activeElement, {childList: true, characterData: true, subtree: true})")
	p.do(chromedp.KeyEvent(kb.Enter))
	for p.value("window.copied") != "true" {
		time.Sleep(10 * time.Millisecond)
	}
	p.tabTo("Every hop")
	p.do(chromedp.KeyEvent(kb.Enter), chromedp.WaitVisible(chromedp.CSS("details li.failed")))
	p.expect(texts("details li.failed"), "✗ guard-1: TLS signed by a stranger")

	// The search box shows what the clipboard holds.
	p.pressSlash()
	p.do(chromedp.KeyEvent("v", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	p.expect("document.getElementById('search').value", restart)
	p.do(chromedp.KeyEvent(" absent"))
	p.expect(count("article"), "0")
}

// contrast is the least ratio, as WCAG defines it, between any text on the page and what is behind it.
const contrast = `(() => {
	const light = (colour) => colour.match(/[\d.]+/g).slice(0, 3).map((c) => c / 255).map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
		.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const behind = (e) => getComputedStyle(e).backgroundColor.startsWith("rgba") ? behind(e.parentElement) : getComputedStyle(e).backgroundColor;
	return Math.min(...[...document.querySelectorAll("header *, main *")].map((e) => light(getComputedStyle(e).color) / light(behind(e))).map((r) => Math.max(r, 1 / r)));
})()`

func TestLightAndDark(t *testing.T) {
	p := open(t, mixedReport())
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		p.must(err)
		backgrounds[p.value("getComputedStyle(document.body).backgroundColor")] = true
		p.expect(contrast+" >= 4.5", "true")
		if dir := os.Getenv("SCREENSHOTS"); dir != "" {
			picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
			p.must(err)
			p.must(os.WriteFile(filepath.Join(dir, scheme+".png"), picture, 0o600))
		}
	}
	if len(backgrounds) != 2 {
		t.Errorf("both schemes have the background %v", backgrounds)
	}
	p.do(chromedp.EmulateViewport(380, 800))
	p.expect("document.documentElement.scrollWidth <= innerWidth", "true")
}

func TestHostileTextStaysText(t *testing.T) {
	words := `</script><script>window.ran=1</script><!--<script><img src="planted.png" onerror="window.ran=1">"'{{script}}{{report}}${window.ran=1}` + "\u2028" + strings.Repeat("w", 400)
	p := open(t, hostileReport(words))
	p.do(chromedp.Click(chromedp.CSS("summary")), chromedp.WaitVisible(chromedp.CSS("details li")))
	p.expect("window.ran", "undefined")
	p.expect(count("img, a, body script"), "2")
	p.expect(texts("article:first-child > p"), words)
	p.expect(texts("code"), words)
	p.expect("document.documentElement.scrollWidth <= innerWidth", "true")
}

func TestFiveThousandApps(t *testing.T) {
	results := mixedReport().Results
	for i := range 5000 {
		results = append(results, healthyApp(fmt.Sprintf("team-%d", i%1000), fmt.Sprintf("app-%04d", i)))
	}
	p := open(t, finding.NewReport(results, nil))
	t.Log("loaded in", p.value("Math.round(performance.getEntriesByType('navigation')[0].domComplete)"), "ms")
	// What keeps it quick is that it makes only a few cards.
	p.expect(count("article"), "40")
	p.do(chromedp.Click(chromedp.CSS("#more")))
	p.expect(count("article"), "80")
	t.Log("filtered and laid out in", p.value(`(() => {
		const start = performance.now();
		document.getElementById("search").dispatchEvent(new Event("input"));
		return document.body.offsetHeight && Math.round(performance.now() - start);
	})()`), "ms")
	p.pressSlash()
	p.do(chromedp.KeyEvent("APP-4999-2"))
	p.expect(texts("article .column:first-child strong"), "team-999/app-4999")
}
