package state

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// Schema lists what a store holds besides Services, EndpointSlices, pods, workloads, Secrets and Namespaces.
type Schema struct {
	Referrers []ReferrerKind
	// Others are the kinds that referrers depend on, such as Gateways.
	Others []Definition
}

// ReferrerKind tells a store how to keep one kind of referrer.
type ReferrerKind struct {
	Type   *resource.Type
	Decode func(resource.Object) *refs.Referrer
	// OnService is set for a kind whose objects are those Services that it accepts. They share the Services' table.
	OnService func(*corev1.Service) bool
	// Merge, if set, copies to a referrer from a file what its live version would keep after an apply.
	Merge func(live, fromFile *refs.Referrer)
	// Hosts, if set, returns those by which other referrers may look for this one.
	Hosts func(*refs.Referrer) []string
}

// Definition is a [Stored] of any type.
type Definition interface {
	// Resource is the kind that is stored.
	Resource() *resource.Type
	newTable() anyTable
}

// Stored describes a kind that a store keeps for one referring kind, and gives typed access to it.
// T is what is kept of each object.
type Stored[T any] struct {
	*resource.Type
	keep func(resource.Object) *T
	// FromFile, if set, is called on each object that comes from a file.
	FromFile func(*T)
}

// Define describes a kind, and the function that picks out what to keep of each object.
func Define[O resource.Object, T any](kind *resource.Type, keep func(O) *T) *Stored[T] {
	return &Stored[T]{Type: kind, keep: func(object resource.Object) *T { return keep(object.(O)) }}
}

// Resource implements [Definition].
func (d *Stored[T]) Resource() *resource.Type { return d.Type }

func (d *Stored[T]) newTable() anyTable {
	t := newTable(d.Type, d.keep)
	t.fromFile = d.FromFile
	return t
}

func (d *Stored[T]) table(v *View) *table[*T] { return v.store.tables[d.Type].(*table[*T]) }

// Get returns one object. It is nil, with no error, for an object that does not exist.
func (d *Stored[T]) Get(v *View, name types.NamespacedName) (*T, error) {
	return get(v, d.table(v), name)
}

// Held returns the objects that the store holds in scope, in no order. Call [View.Require] on the scope first.
func (d *Stored[T]) Held(v *View, scope resource.Scope) []*T { return d.table(v).values(scope) }

// NamespacesWith returns the namespaces that have an object of this name, as far as plumb may read them.
func (d *Stored[T]) NamespacesWith(v *View, name string) []string {
	_ = v.Require(d.Type, resource.Scope{Name: name}, Hint)
	return d.table(v).namespacesWith(name)
}
