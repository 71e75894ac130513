// Package health monitors every reference to a Service in the cluster.
//
// On every replica, the monitor runs the trace and the tracker debounces its results into a report, which feeds
// logs and metrics. On the leader, two reconcilers also write the report to conditions and events.
package health

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kubeplumb/plumb/internal/controller"
)

// What the trace reads, besides the kinds in zz_generated.rbac.go. The chart grants Secrets only with readSecrets,
// and port-forward only with requestProbes.
// +kubebuilder:rbac:roleName=health,groups=apiregistration.k8s.io,resources=apiservices,verbs=get
// +kubebuilder:rbac:roleName=health,groups="",resources=events;namespaces;nodes;services;pods,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups=discovery.k8s.io,resources=endpointslices,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups=apps,resources=deployments;statefulsets;daemonsets;replicasets,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups="",resources=pods/proxy,verbs=get
// +kubebuilder:rbac:roleName=secrets,groups="",resources=configmaps;secrets,verbs=list;watch
// +kubebuilder:rbac:roleName=request-probes,groups="",resources=pods/portforward,verbs=get;create

// What the leader writes.
// +kubebuilder:rbac:roleName=health,groups=apiregistration.k8s.io,resources=apiservices/status,verbs=update
// +kubebuilder:rbac:roleName=health,groups=kubeplumb.io,resources=referencehealths,verbs=get;list;watch;create
// +kubebuilder:rbac:roleName=health,groups=kubeplumb.io,resources=referencehealths/status,verbs=update
// +kubebuilder:rbac:roleName=health,groups="",resources=events,verbs=create

// +kubebuilder:rbac:roleName=health-cleanup,groups=apiregistration.k8s.io,resources=apiservices,verbs=list
// +kubebuilder:rbac:roleName=health-cleanup,groups=apiregistration.k8s.io,resources=apiservices/status,verbs=update
// +kubebuilder:rbac:roleName=health-cleanup,groups=kubeplumb.io,resources=referencehealths,verbs=delete

// New returns the health controller.
func New() controller.Controller {
	m := &monitor{}
	return controller.Controller{
		OnEveryReplica: func(_ context.Context, replica *controller.Replica) error {
			m.options = replica.Options
			return errors.Join(metrics.Registry.Register(collector{m}), replica.AddReadyzCheck("cluster-read", m.ready), replica.Add(m))
		},
		OnLeader: m.setUpTerm,
		CleanUp:  cleanUp,
	}
}

// cleanUp removes the Serving conditions and the ReferenceHealth, which would go stale without the controller.
func cleanUp(ctx context.Context, cluster client.Client) error {
	var list apiregistrationv1.APIServiceList
	if err := cluster.List(ctx, &list); err != nil {
		return err
	}
	var errs []error
	for i := range list.Items {
		errs = append(errs, writeServing(ctx, cluster, &list.Items[i], nil))
	}
	if err := cluster.Delete(ctx, newSummary()); !meta.IsNoMatchError(err) {
		errs = append(errs, client.IgnoreNotFound(err))
	}
	return errors.Join(errs...)
}
