// Package health keeps watch over every reference to a Service. Each replica
// traces, logs and counts; the leader also writes conditions and events.
package health

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/refs"
)

// What the trace reads. Secrets are left to the chart's readSecrets.
// +kubebuilder:rbac:roleName=health,groups=apiregistration.k8s.io,resources=apiservices,verbs=get;list;watch
// +kubebuilder:rbac:roleName=health,groups=admissionregistration.k8s.io,resources=validatingwebhookconfigurations;mutatingwebhookconfigurations,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups=networking.k8s.io,resources=ingresses;ingressclasses,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups=gateway.networking.k8s.io,resources=httproutes;grpcroutes;tlsroutes;tcproutes;udproutes;gateways;listenersets;referencegrants,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups="",resources=namespaces;services;pods,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups=discovery.k8s.io,resources=endpointslices,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups=apps,resources=deployments;statefulsets;daemonsets;replicasets,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups="",resources=pods/proxy,verbs=get
// +kubebuilder:rbac:roleName=secrets,groups="",resources=secrets,verbs=list;watch

// What the leader writes.
// +kubebuilder:rbac:roleName=health,groups=apiregistration.k8s.io,resources=apiservices/status,verbs=update
// +kubebuilder:rbac:roleName=health,groups=kubeplumb.io,resources=referencehealths,verbs=get;list;watch;create
// +kubebuilder:rbac:roleName=health,groups=kubeplumb.io,resources=referencehealths/status,verbs=update
// +kubebuilder:rbac:roleName=health,groups="",resources=events,verbs=create

// +kubebuilder:rbac:roleName=health-cleanup,groups=apiregistration.k8s.io,resources=apiservices,verbs=list
// +kubebuilder:rbac:roleName=health-cleanup,groups=apiregistration.k8s.io,resources=apiservices/status,verbs=update
// +kubebuilder:rbac:roleName=health-cleanup,groups=kubeplumb.io,resources=referencehealths,verbs=delete

const servingWorkers = 4

// New returns the controller.
func New() controller.Controller {
	w := &watch{}
	return controller.Controller{
		OnEveryReplica: func(_ context.Context, replica *controller.Replica) error {
			w.options = replica.Options
			return errors.Join(metrics.Registry.Register(collector{w}), replica.AddReadyzCheck("cluster-read", w.ready), replica.Add(w))
		},
		OnLeader: w.lead,
		CleanUp:  cleanUp,
	}
}

func (w *watch) lead(_ context.Context, mgr manager.Manager) error {
	events, err := controller.NewEvents(mgr)
	if err != nil {
		return err
	}
	triggers := &triggers{summary: controller.Trigger{Initial: v1alpha1.ReferenceHealthName}}
	w.triggers.Store(triggers)
	summary := &summaryWriter{client: mgr.GetClient(), live: mgr.GetAPIReader(), watch: w, announcer: announcer{events: events}, warm: sets.New[*refs.Kind]()}
	serving := &servingWriter{client: mgr.GetClient(), watch: w}
	summaries := builder.ControllerManagedBy(mgr).Named("referencehealth").For(&v1alpha1.ReferenceHealth{}).WatchesRawSource(&triggers.summary)
	apiServices := builder.ControllerManagedBy(mgr).Named("serving").For(&apiregistrationv1.APIService{}).WatchesRawSource(&triggers.serving)
	return errors.Join(controller.Complete(summaries, 1, summary.reconcile), controller.Complete(apiServices, servingWorkers, serving.reconcile))
}

// cleanUp removes what nothing would keep true any more.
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
