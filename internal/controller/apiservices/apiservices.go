// Package apiservices registers the APIServices that APIServiceSets list.
package apiservices

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/kube"
)

// +kubebuilder:rbac:roleName=apiservices,groups=kubeplumb.io,resources=apiservicesets,verbs=get;list;watch;patch
// +kubebuilder:rbac:roleName=apiservices,groups=kubeplumb.io,resources=apiservicesets/status,verbs=update
// +kubebuilder:rbac:roleName=apiservices,groups=apiregistration.k8s.io,resources=apiservices,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:roleName=apiservices,groups="",resources=services;pods,verbs=list;watch
// +kubebuilder:rbac:roleName=apiservices,groups=discovery.k8s.io,resources=endpointslices,verbs=list;watch
// +kubebuilder:rbac:roleName=apiservices,groups=apps,resources=deployments;statefulsets;daemonsets;replicasets,verbs=list;watch
// +kubebuilder:rbac:roleName=apiservices,groups="",resources=events,verbs=create

// +kubebuilder:rbac:roleName=apiservices-cleanup,groups=kubeplumb.io,resources=apiservicesets,verbs=list;patch

const workers = 4

// New returns the apiservices controller.
func New() controller.Controller {
	var options controller.Options
	return controller.Controller{
		OnEveryReplica: func(_ context.Context, replica *controller.Replica) error {
			options = replica.Options
			return metrics.Registry.Register(availableMetric)
		},
		OnLeader: func(ctx context.Context, mgr manager.Manager) error { return setUpTerm(ctx, mgr, options) },
		CleanUp:  removeFinalizers,
	}
}

// setUpTerm adds the reconciler for one term as leader.
func setUpTerm(ctx context.Context, mgr manager.Manager, options controller.Options) error {
	events, err := controller.NewEvents(mgr)
	if err != nil {
		return err
	}
	cluster, err := kube.NewLasting(options.Config)
	if err != nil {
		return err
	}
	trigger := &controller.Trigger{}
	r := &reconciler{client: mgr.GetClient(), apiReader: mgr.GetAPIReader(), events: events, backends: newBackends(ctx, cluster, trigger)}
	r.discovery = &discoveryChecker{
		ctx: ctx, cluster: cluster, trigger: trigger, interval: options.ProbeInterval,
		nearOutage: r.backends.nearOutage, checks: map[checkKey]*check{},
	}
	context.AfterFunc(ctx, func() {
		cluster.Close()
		availableMetric.Reset()
	})
	sets := builder.ControllerManagedBy(mgr).Named("apiservices").
		For(&v1alpha1.APIServiceSet{}).
		Watches(&v1alpha1.APIServiceSet{}, handler.Funcs{DeleteFunc: r.deleted.onDelete}).
		Watches(&apiregistrationv1.APIService{}, handler.EnqueueRequestsFromMapFunc(r.setsFor)).
		WatchesRawSource(trigger)
	return controller.Complete(sets, workers, r.reconcile)
}

// setsFor maps an APIService to the sets that own it or have an entry for it.
func (r *reconciler) setsFor(ctx context.Context, api client.Object) []reconcile.Request {
	var sets v1alpha1.APIServiceSetList
	if err := r.client.List(ctx, &sets, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Could not list APIServiceSets")
	}
	var requests []reconcile.Request
	for i := range sets.Items {
		if set := &sets.Items[i]; owns(set, api) || hasEntry(set, api.GetName()) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(set)})
		}
	}
	return requests
}

func hasEntry(set *v1alpha1.APIServiceSet, name string) bool {
	return slices.ContainsFunc(set.Spec.APIServices, func(entry v1alpha1.APIServiceTemplate) bool { return entry.Name() == name })
}

// removeFinalizers lets sets be deleted after the controller is uninstalled. Their APIServices stay.
func removeFinalizers(ctx context.Context, cluster client.Client) error {
	var sets v1alpha1.APIServiceSetList
	if err := cluster.List(ctx, &sets); err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	for i := range sets.Items {
		if err := setFinalizer(ctx, cluster, &sets.Items[i], controllerutil.RemoveFinalizer); err != nil {
			return err
		}
	}
	return nil
}

// finalizer keeps a set until its APIServices are deleted.
// Owner references would not do: the garbage collector would also delete the APIServices of an Unmanaged set.
const finalizer = "kubeplumb.io/apiservices"

// setFinalizer applies controllerutil.AddFinalizer or RemoveFinalizer to a set, and patches it if that changed anything.
func setFinalizer(ctx context.Context, cluster client.Client, set *v1alpha1.APIServiceSet, change func(client.Object, string) bool) error {
	before := set.DeepCopy()
	if !change(set, finalizer) {
		return nil
	}
	err := cluster.Patch(ctx, set, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	if isDeleted(before) {
		return client.IgnoreNotFound(err)
	}
	return err
}

func isDeleted(object metav1.Object) bool { return object.GetDeletionTimestamp() != nil }
