package state

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// Want is something that the trace asked for and that the store should read.
type Want struct {
	resource.Query
	Need Need
}

// Need says how much a verdict depends on a Want.
type Need int

const (
	// Required means that the verdict cannot be told without it.
	Required Need = iota
	// Again asks for a second read before a fault is believed. A store that watches keep current has no use for it.
	Again
	// Hint only sharpens a fault that is already known, and may cost a list of a whole kind.
	Hint
)

// View answers the trace's questions from a store that does not change while it is in use.
// A missing object is nil with no error; an error means that plumb does not know.
type View struct {
	store *Store
	wants []Want
	// Consulted, if it is set, is told of each kind and namespace that the trace asks about.
	Consulted func(kind *resource.Type, namespace string)

	webhooks  []*refs.Reference
	limited   *limitedWebhooks
	addressed map[string]int
	// backends holds the Ingresses' references by namespace and Service, and negZones the zones of candidate nodes.
	backends map[string]map[string][]*refs.Reference
	negZones sets.Set[string]
	permits  permits
}

// View starts a pass over the store.
func (s *Store) View() *View { return &View{store: s} }

// TakeWants returns what was wanted since the last call.
func (v *View) TakeWants() []Want {
	wants := v.wants
	v.wants = nil
	return wants
}

// ReadAgain asks for a second read of one name, since lists of different kinds are not one snapshot.
func (v *View) ReadAgain(kind *resource.Type, name types.NamespacedName) {
	v.wants = append(v.wants, Want{resource.Query{Type: kind, Scope: named(name)}, Again})
}

func named(name types.NamespacedName) resource.Scope {
	return resource.Scope{Namespace: name.Namespace, Name: name.Name}
}

func (v *View) consult(kind *resource.Type, namespace string) {
	if v.Consulted != nil {
		v.Consulted(kind, namespace)
	}
}

func require[T any](v *View, t *table[T], scope resource.Scope, need Need) error {
	v.consult(t.kind, scope.Namespace)
	err := t.Covered(scope)
	if errors.Is(err, ErrUnread) {
		v.wants = append(v.wants, Want{resource.Query{Type: t.kind, Scope: scope}, need})
	}
	return err
}

func get[T any](v *View, t *table[*T], name types.NamespacedName) (*T, error) {
	if found := t.one(name.Namespace, name.Name); found != nil {
		v.consult(t.kind, name.Namespace)
		return found, nil
	}
	return nil, require(v, t, named(name), Required)
}

// Service returns a Service, and wants its slices too so that both come in one round trip.
func (v *View) Service(name types.NamespacedName) (*Service, error) {
	service, err := get(v, v.store.services, name)
	if errors.Is(err, ErrUnread) {
		_ = require(v, v.store.slices, named(name), Required)
	}
	return service, err
}

// Slices returns a Service's EndpointSlices.
func (v *View) Slices(service types.NamespacedName) ([]*Slice, error) {
	if err := require(v, v.store.slices, named(service), Required); err != nil {
		return nil, err
	}
	return v.store.slices.values(named(service)), nil
}

// Secret returns what is public in a TLS Secret.
func (v *View) Secret(name types.NamespacedName) (*Secret, error) {
	return get(v, v.store.secrets, name)
}

// Pod returns one pod.
func (v *View) Pod(name types.NamespacedName) (*Pod, error) { return get(v, v.store.pods, name) }

// PodsSelected returns a namespace's pods that have all of the labels, by name.
func (v *View) PodsSelected(namespace string, selector labels.Set) ([]*Pod, error) {
	if err := require(v, v.store.pods, resource.Scope{Namespace: namespace, Selector: selector.String()}, Required); err != nil {
		return nil, err
	}
	return v.store.pods.labelIndex(namespace).matching(selector), nil
}

// WorkloadsSelected returns a namespace's workloads whose pods would have all of the labels.
func (v *View) WorkloadsSelected(namespace string, selector labels.Set) ([]*Workload, error) {
	var selected []*Workload
	var failure error
	template, pod := withoutPodIdentity(selector)
	for _, t := range v.store.workloads {
		failure = cmp.Or(failure, require(v, t, resource.Scope{Namespace: namespace}, Required))
		for _, workload := range t.labelIndex(namespace).matching(template) {
			if workload.Independent && workload.couldOwn(pod) {
				selected = append(selected, workload)
			}
		}
	}
	return selected, failure
}

// Owner returns the workload that makes a pod. It is nil, too, for a pod that names none.
func (v *View) Owner(namespace string, pod *Pod) (*Workload, error) {
	kind, name, _ := strings.Cut(pod.Owner, "/")
	for _, t := range v.store.workloads {
		if t.kind.Singular() == kind {
			return get(v, t, types.NamespacedName{Namespace: namespace, Name: name})
		}
	}
	return nil, nil
}

// IngressClasses returns every IngressClass, by name.
func (v *View) IngressClasses() ([]*IngressClass, error) {
	err := require(v, v.store.classes, resource.Scope{}, Required)
	classes := v.store.classes.values(resource.Scope{})
	slices.SortFunc(classes, func(a, b *IngressClass) int { return cmp.Compare(a.Name, b.Name) })
	return classes, err
}

// AddressedIngresses counts the Ingresses of a class that have an address, as far as plumb may see from namespace,
// and reports whether it saw them all.
func (v *View) AddressedIngresses(class, namespace string) (count int, all bool) {
	ingresses := v.store.referrers[refs.Ingresses]
	err := require(v, ingresses, resource.Scope{}, Hint)
	if err != nil && !errors.Is(err, ErrUnread) {
		_ = require(v, ingresses, resource.Scope{Namespace: namespace}, Hint)
	}
	if v.addressed == nil {
		v.addressed = map[string]int{}
		for _, ingress := range ingresses.values(resource.Scope{}) {
			if ingress.Entrance.Address != "" {
				v.addressed[ingress.Entrance.Class]++
			}
		}
	}
	return v.addressed[class], err == nil
}

// IngressBackends returns the references of Ingresses to a Service.
func (v *View) IngressBackends(service types.NamespacedName) ([]*refs.Reference, error) {
	ingresses, scope := v.store.referrers[refs.Ingresses], resource.Scope{Namespace: service.Namespace}
	if v.backends == nil {
		v.backends = map[string]map[string][]*refs.Reference{}
	}
	if v.backends[scope.Namespace] == nil {
		byService := map[string][]*refs.Reference{}
		for _, ingress := range ingresses.values(scope) {
			for _, ref := range ingress.References {
				byService[ref.Service.Name] = append(byService[ref.Service.Name], ref)
			}
		}
		v.backends[scope.Namespace] = byService
	}
	return v.backends[scope.Namespace][service.Name], require(v, ingresses, scope, Required)
}

// NEGZones returns the zones that are sure to need NEGs for a Service with pods on these nodes. It is empty if nodes cannot be read.
func (v *View) NEGZones(nodes []string) sets.Set[string] {
	_ = require(v, v.store.nodes, resource.Scope{}, Hint)
	if v.negZones == nil {
		v.negZones = sets.New[string]()
		for _, node := range v.store.nodes.values(resource.Scope{}) {
			if node.candidate {
				v.negZones.Insert(node.zone)
			}
		}
	}
	zones := v.negZones.Clone()
	for _, name := range nodes {
		if node := v.store.nodes.one("", name); node != nil {
			zones.Insert(node.zone)
		}
	}
	return zones.Delete("")
}

// Webhooks returns every admission webhook that plumb can read, in scope or not.
func (v *View) Webhooks() ([]*refs.Reference, error) {
	var failure error
	collect := v.webhooks == nil
	for _, kind := range []*refs.Kind{refs.MutatingWebhooks, refs.ValidatingWebhooks} {
		failure = cmp.Or(failure, require(v, v.store.referrers[kind], resource.Scope{}, Required))
		if collect {
			for _, configuration := range v.store.Referrers(kind, resource.Scope{}) {
				v.webhooks = append(v.webhooks, configuration.References...)
			}
		}
	}
	return v.webhooks, failure
}

// ServiceNear returns the Service that a missing one was most likely meant to be.
func (v *View) ServiceNear(missing types.NamespacedName) (types.NamespacedName, bool) {
	services := v.store.services
	_ = require(v, services, resource.Scope{Namespace: missing.Namespace}, Hint)
	_ = require(v, services, resource.Scope{Name: missing.Name}, Hint)
	if b := services.namespaces[missing.Namespace]; b != nil {
		if b.keys == nil {
			b.keys = newSpellings(slices.Collect(maps.Keys(b.byKey)))
		}
		if name, ok := b.keys.nearest(missing.Name); ok {
			return types.NamespacedName{Namespace: missing.Namespace, Name: name}, true
		}
	}
	// A name that many namespaces have, such as "web", points at none of them.
	if homes := services.homesOf(missing.Name); len(homes) == 1 || len(homes) == 2 {
		return types.NamespacedName{Namespace: slices.Min(homes), Name: missing.Name}, true
	}
	return types.NamespacedName{}, false
}

// PodNear returns the pod that comes closest to having all of the labels, if one comes close.
func (v *View) PodNear(namespace string, selector labels.Set) (*Pod, bool) {
	_ = require(v, v.store.pods, resource.Scope{Namespace: namespace}, Hint)
	return v.store.pods.labelIndex(namespace).nearest(selector)
}
