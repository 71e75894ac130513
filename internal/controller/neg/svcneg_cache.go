package neg

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeplumb/plumb/internal/resource"
)

const svcNEGsByService = "service"

// svcNEGCache holds the ServiceNetworkEndpointGroups, once their CRD has been found.
type svcNEGCache struct {
	// informer may be used once synced is set.
	informer  cache.SharedIndexInformer
	synced    atomic.Bool
	forbidden sync.Once
}

// watchSvcNEGs starts the watch if the CRD is installed, and it has not been started.
func (r *run) watchSvcNEGs(ctx context.Context, tasks *sync.WaitGroup) error {
	if r.svcNEGs.synced.Load() {
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	_, err := r.metadata.Resource(upstreamGroups).List(bounded, metav1.ListOptions{Limit: 1})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case apierrors.IsForbidden(err):
		r.svcNEGs.forbidden.Do(func() { logr.FromContextOrDiscard(ctx).Error(err, "Not keeping ServiceNetworkEndpointGroups") })
		return nil
	case err != nil:
		return err
	}
	indexers := cache.Indexers{svcNEGsByService: func(object any) ([]string, error) {
		return []string{serviceOfSvcNEG(object.(metav1.Object)).String()}, nil
	}}
	informer := dynamicinformer.NewFilteredDynamicInformer(r.dynamic, upstreamGroups, metav1.NamespaceAll, 0, indexers, nil).Informer()
	changed := func(object any) { r.statuses.Add(serviceOfSvcNEG(object.(metav1.Object))) }
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(before, _ any) { changed(before) },
		DeleteFunc: r.onSvcNEGDeleted,
	})
	if err != nil {
		return err
	}
	r.svcNEGs.informer = informer
	tasks.Go(func() { informer.RunWithContext(ctx) })
	r.svcNEGs.synced.Store(cache.WaitForCacheSync(ctx.Done(), informer.HasSynced))
	r.objects.requeueAll()
	return nil
}

// onSvcNEGDeleted queues every Service of the namespace, since another than the owner may be waiting for the name.
func (r *run) onSvcNEGDeleted(object any) {
	name, _ := cache.DeletionHandlingObjectToName(object) // An informer's objects have names.
	for _, service := range r.objects.requestingServices(name.Namespace) {
		r.statuses.Add(resource.NameOf(service))
	}
}

func serviceOfSvcNEG(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetLabels()[serviceNameLabel]}
}

// get returns a copy, which is empty if there is no such object.
func (c *svcNEGCache) get(namespace, name string) (*svcNEG, error) {
	object := &svcNEG{}
	stored := cached[unstructured.Unstructured](c.informer, types.NamespacedName{Namespace: namespace, Name: name})
	if stored == nil {
		return object, nil
	}
	return object, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, object)
}
