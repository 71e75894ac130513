package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
)

const noAddressHint = "If the controller publishes no address, add --allow-no-address."

func lacksAddress(unmet plumb.Unmet) bool { return unmet.Result.Reason == finding.NoAddress }

// waitProgress shows what a wait is waiting for: in place on a terminal, and a line per change in a log.
type waitProgress struct {
	out    *os.File
	status *statusLines
	// logged holds the entries of the last progress, which a log does not repeat.
	logged map[string]bool
}

func newWaitProgress(out *os.File) *waitProgress {
	return &waitProgress{out: out, status: newStatusLines(out)}
}

func (w *waitProgress) show(progress plumb.Progress) {
	entries := []string{text.Printable(progress.Text)}
	for i, unmet := range progress.Unmet {
		if i > 0 && unmet.Awaited != progress.Unmet[i-1].Awaited {
			entries = append(entries, fmt.Sprintf("[%d/%d] waiting for %s", unmet.Step, plumb.Steps, unmet.Awaited))
		}
		entries = append(entries, w.entry(unmet, unmet.NeedsFix))
	}
	if slices.ContainsFunc(progress.Unmet, lacksAddress) {
		entries = append(entries, "  "+noAddressHint)
	}
	if width, _ := terminalSize(w.out); width > 0 {
		w.status.show(entries...)
		return
	}
	logged := make(map[string]bool, len(entries))
	for _, entry := range entries {
		if !w.logged[entry] && !logged[entry] {
			_, _ = fmt.Fprintln(w.out, entry)
		}
		logged[entry] = true
	}
	w.logged = logged
}

func (w *waitProgress) clear() { w.status.clear() }

// entry formats one unmet condition: `Ingress shop/web (shop.example.com/api): PodsNotReady: Service shop/api has no ready pod. …`
func (w *waitProgress) entry(unmet plumb.Unmet, withFix bool) string {
	result := &unmet.Result
	entry := "  "
	if result.Name != "" {
		entry += result.Referrer() + ": "
	}
	if result.Reason != "" {
		entry += string(result.Reason) + ": "
	}
	entry += result.Message
	if withFix && result.Fix != "" {
		entry += "\n    This will not heal by itself. " + strings.ReplaceAll(result.Fix, "\n", "\n      ")
	}
	return entry
}

// printUnmet prints why a wait failed, and each step that was still unmet.
func (w *waitProgress) printUnmet(ended *plumb.WaitError) {
	lines := []string{"plumb: " + text.Printable(ended.Err.Error())}
	heading := ""
	for _, unmet := range ended.Unmet {
		next := fmt.Sprintf("[%d/%d] still waiting for %s", unmet.Step, plumb.Steps, unmet.Awaited)
		if next != heading {
			heading = next
			lines = append(lines, heading)
		}
		lines = append(lines, w.entry(unmet, false))
	}
	if slices.ContainsFunc(ended.Unmet, lacksAddress) {
		lines = append(lines, noAddressHint)
	}
	_, _ = fmt.Fprintln(w.out, strings.Join(lines, "\n"))
}
