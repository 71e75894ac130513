package trace

import (
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
)

// discountMadeUpObject takes back the failures of dry runs that a made-up object may explain, since real requests may pass.
// FailedOn stays set only on the calls that it discounts.
func discountMadeUpObject(calls probe.EndToEnd, sightings []sighting) probe.EndToEnd {
	if !calls.FailedOn.MadeUp() {
		return calls
	}
	// A dropped connection may be the network's doing, unless a replica's handler is seen to fail too.
	unexplainedDrop := calls.Failure.Symptom == probe.Dropped && !slices.ContainsFunc(sightings, failsMadeUpReview)
	if unexplainedDrop || slices.ContainsFunc(sightings, rulesOutObject) {
		calls.FailedOn = sample.UnknownOrigin
		return calls
	}
	return probe.EndToEnd{FailedOn: calls.FailedOn, Failure: probe.Attempt{
		Symptom: probe.Inconclusive,
		Text:    "the dry run of a made-up object fails (" + calls.Failure.Text + "), and there is no real object to try",
	}}
}

func failsMadeUpReview(s sighting) bool {
	return s.fault != nil && s.fault.verdict == finding.Unverified && s.fault.reason == finding.BadResponse
}

// rulesOutObject reports whether a replica shows that the object is not the cause: it handles the same object, or has another fault.
func rulesOutObject(s sighting) bool {
	reply := answer(s.seen)
	handlesObject := s.seen.Called && reply.Symptom == probe.Worked
	return handlesObject || s.failed() || reply.Busy() || demandsCertificate(s.seen)
}

// madeUpObjectDoubt is the result for a backend that fails on a made-up object, with no real one to compare.
func madeUpObjectDoubt(ref *refs.Reference) *fault {
	backend := ref.URL
	if ref.HasService() {
		backend = "Service " + ref.Service.String()
	}
	return unverified(finding.BadResponse, "%s answers a made-up object with an error, which real ones may not get.", backend).
		fixBy("If it handles real objects, create one for plumb to try, or set the annotation " + finding.ProbeAnnotation + ": connect.")
}
