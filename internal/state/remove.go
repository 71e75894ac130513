package state

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/resource"
)

// The kinds that are read to find what a removal takes with it.
var (
	Nodes = &resource.Type{
		GroupVersionResource: corev1.SchemeGroupVersion.WithResource("nodes"),
		Kind:                 "Node",
		New:                  func() resource.Object { return &corev1.Node{} },
		// In metadata: annotations and managedFields. In status: images.
		Skip: resource.Fields{1: {12: nil, 17: nil}, 3: {8: nil}},
	}
	Deployments = &resource.Type{
		GroupVersionResource: appsv1.SchemeGroupVersion.WithResource("deployments"),
		Kind:                 "Deployment",
		Namespaced:           true,
		New:                  func() resource.Object { return &appsv1.Deployment{} },
	}
	ReplicaSets = &resource.Type{
		GroupVersionResource: appsv1.SchemeGroupVersion.WithResource("replicasets"),
		Kind:                 "ReplicaSet",
		Namespaced:           true,
		New:                  func() resource.Object { return &appsv1.ReplicaSet{} },
	}
)

// Removal is a Service, Namespace, Node or Deployment that is taken away.
type Removal struct {
	*resource.Type
	types.NamespacedName
	// Pods are those that go with a Deployment.
	Pods sets.Set[string]
}

// String is "Node a" or "Deployment shop/api".
func (r Removal) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.NamespacedName.String()
}

// Within is the namespace that the removal is confined to, or empty for a node.
func (r Removal) Within() string {
	if r.Type == Namespaces {
		return r.Name
	}
	return r.Namespace
}

// MayTouch reports whether the removal could take a Service or some of its endpoints.
func (r Removal) MayTouch(service types.NamespacedName) bool {
	if r.Type == Services {
		return service == r.NamespacedName
	}
	if service.Name == "" {
		return false
	}
	return r.Within() == "" || service.Namespace == r.Within()
}

// takes reports whether a pod goes with the removal.
func (r Removal) takes(pod Named[*Pod]) bool {
	switch r.Type {
	case Nodes:
		return pod.Object.Node == r.Name
	case Namespaces:
		return pod.Namespace == r.Name
	}
	return pod.Namespace == r.Namespace && r.Pods.Has(pod.Name)
}

// Loss is what a removal has taken from one Service.
type Loss struct {
	To *Removal
	// Whole is set when the Service itself is gone.
	Whole bool
	// service is that Service as it was.
	service *Service
	// Replicas names the ready endpoints that went, by pod or else by address.
	Replicas []string
}

// Remove makes the store what it would be once the object was gone, and before anything had
// replaced it. It works on the Services and slices that have been read. Later reads bring nothing back.
func (s *Store) Remove(removal *Removal) {
	s.losses, s.removal = map[types.NamespacedName]*Loss{}, removal
	s.lostHostPods = slices.DeleteFunc(s.hostPods(resource.Scope{}), func(pod Named[*Pod]) bool { return !removal.takes(pod) })
	switch removal.Type {
	case Services:
		s.losses[removal.NamespacedName] = &Loss{To: removal, Whole: true, service: s.services.one(removal.Namespace, removal.Name)}
		s.services.pinDeleted(removal.Namespace, removal.Name)
	case Namespaces:
		for _, r := range s.services.rows(resource.Scope{Namespace: removal.Name}) {
			s.losses[types.NamespacedName{Namespace: r.namespace, Name: r.name}] = &Loss{To: removal, Whole: true, service: r.value}
		}
		for _, t := range s.tables {
			t.pinNamespaceDeleted(removal.Name)
		}
	case Nodes:
		s.removeEndpoints(removal, func(e Endpoint) bool { return e.Node == removal.Name })
	default:
		s.removeEndpoints(removal, func(e Endpoint) bool { return removal.Pods.Has(e.Pod) })
		for pod := range removal.Pods {
			s.pods.pinDeleted(removal.Namespace, pod)
		}
		t, name := s.workloadTableAndName(&Workload{Kind: removal.Kind, Name: removal.Name})
		t.pinDeleted(removal.Namespace, name)
	}
}

func (t *table[T]) pinNamespaceDeleted(namespace string) {
	for _, r := range t.rows(resource.Scope{Namespace: namespace}) {
		t.pinDeleted(r.namespace, r.name)
	}
}

func (s *Store) removeEndpoints(removal *Removal, isRemoved func(Endpoint) bool) {
	for _, r := range s.slices.rows(resource.Scope{Namespace: removal.Namespace}) {
		if !slices.ContainsFunc(r.value.Endpoints, isRemoved) {
			continue
		}
		service := types.NamespacedName{Namespace: r.namespace, Name: r.key}
		if s.losses[service] == nil {
			s.losses[service] = &Loss{To: removal}
		}
		loss := s.losses[service]
		r.value.Endpoints = slices.DeleteFunc(r.value.Endpoints, func(e Endpoint) bool {
			if !isRemoved(e) {
				return false
			}
			name := e.Address
			if e.Pod != "" {
				name = e.Pod
				s.pods.pinDeleted(r.namespace, e.Pod)
			}
			// Dual stack lists each pod twice.
			at, listed := slices.BinarySearch(loss.Replicas, name)
			if e.Ready && !listed {
				loss.Replicas = slices.Insert(loss.Replicas, at, name)
			}
			return true
		})
		s.slices.pin(r.namespace, r.name, r.key, r.value)
	}
}

// Loss is nil for a Service that no removal has touched.
func (v *View) Loss(service types.NamespacedName) *Loss { return v.store.losses[service] }
