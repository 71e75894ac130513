package neg

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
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

// topology is a plan.Topology that follows the cluster's nodes.
type topology struct {
	mu    sync.RWMutex
	nodes map[string]negspec.Node
	zones tally[string]
}

func newTopology() *topology {
	return &topology{nodes: map[string]negspec.Node{}, zones: tally[string]{}}
}

// set takes nil for a node that is gone, and reports whether any plan could change.
func (t *topology) set(name string, node *corev1.Node) bool {
	var now negspec.Node
	var located bool
	if node != nil {
		now, located = negspec.Locate(node)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	before, wasLocated := t.nodes[name]
	if wasLocated && !before.Excluded {
		t.zones.add(before.Zone, -1)
	}
	if located && !now.Excluded {
		t.zones.add(now.Zone, +1)
	}
	if t.nodes[name] = now; !located {
		delete(t.nodes, name)
	}
	return before != now
}

func (t *topology) Node(name string) (negspec.Node, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	node, located := t.nodes[name]
	return node, located
}

func (t *topology) Zones() []string {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Collect(maps.Keys(t.zones))
}
