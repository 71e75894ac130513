package trace

import (
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/finding"
)

const (
	routeStatusField   = "status.parents"
	certificateSubject = "TLS on "
)

// Echoes reports whether a controller's word on a route only repeats one of the route's earlier faults, which hid it.
// The route's own status may repeat any. A Gateway's knows only of its certificates.
func (o Outcome) Echoes(earlier []Outcome) bool {
	if !o.reported || !o.Verdict.AtLeast(finding.Degraded) || slices.ContainsFunc(earlier, func(old Outcome) bool { return old.reported && old.Message == o.Message }) {
		return false
	}
	return slices.ContainsFunc(earlier, func(old Outcome) bool {
		return !old.reported && old.Verdict.AtLeast(finding.Degraded) && (old.parent == nil || *old.parent == *o.parent) &&
			(o.Field == routeStatusField || old.parent != nil && strings.HasPrefix(old.Subject, certificateSubject))
	})
}
