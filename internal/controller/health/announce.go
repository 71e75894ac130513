package health

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/refs"
)

// announcer records an event on the referrer at each transition of one term.
type announcer struct {
	events *controller.Events
	// inherited is the status that the last leader left. What it lists has been announced.
	inherited *v1alpha1.ReferenceHealthStatus
	// told is the alarm last announced for each reference of a kind. A kind is absent until it has been read.
	told map[*refs.Kind]map[key]telling
}

// telling with old set is for a reference that was there when the term began, and has had no verdict since.
type telling struct {
	alarm
	old bool
}

func (a *announcer) announce(now *picture, stored *v1alpha1.ReferenceHealthStatus) {
	if a.inherited == nil {
		a.inherited, a.told = stored, map[*refs.Kind]map[key]telling{}
	}
	// Ingresses come last, since a flood of their events must not crowd out a webhook's.
	kinds := slices.DeleteFunc(refs.Kinds(), func(kind *refs.Kind) bool { return kind.Namespaced })
	kinds = append(kinds, slices.DeleteFunc(refs.Kinds(), func(kind *refs.Kind) bool { return !kind.Namespaced })...)
	for _, kind := range kinds {
		if now.unread[kind] != nil {
			continue
		}
		before, started := a.told[kind]
		after := map[key]telling{}
		for _, r := range now.results[kind] {
			told := before[r.key]
			if told.old = told.old || !started; r.known {
				if told.old {
					told.alarm = a.inheritedAlarm(r)
				}
				if told.alarm != r.alarm() {
					a.record(r)
				}
				told = telling{alarm: r.alarm()}
			}
			if told != (telling{}) {
				after[r.key] = told
			}
		}
		a.told[kind] = after
	}
}

func (a *announcer) inheritedAlarm(r *result) alarm {
	summary := summaryOf(a.inherited, r.kind)
	if summary == nil {
		return alarm{}
	}
	for _, f := range summary.Findings {
		listed := result{known: true, verdict: finding.Verdict(f.Verdict), reason: finding.Reason(f.Reason), ignored: f.Ignored}
		// Two references of an Ingress may have one subject.
		same := f.Namespace == r.namespace && f.Name == r.name && f.Subject == controller.Truncate(r.subject, maxFindingSubject)
		if same && (r.field == "" || listed.alarm() == r.alarm()) {
			return listed.alarm()
		}
	}
	// What a full list may have left out is taken as told: silence is better than every old fault again.
	if summary.Omitted > 0 && len(summary.Findings) > 0 {
		least := summary.Findings[len(summary.Findings)-1]
		if severity(r.verdict, r.ignored) <= severity(finding.Verdict(least.Verdict), least.Ignored) {
			return r.alarm()
		}
	}
	return alarm{}
}

func (a *announcer) record(r *result) {
	about := corev1.ObjectReference{APIVersion: r.kind.GroupVersion().String(), Kind: r.kind.Kind, Namespace: r.namespace, Name: r.name, UID: r.uid}
	subject := strings.TrimSpace(r.subject + " is " + string(r.verdict))
	if r.subject == "" {
		subject = "It " + subject
	}
	switch {
	case r.ignored:
	case r.alarm() == (alarm{}):
		a.events.Record(about, corev1.EventTypeNormal, "Recovered", subject+" now.")
	case r.failsOpen:
		a.events.Record(about, corev1.EventTypeWarning, string(r.reason), subject+", and fails open: "+r.message)
	default:
		a.events.Record(about, corev1.EventTypeWarning, string(r.reason), subject+": "+r.message)
	}
}
