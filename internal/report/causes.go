package report

import "github.com/kubeplumb/plumb/finding"

// Causes groups the results that are not Healthy as the text report does, and in its order.
func Causes(results []finding.Result) (groups [][]*finding.Result) {
	for _, c := range groupByCause(results) {
		groups = append(groups, c)
	}
	return groups
}
