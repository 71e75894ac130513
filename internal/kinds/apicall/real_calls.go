package apicall

import (
	"fmt"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// realCalls is what the API server's own calls to a backend showed.
type realCalls struct {
	probe.EndToEnd
	// conclusive is set if they make the evidence end-to-end. Otherwise skipped says what was in the way.
	conclusive bool
	skipped    probe.Attempt
	// awaited is set in a wait that must not pass on these calls.
	awaited *trace.Finding
}

// realCalls returns the calls that were made while the Service had these replicas.
func (c call) realCalls(replicas []probedReplica) realCalls {
	var calls realCalls
	if c.level != probe.None {
		webhooks, err := c.otherWebhooks()
		if err != nil {
			return calls
		}
		calls.EndToEnd = discountMadeUpObject(c.Probes.EndToEnd(c.ref, fingerprint(replicas), webhooks), replicas)
	}
	// A working webhook seldom fails on a complete object of a built-in kind, so a wait does not take that chance.
	if c.Waiting && calls.FailedOn == sample.FromTemplate {
		calls.awaited = c.Await(c.failsOnMadeUpObject().Append("%s.", text.Capitalize(calls.Failure.Text)))
	}
	finished := calls.Passes > 0 && calls.Failure.Symptom == probe.NotTried
	if finished || calls.Failures > 0 {
		calls.conclusive = true
		return calls
	}
	calls.skipped = calls.Failure
	if calls.Passes > 0 {
		c.Note("A real call passed, but the rest of the end-to-end test could not be made: %s.", calls.skipped.Why())
		return calls
	}
	c.noteSkippedCall(calls.skipped)
	if calls.Counted == probe.MetricsUnread {
		c.Note("Could not read the API server's /metrics, which show whether it skips a webhook that fails open.")
	}
	// The Available condition is the API server's report of its own last call.
	if aggregation := c.ref.Call.Aggregation; aggregation != nil && !c.Referrer.FromFile() {
		if why, unavailable := aggregation.Unavailable(); unavailable {
			calls.EndToEnd = probe.EndToEnd{Failures: 1, Failure: probe.Attempt{Symptom: probe.Unavailable, Text: why}}
		}
	}
	return calls
}

// fingerprint changes when the endpoints do, so that earlier calls and connections no longer count.
func fingerprint(replicas []probedReplica) string {
	endpoints := make([]trace.Replica, len(replicas))
	for i, replica := range replicas {
		endpoints[i] = replica.Replica
	}
	return fmt.Sprint(endpoints)
}

func (c call) noteSkippedCall(skipped probe.Attempt) {
	switch {
	case skipped.Symptom == probe.Denied:
		c.Note("Not allowed to make the requests that test a backend end to end, such as %s.", skipped.Text)
	case skipped.Symptom == probe.ClientError:
		c.Note("A real call did not get as far as its backend, which was therefore not tested end to end: %s.", skipped.Text)
	case skipped.SlowDryRun():
		c.Note("Webhook %s: %s.", c.ref.Subject, skipped.Text)
	}
}

// discountMadeUpObject takes back the failures of dry runs that a made-up object may explain, since real requests may pass.
// FailedOn stays set only on the calls that it discounts.
func discountMadeUpObject(calls probe.EndToEnd, replicas []probedReplica) probe.EndToEnd {
	if !calls.FailedOn.MadeUp() {
		return calls
	}
	// A dropped connection may be the network's doing, unless a replica's handler is seen to fail too.
	unexplainedDrop := calls.Failure.Symptom == probe.Dropped && !slices.ContainsFunc(replicas, probedReplica.failsMadeUpReview)
	if unexplainedDrop || slices.ContainsFunc(replicas, probedReplica.rulesOutObject) {
		calls.FailedOn = sample.UnknownOrigin
		return calls
	}
	return probe.EndToEnd{FailedOn: calls.FailedOn, Failure: probe.Attempt{
		Symptom: probe.Inconclusive,
		Text:    "the dry run of a made-up object fails (" + calls.Failure.Text + "), and there is no real object to try",
	}}
}

// rulesOutObject reports whether a replica shows that the object is not the cause: it handles the same object, or has another fault.
func (r probedReplica) rulesOutObject() bool {
	return passesReview(r.seen) || r.finding.Is(finding.Broken) || answer(r.seen).Busy() || demandsCertificate(r.seen)
}

// failsOnMadeUpObject is the finding for a backend that fails on a made-up object, with no real one to compare.
func (c call) failsOnMadeUpObject() *trace.Finding {
	return trace.Unverified(finding.BadResponse, "%s answers a made-up object with an error, which real ones may not get.", c.backendName()).
		WithFix("If it handles real objects, create one for plumb to try, or set the annotation " + finding.ProbeAnnotation + ": connect")
}
