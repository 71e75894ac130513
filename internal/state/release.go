package state

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// Release is what a set of files would put in a cluster, in their order.
type Release struct {
	Referrers    []*refs.Referrer
	Services     []Planned[*Service]
	Workloads    []Planned[*Template]
	Certificates []Planned[*Certificate]
	// Others are of the store's other kinds, which need nothing predicted.
	Others []Other
}

// Planned is an object of a release.
type Planned[T any] struct {
	types.NamespacedName
	Object T
}

// Other is an object that goes into its table as it is.
type Other struct {
	Type   *resource.Type
	Object resource.Object
}

// Template is a workload, and the pods that it would make.
type Template struct {
	Workload
	// Unscaled is set when the file leaves the number of replicas to the cluster.
	Unscaled bool
	// Selector finds the running pods of a kind that a store does not hold.
	Selector labels.Set
	Pods     []*Pod
	Source   *refs.Source
}

// Certificate is what the trace reads of a cert-manager Certificate.
type Certificate struct {
	Name, SecretName string
	DNSNames         []string
	IsCA             bool
}

// Add appends another release's objects.
func (r *Release) Add(other *Release) {
	r.Referrers = append(r.Referrers, other.Referrers...)
	r.Services = append(r.Services, other.Services...)
	r.Workloads = append(r.Workloads, other.Workloads...)
	r.Certificates = append(r.Certificates, other.Certificates...)
	r.Others = append(r.Others, other.Others...)
}

// Namespaces returns those in which the release has objects, or names a Service.
func (r *Release) Namespaces() sets.Set[string] {
	namespaces := r.Backends()
	for _, referrer := range r.Referrers {
		namespaces.Insert(referrer.Namespace)
		for _, ref := range referrer.References {
			namespaces.Insert(ref.Service.Namespace)
		}
	}
	for _, other := range r.Others {
		namespaces.Insert(other.Object.GetNamespace())
	}
	return namespaces.Delete("")
}

// Backends returns the namespaces in which the release has Services or workloads.
func (r *Release) Backends() sets.Set[string] {
	namespaces := sets.New[string]()
	for _, service := range r.Services {
		namespaces.Insert(service.Namespace)
	}
	for _, workload := range r.Workloads {
		namespaces.Insert(workload.Namespace)
	}
	return namespaces
}

// Types returns every kind that a store holds.
func Types() map[schema.GroupKind]*resource.Type {
	kinds := map[schema.GroupKind]*resource.Type{}
	store := NewStore()
	for kind := range store.tables {
		if !store.isBlueprint(kind) {
			kinds[schema.GroupKind{Group: kind.Group, Kind: kind.Kind}] = kind
		}
	}
	return kinds
}

// BackendTypes are the kinds that must be read, in a release's Backends, before it is laid over a cluster.
func (s *Store) BackendTypes() []*resource.Type {
	kinds := []*resource.Type{Services, EndpointSlices, Pods}
	for _, t := range s.workloads {
		kinds = append(kinds, t.kind)
	}
	return kinds
}

// CloseWorld says that there is no cluster: what the store lacks does not exist yet.
func (s *Store) CloseWorld() {
	s.offline = true
	for _, t := range s.tables {
		t.(interface{ closeWorld() }).closeWorld()
	}
}

// Offline reports whether the state is files alone.
func (v *View) Offline() bool { return v.store.offline }

// HasRelease reports whether files have been laid over the store.
func (v *View) HasRelease() bool { return v.store.changedBy != nil }

// Certificates returns the cert-manager Certificates that a release has in a namespace.
func (v *View) Certificates(namespace string) []*Certificate { return v.store.certificates[namespace] }

// HasCertificates reports whether a release has any cert-manager Certificate.
func (v *View) HasCertificates() bool { return len(v.store.certificates) > 0 }

// ChangedBy returns where in a release's files a Service, or a workload behind it, stands. It is nil for one that they leave alone.
func (s *Store) ChangedBy(service types.NamespacedName) *refs.Source { return s.changedBy[service] }

// UnplacedService reports whether a release has a Service of this name whose namespace is only a guess.
func (v *View) UnplacedService(name string) bool { return v.store.unplaced.Has(name) }
