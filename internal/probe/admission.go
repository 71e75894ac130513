package probe

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
)

// maxDryRuns bounds the different requests that are tried for one webhook.
const maxDryRuns = 6

// dryRunKey lets webhooks that match the same request share it: each dry run calls them all.
type dryRunKey struct {
	method, path, body string
	limit              time.Duration
	epoch, repeat      int
	after              time.Time
}

type dryRun struct {
	// obstacle is set when there was no reply.
	obstacle  Attempt
	status    metav1.Status
	rejection *rejection
	admitted  bool
	took      time.Duration
}

// webhookTrial is a trial as it is made for one webhook.
type webhookTrial struct {
	*sample.Trial
	limit time.Duration
	epoch int
	// after, if set, is the start of the scrape that the trial's calls are counted from.
	after time.Time
}

func (r *Round) dryRun(trial webhookTrial, repeat int) dryRun {
	key := dryRunKey{trial.HTTP.Method, trial.HTTP.Path, string(trial.HTTP.Body), trial.limit, trial.epoch, repeat, trial.after}
	return r.dryRuns.Get(key, func() dryRun {
		reply, obstacle := r.send(trial.HTTP, trial.limit)
		if reply == nil {
			return dryRun{obstacle: obstacle}
		}
		result := dryRun{admitted: reply.OK(), took: reply.Took}
		if !result.admitted {
			result.status, _ = reply.Status()
			// Storage finds that a name is taken, after every webhook has agreed.
			result.admitted = result.status.Reason == metav1.StatusReasonAlreadyExists && !denial.MatchString(result.status.Message)
			if found, ok := r.noteRejection(result.status, trial.Trial); ok {
				result.rejection = &found
			}
		}
		return result
	})
}

func (r *Round) throughAdmission(ref *refs.Reference, webhooks Webhooks) *EndToEnd {
	if !ref.Call.Admission.DryRunSafe {
		return &EndToEnd{Failure: Attempt{Symptom: Inconclusive, Text: "its sideEffects rule out a dry run"}}
	}
	result, tried := &EndToEnd{Failure: Attempt{Symptom: Inconclusive, Text: "its rules match nothing that plumb can safely dry-run"}}, 0
	epoch := r.beginEpoch(ref)
	for found := range r.samples.Trials(r.ctx, ref) {
		if limited := webhooks.limitedFor(found.Request); limited != nil {
			result.Failure = skippedFor(limited)
			continue
		}
		trial := webhookTrial{Trial: found, limit: ref.Call.Timeout + headroom, epoch: epoch.number}
		if r.Thorough {
			trial.limit = min(trial.limit+webhooks.atWorst(ref, found.Request), requestLimit)
		}
		another := false
		next := r.tally(func(n int) (attempt Attempt) {
			attempt, another = r.judgeDryRun(ref, webhooks, trial, n)
			return attempt
		})
		if calls := next.withOrigin(found.Origin); calls.FailedOn.MadeUp() {
			return r.retryWithExistingObject(ref, webhooks, &calls, trial)
		}
		if next.Failure == passedOpen {
			next.Counted = r.count(ref, webhooks, trial)
		}
		// Of several obstacles, a missing permission is the least telling.
		if tried++; tried == 1 || next.Failure.Symptom != Denied {
			result = next
		}
		if !another || tried == maxDryRuns {
			break
		}
	}
	if result.Failure.Symptom == Inconclusive && r.samples.Failed() {
		result.Failure = Attempt{Symptom: ClientError, Text: "the API server did not answer a look-up"}
	}
	return result
}

// judgeDryRun also reports whether another request might show more.
func (r *Round) judgeDryRun(ref *refs.Reference, webhooks Webhooks, trial webhookTrial, repeat int) (_ Attempt, another bool) {
	hook := ref.Call.Admission
	switch run := r.dryRun(trial, repeat); {
	case run.obstacle.Symptom != NotTried:
		return run.obstacle, false
	case run.rejection != nil && run.rejection.blames(ref, webhooks):
		return Classify(run.rejection.cause), false
	case strings.HasPrefix(run.status.Message, fmt.Sprintf("admission webhook %q denied the request", hook.Name)) && !webhooks.namesake(ref, &trial.Request):
		return Attempt{Symptom: Worked}, false
	case deniedByRBAC(run.status):
		return Attempt{Symptom: Denied, Text: trial.Permission()}, true
	case failedOnMadeUpObject(trial.Origin, run.status):
		return Attempt{Symptom: Inconclusive, Text: "another webhook failed on the made-up object: " + text.Clip(run.status.Message)}, true
	case !run.admitted && !webhooks.deniedAfter(ref, run.status, &trial.Request):
		return otherFailure("something else rejected the dry run: ", run.status), run.took < slow
	case hook.FailsOpen && r.stalls(ref, webhooks, trial, run):
		return Attempt{Symptom: TimedOut, Text: "each matching request waits out the webhook's timeout of " + ref.Call.Timeout.String()}, false
	case hook.FailsOpen && run.took >= ref.Call.Timeout:
		return slowDryRun, false
	case hook.FailsOpen:
		return passedOpen, false
	case hook.Conditional || !trial.Matches:
		return Attempt{Symptom: Inconclusive, Text: "plumb cannot tell whether the dry run matched it"}, false
	}
	return Attempt{Symptom: Worked}, false
}

// passedOpen is a prompt dry run past a webhook that fails open.
var passedOpen = Attempt{Symptom: Inconclusive, Text: "it fails open, so a request that passes proves nothing"}

// slowDryRun is a dry run whose delay could not be pinned on one webhook.
var slowDryRun = Attempt{
	Symptom: Inconclusive,
	Text:    "it fails open, and a request that it matches takes its whole timeout, which may be another webhook's doing",
}

// SlowDryRun reports whether the attempt is a dry run that took a fail-open webhook's whole timeout, for a cause that is not known.
func (a Attempt) SlowDryRun() bool { return a == slowDryRun }

// stalls finds the one sign that a fail-open webhook gives of a dropped call: a
// request that only its backend sees takes its whole timeout, while the API server is otherwise quick.
func (r *Round) stalls(ref *refs.Reference, webhooks Webhooks, trial webhookTrial, run dryRun) bool {
	timeout := ref.Call.Timeout
	elsewhere := func(other *refs.Reference) bool {
		return !ref.HasService() || other.Service != ref.Service || other.Port != ref.Port || !r.answersPromptly(other)
	}
	if run.took < timeout+webhooks.inTurn(ref, trial.Request) || !webhooks.Complete || webhooks.rivals(ref, &trial.Request, elsewhere) {
		return false
	}
	// This request is refused before admission, so it shows the API server's own time.
	start := time.Now()
	_, _ = r.do(ref, trial.Unreadable())
	return time.Since(start) < timeout/2 && r.dryRun(trial, repeats+1).took >= timeout
}

// answersPromptly reports whether this round has seen a webhook's replicas, and all of them answer.
func (r *Round) answersPromptly(ref *refs.Reference) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	answered := false
	for key, seen := range r.replicas {
		if key.serverName == ServerName(ref) && key.path == Path(ref) {
			if answered = seen != nil && seen.Proxied.Symptom == Worked; !answered {
				return false
			}
		}
	}
	return answered
}
