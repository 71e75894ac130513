package sample

import (
	"context"
	"slices"
	"strings"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// maxTargets is how many resources are tried for each operation.
const maxTargets = 4

// target is an operation on a resource, for which a request can be made up.
type target struct {
	operation   registrationv1.OperationType
	resource    schema.GroupVersionResource
	subresource string
	kind        schema.GroupVersionKind
	namespaced  bool
	// stored is set for a resource that is kept in etcd and that webhooks can see.
	stored bool
	// template makes a valid object of a built-in kind. It is nil for a kind that discovery found.
	template func() resource.Object
}

// request is the target in the form that a webhook's rules are matched against.
func (t target) request() refs.Request {
	return refs.Request{Operation: t.operation, Resource: t.resource, Subresource: t.subresource, Namespaced: t.namespaced}
}

// supportsOperation reports whether the API server offers the target's operation on its subresource.
func (t target) supportsOperation() bool {
	switch t.subresource {
	case "status", "scale":
		return t.operation == registrationv1.Update
	case "attach", "exec", "portforward", "proxy":
		return t.operation == registrationv1.Connect
	}
	return t.operation != registrationv1.Connect
}

// operations are in the order of how well they suit a dry run.
var operations = []registrationv1.OperationType{registrationv1.Create, registrationv1.Update, registrationv1.Delete, registrationv1.Connect}

// targets returns a few operations that the webhook's rules match, those that suit a dry run first.
// It uses discovery only if the rules match the creation of no built-in kind.
func (s *Source) targets(ctx context.Context, hook *refs.Admission) []target {
	known := builtIns()
	if created := matching(hook, known, registrationv1.Create); len(created) > 0 {
		return slices.Concat(created, matching(hook, known, registrationv1.Update))
	}
	known = append(known, s.discover(ctx, hook)...)
	var found []target
	for _, operation := range operations {
		found = append(found, matching(hook, known, operation)...)
	}
	return found
}

// matching returns the first few known resources on which the webhook sees an operation.
func matching(hook *refs.Admission, known []target, operation registrationv1.OperationType) []target {
	var found []target
	for _, t := range known {
		t.operation = operation
		if t.supportsOperation() && hook.RulesMatch(t.request()) {
			found = append(found, t)
		}
		if len(found) == maxTargets {
			break
		}
	}
	return found
}

// discover lists the resources of the API versions that the rules name, until it has one whose creation the webhook sees.
func (s *Source) discover(ctx context.Context, hook *refs.Admission) []target {
	var found []target
	deadline := time.Now().Add(lookupTimeout)
	for _, gv := range s.ruleVersions(ctx, hook) {
		if time.Now().After(deadline) {
			break
		}
		if list := lookUp[metav1.APIResourceList](ctx, s, kube.Request{Path: resource.Prefix(gv)}); list != nil {
			found = append(found, discoveredTargets(gv, list.APIResources)...)
		}
		if len(matching(hook, found, registrationv1.Create)) > 0 {
			break
		}
	}
	return found
}

// discoveredTargets turns one version's discovery into targets, leaving out those that have a template.
func discoveredTargets(gv schema.GroupVersion, resources []metav1.APIResource) []target {
	var found []target
	for _, served := range resources {
		plural, subresource, _ := strings.Cut(served.Name, "/")
		t := target{resource: gv.WithResource(plural), subresource: subresource, kind: gv.WithKind(served.Kind), namespaced: served.Namespaced}
		if served.Version != "" {
			t.kind.Group, t.kind.Version = served.Group, served.Version
		}
		// Only stored resources have a storage version, and webhooks never see their own group.
		hasStorage := slices.ContainsFunc(resources, func(r metav1.APIResource) bool { return r.Name == plural && r.StorageVersionHash != "" })
		t.stored = hasStorage && gv.Group != registrationv1.GroupName
		hasTemplate := subresource == "" && slices.ContainsFunc(builtIns(), func(b target) bool { return b.resource == t.resource })
		if !hasTemplate {
			found = append(found, t)
		}
	}
	return found
}

// ruleVersions returns the API versions that the webhook's rules name, once each and with wildcards expanded.
func (s *Source) ruleVersions(ctx context.Context, hook *refs.Admission) []schema.GroupVersion {
	var named []schema.GroupVersion
	for _, rule := range hook.Rules {
		for _, group := range rule.APIGroups {
			for _, version := range rule.APIVersions {
				named = append(named, s.expandWildcards(ctx, schema.GroupVersion{Group: group, Version: version})...)
			}
		}
	}
	var versions []schema.GroupVersion
	for _, gv := range named {
		if safeInPath(gv) && !slices.Contains(versions, gv) {
			versions = append(versions, gv)
		}
	}
	return versions
}

// expandWildcards returns the served versions that a pattern with "*" stands for, or else the pattern itself.
func (s *Source) expandWildcards(ctx context.Context, pattern schema.GroupVersion) []schema.GroupVersion {
	if pattern.Group != "*" && pattern.Version != "*" {
		return []schema.GroupVersion{pattern}
	}
	matches := func(pattern, name string) bool { return pattern == "*" || pattern == name }
	return slices.DeleteFunc(s.servedVersions(ctx), func(served schema.GroupVersion) bool {
		return !matches(pattern.Group, served.Group) || !matches(pattern.Version, served.Version)
	})
}

// safeInPath reports whether an API version's names may go into a URL. The API server does not validate those in rules.
func safeInPath(gv schema.GroupVersion) bool {
	validGroup := gv.Group == "" || len(validation.IsDNS1123Subdomain(gv.Group)) == 0
	return validGroup && len(validation.IsDNS1123Label(gv.Version)) == 0
}

// servedVersions returns every API version that the cluster serves.
func (s *Source) servedVersions(ctx context.Context) []schema.GroupVersion {
	versions := []schema.GroupVersion{{Version: "v1"}}
	if list := lookUp[metav1.APIGroupList](ctx, s, kube.Request{Path: "/apis"}); list != nil {
		for _, group := range list.Groups {
			for _, version := range group.Versions {
				versions = append(versions, schema.GroupVersion{Group: group.Name, Version: version.Version})
			}
		}
	}
	return versions
}

// servedLocally reports whether the API server serves a version itself, and does not pass it on to an aggregated API.
func (s *Source) servedLocally(ctx context.Context, gv schema.GroupVersion) bool {
	if !strings.Contains(gv.Group, ".") {
		return true
	}
	location := resource.Path(refs.APIServices.GroupVersionResource, "") + "/" + gv.Version + "." + gv.Group
	api := lookUp[apiregistrationv1.APIService](ctx, s, kube.Request{Path: location})
	return api != nil && api.Spec.Service == nil
}
