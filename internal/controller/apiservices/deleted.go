package apiservices

import (
	"context"
	"errors"
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubeplumb/plumb/api/v1alpha1"
)

// deletedSets remembers the sets that are gone until their APIServices are too.
//
// The finalizer normally sees to that. But someone else may remove it, even while a reconcile is creating an APIService.
// A leftover APIService without a backend breaks discovery for the whole cluster.
type deletedSets struct {
	mu     sync.Mutex
	byName map[string][]*v1alpha1.APIServiceSet
}

// onDelete handles a set's delete event. Reconciles of one name never overlap, so the one
// that it enqueues runs after any that still took the set to exist.
func (d *deletedSets) onDelete(_ context.Context, e event.DeleteEvent, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) {
	set, isSet := e.Object.(*v1alpha1.APIServiceSet)
	// If the watch missed the deletion, it may also have missed a last change to Unmanaged.
	if !isSet || e.DeleteStateUnknown || !controlsAPIServices(set) {
		return
	}
	d.add(set)
	queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(set)})
}

func (d *deletedSets) add(set *v1alpha1.APIServiceSet) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byName == nil {
		d.byName = map[string][]*v1alpha1.APIServiceSet{}
	}
	d.byName[set.Name] = append(d.byName[set.Name], set)
}

func (d *deletedSets) take(name string) []*v1alpha1.APIServiceSet {
	d.mu.Lock()
	defer d.mu.Unlock()
	taken := d.byName[name]
	delete(d.byName, name)
	return taken
}

// cleanUpDeleted deletes the APIServices that deleted sets of this name still own.
func (r *reconciler) cleanUpDeleted(ctx context.Context, name string) error {
	var errs []error
	for _, set := range r.deleted.take(name) {
		s := r.newSync(set)
		err := s.deleteOwned(ctx, func(string) bool { return true })
		if err = errors.Join(append(s.errs, err)...); err != nil {
			r.deleted.add(set)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
