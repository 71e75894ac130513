package state

import (
	"errors"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/resource"
)

// ErrNotInDump means that a dump has no objects of a kind, or none from a namespace.
var ErrNotInDump = errors.New("not in the dump")

func (t *table[T]) markFromDump() { t.fromDump = true }

// LoadDump fills the store with objects that were saved from a cluster, and lays the manifests that came with them over those.
//
// A dump does not say what was asked for. It counts as complete for each kind that it has, in each namespace of which it has a
// Service, a slice, a pod or a workload. If it has pods and no slices, the slices are predicted, and LoadDump returns true.
func (s *Store) LoadDump(objects []Other, manifests *Release) (predictedSlices bool) {
	kinds, namespaces := sets.New[*resource.Type](), manifests.Backends()
	backendKinds := sets.New(s.BackendTypes()...)
	for _, dumped := range objects {
		kind := s.ownType(dumped.Type)
		s.tables[kind].Put(dumped.Object)
		kinds.Insert(kind)
		if backendKinds.Has(kind) {
			namespaces.Insert(dumped.Object.GetNamespace())
		}
	}
	if len(manifests.Services) > 0 {
		kinds.Insert(Services)
	}
	predictedSlices = !kinds.Has(EndpointSlices)
	kinds.Insert(EndpointSlices)
	for kind, t := range s.tables {
		t.markFromDump()
		switch {
		case !kinds.Has(kind):
		case kind.Namespaced:
			for namespace := range namespaces {
				t.Cover(resource.Scope{Namespace: namespace})
			}
		case kind != Namespaces:
			t.Cover(resource.Scope{})
		}
	}
	s.Overlay(manifests)
	if predictedSlices {
		for _, service := range s.services.rows(resource.Scope{}) {
			s.markChanged(types.NamespacedName{Namespace: service.namespace, Name: service.name})
		}
		s.overlaySlices()
	}
	return predictedSlices
}

// ownType returns this store's type for a kind. Each store has its own for the workloads.
func (s *Store) ownType(kind *resource.Type) *resource.Type {
	for _, t := range s.workloads {
		if t.kind.GroupKind() == kind.GroupKind() {
			return t.kind
		}
	}
	return kind
}

// markChanged makes overlaySlices predict a Service's slices, although no file changes it.
func (s *Store) markChanged(service types.NamespacedName) {
	if _, marked := s.changedBy[service]; !marked {
		s.changedBy[service] = nil
	}
}
