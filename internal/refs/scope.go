package refs

import (
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

// namespacedBuiltIns lists, by group, the namespaced resources that Kubernetes itself serves. "*" stands for a whole group.
var namespacedBuiltIns = map[string][]string{
	"": {
		"bindings", "configmaps", "endpoints", "events", "limitranges", "persistentvolumeclaims", "pods", "podtemplates",
		"replicationcontrollers", "resourcequotas", "secrets", "serviceaccounts", "services",
	},
	"apps":                      {"*"},
	"autoscaling":               {"*"},
	"batch":                     {"*"},
	"coordination.k8s.io":       {"*"},
	"discovery.k8s.io":          {"*"},
	"events.k8s.io":             {"*"},
	"extensions":                {"*"},
	"policy":                    {"*"},
	"networking.k8s.io":         {"ingresses", "networkpolicies"},
	"rbac.authorization.k8s.io": {"rolebindings", "roles"},
	"resource.k8s.io":           {"resourceclaims", "resourceclaimtemplates"},
}

// SeesOnlyNamespaced reports whether the rules certainly match no cluster-scoped object. A namespaceSelector does not keep
// those from a webhook, and a new Namespace may itself match it. isNamespaced is asked about resources that are not built in.
func (a *Admission) SeesOnlyNamespaced(isNamespaced func(schema.GroupResource) bool) bool {
	for _, rule := range a.Rules {
		if ptr.Deref(rule.Scope, registrationv1.AllScopes) == registrationv1.NamespacedScope {
			continue
		}
		mayBeClusterScoped := func(named schema.GroupResource) bool {
			return !listed(namespacedBuiltIns[named.Group], named.Resource) && !isNamespaced(named)
		}
		if slices.ContainsFunc(namedResources(rule.Rule), mayBeClusterScoped) {
			return false
		}
	}
	return true
}

// namedResources returns each pair of a rule's groups and resources, without subresources.
func namedResources(rule registrationv1.Rule) []schema.GroupResource {
	var named []schema.GroupResource
	for _, group := range rule.APIGroups {
		for _, name := range rule.Resources {
			plural, _, _ := strings.Cut(name, "/")
			named = append(named, schema.GroupResource{Group: group, Resource: plural})
		}
	}
	return named
}
