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

// maxRetryAge is how old an event may be and still show that its object is blocked. Controllers back off for up to 1000 s.
const maxRetryAge = 20 * time.Minute

// blocks reports whether a fault makes requests to the API server fail.
func blocks(o trace.Outcome) bool {
	if !failing(o) || o.Ref == nil || o.Ref.Call == nil {
		return false
	}
	return o.Ref.Call.Admission == nil || !o.Ref.Call.Admission.FailsOpen
}

func blocksWorkloads(o trace.Outcome) bool { return blocks(o) && o.Ref.Call.Admission != nil }

// refusal returns a recent event about an object that blames a reference, or nil.
func (seen events) refusal(about object, ref *refs.Reference) *finding.Event {
	for _, event := range seen[about] {
		if time.Since(event.LastSeen) < maxRetryAge && blames(event.Message, ref) {
			return &event
		}
	}
	return nil
}

// blockedBy lists what a fault blocks now. An event alone does not count against a workload that has since got its pods.
func (d *dependents) blockedBy(fault trace.Outcome, seen events) []finding.Blocked {
	reasons := map[object]string{}
	for about := range seen {
		kind, _, _ := strings.Cut(about.name, "/")
		if event := seen.refusal(about, fault.Ref); event != nil && !d.listed[kind] {
			reasons[about] = "a recent " + event.Reason + " event names this fault"
		}
	}
	for self, w := range d.workloads {
		if why := d.whyBlocked(w, fault, seen.refusal(self, fault.Ref) != nil); why != "" {
			// A Deployment and its ReplicaSets may give different reasons. max only makes the choice repeatable.
			reasons[w.shownAs] = max(reasons[w.shownAs], why)
		}
	}
	for _, namespace := range d.namespaces {
		if namespace.DeletionTimestamp != nil && newDeletion(namespace).blames(fault.Ref) {
			reasons[objectOf("", "namespace", namespace.Name)] = "it stays Terminating"
		}
	}
	var blocked []finding.Blocked
	for about, why := range reasons {
		blocked = append(blocked, finding.Blocked{Namespace: about.namespace, Object: about.name, Message: why})
	}
	slices.SortFunc(blocked, func(a, b finding.Blocked) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Object, b.Object))
	})
	return blocked
}

// whyBlocked is empty for a workload that the fault does not block. Refused is set if one of its events blames the fault.
func (d *dependents) whyBlocked(w workload, fault trace.Outcome, refused bool) string {
	var why string
	switch {
	case refused || blames(w.createError, fault.Ref):
		why = "its controller's requests are rejected"
	case fault.Verdict == finding.Broken && w.missingPods > 0 && d.seesPods(fault.Ref.Call.Admission, w):
		why = "the webhook must approve each new one"
	default:
		return ""
	}
	if w.missingPods > 0 {
		return fmt.Sprintf("it lacks %s, and %s", text.Count(int(w.missingPods), "pod"), why)
	}
	return why
}

// seesPods reports whether the webhook is certainly asked about each new pod of a workload.
func (d *dependents) seesPods(hook *refs.Admission, w workload) bool {
	if hook == nil || hook.Conditional {
		return false
	}
	request := refs.Request{Operation: registrationv1.Create, Resource: state.Pods.GroupVersionResource, Namespaced: true}
	request.ObjectLabels = w.podLabels
	if namespace := d.namespaces[w.shownAs.namespace]; namespace != nil {
		request.NamespaceLabels = labels.Merge(namespace.Labels, nil)
	} else if !hook.Namespaces.Empty() {
		return false
	}
	return hook.MaySee(request) && hook.RulesMatch(request)
}
