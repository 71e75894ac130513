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
	aliases := Aliases{}
	add := func(object resource.Object) {
		service := object.(*corev1.Service)
		if target, inCluster := state.AliasOf(service.Spec.ExternalName); inCluster && service.Spec.Type == corev1.ServiceTypeExternalName {
			aliases[types.NamespacedName{Namespace: service.Namespace, Name: service.Name}] = target
		}
	}
	externalNames := *state.Services
	externalNames.ListFilter = "spec.type=" + string(corev1.ServiceTypeExternalName)
	query := resource.Query{Type: &externalNames}
	list := func() error {
		_, err := client.List(ctx, query, add)
		return err
	}
	err := client.Retry(ctx, list)
	if apierrors.IsForbidden(err) && namespace != "" {
		notes = []string{"Not allowed to list services in all namespaces, so an ExternalName in another one that leads here would go unnoticed."}
		query.Namespace = namespace
		err = client.Retry(ctx, list)
	}
	// Before 1.31 the API server cannot select by type.
	if apierrors.IsBadRequest(err) {
		query.Type = state.Services
		err = client.Retry(ctx, list)
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, nil, client.Explain(query.String(), err)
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
