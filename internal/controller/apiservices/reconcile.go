package apiservices

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/controller"
)

// reconciler reconciles APIServiceSets for one term as leader.
type reconciler struct {
	client client.Client
	// apiReader bypasses the cache. Every write depends on it, since a stale cache could show an Unmanaged set as Managed.
	apiReader client.Reader
	events    *controller.Events
	backends  *backends
	discovery *discoveryChecker
	deleted   deletedSets
	// unknownStates maps a set's name to the unknown managementState that was last warned about.
	unknownStates sync.Map
}

func (r *reconciler) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	return reconcile.Result{}, errors.Join(r.cleanUpDeleted(ctx, request.Name), r.reconcileSet(ctx, request.Name))
}

func (r *reconciler) reconcileSet(ctx context.Context, name string) error {
	set := &v1alpha1.APIServiceSet{}
	err := r.apiReader.Get(ctx, client.ObjectKey{Name: name}, set)
	if apierrors.IsNotFound(err) {
		r.stopMonitoring(name)
		r.unknownStates.Delete(name)
		return nil
	}
	if err != nil {
		return err
	}
	r.warnIfStateUnknown(ctx, set)
	if !registersAPIServices(set) {
		r.stopMonitoring(name)
	}
	switch {
	case controlsAPIServices(set):
		return r.newSync(set).run(ctx)
	case isDeleted(set):
		return setFinalizer(ctx, r.client, set, controllerutil.RemoveFinalizer)
	}
	return nil
}

// controlsAPIServices reports whether the controller may change or delete the set's APIServices.
func controlsAPIServices(set *v1alpha1.APIServiceSet) bool {
	return set.Spec.ManagementState == v1alpha1.Managed || set.Spec.ManagementState == v1alpha1.Removed
}

// registersAPIServices reports whether the set's APIServices should exist.
func registersAPIServices(set *v1alpha1.APIServiceSet) bool {
	return set.Spec.ManagementState == v1alpha1.Managed && !isDeleted(set)
}

// stopMonitoring ends the triggers, discovery checks and metric of a set.
func (r *reconciler) stopMonitoring(name string) {
	r.backends.track(name, nil)
	r.discovery.keepOnly(name, nil)
	availableMetric.DeleteLabelValues(name)
}

func (r *reconciler) warnIfStateUnknown(ctx context.Context, set *v1alpha1.APIServiceSet) {
	state := set.Spec.ManagementState
	if controlsAPIServices(set) || state == v1alpha1.Unmanaged {
		r.unknownStates.Delete(set.Name)
		return
	}
	warning := string(set.UID) + string(state)
	if last, _ := r.unknownStates.Swap(set.Name, warning); last == warning {
		return
	}
	const reason = "ManagementStateUnknown"
	message := fmt.Sprintf("The managementState %q is not Managed, Unmanaged or Removed, so nothing is changed.", state)
	log.FromContext(ctx).Info(message, "reason", reason)
	// The status must stay untouched, so only the event's own name can keep the next leader from repeating it.
	r.events.RecordOnce(fmt.Sprintf("%s-%d", set.UID, set.Generation), referenceTo(set), corev1.EventTypeWarning, reason, message)
}

// recordEvent records an event on a set, and logs it.
func (r *reconciler) recordEvent(ctx context.Context, set *v1alpha1.APIServiceSet, eventType, reason, message string) {
	log.FromContext(ctx).Info(message, "reason", reason)
	r.events.Record(referenceTo(set), eventType, reason, message)
}

func referenceTo(set *v1alpha1.APIServiceSet) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "APIServiceSet", Name: set.Name, UID: set.UID}
}
