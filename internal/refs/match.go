package refs

import (
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
)

// Request is the part of an API request that decides which webhooks see it.
type Request struct {
	Operation   registrationv1.OperationType
	Resource    schema.GroupVersionResource
	Subresource string
	Namespaced  bool
	// NamespaceLabels is nil where they are not known.
	NamespaceLabels labels.Set
	ObjectLabels    labels.Set
}

// IsNamespace reports whether the request is about a Namespace, whose own labels the namespace selector tests.
func (r Request) IsNamespace() bool {
	return r.Resource.GroupResource() == schema.GroupResource{Resource: "namespaces"}
}

// RulesMatch reports whether one of the webhook's rules names the request's operation and resource.
func (a *Admission) RulesMatch(request Request) bool {
	return slices.ContainsFunc(a.Rules, func(rule registrationv1.RuleWithOperations) bool {
		return ruleMatches(rule, request)
	})
}

// SeesWrites reports whether a rule names a create or an update.
func (a *Admission) SeesWrites() bool {
	return slices.ContainsFunc(a.Rules, func(rule registrationv1.RuleWithOperations) bool {
		return listed(rule.Operations, registrationv1.Create) || listed(rule.Operations, registrationv1.Update)
	})
}

// isInterceptable is false for a rule that names only admission configuration.
// The API server sends no webhook those requests, so that a broken configuration can always be fixed.
func isInterceptable(rule registrationv1.RuleWithOperations) bool {
	return !slices.Equal(rule.APIGroups, []string{registrationv1.GroupName})
}

// MaySee is false only where the API server certainly does not send the request to the webhook.
func (a *Admission) MaySee(request Request) bool {
	namespaceLabels := request.NamespaceLabels
	if request.IsNamespace() {
		namespaceLabels = request.ObjectLabels
	}
	if namespaceLabels != nil && !a.Namespaces.Matches(namespaceLabels) {
		return false
	}
	if !a.Objects.Matches(request.ObjectLabels) {
		return false
	}
	return slices.ContainsFunc(a.Rules, func(rule registrationv1.RuleWithOperations) bool {
		// The API server may convert the request to a version that the rule names.
		rule.APIVersions = []string{"*"}
		return ruleMatches(rule, request)
	})
}

// Overlaps reports whether some request can reach both webhooks.
func (a *Admission) Overlaps(other *Admission) bool {
	_, shareNamespaces := Satisfy(a.Namespaces, other.Namespaces)
	_, shareObjects := Satisfy(a.Objects, other.Objects)
	if !shareNamespaces || !shareObjects {
		return false
	}
	return slices.ContainsFunc(a.Rules, func(x registrationv1.RuleWithOperations) bool {
		return slices.ContainsFunc(other.Rules, func(y registrationv1.RuleWithOperations) bool {
			return intersect(x.Operations, y.Operations) && intersect(x.APIGroups, y.APIGroups) && intersect(x.Resources, y.Resources)
		})
	})
}

func ruleMatches(rule registrationv1.RuleWithOperations, request Request) bool {
	// The matcher asks only whether there is a namespace.
	namespace := metav1.NamespaceNone
	if request.Namespaced {
		namespace = metav1.NamespaceDefault
	}
	matcher := rules.Matcher{Rule: rule, Attr: admission.NewAttributesRecord(nil, nil, schema.GroupVersionKind{}, namespace, "",
		request.Resource, request.Subresource, admission.Operation(request.Operation), nil, false, nil)}
	return matcher.Matches()
}

// Selects reports whether a selector matches an object's known labels. With partial, the object may have other keys too.
func Selects(selector labels.Selector, known labels.Set, partial bool) Certainty {
	answer := Yes
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if partial && !known.Has(requirement.Key()) {
			answer = Maybe
		} else if !requirement.Matches(known) {
			return No
		}
	}
	return answer
}

// SelectsByName is like [Selects], for a namespace of which only the name is known.
func SelectsByName(selector labels.Selector, namespace string) Certainty {
	return Selects(selector, labels.Set{corev1.LabelMetadataName: namespace}, true)
}

// listed reports whether a list in a rule has the value or a wildcard.
func listed[S ~string](patterns []S, value S) bool {
	return slices.ContainsFunc(patterns, func(pattern S) bool { return pattern == "*" || pattern == "*/*" || pattern == value })
}

// intersect reports whether some value is in the lists of two rules. Either may have a wildcard.
func intersect[S ~string](a, b []S) bool {
	inA := func(value S) bool { return listed(a, value) }
	inB := func(value S) bool { return listed(b, value) }
	return slices.ContainsFunc(a, inB) || slices.ContainsFunc(b, inA)
}

// Satisfy makes up labels that all the selectors match, and reports whether there are any.
func Satisfy(selectors ...labels.Selector) (labels.Set, bool) {
	byKey := map[string][]labels.Requirement{}
	for _, selector := range selectors {
		requirements, _ := selector.Requirements()
		for _, requirement := range requirements {
			byKey[requirement.Key()] = append(byKey[requirement.Key()], requirement)
		}
	}
	set := labels.Set{}
	for key, requirements := range byKey {
		all := labels.NewSelector().Add(requirements...)
		values := []string{"plumb-probe"}
		for _, requirement := range requirements {
			if requirement.Operator() != selection.NotIn {
				values = append(values, requirement.Values().List()...)
			}
		}
		for _, value := range values {
			if !all.Matches(set) {
				set[key] = value
			}
		}
		if !all.Matches(set) {
			return nil, false
		}
	}
	return set, true
}
