package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// readiness is a snapshot as a wait sees it.
type readiness struct {
	outcomes []trace.Outcome
	notes    []string
	unmet    []Unmet
	// unanswered are the references whose probes are still out.
	unanswered []Unmet
	// undecided is set while something is being read or probed that has no verdict yet.
	undecided bool
	// denied names the permissions without which the wait cannot keep its promise.
	denied []string
}

func (r *readiness) ready() bool { return len(r.unmet) == 0 && !r.undecided && len(r.denied) == 0 }

// assess says what a wait still waits for in a snapshot.
func (j WaitJob) assess(snapshot *Snapshot) *readiness {
	r := &readiness{}
	for _, selector := range j.Selection.Selectors {
		err := snapshot.Unread[selector]
		if errors.Is(err, state.ErrUnread) {
			outcome := selector.outcome(finding.Unverified, "", "The API server has not answered yet.")
			r.undecided, r.outcomes, r.unanswered = true, append(r.outcomes, outcome), append(r.unanswered, stepObjects.unmet(outcome))
		} else if err != nil {
			r.denied, r.outcomes = append(r.denied, j.permissionFor(selector.query().String(), err)), append(r.outcomes, selector.forbidden())
		}
	}
	for _, outcome := range missingObjects(snapshot) {
		r.outcomes, r.unmet = append(r.outcomes, outcome), append(r.unmet, stepObjects.unmet(outcome))
	}
	for _, status := range snapshot.Statuses {
		j.assessStatus(r, *status, snapshot.WatchErr)
	}
	if snapshot.WatchErr != nil {
		r.undecided, r.notes = true, append(r.notes, text.Printable(snapshot.WatchErr.Error()))
	}
	slices.SortStableFunc(r.unmet, func(a, b Unmet) int { return cmp.Or(a.Step-b.Step, cmp.Compare(a.Awaited, b.Awaited)) })
	slices.Sort(r.denied)
	r.denied = slices.Compact(r.denied)
	return r
}

// missingObjects returns an outcome for each name that matches nothing, and one for all selectors without a name.
func missingObjects(snapshot *Snapshot) (outcomes []trace.Outcome) {
	unnamedSeen := false
	for _, selector := range snapshot.Empty {
		outcome := selector.outcome(finding.Broken, finding.ObjectNotFound, selector.query().String()+" does not exist.")
		if selector.Name == "" {
			if unnamedSeen {
				continue
			}
			unnamedSeen = true
			outcome.Message = "Nothing matches " + text.Printable(cmp.Or(selector.Selector, selector.query().String())) + "."
			if len(snapshot.Empty) > 1 {
				outcome.Kind, outcome.Namespace = "", ""
			}
		}
		if slices.Contains(snapshot.NotInstalled, selector.Kind.Type) {
			outcome.Message = "The CRD " + selector.Kind.Plural() + " is not installed."
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}

// permissionFor names the permission behind a refusal.
func (j WaitJob) permissionFor(what string, err error) string {
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot watch") {
		return "watch " + what
	}
	if j.Once {
		return "get or list " + what
	}
	return "list and watch " + what
}

func (j WaitJob) assessStatus(r *readiness, status Status, watchErr error) {
	outcome := status.Outcome
	holds := j.Holds(outcome)
	r.undecided = r.undecided || status.Pending
	if status.Unknown || (status.Pending && !holds) {
		outcome = unverified(outcome, "No answer yet.")
		outcome.Path, outcome.Consequence, outcome.Notes = nil, "", nil
		r.outcomes = append(r.outcomes, outcome)
		if status.Probing {
			r.unanswered = append(r.unanswered, stepBackends.unmet(outcome))
		}
		return
	}
	permission, temporary := j.missingEvidence(outcome)
	switch {
	case outcome.Ignored && outcome.Verdict != finding.AtRisk:
		// An ignored risk still needs evidence: to accept a risk is not to say that the backend serves.
	case permission != "":
		r.denied = append(r.denied, permission)
	case holds:
	case temporary != "":
		holds, outcome = true, unverified(outcome, "plumb cannot test it now: "+temporary+".")
	case watchErr != nil:
		outcome = unverified(outcome, "It was "+string(outcome.Verdict)+" when plumb last saw the cluster.")
	case outcome.Evidence != finding.EndToEnd && outcome.Skipped.RealCall.Text != "":
		name := cmp.Or(outcome.Subject, outcome.Name)
		note := fmt.Sprintf("No end-to-end request was possible for %s: %s.", name, outcome.Skipped.RealCall.Why())
		r.notes = append(r.notes, text.Printable(note))
	}
	if holds {
		step := stepOf(outcome)
		if outcome.Verdict == finding.Idle {
			outcome.Verdict = finding.Unverified
		}
		unmet := step.unmet(outcome)
		// What was found before a change may be fixed already.
		unmet.NeedsFix = NeedsFix(outcome) && !status.Pending
		r.unmet = append(r.unmet, unmet)
	}
	r.outcomes = append(r.outcomes, outcome)
}

// unverified replaces the verdict of an outcome that a wait cannot rely on.
func unverified(outcome trace.Outcome, message string) trace.Outcome {
	outcome.Verdict, outcome.Reason, outcome.Message = finding.Unverified, "", text.Printable(message)
	outcome.Fix, outcome.Commands, outcome.Ignored, outcome.IgnoredBy = "", nil, false, ""
	return outcome
}

// Holds reports whether a result keeps a wait from passing.
func (j WaitJob) Holds(outcome trace.Outcome) bool {
	switch {
	case outcome.Ignored || outcome.Verdict == finding.Healthy:
		return false
	case outcome.Reason == finding.NoAddress || outcome.Reason == finding.NoStatus:
		return !j.AllowNoAddress
	case outcome.Awaited || outcome.Reason == finding.NotReconciled:
		return true
	case outcome.Verdict == finding.Idle:
		return false
	case outcome.Verdict == finding.Unverified:
		// The other unverified results are about what plumb cannot see, which no waiting changes.
		return outcome.Reason == finding.PodsNotReady
	}
	entry, _ := finding.Lookup(string(outcome.Reason))
	return entry.Wait != finding.Passes || outcome.Verdict.AtLeast(finding.Degraded)
}

// missingEvidence says why a result lacks the evidence that a wait needs: a missing permission, or a problem that may pass.
func (j WaitJob) missingEvidence(outcome trace.Outcome) (permission, temporary string) {
	replica, realCall := outcome.Skipped.Replica, outcome.Skipped.RealCall
	switch {
	case outcome.Reason == finding.Forbidden && outcome.Target != nil && outcome.Unread != nil:
		return j.permissionFor(outcome.Unread.What, outcome.Unread.Err), ""
	case replica.Throttled():
		// A kubelet may never let a probe through, but throttling passes.
		return "", replica.Text
	case outcome.Evidence == finding.EndToEnd:
	case realCall.Symptom == probe.ClientError:
		return "", realCall.Text
	case outcome.Evidence == finding.Probe:
	case replica.Symptom == probe.ClientError:
		return "", replica.Text
	case replica.Symptom == probe.Denied:
		return replica.Text + " in namespace " + outcome.Target.Namespace, ""
	case replica.Symptom == probe.NotTried && realCall.Symptom == probe.Denied:
		return realCall.Text, ""
	}
	return "", ""
}
