package report

import (
	"cmp"
	"slices"

	"github.com/kubeplumb/plumb/finding"
)

// cause is a group of results that share a verdict, a reason and a message.
type cause []*finding.Result

// groupByCause groups the results that are not Healthy, most important first.
func groupByCause(results []finding.Result) []cause {
	type key struct {
		verdict   finding.Verdict
		reason    finding.Reason
		message   string
		ignored   bool
		ignoredBy finding.IgnoreSource
		change    finding.Change
		context   string
	}
	var grouped []cause
	index := map[key]int{}
	for i := range results {
		r := &results[i]
		if r.Verdict == finding.Healthy && r.Change != finding.Fixed {
			continue
		}
		k := key{r.Verdict, r.Reason, r.Message, r.Ignored, r.IgnoredBy, r.Change, r.Context}
		if _, seen := index[k]; !seen {
			index[k] = len(grouped)
			grouped = append(grouped, nil)
		}
		grouped[index[k]] = append(grouped[index[k]], r)
	}
	slices.SortStableFunc(grouped, compareCauses)
	return grouped
}

// compareCauses puts causes that can fail a run first. It then orders by worst verdict, cluster scope and number of results.
func compareCauses(a, b cause) int {
	return cmp.Or(
		trueFirst(a[0].Fails(finding.Idle), b[0].Fails(finding.Idle)),
		b[0].Verdict.Compare(a[0].Verdict),
		trueFirst(a[0].Namespace == "", b[0].Namespace == ""),
		len(b)-len(a),
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// distinct returns the different non-empty values of one field, in order.
func (c cause) distinct(field func(*finding.Result) string) []string {
	var values []string
	seen := map[string]bool{"": true}
	for _, r := range c {
		if value := field(r); !seen[value] {
			seen[value] = true
			values = append(values, value)
		}
	}
	return values
}
