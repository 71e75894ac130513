package neg

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/internal/negspec"
)

// topology is a plan.Topology that follows the cluster's nodes.
type topology struct {
	mu    sync.RWMutex
	nodes map[string]negspec.Node
	zones refCounts[string]
}

func newTopology() *topology {
	return &topology{nodes: map[string]negspec.Node{}, zones: refCounts[string]{}}
}

// set records a node, or nil for one that is gone, and reports whether any plan could change.
func (t *topology) set(name string, node *corev1.Node) bool {
	var now negspec.Node
	var located bool
	if node != nil {
		now, located = negspec.ParseNode(node)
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
	if located {
		t.nodes[name] = now
	} else {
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
