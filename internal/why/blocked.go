package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// stillTrying is how old an event may be and still show that its object is held up. Controllers back off for up to 1000 s.
const stillTrying = 20 * time.Minute

// blocks reports whether a fault makes requests to the API server fail.
func blocks(o trace.Outcome) bool {
	return failing(o) && o.Ref != nil && o.Ref.Call != nil && (o.Ref.Call.Admission == nil || !o.Ref.Call.Admission.FailsOpen)
}

func blocksWorkloads(o trace.Outcome) bool { return blocks(o) && o.Ref.Call.Admission != nil }

// blockedBy lists what a fault holds up now. An event alone does not count against a workload that has since got its pods.
func (w *waiters) blockedBy(fault trace.Outcome, seen events) []finding.Blocked {
	ref, held := fault.Ref, map[object]string{}
	refusal := func(about object) *finding.Event {
		for _, event := range seen[about] {
			if time.Since(event.LastSeen) < stillTrying && blames(event.Message, ref) {
				return &event
			}
		}
		return nil
	}
	for about := range seen {
		kind, _, _ := strings.Cut(about.name, "/")
		if event := refusal(about); event != nil && !w.listed[kind] {
			held[about] = "a recent " + event.Reason + " event names this fault"
		}
	}
	for self, m := range w.makers {
		why := "its controller's requests are rejected"
		switch {
		case blames(m.lastFailure, ref) || refusal(self) != nil:
		case fault.Verdict == finding.Broken && m.lacking > 0 && w.seesPods(ref.Call.Admission, m):
			why = "the webhook must approve each new one"
		default:
			continue
		}
		if m.lacking > 0 {
			why = fmt.Sprintf("it lacks %s, and %s", text.Count(int(m.lacking), "pod"), why)
		}
		// Of a Deployment's and its ReplicaSets' accounts, any will do that is the same each time.
		held[m.shownAs] = max(held[m.shownAs], why)
	}
	for _, namespace := range w.namespaces {
		if d := newDeletion(namespace); d.DeletionTimestamp != nil && d.blames(ref) {
			held[objectOf("", "namespace", namespace.Name)] = "it stays Terminating"
		}
	}
	var blocked []finding.Blocked
	for about, why := range held {
		blocked = append(blocked, finding.Blocked{Namespace: about.namespace, Object: about.name, Message: why})
	}
	slices.SortFunc(blocked, func(a, b finding.Blocked) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Object, b.Object))
	})
	return blocked
}

// seesPods reports whether the webhook is certainly asked about each new pod of a workload.
func (w *waiters) seesPods(hook *refs.Admission, m maker) bool {
	if hook == nil || hook.Conditional {
		return false
	}
	request := refs.Request{Operation: registrationv1.Create, Resource: state.Pods.GroupVersionResource, Namespaced: true, ObjectLabels: m.podLabels}
	if namespace := w.namespaces[m.shownAs.namespace]; namespace != nil {
		request.NamespaceLabels = labels.Merge(namespace.Labels, nil)
	}
	return (request.NamespaceLabels != nil || hook.Namespaces.Empty()) && hook.MaySee(request) && hook.RulesMatch(request)
}
