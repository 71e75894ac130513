package neg

import (
	"maps"
	"slices"
	"sync"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/internal/negspec"
	"github.com/kubeplumb/plumb/internal/refs"
)

// tally counts the uses of each key, and forgets those with none.
type tally[K comparable] map[K]int

func (t tally[K]) add(key K, n int) {
	if t[key] += n; t[key] == 0 {
		delete(t, key)
	}
}

// backends counts how often counted Ingresses name each port, so that a Service never looks at an Ingress.
type backends struct {
	classes []string

	mu        sync.RWMutex
	byIngress map[types.NamespacedName][]backend
	byService map[types.NamespacedName]tally[intstr.IntOrString]
}

type backend struct {
	service types.NamespacedName
	port    intstr.IntOrString
}

func newBackends(classes []string) *backends {
	return &backends{classes: classes, byIngress: map[types.NamespacedName][]backend{}, byService: map[types.NamespacedName]tally[intstr.IntOrString]{}}
}

// set takes nil for an Ingress that is gone. It returns what the Ingress named before and what it names now.
func (b *backends) set(name types.NamespacedName, ingress *networkingv1.Ingress) []backend {
	var now []backend
	if ingress != nil && negspec.Counts(ingress, b.classes...) {
		for _, ref := range refs.Ingresses.Referrer(ingress).References {
			if ref.HasService() {
				now = append(now, backend{ref.Service, ref.Port})
			}
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	before := b.byIngress[name]
	if slices.Equal(before, now) {
		return nil
	}
	b.count(before, -1)
	b.count(now, +1)
	if b.byIngress[name] = now; now == nil {
		delete(b.byIngress, name)
	}
	return slices.Concat(before, now)
}

func (b *backends) count(named []backend, n int) {
	for _, one := range named {
		if b.byService[one.service] == nil {
			b.byService[one.service] = tally[intstr.IntOrString]{}
		}
		if b.byService[one.service].add(one.port, n); len(b.byService[one.service]) == 0 {
			delete(b.byService, one.service)
		}
	}
}

func (b *backends) of(service types.NamespacedName) []intstr.IntOrString {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return slices.Collect(maps.Keys(b.byService[service]))
}
