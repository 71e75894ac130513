package health

import (
	"time"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/trace"
)

const (
	// inconclusiveTimeout is how long a result is kept while probes fail on plumb's side.
	inconclusiveTimeout = 2 * time.Minute
	// startupTimeout is how long a backend may take to start before that is reported.
	startupTimeout = time.Minute
)

// accepts reports whether a status may replace the entry's result.
// nearOutage is set during and just after an outage of the API server.
func (t *tracker) accepts(e *entry, status *engine.Status, nearOutage bool, now time.Time) bool {
	if status.Pending || status.Behind {
		return false
	}
	if wasProbed(status) && !t.trustsProbes(e, status) {
		return false
	}
	if nearOutage {
		// The timeout starts when the outage is over.
		e.inconclusiveSince = time.Time{}
	}
	inconclusive := holdBack(&e.inconclusiveSince, e.isInconclusive(status, nearOutage), inconclusiveTimeout, now)
	starting := holdBack(&e.startingSince, e.isStarting(status), startupTimeout, now)
	return !inconclusive && !starting
}

// holdBack reports whether a condition is true, and has been for no longer than timeout. It keeps the start in since.
func holdBack(since *time.Time, condition bool, timeout time.Duration, now time.Time) bool {
	if !condition {
		*since = time.Time{}
		return false
	}
	if since.IsZero() {
		*since = now
	}
	return now.Sub(*since) <= timeout
}

// trustsProbes reports whether the status's probes are recent enough and, if they failed, were retried.
func (t *tracker) trustsProbes(e *entry, status *engine.Status) bool {
	switch {
	case status.ProbedAt.Before(t.leaderSince):
		return false
	case !status.Verdict.AtLeast(finding.Degraded):
		return true
	case status.Failing < controller.ProbeAttempts:
		return false
	}
	newFailure := !e.pending && !e.failing() && !status.Ignored
	return !newFailure || !status.ProbedAt.Before(t.warmUntil)
}

// isInconclusive reports whether the status's probes saw less than the earlier ones did.
// Such probes show neither a recovery nor that the reference is now Unverified.
func (e *entry) isInconclusive(status *engine.Status, nearOutage bool) bool {
	// After a restart, the earlier probes are those of the previous process, and their result is in the stored status.
	hasEarlierProbes := e.probed || (e.pending && wasThrottled(status))
	if !wasProbed(status) || !hasEarlierProbes {
		return false
	}
	if status.Verdict.AtLeast(finding.AtRisk) && status.Verdict.Compare(e.verdict) > 0 {
		// Whatever they missed, they did find something worse.
		return false
	}
	if nearOutage && hasSkippedProbe(status) {
		return true
	}
	if !hasClientError(status) {
		return false
	}
	looksRecovered := e.failing() && !status.Verdict.AtLeast(finding.Degraded)
	return !e.clientError || looksRecovered
}

// isStarting reports whether the status is a normal step on the way from no pods to ready endpoints.
func (e *entry) isStarting(status *engine.Status) bool {
	if status.Stop != trace.NoneReady {
		return false
	}
	// NoEndpoints is what shows between a pod becoming ready and its EndpointSlice following.
	awaitsSlice := status.Reason == finding.NoEndpoints
	if e.verdict == finding.Idle && e.reason == finding.ScaledToZero {
		return awaitsSlice || status.Reason == finding.PodsNotReady
	}
	return awaitsSlice && e.reason == finding.PodsNotReady
}
