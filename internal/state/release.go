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
	Services     []Named[*Service]
	Workloads    []Named[*Template]
	Certificates []Named[*Certificate]
	// Others are of the store's other kinds, which need nothing predicted.
	Others []Other
	// UnknownSecrets are encrypted or hold a variable. Each has a sentence that says so.
	UnknownSecrets []Named[string]
}

// Named is an object with its namespace and name.
type Named[T any] struct {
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
	// NoReplicaCount is set when the file leaves the number of replicas to the cluster.
	NoReplicaCount bool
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
	r.UnknownSecrets = append(r.UnknownSecrets, other.UnknownSecrets...)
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

// Types returns every kind that a store of this schema holds.
func (s Schema) Types() map[schema.GroupKind]*resource.Type {
	kinds := map[schema.GroupKind]*resource.Type{}
	store := NewStore(s)
	for kind := range store.tables {
		if !store.isPodTemplate(kind) && !kind.NotInFiles {
			kinds[kind.GroupKind()] = kind
		}
	}
	return kinds
}

// BackendTypes are the kinds that must be read, in a release's Backends, before it is laid over a cluster.
func (s *Store) BackendTypes() []*resource.Type {
	return append([]*resource.Type{Services, EndpointSlices}, s.PodKinds()...)
}

// SetOffline says that there is no cluster: what the store lacks does not exist yet.
func (s *Store) SetOffline() {
	s.offline = true
	for _, t := range s.tables {
		t.MarkComplete()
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

// UnknownSecret says why the content of a Secret in the files is not known. It is empty for any other Secret.
func (v *View) UnknownSecret(name types.NamespacedName) string { return v.store.unknownSecrets[name] }

// ChangedBy returns where the files define a Service, or a workload behind it.
// It is nil for one that they leave alone.
func (s *Store) ChangedBy(service types.NamespacedName) *refs.Source { return s.changedBy[service] }

// HasServiceWithoutNamespace reports whether the files have a Service of this name that gives no namespace.
func (v *View) HasServiceWithoutNamespace(name string) bool {
	return v.store.withoutNamespace.Has(name)
}
