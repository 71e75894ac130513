package apicall

import (
	"cmp"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// observations are the probes of each replica of a backend, and the API server's own calls to it.
type observations struct {
	replicas []probedReplica
	calls    realCalls
}

// result returns a result with the finding, and with the evidence that the observations give.
// In a wait, calls that it must not pass on replace a finding under which requests still work.
func (o observations) result(f *trace.Finding) trace.Result {
	result := trace.Result{Finding: trace.Worse(o.calls.awaited, f), Details: o}
	result.Skipped.RealCall = o.calls.skipped
	switch {
	case o.calls.conclusive:
		result.Evidence = finding.EndToEnd
	case o.allVerified() || slices.ContainsFunc(o.replicas, probedReplica.hasProbeFinding):
		result.Evidence = finding.Probe
	}
	return result
}

func (o observations) allVerified() bool {
	return len(o.replicas) > 0 && !slices.ContainsFunc(o.replicas, func(r probedReplica) bool { return !r.verified })
}

// callsFail ignores a single failure among calls that pass, if every replica was verified.
func (o observations) callsFail() bool {
	blip := o.calls.Failures == 1 && o.calls.Passes > 1 && o.allVerified() && !o.calls.Split
	return o.calls.Failures > 0 && !blip
}

// combine weighs the probes against the real calls.
// The unverified finding, which may be nil, is one that only a real call can rule out, such as that of a headless Service.
func (c call) combine(seen observations, unverified *trace.Finding) trace.Result {
	failed := withVerdict(seen.replicas, finding.Broken)
	if anyFailure := len(failed) > 0 || seen.calls.Failures > 0; anyFailure && c.backend != nil {
		// A replica that has left since is a rollout, not a fault.
		c.State.ReadAgain(state.EndpointSlices, c.ref.Service)
	}
	// These run whatever the verdict: they record the reads and probes that they need, and a monitor collects those in one pass.
	terminating, clusterIP := c.checkTerminatingPods(), c.checkClusterIP(seen.replicas)

	var f *trace.Finding
	var evidence finding.Evidence
	allFailed := len(failed) > 0 && len(failed) == len(seen.replicas)
	switch {
	case seen.callsFail() && !c.replicasExplainCalls(failed, seen):
		f = c.callFailed(seen)
	case allFailed && seen.calls.Passes > 0 && !failsDelegatedAuthorization(answer(failed[0].seen)):
		// Degraded or AtRisk, since the call may have used an old connection.
		f = c.callPassesDespite(failed, seen.calls)
	case allFailed:
		f = c.summarize(failed, len(seen.replicas))
	case len(failed) > 0:
		f = c.summarize(failed, len(seen.replicas))
		if seen.calls.conclusive {
			// Which replica the real call met is chance. It is the probes that show the share.
			evidence = finding.Probe
		}
	case clusterIP != nil:
		f = clusterIP
	default:
		f, evidence = c.checkFailOpenMetrics(c.combineWithoutFailure(seen, unverified), seen)
	}
	result := seen.result(trace.Worse(f, terminating))
	result.Evidence = cmp.Or(evidence, result.Evidence)
	result.Skipped.Replica = c.skippedProbe(seen.replicas)
	return result
}

// summarize turns findings about some replicas into one about the reference, with a fix.
func (c call) summarize(some []probedReplica, total int) *trace.Finding {
	if first := some[0]; first.seen.Proxied.Symptom == probe.NoAgent && first.finding.Reason == finding.UnreachableFromAPIServer {
		return tunnelDown()
	}
	findings := make([]trace.ReplicaFinding, len(some))
	for i, r := range some {
		findings[i] = trace.ReplicaFinding{Replica: r.Replica, Finding: r.finding}
	}
	f := trace.Summarize(c.ref, findings, total)
	example := slices.IndexFunc(some, func(r probedReplica) bool { return r.finding.Reason == f.Reason })
	return c.withAdvice(f, some[example])
}

// replicasExplainCalls reports whether the failing replicas account for the failed calls.
func (c call) replicasExplainCalls(failed []probedReplica, seen observations) bool {
	failure := seen.calls.Failure
	switch {
	case len(failed) == 0, failure.Symptom == probe.Headless, failure.Symptom == probe.ExternalName, failure.Symptom == probe.NoAgent:
		return false
	case len(failed) == len(seen.replicas), seen.calls.Passes > 0:
		return true
	case failure.Symptom == probe.Stale:
		// One failing replica is enough for aggregated discovery to list the API as stale.
		return true
	case failure.Symptom == probe.Unavailable:
		// The aggregator then passes on no request, to any replica.
		return false
	}
	callStage := stageOf(c.explainCall(failure, nil).Reason)
	return slices.ContainsFunc(failed, func(r probedReplica) bool {
		switch stage := stageOf(r.finding.Reason); {
		case stage == callStage, r.finding.Reason == finding.PodsNotReady:
			return true
		case failure.Symptom == probe.NotTLS:
			// That is how some egress tunnels report a closed port.
			return r.finding.Reason == finding.ConnectionRefused
		case failure.Symptom == probe.Dropped:
			// The connection was made and then closed, which any fault at a later stage can cause.
			return stage != finding.StageConnection
		}
		return r.finding.Hangs && timedOut(failure)
	})
}

// stageOf is the stage at which a call fails. A bad caBundle is the referrer's fault, but shows in the handshake.
func stageOf(reason finding.Reason) finding.Stage {
	if reason == finding.CABundleMissing || reason == finding.CABundleExpired {
		return finding.StageTLS
	}
	return reason.Stage()
}

// combineWithoutFailure is for a backend with no broken replica and no failed call. It returns nil, Unverified or AtRisk.
func (c call) combineWithoutFailure(seen observations, unverified *trace.Finding) *trace.Finding {
	calls, uncertain := seen.calls, withVerdict(seen.replicas, finding.Unverified)
	if calls.Passes > 0 || calls.Reached {
		unverified = nil
	}
	// A real call verifies only one replica. But if all have the same finding, it is then no sign of a fault.
	if len(uncertain) > 0 && len(uncertain) == len(seen.replicas) && calls.disprove(uncertain[0].finding.Reason) {
		if f := c.checkOldConnections(uncertain, calls); f != nil {
			return f
		}
		uncertain = nil
	}
	awaited := c.awaitedAmong(seen, uncertain, unverified)
	f := unverified
	for _, some := range [][]probedReplica{uncertain, withVerdict(seen.replicas, finding.AtRisk)} {
		if len(some) > 0 {
			f = trace.Worse(f, c.summarize(some, len(seen.replicas)))
		}
	}
	if why := calls.Failure.Why(); f.Is(finding.Unverified) && calls.Passes == 0 && why != "" {
		f = f.Append("plumb could not make a real call: %s.", why)
	}
	return trace.Worse(awaited, f)
}

// disprove reports whether the calls rule out an unverified finding about the replica that they met.
func (calls realCalls) disprove(reason finding.Reason) bool {
	switch {
	case calls.Passes > 0 || calls.Converted:
		return true
	case calls.Reached:
		// The call got through, which says nothing of the answer.
		return reason != finding.BadResponse
	}
	return calls.Counted == probe.Answered && reason == finding.UnreachableFromAPIServer
}

// awaitedAmong picks out, for a wait, the unverified findings that a backend which is still starting would give.
func (c call) awaitedAmong(seen observations, uncertain []probedReplica, unverified *trace.Finding) *trace.Finding {
	if !c.Waiting {
		return nil
	}
	if unverified != nil && unverified.Reason == finding.CABundleMissing {
		return c.Await(unverified)
	}
	whileStarting := []finding.Reason{finding.ConnectionRefused, finding.PodsNotReady, finding.UnreachableFromAPIServer}
	hasOtherReason := func(r probedReplica) bool { return !slices.Contains(whileStarting, r.finding.Reason) }
	starting := slices.DeleteFunc(slices.Clone(uncertain), hasOtherReason)
	for _, r := range seen.replicas {
		if reply := answer(r.seen); seen.calls.Passes == 0 && reply.Busy() {
			r.finding = trace.Unverified(finding.BadResponse, "it is not ready for reviews (%s).", reply.Text)
			starting = append(starting, r)
		}
	}
	if len(starting) == 0 {
		return nil
	}
	return c.Await(c.summarize(starting, len(seen.replicas)))
}

// checkFailOpenMetrics worsens f if the API server's metrics show that calls to a webhook fail, and that it lets the requests through.
// It also returns the evidence that the metrics give, if any.
func (c call) checkFailOpenMetrics(f *trace.Finding, seen observations) (*trace.Finding, finding.Evidence) {
	failsReview := func(r probedReplica) bool { return r.finding != nil && r.finding.Reason == finding.BadResponse }
	if seen.calls.Counted != probe.Skipped || slices.ContainsFunc(seen.replicas, failsReview) {
		return f, ""
	}
	skipped := skippedByAPIServer(seen.replicas)
	if skipped.Is(finding.Unverified) {
		return trace.Worse(f, c.Await(skipped)), ""
	}
	if f.Is(finding.Unverified) && f.Reason != finding.UnreachableFromAPIServer {
		// The objects have already shown the likely cause.
		confirmed := f.WithVerdict(finding.Broken).WithReason(cmp.Or(f.Reason, skipped.Reason))
		return confirmed.Append("The API server's metrics show that it skips the webhook."), finding.EndToEnd
	}
	return skipped, finding.EndToEnd
}
