package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/text"
)

// The searches in this file only improve the advice for a fault. No verdict depends on them.

// SimilarService returns the Service that a missing one was most likely meant to be:
// one of a similar name in the same namespace, or one of the same name in another.
func (v *View) SimilarService(missing types.NamespacedName) (types.NamespacedName, bool) {
	services := v.store.services
	_ = v.Require(Services, resource.Scope{Namespace: missing.Namespace}, Hint)
	_ = v.Require(Services, resource.Scope{Name: missing.Name}, Hint)
	if b := services.namespaces[missing.Namespace]; b != nil {
		if b.keys == nil {
			b.keys = newSpellings(slices.Collect(maps.Keys(b.byKey)))
		}
		if name, ok := b.keys.nearest(missing.Name); ok {
			return types.NamespacedName{Namespace: missing.Namespace, Name: name}, true
		}
	}
	others := services.namespacesWith(missing.Name)
	type key struct{ service string }
	namespaces := Cached(v, key{missing.Name}, func() *spellings { return newSpellings(slices.Clone(others)) })
	if namespace, ok := namespaces.nearest(missing.Namespace); ok && Typo(namespace, missing.Namespace) {
		return types.NamespacedName{Namespace: namespace, Name: missing.Name}, true
	}
	// Otherwise a name that many namespaces have, such as "web", points at none of them.
	if len(others) == 1 || len(others) == 2 {
		return types.NamespacedName{Namespace: slices.Min(others), Name: missing.Name}, true
	}
	return types.NamespacedName{}, false
}

// SimilarPod returns a pod that has all but one of the labels, if there is one.
func (v *View) SimilarPod(namespace string, selector labels.Set) (*Pod, bool) {
	_ = v.Require(Pods, resource.Scope{Namespace: namespace}, Hint)
	return v.store.pods.labelIndex(namespace).nearest(selector)
}

// UnreferencedServices returns the Services of a namespace that no referrer in the store names, sorted by name.
// It makes sure that the store has the referrers of the given kind.
func (v *View) UnreferencedServices(namespace string, kind *resource.Type) []Named[*Service] {
	scope := resource.Scope{Namespace: namespace}
	_ = v.Require(Services, scope, Hint)
	if !kind.Namespaced {
		scope.Namespace = ""
	}
	_ = v.Require(kind, scope, Hint)
	for other := range v.store.referrers {
		v.Record(other, text.If(other.Namespaced, namespace))
	}
	type key struct{ namespace string }
	return Cached(v, key{namespace}, func() (unreferenced []Named[*Service]) {
		referenced := v.referencedServices()
		for r := range v.store.services.each(resource.Scope{Namespace: namespace}) {
			if name := (types.NamespacedName{Namespace: namespace, Name: r.name}); !referenced.Has(name) {
				unreferenced = append(unreferenced, Named[*Service]{name, r.value})
			}
		}
		slices.SortFunc(unreferenced, func(a, b Named[*Service]) int { return cmp.Compare(a.Name, b.Name) })
		return unreferenced
	})
}

func (v *View) referencedServices() sets.Set[types.NamespacedName] {
	type key struct{}
	return Cached(v, key{}, func() sets.Set[types.NamespacedName] {
		referenced := sets.New[types.NamespacedName]()
		for _, t := range v.store.referrers {
			for r := range t.each(resource.Scope{}) {
				for _, ref := range r.value.References {
					referenced.Insert(ref.Service)
				}
			}
		}
		return referenced
	})
}

// WorkloadSearch describes the workload that may have been behind a Service. Any one match is enough.
type WorkloadSearch struct {
	PodLabels []labels.Set
	Names     []string
	// NamePrefix costs a scan of the namespace's workloads.
	NamePrefix string
}

// FindWorkload returns a matching workload or pod, as kubectl names it, or the empty string.
func (v *View) FindWorkload(namespace string, search WorkloadSearch) string {
	scope := resource.Scope{Namespace: namespace}
	var failure error
	var candidates []*Workload
	for _, t := range v.store.workloads {
		failure = cmp.Or(failure, v.Require(t.kind, scope, Hint))
		candidates = append(candidates, search.in(t, namespace)...)
	}
	for _, workload := range candidates {
		if workload != nil && workload.Independent {
			return workload.String()
		}
	}
	if failure != nil {
		return ""
	}
	// An operator may run pods without a workload.
	_ = v.Require(Pods, scope, Hint)
	for _, podLabels := range search.PodLabels {
		if pods := ActivePods(v.store.pods.labelIndex(namespace).matching(podLabels)); len(pods) > 0 {
			return cmp.Or(pods[0].Owner, "pod/"+pods[0].Name)
		}
	}
	return ""
}

func (search WorkloadSearch) in(t *table[*Workload], namespace string) (matches []*Workload) {
	index := t.labelIndex(namespace)
	for _, podLabels := range search.PodLabels {
		matches = append(matches, firstFew(index.matching(podLabels))...)
	}
	for _, name := range search.Names {
		matches = append(matches, t.one(namespace, name))
	}
	if search.NamePrefix == "" {
		return matches
	}
	for _, workload := range index.all {
		if strings.HasPrefix(workload.Name, search.NamePrefix) {
			matches = append(matches, workload)
		}
	}
	return matches
}

// RunsNothing reports whether a namespace is known to have no workload and no active pod. It is false if a read failed.
func (v *View) RunsNothing(namespace string) bool {
	scope := resource.Scope{Namespace: namespace}
	for _, t := range v.store.workloads {
		if v.Require(t.kind, scope, Hint) != nil || t.namespaces[namespace] != nil {
			return false
		}
	}
	if v.Require(Pods, scope, Hint) != nil {
		return false
	}
	return !slices.ContainsFunc(v.store.pods.labelIndex(namespace).all, func(pod *Pod) bool { return !pod.Inactive })
}
