package refs

import (
	"flag"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"pgregory.net/rapid"
)

// -rapid.seed overrides this.
func init() { _ = flag.Set("rapid.seed", "1") }

func oneOf[T any](values ...T) *rapid.Generator[T] { return rapid.SampledFrom(values) }

func someOf[T any](values ...T) *rapid.Generator[[]T] { return rapid.SliceOfN(oneOf(values...), 1, 2) }

var selectors = rapid.Custom(func(t *rapid.T) labels.Selector {
	var from metav1.LabelSelector
	for range rapid.IntRange(0, 3).Draw(t, "requirements") {
		requirement := metav1.LabelSelectorRequirement{
			Key:      oneOf("a", "b").Draw(t, "key"),
			Operator: oneOf[metav1.LabelSelectorOperator]("In", "NotIn", "Exists", "DoesNotExist").Draw(t, "operator"),
		}
		if requirement.Operator == "In" || requirement.Operator == "NotIn" {
			requirement.Values = someOf("", "x", "y").Draw(t, "values")
		}
		from.MatchExpressions = append(from.MatchExpressions, requirement)
	}
	return selector(&from)
})

// everyLabelSet has a set for each way that the generated selectors can answer.
func everyLabelSet() (sets []labels.Set) {
	values := []string{"", "x", "y", "other"}
	sets = append(sets, labels.Set{})
	for _, a := range values {
		sets = append(sets, labels.Set{"a": a}, labels.Set{"b": a})
		for _, b := range values {
			sets = append(sets, labels.Set{"a": a, "b": b})
		}
	}
	return sets
}

func TestSatisfyAgreesWithTryingEverySet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := selectors.Draw(t, "a"), selectors.Draw(t, "b")
		possible := false
		for _, set := range everyLabelSet() {
			possible = possible || a.Matches(set) && b.Matches(set)
		}
		if set, ok := Satisfy(a, b); ok != possible || ok && (!a.Matches(set) || !b.Matches(set)) {
			t.Fatalf("%q and %q: got %v, %t; possible: %t", a, b, set, ok, possible)
		}
	})
}

func TestRulesMatchAsTheAPIServerDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rule := registrationv1.RuleWithOperations{
			Operations: someOf[registrationv1.OperationType]("*", "CREATE", "CONNECT").Draw(t, "operations"),
			Rule: registrationv1.Rule{
				APIGroups:   someOf("*", "", "apps").Draw(t, "groups"),
				APIVersions: someOf("*", "v1", "v2").Draw(t, "versions"),
				Resources:   someOf("*", "*/*", "pods", "pods/*", "*/status", "pods/exec", "namespaces").Draw(t, "resources"),
				Scope:       oneOf(nil, new(registrationv1.AllScopes), new(registrationv1.ClusterScope), new(registrationv1.NamespacedScope)).Draw(t, "scope"),
			},
		}
		hook := &Admission{Rules: []registrationv1.RuleWithOperations{rule}, Namespaces: labels.Everything(), Objects: labels.Everything()}
		for _, operation := range []registrationv1.OperationType{"CREATE", "UPDATE", "CONNECT"} {
			for _, subresource := range []string{"", "status", "exec"} {
				// A Namespace is cluster-scoped, although its requests carry its name as their namespace.
				for resource, namespace := range map[schema.GroupVersionResource]string{
					{Version: "v1", Resource: "pods"}: "shop", {Version: "v1", Resource: "namespaces"}: "shop",
					{Version: "v1", Resource: "nodes"}: "", {Group: "apps", Version: "v1", Resource: "deployments"}: "shop",
				} {
					request := Request{Operation: operation, Resource: resource, Subresource: subresource}
					request.Namespaced = namespace != "" && !request.IsNamespace()
					oracle := rules.Matcher{Rule: rule, Attr: admission.NewAttributesRecord(
						nil, nil, schema.GroupVersionKind{}, namespace, "name", resource, subresource, admission.Operation(operation), nil, true, nil)}
					if want := oracle.Matches(); hook.RulesMatch(request) != want || want && !hook.MaySee(request) {
						t.Fatalf("%+v: the API server says %t", request, want)
					}
				}
			}
		}
	})
}
