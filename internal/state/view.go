package state

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/settings"
)

// View answers the trace's questions from a store that does not change while the view is in use.
// A missing object is nil with no error. An error means that plumb does not know.
type View struct {
	store    *Store
	settings settings.Settings
	wants    []Want
	reads    []Read
	cache    map[any]any
}

// Want is something that the trace asked for and that has yet to be fetched.
type Want struct {
	resource.Query
	Need Need
}

// Need says how much a verdict depends on a Want.
type Need int

const (
	// Required means that there is no verdict without it.
	Required Need = iota
	// Again asks for a second read before a fault is believed. A store that is kept current by watches does not need it.
	Again
	// Hint only improves the message of a fault that is already known. It may cost a list of a whole kind.
	Hint
)

// Read is a kind and a namespace that the trace looked at. An empty namespace means all, or a kind that has none.
// A result can change only when an object under one of its reads does.
type Read struct {
	Kind      *resource.Type
	Namespace string
	// Host, if set, narrows the read to the referrers that have it. See [View.RequireHosts].
	Host string
}

// View starts a pass over the store.
func (s *Store) View() *View { return &View{store: s} }

// WithSettings makes the view's probe limits include those of the settings.
func (v *View) WithSettings(s settings.Settings) *View {
	v.settings = s
	return v
}

// LacksObjects reports whether something that a verdict depends on has been wanted since the last TakeWants.
func (v *View) LacksObjects() bool {
	return slices.ContainsFunc(v.wants, func(want Want) bool { return want.Need == Required })
}

// TakeWants returns what was wanted since the last call.
func (v *View) TakeWants() []Want {
	wants := v.wants
	v.wants = nil
	return wants
}

// Lacks reports whether something that a verdict needs has been wanted since the last call to TakeWants.
func (v *View) Lacks() bool {
	for _, want := range slices.Backward(v.wants) {
		if want.Need == Required {
			return true
		}
	}
	return false
}

// TakeReads returns what was looked at since the last call. The slice is valid until the view is asked again.
func (v *View) TakeReads() []Read {
	reads := v.reads
	v.reads = v.reads[:0]
	return reads
}

// Record notes a read that went around the view's methods, such as one of a [Cached] index.
func (v *View) Record(kind *resource.Type, namespace string) {
	v.record(Read{Kind: kind, Namespace: namespace})
}

func (v *View) record(read Read) {
	if !slices.Contains(v.reads, read) {
		v.reads = append(v.reads, read)
	}
}

// Require returns nil if the store knows every object of a kind in scope. If nothing has tried to read them,
// it records a Want and returns ErrUnread. Otherwise it returns the error of the read.
func (v *View) Require(kind *resource.Type, scope resource.Scope, need Need) error {
	v.Record(kind, scope.Namespace)
	err := v.store.tables[kind].Covered(scope)
	if errors.Is(err, ErrUnread) {
		v.wants = append(v.wants, Want{resource.Query{Type: kind, Scope: scope}, need})
	}
	return err
}

// ReadAgain reads nothing itself. It asks the engine to read one name a second time and then repeat the trace,
// since lists of different kinds are not one snapshot.
func (v *View) ReadAgain(kind *resource.Type, name types.NamespacedName) {
	v.wants = append(v.wants, Want{resource.Query{Type: kind, Scope: named(name)}, Again})
}

// Cached computes an index once for all the traces that share a view. Use a key of a type of your own.
// Call [View.Require] outside of compute, so that every trace records the read.
func Cached[K comparable, T any](v *View, key K, compute func() T) T {
	if value, found := v.cache[key]; found {
		return value.(T)
	}
	value := compute()
	if v.cache == nil {
		v.cache = map[any]any{}
	}
	v.cache[key] = value
	return value
}

// Shared is like [Cached] for a compute that asks the view. Every caller counts as having asked the same.
func Shared[K comparable, T any](v *View, key K, compute func() T) T {
	type answer struct {
		value T
		asked View
	}
	shared := Cached(v, key, func() *answer {
		reads, wants := v.reads, v.wants
		v.reads, v.wants = nil, nil
		value := compute()
		made := &answer{value, View{reads: v.reads, wants: v.wants}}
		v.reads, v.wants = reads, wants
		return made
	})
	for _, read := range shared.asked.reads {
		v.record(read)
	}
	v.wants = append(v.wants, shared.asked.wants...)
	return shared.value
}

func named(name types.NamespacedName) resource.Scope {
	return resource.Scope{Namespace: name.Namespace, Name: name.Name}
}

func get[T any](v *View, t *table[*T], name types.NamespacedName) (*T, error) {
	if found := t.one(name.Namespace, name.Name); found != nil {
		v.Record(t.kind, name.Namespace)
		return found, nil
	}
	return nil, v.Require(t.kind, named(name), Required)
}

// Referrer returns one referrer.
func (v *View) Referrer(kind *resource.Type, name types.NamespacedName) (*refs.Referrer, error) {
	return get(v, v.store.referrers[kind], name)
}

// HeldReferrers returns the referrers of a kind that the store holds in scope. Call [View.Require] on the scope first.
func (v *View) HeldReferrers(kind *resource.Type, scope resource.Scope) []*refs.Referrer {
	return v.store.Referrers(kind, scope)
}

// Service returns a Service. It wants the EndpointSlices too, so that both arrive in one round trip.
func (v *View) Service(name types.NamespacedName) (*Service, error) {
	service, err := get(v, v.store.services, name)
	if errors.Is(err, ErrUnread) {
		_ = v.Require(EndpointSlices, named(name), Required)
	}
	return service, err
}

// Slices returns a Service's EndpointSlices.
func (v *View) Slices(service types.NamespacedName) ([]*Slice, error) {
	if err := v.Require(EndpointSlices, named(service), Required); err != nil {
		return nil, err
	}
	return v.store.slices.values(named(service)), nil
}

// Secret returns the public part of a TLS Secret.
func (v *View) Secret(name types.NamespacedName) (*Secret, error) {
	return get(v, v.store.secrets, name)
}

// Pod returns one pod.
func (v *View) Pod(name types.NamespacedName) (*Pod, error) { return get(v, v.store.pods, name) }

// PodsSelected returns the pods of a namespace that have all of the labels, sorted by name.
func (v *View) PodsSelected(namespace string, selector labels.Set) ([]*Pod, error) {
	if err := v.Require(Pods, resource.Scope{Namespace: namespace, Selector: selector.String()}, Required); err != nil {
		return nil, err
	}
	return v.store.pods.labelIndex(namespace).matching(selector), nil
}

// WorkloadsSelected returns the workloads of a namespace whose pods would have all of the labels.
func (v *View) WorkloadsSelected(namespace string, selector labels.Set) ([]*Workload, error) {
	var selected []*Workload
	var failure error
	templateLabels, podName := withoutPodName(selector)
	for _, t := range v.store.workloads {
		failure = cmp.Or(failure, v.Require(t.kind, resource.Scope{Namespace: namespace}, Required))
		for _, workload := range t.labelIndex(namespace).matching(templateLabels) {
			if workload.Independent && workload.couldOwn(podName) {
				selected = append(selected, workload)
			}
		}
	}
	return selected, failure
}

// Owner returns the workload that created a pod, or nil if the pod names none.
func (v *View) Owner(namespace string, pod *Pod) (*Workload, error) {
	kind, name, _ := strings.Cut(pod.Owner, "/")
	for _, t := range v.store.workloads {
		if t.kind.Singular() == kind {
			return get(v, t, types.NamespacedName{Namespace: namespace, Name: name})
		}
	}
	return nil, nil
}
