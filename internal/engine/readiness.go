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
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Steps is how many steps a wait has: the objects, the way to their backends, and the backends.
const Steps = 3

const awaitedObjects = "the objects to exist"

// Unmet is one thing that a wait still waits for.
type Unmet struct {
	// Step counts from 1 to Steps, and Awaited says what that step waits for here.
	Step    int
	Awaited string
	// Result says why. Its verdict is never Healthy.
	Result finding.Result
	// NeedsFix is set for a fault that will not heal by itself.
	NeedsFix bool
}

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

func (r *readiness) report() *finding.Report {
	return report(slices.Clone(r.outcomes), slices.Clone(r.notes))
}

func (r *readiness) add(outcome trace.Outcome, unmet *Unmet) {
	r.outcomes = append(r.outcomes, outcome)
	if unmet != nil {
		unmet.Result = outcome.Result
		r.unmet = append(r.unmet, *unmet)
	}
}

func (w *waiter) assess(snapshot *Snapshot) *readiness {
	r := &readiness{}
	for _, pick := range w.Selection.Picks {
		err := snapshot.Unread[pick]
		switch {
		case errors.Is(err, state.ErrUnread):
			r.undecided = true
			outcome := pick.outcome(finding.Unverified, "", "The API server has not answered yet.")
			r.add(outcome, nil)
			r.unanswered = append(r.unanswered, Unmet{Step: 1, Awaited: awaitedObjects, Result: outcome.Result})
		case err != nil:
			r.denied = append(r.denied, w.reading(pick.query().String(), err))
			r.add(pick.forbidden(), nil)
		}
	}
	unmatched := false
	for _, pick := range snapshot.Empty {
		outcome := pick.outcome(finding.Broken, finding.ObjectNotFound, pick.query().String()+" does not exist.")
		if pick.Name == "" {
			// Picks by kind are empty together, and are one thing to wait for.
			if unmatched {
				continue
			}
			unmatched, outcome.Message = true, "Nothing matches "+text.Printable(cmp.Or(pick.Selector, pick.query().String()))+"."
			if len(snapshot.Empty) > 1 {
				outcome.Kind, outcome.Namespace = "", ""
			}
		}
		if slices.Contains(snapshot.NotInstalled, pick.Kind) {
			outcome.Message = "The CRD " + pick.Kind.Plural() + " is not installed."
		}
		r.add(outcome, &Unmet{Step: 1, Awaited: awaitedObjects})
	}
	for _, status := range snapshot.Statuses {
		w.assessStatus(r, *status, snapshot.Trouble)
	}
	if snapshot.Trouble != nil {
		r.undecided = true
		r.notes = append(r.notes, text.Printable(snapshot.Trouble.Error()))
	}
	slices.SortStableFunc(r.unmet, func(a, b Unmet) int { return cmp.Or(a.Step-b.Step, cmp.Compare(a.Awaited, b.Awaited)) })
	slices.Sort(r.denied)
	r.denied = slices.Compact(r.denied)
	return r
}

func (p Pick) forbidden() trace.Outcome {
	return p.outcome(finding.Unverified, finding.Forbidden, "Not allowed to read "+p.query().String()+".")
}

// outcome is about an object that could not be traced.
func (p Pick) outcome(verdict finding.Verdict, reason finding.Reason, message string) trace.Outcome {
	return trace.Outcome{Result: finding.Result{
		Kind: p.Kind.Kind, Namespace: p.Namespace, Name: text.Printable(p.Name),
		Verdict: verdict, Reason: reason, Evidence: finding.Objects, Message: text.Printable(message),
	}}
}

// reading names the permission behind a refusal.
func (w *waiter) reading(what string, err error) string {
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot watch") {
		return "watch " + what
	}
	if w.Once {
		return "get or list " + what
	}
	return "list and watch " + what
}

func (w *waiter) assessStatus(r *readiness, status Status, trouble error) {
	outcome := status.Outcome
	doubt := func(message string) {
		outcome.Verdict, outcome.Reason, outcome.Message, outcome.Fix, outcome.Ignored = finding.Unverified, "", text.Printable(message), "", false
	}
	holds := w.holds(outcome)
	r.undecided = r.undecided || status.Pending
	switch permission, hindrance := w.hindrance(outcome); {
	case status.Unknown || status.Pending && !holds:
		doubt("No answer yet.")
		outcome.Path, outcome.Consequence, outcome.Notes = nil, "", nil
		r.add(outcome, nil)
		if status.Probing {
			r.unanswered = append(r.unanswered, Unmet{Step: Steps, Awaited: "the backends to serve", Result: outcome.Result})
		}
		return
	// To accept a risk is not to say that the backend serves.
	case outcome.Ignored && outcome.Verdict != finding.AtRisk:
	case permission != "":
		r.denied = append(r.denied, permission)
	case holds:
	case hindrance != "":
		holds = true
		doubt("plumb cannot test it now: " + hindrance + ".")
	case trouble != nil:
		doubt("It was " + string(outcome.Verdict) + " when plumb last saw the cluster.")
	case outcome.Ref != nil && outcome.Ref.Call != nil && outcome.Evidence != finding.EndToEnd && outcome.NoCall.Text != "":
		r.notes = append(r.notes, text.Printable(fmt.Sprintf("No end-to-end request was possible for %s: %s.", cmp.Or(outcome.Subject, outcome.Name), outcome.NoCall.Why())))
	}
	var u *Unmet
	if holds {
		u = unmet(outcome)
		// What was found before a change may be mended already.
		u.NeedsFix = u.NeedsFix && !status.Pending
		if outcome.Verdict == finding.Idle {
			outcome.Verdict = finding.Unverified
		}
	}
	r.add(outcome, u)
}

// holds reports whether a result keeps a wait from passing.
func (w *waiter) holds(outcome trace.Outcome) bool {
	switch {
	case outcome.Ignored || outcome.Verdict == finding.Healthy:
		return false
	case outcome.Reason == finding.NoAddress || outcome.Reason == finding.NoStatus:
		return !w.AllowNoAddress
	case outcome.Reason == finding.NotReconciled:
		return true
	case outcome.Verdict == finding.Idle:
		// Some webhooks fill in their own rules once they are up.
		admission := outcome.Kind == refs.ValidatingWebhooks.Kind || outcome.Kind == refs.MutatingWebhooks.Kind
		return admission && (outcome.Ref == nil || len(outcome.Ref.Call.Admission.Rules) == 0)
	case outcome.Verdict == finding.Unverified:
		// Other doubts are about what plumb cannot see, which no waiting changes.
		return outcome.Awaited || outcome.Reason == finding.PodsNotReady
	}
	entry, _ := finding.Lookup(string(outcome.Reason))
	return entry.Wait != finding.Passes || outcome.Verdict.AtLeast(finding.Degraded)
}

// hindrance is what kept a result from having the evidence that a wait needs: a missing permission, or something that may pass.
func (w *waiter) hindrance(outcome trace.Outcome) (permission, passing string) {
	if outcome.Reason == finding.Forbidden && outcome.Target != nil && outcome.Unread != nil {
		return w.reading(outcome.Unread.What, outcome.Unread.Err), ""
	}
	// A kubelet may never let a probe through, but throttling passes.
	if outcome.SkipReason.Throttled() {
		return "", outcome.SkipReason.Text
	}
	if outcome.Evidence == finding.EndToEnd {
		return "", ""
	}
	if outcome.NoCall.Symptom == probe.ClientError {
		return "", outcome.NoCall.Text
	}
	if outcome.Evidence == finding.Probe {
		return "", ""
	}
	switch obstacle := outcome.SkipReason; {
	case obstacle.Symptom == probe.ClientError:
		return "", obstacle.Text
	case obstacle.Symptom == probe.Denied:
		return obstacle.Text + " in namespace " + outcome.Target.Namespace, ""
	case obstacle.Symptom == probe.NotTried && outcome.NoCall.Symptom == probe.Denied:
		return outcome.NoCall.Text, ""
	}
	return "", ""
}

func unmet(outcome trace.Outcome) *Unmet {
	entry, _ := finding.Lookup(string(outcome.Reason))
	called := outcome.Ref != nil && outcome.Ref.Call != nil
	u := &Unmet{Step: Steps, Awaited: "the backends to serve"}
	switch {
	case outcome.Verdict == finding.Idle:
		u.Step, u.Awaited = 1, "the webhook's rules"
	case outcome.Reason == finding.ObjectNotFound:
		u.Step, u.Awaited = 1, awaitedObjects
	case outcome.Reason == finding.NoAddress || outcome.Reason == finding.IngressClassNotFound:
		u.Step, u.Awaited = 2, "an address"
	case entry.Hop == "parent":
		u.Step, u.Awaited = 2, "the route to be attached"
	case called && (entry.Hop == "Service" || entry.Hop == "endpoints"):
		u.Step, u.Awaited = 2, "ready endpoints"
	}
	// An Ingress's Secret, or a caBundle with an injector, may be about to be issued anew.
	reissued := (entry.Hop == "TLS" || entry.Hop == "referrer") && entry.Reason != finding.NotTLS &&
		(!called || outcome.Ref.From.Injector != "" || outcome.Ref.Call.Placeholder)
	u.NeedsFix = outcome.Verdict.AtLeast(finding.Degraded) && entry.Wait != finding.Holds && !reissued
	return u
}
