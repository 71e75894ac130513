package engine

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
)

// Aliases maps each ExternalName that stands for a Service of this cluster to that Service.
type Aliases map[types.NamespacedName]types.NamespacedName

// ReadAliases reads them all or, with a note that says so, only those in the namespace.
func ReadAliases(ctx context.Context, client *kube.Client, namespace string) (_ Aliases, notes []string, _ error) {
	isExternalName := func(object resource.Object) bool {
		return object.(*corev1.Service).Spec.Type == corev1.ServiceTypeExternalName
	}
	externalNames := *state.Services
	externalNames.ListFilter = "spec.type=" + string(corev1.ServiceTypeExternalName)
	query := resource.Query{Type: &externalNames}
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
	aliases := Aliases{}
	for _, object := range services {
		service := object.(*corev1.Service)
		if target, inCluster := state.AliasOf(service.Spec.ExternalName); inCluster {
			aliases[types.NamespacedName{Namespace: service.Namespace, Name: service.Name}] = target
		}
	}
	return aliases, notes, nil
}

// Way returns a Service, and then those that its name leads on to.
func (a Aliases) Way(service types.NamespacedName) []types.NamespacedName {
	way := []types.NamespacedName{service}
	for next, leads := a[service]; leads && len(way) <= state.MaxAliases; next, leads = a[next] {
		way = append(way, next)
	}
	return way
}
