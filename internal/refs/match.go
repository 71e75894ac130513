package refs

import (
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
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
		return ruleMatchesAnyVersion(rule, request) && listed(rule.APIVersions, request.Resource.Version)
	})
}

// MaySee is false only where the API server certainly does not send the request to the webhook.
func (a *Admission) MaySee(request Request) bool {
	namespaceLabels := request.NamespaceLabels
	if request.IsNamespace() {
		namespaceLabels = request.ObjectLabels
	}
	if namespaceLabels != nil && !a.Namespaces.Matches(namespaceLabels) || !a.Objects.Matches(request.ObjectLabels) {
		return false
	}
	return slices.ContainsFunc(a.Rules, func(rule registrationv1.RuleWithOperations) bool {
		return ruleMatchesAnyVersion(rule, request)
	})
}

// Overlaps reports whether some request can reach both webhooks.
func (a *Admission) Overlaps(other *Admission) bool {
	_, namespaces := Satisfy(a.Namespaces, other.Namespaces)
	_, objects := Satisfy(a.Objects, other.Objects)
	return namespaces && objects && slices.ContainsFunc(a.Rules, func(x registrationv1.RuleWithOperations) bool {
		return slices.ContainsFunc(other.Rules, func(y registrationv1.RuleWithOperations) bool {
			return intersect(x.Operations, y.Operations) && intersect(x.APIGroups, y.APIGroups) && intersect(x.Resources, y.Resources)
		})
	})
}

func ruleMatchesAnyVersion(rule registrationv1.RuleWithOperations, request Request) bool {
	if scope := rule.Scope; scope != nil && *scope != registrationv1.AllScopes && (*scope == registrationv1.NamespacedScope) != request.Namespaced {
		return false
	}
	return listed(rule.Operations, request.Operation) && listed(rule.APIGroups, request.Resource.Group) &&
		slices.ContainsFunc(rule.Resources, func(pattern string) bool {
			resource, subresource, _ := strings.Cut(pattern, "/")
			return (resource == "*" || resource == request.Resource.Resource) && (subresource == "*" || subresource == request.Subresource)
		})
}

func listed[S ~string](patterns []S, value S) bool {
	return slices.ContainsFunc(patterns, func(pattern S) bool { return pattern == "*" || pattern == "*/*" || pattern == value })
}

func intersect[S ~string](a, b []S) bool {
	return slices.ContainsFunc(a, func(v S) bool { return listed(b, v) }) || slices.ContainsFunc(b, func(v S) bool { return listed(a, v) })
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
