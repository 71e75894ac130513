// Package state holds what the trace may ask about a cluster: an indexed store of the few fields that it reads.
//
// It does no I/O. A [View] records what was asked for, and what of that is not in the store yet.
// The code that fills the store reads that next.
package state

import (
	"maps"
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

	schema Schema
	tables map[*resource.Type]anyTable

	// These are the tables that the shared hops read. They are in tables too.
	services    *table[*Service]
	slices      *table[*Slice]
	pods        *table[*Pod]
	secrets     *table[*Secret]
	namespaces  *table[*namespace]
	podWarnings *table[*podWarning]
	workloads   []*table[*Workload]
	// podTemplates are by the name of the kind.
	podTemplates map[string]*table[*corev1.Pod]
	referrers    map[*resource.Type]*table[*refs.Referrer]

	notInstalled map[*resource.Type]bool
	// changedHosts is nil unless a monitor asks for it.
	changedHosts sets.Set[Read]

	// These are set when files are laid over the store.
	offline          bool
	certificates     map[string][]*Certificate
	unknownSecrets   map[types.NamespacedName]string
	withoutNamespace sets.Set[string]
	changedBy        map[types.NamespacedName]*refs.Source

	// These are set by Remove.
	losses       map[types.NamespacedName]*Loss
	lostHostPods []Named[*Pod]
	removal      *Removal
}

// NewStore returns an empty store for Services, their pods and workloads, and the kinds of the schema.
func NewStore(schema Schema) *Store {
	s := &Store{
		schema:       schema,
		tables:       map[*resource.Type]anyTable{},
		referrers:    map[*resource.Type]*table[*refs.Referrer]{},
		notInstalled: map[*resource.Type]bool{},
	}
	s.services = register(s, newTable(Services, schema.NewService), referrerLabels)
	s.slices = register(s, newTable(EndpointSlices, NewSlice), nil)
	s.pods = register(s, newTable(Pods, NewPod), func(p *Pod) labels.Set { return p.Labels })
	s.pods.node = func(p *Pod) string { return p.Node }
	s.secrets = register(s, newTable(Secrets, newSecret), nil)
	s.namespaces = register(s, newTable(Namespaces, newNamespace), nil)
	s.podWarnings = register(s, newTable(PodWarnings, newPodWarning), nil)
	for _, workloads := range workloadTables() {
		s.workloads = append(s.workloads, register(s, workloads, func(w *Workload) labels.Set { return w.PodLabels }))
	}
	s.registerPodTemplates()
	for _, kind := range schema.Referrers {
		if kind.OnService == nil {
			s.referrers[kind.Type] = register(s, newTable(kind.Type, kind.Decode), func(r *refs.Referrer) labels.Set { return r.Labels })
		}
		if kind.Hosts != nil {
			s.referrers[kind.Type].changed = func(r *refs.Referrer) { s.noteChangedHosts(kind.Type, kind.Hosts(r)) }
		}
	}
	for _, definition := range schema.Others {
		s.tables[definition.Resource()] = definition.newTable()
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

// Types returns every kind that the store has a table for.
func (s *Store) Types() []*resource.Type { return slices.Collect(maps.Keys(s.tables)) }

// SetInstalled records whether the API server served a kind at the last read. A kind that is not served reads as empty.
func (s *Store) SetInstalled(kind *resource.Type, installed bool) { s.notInstalled[kind] = !installed }

// Installed is false only for a kind that a read found not to be served.
func (s *Store) Installed(kind *resource.Type) bool { return !s.notInstalled[kind] }

// PodKinds returns pods and the workloads that create them.
func (s *Store) PodKinds() []*resource.Type {
	kinds := []*resource.Type{Pods}
	for _, t := range s.workloads {
		kinds = append(kinds, t.kind)
	}
	return kinds
}

// AllSecretsOrNone makes a refusal to list the cluster's TLS Secrets count as a refusal of each one.
func (s *Store) AllSecretsOrNone() { s.secrets.allOrNone = true }

// Essential reports whether no verdict is possible without a kind, so that failing to read it fails the run.
func Essential(kind *resource.Type) bool { return kind == Services || kind == EndpointSlices }

// Referrers returns the referrers of a kind that the store holds in scope, in no order.
func (s *Store) Referrers(kind *resource.Type, scope resource.Scope) []*refs.Referrer {
	if t := s.referrers[kind]; t != nil {
		return t.values(scope)
	}
	var found []*refs.Referrer
	for _, service := range s.services.values(scope) {
		if referrer := service.referrer(kind); referrer != nil {
			found = append(found, referrer)
		}
	}
	return found
}

// Referrer returns one referrer, or nil.
func (s *Store) Referrer(kind *resource.Type, name types.NamespacedName) *refs.Referrer {
	if t := s.referrers[kind]; t != nil {
		return t.one(name.Namespace, name.Name)
	}
	if service := s.services.one(name.Namespace, name.Name); service != nil {
		return service.referrer(kind)
	}
	return nil
}

func (s *Service) referrer(kind *resource.Type) *refs.Referrer {
	at := slices.IndexFunc(s.Referrers, func(r *refs.Referrer) bool { return r.Kind == kind })
	if at < 0 {
		return nil
	}
	return s.Referrers[at]
}

// ForgetLabels saves memory in a store that is never asked by label. It drops the labels of namespaced referrers, which are many.
func (s *Store) ForgetLabels() {
	for kind, t := range s.referrers {
		if !kind.Namespaced {
			continue
		}
		keep := t.keep
		t.keep = func(object resource.Object) *refs.Referrer {
			referrer := keep(object)
			referrer.Labels, referrer.Origin = nil, nil
			return referrer
		}
	}
}
