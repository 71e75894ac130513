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

// New returns the controller.
func New() controller.Controller {
	var options controller.Options
	return controller.Controller{
		OnEveryReplica: func(_ context.Context, replica *controller.Replica) error {
			options = replica.Options
			return metrics.Registry.Register(available)
		},
		OnLeader: func(ctx context.Context, mgr manager.Manager) error { return lead(ctx, mgr, options) },
		CleanUp:  releaseAll,
	}
}

func lead(ctx context.Context, mgr manager.Manager, options controller.Options) error {
	events, err := controller.NewEvents(mgr)
	if err != nil {
		return err
	}
	cluster, err := kube.NewLasting(options.Config)
	if err != nil {
		return err
	}
	trigger := &controller.Trigger{}
	r := &reconciler{client: mgr.GetClient(), live: mgr.GetAPIReader(), events: events, backends: newBackends(ctx, cluster, trigger)}
	r.discovery = &discovery{
		ctx: ctx, cluster: cluster, trigger: trigger, interval: options.ProbeInterval, shaken: r.backends.shaken, checks: map[checkKey]*check{},
	}
	context.AfterFunc(ctx, func() {
		cluster.Close()
		available.Reset()
	})
	sets := builder.ControllerManagedBy(mgr).Named("apiservices").
		For(&v1alpha1.APIServiceSet{}).
		Watches(&apiregistrationv1.APIService{}, handler.EnqueueRequestsFromMapFunc(r.setsThatName)).
		WatchesRawSource(trigger)
	return controller.Complete(sets, workers, r.reconcile)
}

// setsThatName finds the sets that own an APIService or would like to.
func (r *reconciler) setsThatName(ctx context.Context, api client.Object) []reconcile.Request {
	var sets v1alpha1.APIServiceSetList
	if err := r.client.List(ctx, &sets, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Could not list APIServiceSets")
	}
	var requests []reconcile.Request
	for i := range sets.Items {
		if set := &sets.Items[i]; owns(set, api) || lists(set, api.GetName()) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(set)})
		}
	}
	return requests
}

func lists(set *v1alpha1.APIServiceSet, name string) bool {
	return slices.ContainsFunc(set.Spec.APIServices, func(entry v1alpha1.APIServiceTemplate) bool { return entry.Name() == name })
}

// releaseAll lets sets be deleted when no controller is left. Their APIServices stay.
func releaseAll(ctx context.Context, cluster client.Client) error {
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

// finalizer stands in for owner references, with which the garbage collector would delete an Unmanaged set's APIServices.
const finalizer = "kubeplumb.io/apiservices"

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
