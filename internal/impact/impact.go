// Package impact words what a removal would do, from the outcomes of a trace before it and one after. It does no I/O.
package impact

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Report holds the references that a removal touches, each with the verdict that it would get.
type Report struct {
	// Removal is what would be taken away: "Deployment shop/api".
	Removal string `json:"removal"`
	// Order lists the steps that take it away and leave nothing broken, each in the form of a fix.
	Order []string `json:"order,omitempty"`
	// Partial is set when plumb could not read all that the removal may touch.
	Partial bool `json:"partial,omitempty"`
	*finding.Report
}

// Breaks reports whether the removal would make a reference fail.
func (r *Report) Breaks() bool { return r.Fails(finding.Degraded) }

// Parse reads KIND/NAME or KIND NAME, as kubectl does. Namespace is that of a Service or a Deployment.
func Parse(args []string, namespace string) (*state.Removal, error) {
	argument := strings.Join(args, "/")
	spelling, name, _ := strings.Cut(argument, "/")
	if name == "" || !kube.Nameable(resource.Scope{Name: name}) {
		return nil, fmt.Errorf("%q is not one KIND/NAME, such as service/api, namespace/shop, node/a or deployment/api", strings.Join(args, " "))
	}
	for short, kind := range map[string]*resource.Type{"svc": state.Services, "ns": state.Namespaces, "no": state.Nodes, "deploy": state.Deployments} {
		switch {
		case !kind.SpeltAs(spelling) && !strings.EqualFold(spelling, short):
		case !kind.Namespaced:
			return &state.Removal{Type: kind, NamespacedName: types.NamespacedName{Name: name}}, nil
		case len(validation.IsDNS1123Label(namespace)) > 0:
			return nil, fmt.Errorf("%q is not a namespace's name", namespace)
		default:
			return &state.Removal{Type: kind, NamespacedName: types.NamespacedName{Namespace: namespace, Name: name}}, nil
		}
	}
	return nil, fmt.Errorf("unknown kind %q: use service, namespace, node or deployment", spelling)
}

// Judge returns what to report of one reference, if anything. Loss is nil where the removal leaves its Service alone.
func Judge(before, after trace.Outcome, loss *state.Loss) (_ trace.Outcome, reported bool) {
	faulty := after.Verdict.AtLeast(finding.AtRisk)
	switch {
	case faulty && after.Verdict.Compare(before.Verdict) > 0:
		after.Change = finding.Introduced
	case loss == nil:
		// What plumb could not follow may well be touched.
		return after, after.Unread != nil && after.Ref != nil
	case faulty:
		if before.Verdict == finding.Broken {
			after = before
		}
		after.Change = finding.Unchanged
	case after.Verdict == finding.Healthy && len(loss.Replicas) > 0:
		after.Message = text.Printable(fmt.Sprintf("Service %s would lose %s, and keep a ready endpoint.", after.Ref.Service, text.And(loss.Replicas)))
	}
	return after, true
}

// ThroughAggregator fails the webhooks that the API server passes on to an aggregated API which would break.
func ThroughAggregator(outcomes, loopback []trace.Outcome) []trace.Outcome {
	for _, hook := range loopback {
		at := slices.IndexFunc(outcomes, func(api trace.Outcome) bool {
			return api.Change == finding.Introduced && api.Ref != nil && api.Ref.Call != nil && api.Ref.Call.Aggregation != nil &&
				strings.HasPrefix(hook.Ref.Call.Path, api.Ref.Call.Path+"/")
		})
		if at >= 0 && hook.Ref.Unused == "" {
			outcomes = append(outcomes, trace.Behind(hook, outcomes[at]))
		}
	}
	return outcomes
}
