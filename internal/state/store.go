// Package state is what the trace may ask about a cluster: one indexed store
// of the few fields that it reads. It does no I/O. A [View] notes what was
// asked for and is not there, and whoever fills the store reads that next.
package state

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// Store holds every kind that the trace reads. Hold its lock to fill a Table or to use a View.
type Store struct {
	sync.Mutex

	services  *table[*Service]
	slices    *table[*Slice]
	pods      *table[*Pod]
	secrets   *table[*Secret]
	classes   *table[*IngressClass]
	nodes     *table[*node]
	workloads []*table[*Workload]
	referrers map[*refs.Kind]*table[*refs.Referrer]
	gatewayTables
	// blueprints are by kind.
	blueprints map[string]*table[*corev1.Pod]

	tables map[*resource.Type]Table

	// These are of a release that was laid over the store.
	offline      bool
	certificates map[string][]*Certificate
	unplaced     sets.Set[string]
	changedBy    map[types.NamespacedName]*refs.Source

	// losses are of a removal.
	losses map[types.NamespacedName]*Loss
}

// NewStore returns a store in which nothing has been read.
func NewStore() *Store {
	s := &Store{referrers: map[*refs.Kind]*table[*refs.Referrer]{}, tables: map[*resource.Type]Table{}}
	s.services = register(s, newTable(Services, NewService), negLabels)
	s.nodes = register(s, newTable(Nodes, newNode), nil)
	s.slices = register(s, newTable(EndpointSlices, NewSlice), nil)
	s.pods = register(s, newTable(Pods, NewPod), func(p *Pod) labels.Set { return p.Labels })
	s.secrets = register(s, newTable(Secrets, newSecret), nil)
	s.classes = register(s, newTable(IngressClasses, newIngressClass), nil)
	for _, workloads := range workloadTables() {
		s.workloads = append(s.workloads, register(s, workloads, func(w *Workload) labels.Set { return w.PodLabels }))
	}
	s.registerGatewayTables()
	s.registerBlueprints()
	for _, kind := range refs.Kinds() {
		s.referrers[kind] = register(s, newTable(&kind.Type, kind.Referrer), func(r *refs.Referrer) labels.Set { return r.Labels })
	}
	return s
}

func register[T any](s *Store, t *table[T], labelsOf func(T) labels.Set) *table[T] {
	t.labels = labelsOf
	s.tables[t.kind] = t
	return t
}

// Table returns the table of a kind.
func (s *Store) Table(kind *resource.Type) Table { return s.tables[kind] }

// PodKinds returns pods and the workloads that make them.
func (s *Store) PodKinds() []*resource.Type {
	kinds := []*resource.Type{Pods}
	for _, t := range s.workloads {
		kinds = append(kinds, t.kind)
	}
	return kinds
}

// AllSecretsOrNone makes a refusal to list the cluster's TLS Secrets stand for each of them.
func (s *Store) AllSecretsOrNone() { s.secrets.allOrNone = true }

// Referrers returns the referring objects that the store holds in scope, in no order.
func (s *Store) Referrers(kind *refs.Kind, scope resource.Scope) []*refs.Referrer {
	if kind != refs.NEGServices {
		return s.referrers[kind].values(scope)
	}
	var asking []*refs.Referrer
	for _, service := range s.services.values(scope) {
		if service.NEGs != nil {
			asking = append(asking, service.NEGs)
		}
	}
	return asking
}

// Essential reports whether no verdict can stand without a kind, so that failing to read it fails the run.
func Essential(kind *resource.Type) bool {
	return slices.Contains([]*resource.Type{Services, EndpointSlices}, kind)
}

// Referrer returns one referring object, or nil.
func (s *Store) Referrer(kind *refs.Kind, namespace, name string) *refs.Referrer {
	if kind != refs.NEGServices {
		return s.referrers[kind].one(namespace, name)
	}
	if service := s.services.one(namespace, name); service != nil {
		return service.NEGs
	}
	return nil
}

// ForgetLabels is for a store that is never asked by label. The labels of namespaced referrers, which are many, are then not kept.
func (s *Store) ForgetLabels() {
	for kind, t := range s.referrers {
		if keep := t.keep; kind.Namespaced {
			t.keep = func(object resource.Object) *refs.Referrer {
				referrer := keep(object)
				referrer.Labels, referrer.Origin = nil, nil
				return referrer
			}
		}
	}
}
