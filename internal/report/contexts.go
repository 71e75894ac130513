package report

import (
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/finding"
)

// contexts prints a line of totals for each context. The results must be sorted by context.
func (p *page) contexts(results []finding.Result) {
	for len(results) > 0 && results[0].Context != "" {
		name := results[0].Context
		end := slices.IndexFunc(results, func(r finding.Result) bool { return r.Context != name })
		if end < 0 {
			end = len(results)
		}
		worst, counts := countVerdicts(finding.NewReport(results[:end], nil).Summary)
		if results[0].Kind == finding.ClusterKind {
			counts = []string{"not checked"}
		}
		p.line("  ", p.Verdict(worst, name+":"), " ", strings.Join(counts, ", "))
		results = results[end:]
	}
}
