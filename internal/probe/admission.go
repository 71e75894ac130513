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
	timeout            time.Duration
	generation, repeat int
	after              time.Time
}

// dryRun is how a server-side dry run ended.
type dryRun struct {
	// skipReason is set when there was no reply.
	skipReason Attempt
	status     metav1.Status
	// rejection is set when the API server failed to call some webhook.
	rejection *rejection
	admitted  bool
	took      time.Duration
}

// webhookTrial is a dry run to make for one webhook.
type webhookTrial struct {
	*sample.Trial
	timeout    time.Duration
	generation int
	// after, if set, is the start of the scrape that the trial's calls are counted from.
	after time.Time
}

// dryRun sends a trial, unless the round has already sent that repeat of it.
func (r *Round) dryRun(trial webhookTrial, repeat int) dryRun {
	key := dryRunKey{trial.HTTP.Method, trial.HTTP.Path, string(trial.HTTP.Body), trial.timeout, trial.generation, repeat, trial.after}
	return r.dryRuns.Get(key, func() dryRun {
		reply, skipReason := r.send(trial.HTTP, trial.timeout)
		if reply == nil {
			return dryRun{skipReason: skipReason}
		}
		result := dryRun{admitted: reply.OK(), took: reply.Took}
		if result.admitted {
			return result
		}
		result.status, _ = reply.Status()
		// Storage finds that a name is taken, after every webhook has agreed.
		result.admitted = result.status.Reason == metav1.StatusReasonAlreadyExists && !denial.MatchString(result.status.Message)
		if found, ok := r.noteRejection(result.status, trial.Trial); ok {
			result.rejection = &found
		}
		return result
	})
}

// throughAdmission has the API server call an admission webhook. It tries different dry runs until one is conclusive.
func (r *Round) throughAdmission(ref *refs.Reference, webhooks Webhooks) *EndToEnd {
	if !ref.Call.Admission.DryRunSafe {
		return &EndToEnd{Failure: Attempt{Symptom: Inconclusive, Text: "its sideEffects rule out a dry run"}}
	}
	result := &EndToEnd{Failure: Attempt{Symptom: Inconclusive, Text: "its rules match nothing that plumb can safely dry-run"}}
	tried := 0
	generation := r.beginGeneration(ref)
	for found := range r.samples.Trials(r.ctx, ref) {
		if limited := webhooks.limitedFor(found.Request); limited != nil {
			result.Failure = skippedFor(limited)
			continue
		}
		trial := webhookTrial{Trial: found, timeout: r.dryRunTimeout(ref, webhooks, found.Request), generation: generation.number}
		next, tryAnother := r.countDryRuns(ref, webhooks, trial)
		if calls := next.withOrigin(found.Origin); calls.FailedOn.MadeUp() {
			return r.retryWithExistingObject(ref, webhooks, &calls, trial)
		}
		if next.Failure == passedOpen {
			next.Counted = r.count(ref, webhooks, trial)
		}
		tried++
		// Of several skip reasons, a missing permission says the least.
		if tried == 1 || next.Failure.Symptom != Denied {
			result = next
		}
		if !tryAnother || tried == maxDryRuns {
			break
		}
	}
	if result.Failure.Symptom == Inconclusive && r.samples.Failed() {
		result.Failure = Attempt{Symptom: ClientError, Text: "the API server did not answer a look-up"}
	}
	return result
}

// dryRunTimeout is how long a dry run for a webhook may take.
func (r *Round) dryRunTimeout(ref *refs.Reference, webhooks Webhooks, request refs.Request) time.Duration {
	timeout := ref.Call.Timeout + requestMargin
	if !r.Thorough {
		return timeout
	}
	return min(timeout+webhooks.addedDelay(ref, request, failOpenDelay), maxRequestTime)
}

// countDryRuns makes one trial, with its repeats. It also reports whether another request might show more.
func (r *Round) countDryRuns(ref *refs.Reference, webhooks Webhooks, trial webhookTrial) (calls *EndToEnd, tryAnother bool) {
	calls = r.countCalls(func(repeat int) (attempt Attempt) {
		attempt, tryAnother = r.judgeDryRun(ref, webhooks, trial, repeat)
		return attempt
	})
	return calls, tryAnother
}

// judgeDryRun says what one dry run shows of a webhook, and whether another request might show more.
func (r *Round) judgeDryRun(ref *refs.Reference, webhooks Webhooks, trial webhookTrial, repeat int) (_ Attempt, tryAnother bool) {
	hook := ref.Call.Admission
	run := r.dryRun(trial, repeat)
	deniedByName := strings.HasPrefix(run.status.Message, fmt.Sprintf("admission webhook %q denied the request", hook.Name))
	switch {
	case run.skipReason.Symptom != NotTried:
		return run.skipReason, false
	case run.rejection != nil && run.rejection.blames(ref, webhooks):
		return Classify(run.rejection.cause), false
	case deniedByName && !webhooks.sharesName(ref, &trial.Request):
		return Attempt{Symptom: Worked}, false
	case deniedByRBAC(run.status):
		return Attempt{Symptom: Denied, Text: trial.Permission()}, true
	case failedOnMadeUpObject(trial.Origin, run.status):
		return Attempt{Symptom: Inconclusive, Text: "another webhook failed on the made-up object: " + text.Clip(run.status.Message)}, true
	case !run.admitted && !webhooks.deniedAfter(ref, run.status, &trial.Request):
		return otherFailure("something else rejected the dry run: ", run.status), run.took < slow
	case hook.FailsOpen && r.waitsOutTimeout(ref, webhooks, trial, run):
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

// waitsOutTimeout reports whether the calls to a fail-open webhook are dropped. It shows as a request
// that only this backend sees taking the whole timeout, while the API server is otherwise quick.
func (r *Round) waitsOutTimeout(ref *refs.Reference, webhooks Webhooks, trial webhookTrial, run dryRun) bool {
	timeout := ref.Call.Timeout
	if run.took < timeout+webhooks.addedDelay(ref, trial.Request, promptDelay) {
		return false
	}
	mayCauseDelay := func(other *refs.Reference) bool {
		sameBackend := ref.HasService() && other.Service == ref.Service && other.Port == ref.Port
		return !sameBackend || !r.answersPromptly(other)
	}
	if !webhooks.Complete || webhooks.anyOverlapping(ref, &trial.Request, mayCauseDelay) {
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
		if key.serverName != ServerName(ref) || key.path != Path(ref) {
			continue
		}
		if seen == nil || seen.Proxied.Symptom != Worked {
			return false
		}
		answered = true
	}
	return answered
}
