package health

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/resource"
)

type eventRecorder interface {
	Record(about corev1.ObjectReference, eventType, reason, message string)
}

// transitionRecorder records an event on a referrer whenever the alert of one of its references changes. It lasts one term.
type transitionRecorder struct {
	events eventRecorder
	// recorded holds the references that have an alert or are inherited. A kind is absent until it has been listed.
	recorded map[*resource.Type]map[key]recordedAlert
}

// recordedAlert is the alert of a reference's last event.
type recordedAlert struct {
	alert
	rule rule
	// inherited is set while that event is the previous leader's: the reference has had no verdict in this term.
	inherited bool
}

// rule identifies the references of an object that share a subject, such as the backends of one host and path.
type rule struct {
	uid     types.UID
	subject string
}

func (r *result) rule() rule { return rule{r.uid, r.subject} }

func newTransitionRecorder(events eventRecorder) *transitionRecorder {
	return &transitionRecorder{events: events, recorded: map[*resource.Type]map[key]recordedAlert{}}
}

// record records the transitions since the last report. inherited is the status that the previous leader left.
func (t *transitionRecorder) record(current *report, inherited *v1alpha1.ReferenceHealthStatus) {
	// Cluster-scoped kinds go first, so that a flood of Ingress events cannot crowd out a webhook's.
	for _, namespaced := range []bool{false, true} {
		for _, kind := range watchedKinds {
			if kind.Namespaced == namespaced && !current.unlisted.Has(kind) {
				stored, _ := summaryOf(inherited, kind)
				t.recordKind(kind, current.results[kind], stored)
			}
		}
	}
}

func (t *transitionRecorder) recordKind(kind *resource.Type, results []*result, stored storedSummary) {
	before, listedBefore := t.recorded[kind]
	after := map[key]recordedAlert{}
	for _, r := range results {
		last := before[r.key]
		delete(before, r.key)
		last.inherited = last.inherited || !listedBefore
		if !r.pending {
			last = t.recordResult(r, last, stored)
		}
		if last.alert != noAlert || last.inherited {
			after[r.key] = last
		}
	}
	maps.Copy(after, t.recordRemoved(before, results))
	t.recorded[kind] = after
}

func (t *transitionRecorder) recordResult(r *result, last recordedAlert, stored storedSummary) recordedAlert {
	if last.inherited {
		last.alert = inheritedAlert(r, stored)
	}
	if last.alert != r.alert() {
		t.recordEvent(r)
	}
	return recordedAlert{alert: r.alert(), rule: r.rule()}
}

// recordRemoved records a recovery for each rule that works now that its failing backend was removed or replaced.
// It returns the removed references for which that cannot be told yet.
func (t *transitionRecorder) recordRemoved(removed map[key]recordedAlert, results []*result) map[key]recordedAlert {
	maps.DeleteFunc(removed, func(_ key, last recordedAlert) bool { return last.alert == noAlert })
	if len(removed) == 0 {
		return nil
	}
	byRule := map[rule][]*result{}
	for _, r := range results {
		byRule[r.rule()] = append(byRule[r.rule()], r)
	}
	for k, last := range removed {
		remaining := byRule[last.rule]
		if slices.ContainsFunc(remaining, func(r *result) bool { return r.pending }) {
			continue
		}
		if len(remaining) > 0 && !slices.ContainsFunc(remaining, func(r *result) bool { return r.alert() != noAlert }) {
			t.recordEvent(remaining[0])
		}
		delete(removed, k)
		delete(byRule, last.rule)
	}
	return removed
}

// inheritedAlert returns the alert that the previous leader last recorded for a reference, as far as its status shows.
func inheritedAlert(r *result, stored storedSummary) alert {
	for _, listed := range stored.resultsFor(r.reference) {
		// Only in a cluster-scoped referrer does the subject identify the reference.
		if !r.kind.Namespaced || listed.alert() == r.alert() {
			return listed.alert()
		}
	}
	if stored.mayOmit(r.verdict, r.ignored) {
		// Missing an event is better than repeating every old one at each change of leader.
		return r.alert()
	}
	return noAlert
}

func (t *transitionRecorder) recordEvent(r *result) {
	about := corev1.ObjectReference{
		APIVersion: r.kind.GroupVersion().String(), Kind: r.kind.Kind, Namespace: r.namespace, Name: r.name, UID: r.uid,
	}
	summary := cmp.Or(r.subject, "It") + " is " + string(r.verdict)
	switch {
	case r.ignored:
	case r.alert() == noAlert:
		t.events.Record(about, corev1.EventTypeNormal, "Recovered", summary+" now.")
	case r.failsOpen:
		t.events.Record(about, corev1.EventTypeWarning, string(r.reason), summary+", and fails open: "+r.message)
	default:
		t.events.Record(about, corev1.EventTypeWarning, string(r.reason), summary+": "+r.message)
	}
}
