package report

import (
	"cmp"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
)

// origin says which clusters a report is about, and when it was made. It is empty for files alone.
func origin(report *finding.Report) string {
	if len(report.Clusters) == 0 {
		return ""
	}
	var names []string
	for _, cluster := range report.Clusters {
		names = append(names, cmp.Or(cluster.Context, cluster.Server))
	}
	return "checked " + text.And(names) + " at " + report.Time.Format("2006-01-02 15:04 MST")
}

// ignoredBy names what made a result ignored.
func ignoredBy(r *finding.Result) string {
	switch r.IgnoredBy {
	case finding.BySettings:
		return "settings"
	case finding.ByNamespace:
		return "its namespace's annotation"
	}
	return "annotation"
}
