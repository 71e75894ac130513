package neg

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeplumb/plumb/internal/negspec"
	"github.com/kubeplumb/plumb/internal/resource"
)

const (
	// byRequesting indexes the Services that have the NEG annotation, by namespace.
	byRequesting = "requesting"
	// byService indexes slices by their Service.
	byService = "service"
	// byPod indexes slices by the pods that they list.
	byPod = "pod"
)

// objects holds the informer caches, and queues Services and pods when they change. Nothing that it returns may be changed.
type objects struct {
	factory                informers.SharedInformerFactory
	services, slices, pods cache.SharedIndexInformer
	backends               *ingressBackends
	topology               *topology

	serviceChanged, podWaiting func(types.NamespacedName)

	// withNEGs holds the Services that have NEGs, wanted or not. They are synced even without the annotation.
	withNEGs serviceSet
	// withOrphans holds those with an orphaned NEG, whose plan depends on every pod in the namespace.
	withOrphans serviceSet
	// sliceHistories maps a Service to its *sliceHistory.
	sliceHistories sync.Map
}

func newObjects(kube kubernetes.Interface, classes []string, serviceChanged, podWaiting func(types.NamespacedName)) (*objects, error) {
	factory := informers.NewSharedInformerFactoryWithOptions(kube, 0, informers.WithTransform(trim))
	o := &objects{
		factory:        factory,
		services:       factory.Core().V1().Services().Informer(),
		slices:         factory.Discovery().V1().EndpointSlices().Informer(),
		pods:           factory.Core().V1().Pods().Informer(),
		backends:       newIngressBackends(classes),
		topology:       newTopology(),
		serviceChanged: serviceChanged,
		podWaiting:     podWaiting,
	}
	return o, errors.Join(
		o.slices.AddIndexers(cache.Indexers{byService: indexSliceByService, byPod: indexSliceByPod}),
		o.services.AddIndexers(cache.Indexers{byRequesting: indexRequestingService}),
	)
}

// start starts the watches, and returns when every cache and index is complete.
func (o *objects) start(ctx context.Context) error {
	handlers := map[cache.SharedIndexInformer]cache.ResourceEventHandler{
		o.services: onChange(o.onService),
		o.slices:   onChange(o.onSlice),
		o.pods:     onChange(o.onPod),

		o.factory.Networking().V1().Ingresses().Informer(): onChange(o.onIngress),
		o.factory.Core().V1().Nodes().Informer():           onChange(o.onNode),
	}
	var synced []cache.InformerSynced
	for informer, handler := range handlers {
		registration, err := informer.AddEventHandler(handler)
		if err != nil {
			return err
		}
		synced = append(synced, registration.HasSynced)
	}
	o.factory.Start(ctx.Done())
	if !cache.WaitForCacheSync(ctx.Done(), synced...) {
		return ctx.Err()
	}
	return nil
}

func indexRequestingService(object any) ([]string, error) {
	service := object.(*corev1.Service)
	if !requestsNEGs(service) {
		return nil, nil
	}
	return []string{service.Namespace, metav1.NamespaceAll}, nil
}

func indexSliceByService(object any) ([]string, error) {
	return []string{serviceOf(object.(*discoveryv1.EndpointSlice)).String()}, nil
}

func indexSliceByPod(object any) ([]string, error) {
	slice := object.(*discoveryv1.EndpointSlice)
	var pods []string
	for _, endpoint := range slice.Endpoints {
		if target := endpoint.TargetRef; target != nil && target.Kind == "Pod" {
			pods = append(pods, types.NamespacedName{Namespace: slice.Namespace, Name: target.Name}.String())
		}
	}
	return pods, nil
}

// onChange calls handle with nil in place of an object that is new or gone.
func onChange[T any](handle func(before, after *T)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(after any) { handle(nil, after.(*T)) },
		UpdateFunc: func(before, after any) { handle(before.(*T), after.(*T)) },
		DeleteFunc: func(gone any) {
			if tombstone, missed := gone.(cache.DeletedFinalStateUnknown); missed {
				gone = tombstone.Obj
			}
			if before, known := gone.(*T); known {
				handle(before, nil)
			}
		},
	}
}

func (o *objects) onService(before, after *corev1.Service) {
	for _, service := range []*corev1.Service{before, after} {
		if service == nil {
			continue
		}
		hasStatus := metav1.HasAnnotation(service.ObjectMeta, negspec.StatusAnnotation)
		if requestsNEGs(service) || hasStatus || o.withNEGs.has(resource.NameOf(service)) {
			o.serviceChanged(resource.NameOf(service))
		}
	}
}

func (o *objects) onSlice(before, after *discoveryv1.EndpointSlice) {
	for _, slice := range []*discoveryv1.EndpointSlice{before, after} {
		if slice != nil {
			o.endpointsChanged(serviceOf(slice))
		}
	}
}

// endpointsChanged queues a Service if it has or requestsNEGs for NEGs.
func (o *objects) endpointsChanged(service types.NamespacedName) {
	if requestsNEGs(o.service(service)) || o.withNEGs.has(service) {
		o.serviceChanged(service)
	}
}

func (o *objects) onPod(before, after *corev1.Pod) {
	name := resource.NameOf(cmp.Or(before, after))
	for _, slice := range indexed[discoveryv1.EndpointSlice](o.slices, byPod, name.String()) {
		o.endpointsChanged(serviceOf(slice))
	}
	for _, service := range o.withOrphans.in(name.Namespace) {
		o.serviceChanged(service)
	}
	for _, pod := range []*corev1.Pod{before, after} {
		if pod != nil && negspec.WaitsForGate(pod) {
			o.podWaiting(name)
		}
	}
}

func (o *objects) onIngress(before, after *networkingv1.Ingress) {
	for _, named := range o.backends.set(resource.NameOf(cmp.Or(before, after)), after) {
		if requestsNEGs(o.service(named.service)) {
			o.serviceChanged(named.service)
		}
	}
}

func (o *objects) onNode(before, after *corev1.Node) {
	if o.topology.set(cmp.Or(before, after).Name, after) {
		o.requeueAll()
	}
}

// requeueAll queues every Service that has or requests NEGs.
func (o *objects) requeueAll() {
	for _, service := range o.requestingServices(metav1.NamespaceAll) {
		o.serviceChanged(resource.NameOf(service))
	}
	for _, name := range o.withNEGs.in(metav1.NamespaceAll) {
		o.serviceChanged(name)
	}
}

// syncedServices returns the Services of a namespace that request NEGs, or still have some.
func (o *objects) syncedServices(namespace string) []*corev1.Service {
	services := o.requestingServices(namespace)
	for _, name := range o.withNEGs.in(namespace) {
		if service := o.service(name); service != nil && !requestsNEGs(service) {
			services = append(services, service)
		}
	}
	return services
}

func (o *objects) service(name types.NamespacedName) *corev1.Service {
	return cached[corev1.Service](o.services, name)
}

func (o *objects) requestingServices(namespace string) []*corev1.Service {
	return indexed[corev1.Service](o.services, byRequesting, namespace)
}

// trim drops the fields that the controller never reads, since pods and nodes take most of its memory.
func trim(object any) (any, error) {
	meta, ok := object.(metav1.Object)
	if !ok {
		return object, nil
	}
	meta.SetManagedFields(nil)
	switch o := object.(type) {
	case *corev1.Pod:
		o.Annotations, o.OwnerReferences = nil, nil
		o.Spec = corev1.PodSpec{NodeName: o.Spec.NodeName, ReadinessGates: o.Spec.ReadinessGates}
		gate := slices.DeleteFunc(o.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type != negspec.Gate })
		o.Status = corev1.PodStatus{Phase: o.Status.Phase, PodIPs: o.Status.PodIPs, Conditions: append([]corev1.PodCondition(nil), gate...)}
	case *corev1.Node:
		o.Annotations, o.Status = nil, corev1.NodeStatus{}
	}
	return object, nil
}

func cached[T any](informer cache.SharedIndexInformer, name types.NamespacedName) *T {
	object, _, _ := informer.GetStore().GetByKey(name.String()) // A store in memory never fails.
	found, _ := object.(*T)
	return found
}

func indexed[T any](informer cache.SharedIndexInformer, index, key string) []*T {
	objects, _ := informer.GetIndexer().ByIndex(index, key) // It fails only for an unknown index.
	found := make([]*T, len(objects))
	for i, object := range objects {
		found[i] = object.(*T)
	}
	return found
}

func serviceOf(slice *discoveryv1.EndpointSlice) types.NamespacedName {
	return types.NamespacedName{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}
}

func hasIP(pod *corev1.Pod, ip string) bool {
	return slices.Contains(pod.Status.PodIPs, corev1.PodIP{IP: ip})
}

func requestsNEGs(service *corev1.Service) bool {
	return service != nil && metav1.HasAnnotation(service.ObjectMeta, negspec.Annotation)
}

func selects(service *corev1.Service, pod *corev1.Pod) bool {
	return len(service.Spec.Selector) > 0 && labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(pod.Labels))
}
