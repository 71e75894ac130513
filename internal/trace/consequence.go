package trace

import (
	"fmt"
	"slices"
	"strings"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
)

// consequence says what a fault of this reference does to the cluster's users.
func (w *walk) consequence(f *fault) string {
	if w.ref == nil || !f.verdict.AtLeast(finding.AtRisk) {
		return ""
	}
	some := f.verdict == finding.Degraded
	var effect string
	switch call := w.ref.Call; {
	case w.ref.Backend != nil:
		effect = routeEffect(w.ref, some)
	case call == nil:
		effect = ingressEffect(w.ref, some)
	case call.Admission != nil:
		effect = admissionEffect(call, some, f.stalls)
	case call.Conversion != nil:
		effect = fmt.Sprintf("%sreads and writes of %s that need conversion fail. That can also stall garbage collection and namespace deletion.",
			ifSo(some, "some "), call.Conversion.GroupResource)
	case some:
		effect = fmt.Sprintf("some requests to %s fail, whatever its Available condition says.", call.Aggregation.GroupVersion)
	default:
		effect = fmt.Sprintf("requests to %s fail. Discovery fails for every client, and deleted namespaces stay Terminating across the cluster.", call.Aggregation.GroupVersion)
	}
	if f.verdict == finding.AtRisk {
		return "When it fails, " + effect
	}
	return capitalized(effect)
}

func ingressEffect(ref *refs.Reference, some bool) string {
	if ref.Subject == refs.DefaultBackend {
		return ifSo(some, "some ") + "requests that match no rule fail."
	}
	return ifSo(some, "some ") + "requests to " + ref.Subject + " fail."
}

func admissionEffect(call *refs.Call, some, stalls bool) string {
	hook := call.Admission
	requests := "every " + describeRequests(hook)
	if some {
		requests = "now and then, a " + describeRequests(hook)
	}
	switch {
	case !hook.FailsOpen:
		return requests + " is rejected."
	case hook.Mutating:
		requests += " goes through without this webhook's changes"
	default:
		requests += " goes through unchecked"
	}
	return requests + ifSo(stalls, ", after waiting "+call.Timeout.String()) + " (failurePolicy: Ignore)."
}

// describeRequests is "create or update of pods in namespace shop".
func describeRequests(hook *refs.Admission) string {
	var verbs []string
	resources := map[string][]string{}
	for _, rule := range hook.Rules {
		verb := "write"
		if !slices.Contains(rule.Operations, registrationv1.OperationAll) {
			var operations []string
			for _, operation := range rule.Operations {
				operations = append(operations, strings.ToLower(string(operation)))
			}
			verb = text.Or(operations)
		}
		if resources[verb] == nil {
			verbs = append(verbs, verb)
		}
		for _, name := range describeResources(rule.Rule) {
			if !slices.Contains(resources[verb], name) {
				resources[verb] = append(resources[verb], name)
			}
		}
	}
	for i, verb := range verbs {
		verbs[i] = verb + " of " + text.Or(resources[verb])
	}
	return strings.Join(verbs, ", and ") + ifSo(!hook.Objects.Empty(), " labelled "+hook.Objects.String()) +
		describeNamespaces(hook.Namespaces) + ifSo(hook.Conditional, " that meets its matchConditions")
}

func describeResources(rule registrationv1.Rule) []string {
	var names []string
	for _, group := range rule.APIGroups {
		for _, name := range rule.Resources {
			switch everything := name == "*" || name == "*/*"; {
			case everything && group == "*":
				names = append(names, "any resource")
			case everything && group == "":
				names = append(names, "any core resource")
			case everything:
				names = append(names, "any "+group+" resource")
			case strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io") && !strings.Contains(name, "/"):
				names = append(names, name+"."+group)
			default:
				names = append(names, name)
			}
		}
	}
	return names
}

func describeNamespaces(selector labels.Selector) string {
	requirements, _ := selector.Requirements()
	if len(requirements) == 0 {
		return ""
	}
	if only := requirements[0]; len(requirements) == 1 && only.Key() == corev1.LabelMetadataName {
		switch names := only.Values().List(); only.Operator() {
		case selection.Equals, selection.In:
			return " in namespace " + text.Or(names)
		case selection.NotIn:
			return " in any namespace but " + text.And(names)
		}
	}
	return " in namespaces labelled " + selector.String()
}

// writeLimit is how long the API server gives a write, admission included.
const writeLimit = 34 * time.Second

// AddUpStalls tells of webhooks that fail open, and still fail requests by the sum of their timeouts.
// Mutating webhooks are called one after another, and then validating ones side by side.
func AddUpStalls(groups ...[]Outcome) {
	var stalled []*Outcome
	for _, outcomes := range groups {
		for i, outcome := range outcomes {
			if outcome.stalls && outcome.Ref.Call.Admission != nil && outcome.Ref.Call.Admission.FailsOpen {
				stalled = append(stalled, &outcomes[i])
			}
		}
	}
	for _, outcome := range stalled {
		var serial, parallel time.Duration
		for _, other := range stalled {
			switch call := other.Ref.Call; {
			case other != outcome && !call.Admission.Overlaps(outcome.Ref.Call.Admission):
			case call.Admission.Mutating:
				serial += call.Timeout
			default:
				parallel = max(parallel, call.Timeout)
			}
		}
		if total := serial + parallel; total > outcome.Ref.Call.Timeout {
			outcome.Consequence += fmt.Sprintf(" With the other dead webhooks on the same requests, the wait adds up to %s%s.",
				total, ifSo(total >= writeLimit, ", so those requests time out although all of them fail open"))
		}
	}
}
