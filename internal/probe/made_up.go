package probe

import (
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
)

// unrelatedToObject matches the API server's words for the replies that no object causes:
// 401, 405, 429, 503 and 504, endless redirects, and a page that is empty or no review at all.
var unrelatedToObject = regexp.MustCompile(`asked for the client to provide credentials|does not allow this method|` +
	`received too many requests|currently unable to handle the request|unable to return a response in the time allotted|` +
	`stopped after \d+ redirects|0-length response|json parse error`)

// mayBeCausedByObject reports whether a failed call could be a working handler's reaction to the object: an error reply or a crash.
func mayBeCausedByObject(call Attempt) bool {
	return (call.Symptom == Errored || call.Symptom == Dropped) && !unrelatedToObject.MatchString(call.Text)
}

// failedOnMadeUpObject reports whether a dry run failed because some admission or conversion webhook could not handle its
// made-up object. Trying again would change nothing, and real requests may well pass.
func failedOnMadeUpObject(origin sample.Origin, status metav1.Status) bool {
	if !origin.MadeUp() {
		return false
	}
	if parts := conversionError.FindStringSubmatch(status.Message); parts != nil {
		return mayBeCausedByObject(Classify(parts[2]))
	}
	parts := callError.FindStringSubmatch(status.Message)
	return parts != nil && mayBeCausedByObject(Classify(parts[2]))
}

// withOrigin records the origin of the dry runs' object, if that object could explain why all of them failed.
func (e EndToEnd) withOrigin(origin sample.Origin) EndToEnd {
	if e.Passes == 0 && e.Failures > 0 && mayBeCausedByObject(e.Failure) {
		e.FailedOn = origin
	}
	return e
}

// retryWithExistingObject decides dry runs that failed on a made-up object by one that is in the cluster.
// It returns the failed ones if there is no such object, or if its dry run shows nothing.
func (r *Round) retryWithExistingObject(ref *refs.Reference, webhooks Webhooks, failed *EndToEnd, trial webhookTrial) *EndToEnd {
	tried := 0
	for trial.Trial = range r.samples.ExistingObjectTrials(r.ctx, ref) {
		if webhooks.limitedFor(trial.Request) != nil {
			continue
		}
		result, _ := r.countDryRuns(ref, webhooks, trial)
		if result.Passes+result.Failures > 0 {
			result.NeededExistingObject = true
			return result
		}
		tried++
		if tried == maxDryRuns {
			break
		}
	}
	return failed
}
