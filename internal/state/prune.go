package state

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/resource"
)

// AppliedTypes returns the kinds of which a release's deleted objects matter to the trace, sorted by name.
// It leaves out what controllers create for other objects.
func (s *Store) AppliedTypes() []*resource.Type {
	kinds := slices.DeleteFunc(s.Types(), func(kind *resource.Type) bool {
		return kind.NotInFiles || kind == Pods || kind == EndpointSlices || kind == Namespaces || s.isPodTemplate(kind)
	})
	slices.SortFunc(kinds, func(a, b *resource.Type) int { return cmp.Compare(a.Plural(), b.Plural()) })
	return kinds
}

// Prune deletes objects from a store that a release has been laid over, as an upgrade deletes what the release no longer has.
// A workload's pods go with it. Later reads bring nothing back.
func (s *Store) Prune(objects []Other) {
	for _, pruned := range objects {
		name := resource.NameOf(pruned.Object)
		for _, t := range s.workloads {
			if t.kind == pruned.Type {
				s.prunePods(name.Namespace, t.one(name.Namespace, name.Name))
			}
		}
		s.tables[pruned.Type].pinDeleted(name.Namespace, name.Name)
	}
	for name := range s.changedBy {
		if s.services.one(name.Namespace, name.Name) == nil {
			delete(s.changedBy, name)
		}
	}
	s.overlaySlices()
}

func (s *Store) prunePods(namespace string, workload *Workload) {
	if workload == nil {
		return
	}
	services := s.services.rows(resource.Scope{Namespace: namespace})
	for _, pod := range s.pods.labelIndex(namespace).matching(workload.PodLabels) {
		if pod.Owner != "" && pod.Owner != workload.String() {
			continue
		}
		s.pods.pinDeleted(namespace, pod.Name)
		for _, service := range services {
			if service.value.Selector.AsSelectorPreValidated().Matches(pod.Labels) {
				s.markChanged(types.NamespacedName{Namespace: namespace, Name: service.name})
			}
		}
	}
}
