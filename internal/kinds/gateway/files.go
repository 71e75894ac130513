package gateway

import (
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/trace"
)

// persists is true for the faults that only a status shows.
func persists(live, _ trace.Outcome) bool {
	return live.Reason == finding.RouteRejected || live.Reason == finding.GatewayNotProgrammed || live.Reason == finding.NoAddress
}

// outdated reports whether a status only repeats one of the route's live faults, which hid it until the files fixed them.
// The route's own status may repeat any fault. A Gateway's knows only of its certificates.
func outdated(withFiles trace.Outcome, liveFaults []trace.Outcome) bool {
	if !withFiles.FromStatus || !withFiles.Verdict.AtLeast(finding.Degraded) {
		return false
	}
	if slices.ContainsFunc(liveFaults, func(live trace.Outcome) bool { return live.FromStatus && live.ID == withFiles.ID }) {
		return false
	}
	return slices.ContainsFunc(liveFaults, func(live trace.Outcome) bool {
		about, aboutParent := live.Details.(parentDetails)
		if live.FromStatus || !live.Verdict.AtLeast(finding.Degraded) {
			return false
		}
		if aboutParent && about.parent != withFiles.Details.(parentDetails).parent {
			return false
		}
		return withFiles.Field == statusField || about.aboutCertificate
	})
}
