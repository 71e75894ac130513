package apicall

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
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

func consequence(ref *refs.Reference, f *trace.Finding) string {
	config, some := ref.Call, f.Is(finding.Degraded)
	switch {
	case config.Admission != nil:
		return admissionConsequence(config, f)
	case config.Conversion != nil:
		const format = "%sreads and writes of %s that need conversion fail. That can also stall garbage collection and namespace deletion."
		return fmt.Sprintf(format, text.If(some, "some "), config.Conversion.GroupResource)
	case some:
		return fmt.Sprintf("some requests to %s fail, whatever its Available condition says.", config.Aggregation.GroupVersion)
	}
	const format = "requests to %s fail. Discovery fails for every client, and deleted namespaces stay Terminating across the cluster."
	return fmt.Sprintf(format, config.Aggregation.GroupVersion)
}

func admissionConsequence(config *refs.Call, f *trace.Finding) string {
	hook := config.Admission
	requests := "every " + describeRequests(hook)
	if f.Is(finding.Degraded) {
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
	return requests + text.If(f.Hangs, ", after waiting "+config.Timeout.String()) + " (failurePolicy: Ignore)."
}

// describeRequests is "create or update of pods in namespace shop".
func describeRequests(hook *refs.Admission) string {
	var verbs []string
	resources := map[string][]string{}
	for _, rule := range hook.Rules {
		verb := describeOperations(rule.Operations)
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
	return strings.Join(verbs, ", and ") + text.If(!hook.Objects.Empty(), " labelled "+hook.Objects.String()) +
		describeNamespaces(hook.Namespaces) + text.If(hook.Conditional, " that meets its matchConditions")
}

func describeOperations(operations []registrationv1.OperationType) string {
	if slices.Contains(operations, registrationv1.OperationAll) {
		return "write"
	}
	var verbs []string
	for _, operation := range operations {
		verbs = append(verbs, strings.ToLower(string(operation)))
	}
	return text.Or(verbs)
}

func describeResources(rule registrationv1.Rule) (names []string) {
	for _, group := range rule.APIGroups {
		for _, name := range rule.Resources {
			names = append(names, describeResource(group, name))
		}
	}
	return names
}

func describeResource(group, name string) string {
	everything := name == "*" || name == "*/*"
	custom := strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
	switch {
	case everything && group == "*":
		return "any resource"
	case everything && group == "":
		return "any core resource"
	case everything:
		return "any " + group + " resource"
	case custom && !strings.Contains(name, "/"):
		return name + "." + group
	}
	return name
}

func describeNamespaces(selector labels.Selector) string {
	requirements, _ := selector.Requirements()
	if len(requirements) == 0 {
		return ""
	}
	if only := requirements[0]; len(requirements) == 1 && only.Key() == corev1.LabelMetadataName {
		names := only.Values().List()
		switch only.Operator() {
		case selection.Equals, selection.In:
			return " in namespace " + text.Or(names)
		case selection.NotIn:
			return " in any namespace but " + text.And(names)
		}
	}
	return " in namespaces labelled " + selector.String()
}

// writeTimeout is how long the API server gives a write, admission included.
const writeTimeout = 34 * time.Second

// addUpTimeouts warns of webhooks of one kind that fail open, and still fail requests by the sum of their timeouts.
func addUpTimeouts(kind *resource.Type, all [][]trace.Outcome) {
	var hanging []*trace.Outcome
	for _, outcomes := range all {
		for i := range outcomes {
			if o := &outcomes[i]; o.Hangs && failsOpen(o.Ref) {
				hanging = append(hanging, o)
			}
		}
	}
	for _, outcome := range hanging {
		if total := totalTimeout(outcome, hanging); outcome.From.Kind == kind && total > outcome.Ref.Call.Timeout {
			outcome.Consequence += fmt.Sprintf(" With the other dead webhooks on the same requests, the wait adds up to %s%s.",
				total, text.If(total >= writeTimeout, ", so those requests time out although all of them fail open"))
		}
	}
}

func failsOpen(ref *refs.Reference) bool {
	return ref != nil && ref.Call != nil && ref.Call.Admission != nil && ref.Call.Admission.FailsOpen
}

// totalTimeout is how long a request to one hanging webhook waits. Mutating webhooks are called in turn, and validating ones together.
func totalTimeout(of *trace.Outcome, hanging []*trace.Outcome) time.Duration {
	var serial, parallel time.Duration
	for _, other := range hanging {
		config := other.Ref.Call
		switch {
		case other != of && !config.Admission.Overlaps(of.Ref.Call.Admission):
		case config.Admission.Mutating:
			serial += config.Timeout
		default:
			parallel = max(parallel, config.Timeout)
		}
	}
	return serial + parallel
}
