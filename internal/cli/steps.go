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

// steps shows what a wait is waiting for: in place on a terminal, and a line per change in a log.
type steps struct {
	out     *os.File
	live    *statusLines
	cluster *clusterFlags
	// logged holds the entries of the last progress, which a log does not repeat.
	logged map[string]bool
}

func newSteps(out *os.File, cluster *clusterFlags) *steps {
	return &steps{out: out, live: newStatusLines(out), cluster: cluster}
}

func (s *steps) show(progress plumb.Progress) {
	entries := []string{text.Printable(progress.Text)}
	for i, unmet := range progress.Unmet {
		if i > 0 && unmet.Awaited != progress.Unmet[i-1].Awaited {
			entries = append(entries, fmt.Sprintf("[%d/%d] waiting for %s", unmet.Step, plumb.Steps, unmet.Awaited))
		}
		entries = append(entries, s.entry(unmet, unmet.NeedsFix))
	}
	if slices.ContainsFunc(progress.Unmet, lacksAddress) {
		entries = append(entries, "  "+noAddressHint)
	}
	if width, _ := terminalSize(s.out); width > 0 {
		s.live.show(entries...)
		return
	}
	logged := make(map[string]bool, len(entries))
	for _, entry := range entries {
		if !s.logged[entry] && !logged[entry] {
			_, _ = fmt.Fprintln(s.out, entry)
		}
		logged[entry] = true
	}
	s.logged = logged
}

func (s *steps) clear() { s.live.clear() }

// entry is `Ingress shop/web (shop.example.com/api): PodsNotReady: Service shop/api has no ready pod. …`
func (s *steps) entry(unmet plumb.Unmet, withFix bool) string {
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
		entry += "\n    This will not heal by itself. " + strings.ReplaceAll(s.cluster.rewriteCommands()(result.Fix), "\n", "\n      ")
	}
	return entry
}

// unmet ends a wait that failed with each step that was left, and why.
func (s *steps) unmet(ended *plumb.WaitError) {
	lines := []string{"plumb: " + text.Printable(ended.Err.Error())}
	heading := ""
	for _, unmet := range ended.Unmet {
		if next := fmt.Sprintf("[%d/%d] still waiting for %s", unmet.Step, plumb.Steps, unmet.Awaited); next != heading {
			heading, lines = next, append(lines, next)
		}
		lines = append(lines, s.entry(unmet, false))
	}
	if slices.ContainsFunc(ended.Unmet, lacksAddress) {
		lines = append(lines, noAddressHint)
	}
	_, _ = fmt.Fprintln(s.out, strings.Join(lines, "\n"))
}
