package neg

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// serviceSet is a set of Service names, indexed by namespace. The zero value is empty, and safe for concurrent use.
type serviceSet struct {
	mu          sync.RWMutex
	byNamespace index[string, types.NamespacedName]
}

// set adds or removes a name.
func (s *serviceSet) set(name types.NamespacedName, member bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byNamespace == nil {
		s.byNamespace = index[string, types.NamespacedName]{}
	}
	for _, namespace := range []string{name.Namespace, metav1.NamespaceAll} {
		if member {
			s.byNamespace.add(namespace, name)
		} else {
			s.byNamespace.remove(namespace, name)
		}
	}
}

func (s *serviceSet) has(name types.NamespacedName) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byNamespace[name.Namespace].Has(name)
}

// in returns the members in a namespace, or in all for metav1.NamespaceAll.
func (s *serviceSet) in(namespace string) []types.NamespacedName {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byNamespace[namespace].UnsortedList()
}
