package neg

import (
	"maps"
	"slices"
	"sync"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	ingresskind "github.com/kubeplumb/plumb/internal/kinds/ingress"
	"github.com/kubeplumb/plumb/internal/negspec"
)

// ingressBackends counts how often the Ingresses that get NEGs name each Service port, so that syncing a Service reads no Ingress.
type ingressBackends struct {
	classes []string

	mu        sync.RWMutex
	byIngress map[types.NamespacedName][]backend
	byService map[types.NamespacedName]refCounts[intstr.IntOrString]
}

type backend struct {
	service types.NamespacedName
	port    intstr.IntOrString
}

func newIngressBackends(classes []string) *ingressBackends {
	return &ingressBackends{
		classes:   classes,
		byIngress: map[types.NamespacedName][]backend{},
		byService: map[types.NamespacedName]refCounts[intstr.IntOrString]{},
	}
}

// set records an Ingress, or nil for one that is gone. If its backends have changed, it returns the old and the new.
func (b *ingressBackends) set(name types.NamespacedName, ingress *networkingv1.Ingress) []backend {
	var now []backend
	if ingress != nil && negspec.IngressGetsNEGs(ingress, b.classes...) {
		for _, ref := range ingresskind.Kind.Referrer(ingress).References {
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
	b.byIngress[name] = now
	if now == nil {
		delete(b.byIngress, name)
	}
	return slices.Concat(before, now)
}

func (b *ingressBackends) count(named []backend, n int) {
	for _, one := range named {
		if b.byService[one.service] == nil {
			b.byService[one.service] = refCounts[intstr.IntOrString]{}
		}
		b.byService[one.service].add(one.port, n)
		if len(b.byService[one.service]) == 0 {
			delete(b.byService, one.service)
		}
	}
}

func (b *ingressBackends) of(service types.NamespacedName) []intstr.IntOrString {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return slices.Collect(maps.Keys(b.byService[service]))
}
