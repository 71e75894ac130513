package engine

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// ExternalNames maps each ExternalName Service that points at a Service of this cluster to that Service.
type ExternalNames map[types.NamespacedName]types.NamespacedName

// ReadExternalNames reads them all or, with a note that says so, only those in the namespace.
func ReadExternalNames(ctx context.Context, client *kube.Client, namespace string) (_ ExternalNames, notes []string, _ error) {
	isExternalName := func(object resource.Object) bool {
		return object.(*corev1.Service).Spec.Type == corev1.ServiceTypeExternalName
	}
	filtered := *state.Services
	filtered.ListFilter = "spec.type=" + string(corev1.ServiceTypeExternalName)
	query := resource.Query{Type: &filtered}
	services, err := client.Collect(ctx, query, isExternalName)
	if apierrors.IsForbidden(err) && namespace != "" {
		notes = []string{"Not allowed to list services in all namespaces, so an ExternalName in another one that leads here would go unnoticed."}
		query.Namespace = namespace
		services, err = client.Collect(ctx, query, isExternalName)
	}
	// Before 1.31 the API server cannot select by type.
	if apierrors.IsBadRequest(err) {
		query.Type = state.Services
		services, err = client.Collect(ctx, query, isExternalName)
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, nil, client.Explain(query.String(), err)
	}
	names := ExternalNames{}
	for _, object := range services {
		if target, inCluster := state.ServiceNamedBy(object.(*corev1.Service).Spec.ExternalName); inCluster {
			names[resource.NameOf(object)] = target
		}
	}
	return names, notes, nil
}

// Chain returns a Service, and then those that its ExternalName leads to.
func (e ExternalNames) Chain(service types.NamespacedName) []types.NamespacedName {
	chain := []types.NamespacedName{service}
	for next, found := e[service]; found && len(chain) <= state.MaxExternalNames; next, found = e[next] {
		chain = append(chain, next)
	}
	return chain
}

// Reaching selects whatever may lead to the Services that isTarget accepts. They are in one namespace or, if that is empty, in any.
func (e ExternalNames) Reaching(kinds trace.Kinds, namespace string, isTarget func(types.NamespacedName) bool) Selection {
	// Some kinds reach another namespace only through an ExternalName in their own.
	others := sets.New[string]()
	for name := range e {
		if namespace != "" && name.Namespace != namespace && slices.ContainsFunc(e.Chain(name), isTarget) {
			others.Insert(name.Namespace)
		}
	}
	s := Selection{Kinds: kinds}
	for _, kind := range kinds.Watchable() {
		if !kind.SameNamespace {
			s.add(ObjectSelector{Kind: kind, Implied: true})
			continue
		}
		for _, in := range append(sets.List(others), namespace) {
			s.add(ObjectSelector{Kind: kind, Scope: resource.Scope{Namespace: in}, Implied: true})
		}
		s.services = &resource.Scope{Namespace: namespace}
	}
	return s
}
