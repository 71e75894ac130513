package state

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// The kinds of the Gateway API that routes depend on.
var (
	Gateways     = new(refs.GatewayType("Gateway", "gateways", func() resource.Object { return &gatewayv1.Gateway{} }))
	ListenerSets = new(refs.GatewayType("ListenerSet", "listenersets", func() resource.Object { return &gatewayv1.ListenerSet{} }))
)

// Namespaces is the Namespace kind, whose labels decide what may attach to a listener.
var Namespaces = &resource.Type{
	GroupVersionResource: corev1.SchemeGroupVersion.WithResource("namespaces"),
	Kind:                 "Namespace",
	New:                  func() resource.Object { return &corev1.Namespace{} },
}

// gatewayTables is the part of a Store that only routes need.
type gatewayTables struct {
	grants       *table[*gatewayv1.ReferenceGrantSpec]
	namespaces   *table[*namespace]
	notInstalled map[*resource.Type]bool
}

func (s *Store) registerGatewayTables() {
	register(s, newTable(Gateways, newGateway), nil)
	register(s, newTable(ListenerSets, newListenerSet), nil)
	s.gatewayTables = gatewayTables{
		grants:       register(s, newTable(ReferenceGrants, newGrant), nil),
		namespaces:   register(s, newTable(Namespaces, newNamespace), nil),
		notInstalled: map[*resource.Type]bool{},
	}
}

// SetInstalled records whether the last read found a kind served. One that is not reads as empty.
func (s *Store) SetInstalled(kind *resource.Type, installed bool) { s.notInstalled[kind] = !installed }

// Installed is true, too, of a kind that nothing has read.
func (s *Store) Installed(kind *resource.Type) bool { return !s.notInstalled[kind] }

// Gateway is what the trace reads of a Gateway or a ListenerSet.
type Gateway struct {
	refs.Object
	Listeners  []Listener
	Conditions refs.Conditions
	// Class and Sets, which says where ListenerSets may attach from, are a Gateway's.
	Class string
	Sets  Admission
	// Address is the first in a Gateway's status.
	Address string
	// Parent is a ListenerSet's Gateway.
	Parent refs.Object
	// Unapplied is set for one from a file, which has no status yet.
	Unapplied bool
}

// markUnapplied drops the status that a Gateway or a ListenerSet has in a dump.
func (s *Store) markUnapplied(other Other) {
	t, isGateway := s.tables[other.Type].(*table[*Gateway])
	if !isGateway {
		return
	}
	gateway := t.one(other.Object.GetNamespace(), other.Object.GetName())
	gateway.Unapplied, gateway.Conditions = true, nil
	for i := range gateway.Listeners {
		gateway.Listeners[i].Conditions, gateway.Listeners[i].Attached = nil, 0
	}
}

func newGateway(gateway *gatewayv1.Gateway) *Gateway {
	allowed := ptr.Deref(ptr.Deref(gateway.Spec.AllowedListeners, gatewayv1.AllowedListeners{}).Namespaces, gatewayv1.ListenerNamespaces{})
	kept := &Gateway{
		Object:     refs.Object{Kind: refs.GatewayKind, NamespacedName: types.NamespacedName{Namespace: gateway.Namespace, Name: gateway.Name}},
		Conditions: refs.NewConditions(gateway.Status.Conditions, gateway.Generation),
		Class:      string(gateway.Spec.GatewayClassName),
		Sets:       newAdmission(allowed.From, gatewayv1.NamespacesFromNone, allowed.Selector),
	}
	if len(gateway.Status.Addresses) > 0 {
		kept.Address = gateway.Status.Addresses[0].Value
	}
	for _, spec := range gateway.Spec.Listeners {
		kept.addListener(spec)
	}
	for _, status := range gateway.Status.Listeners {
		kept.setStatus(status, gateway.Generation)
	}
	return kept
}

func newListenerSet(set *gatewayv1.ListenerSet) *Gateway {
	parent := set.Spec.ParentRef
	kept := &Gateway{
		Object:     refs.Object{Kind: refs.ListenerSetKind, NamespacedName: types.NamespacedName{Namespace: set.Namespace, Name: set.Name}},
		Conditions: refs.NewConditions(set.Status.Conditions, set.Generation),
		Parent:     refs.Named(refs.GatewayKind, set.Namespace, parent.Group, parent.Kind, parent.Namespace, parent.Name),
	}
	for _, spec := range set.Spec.Listeners {
		kept.addListener(gatewayv1.Listener(spec))
	}
	for _, status := range set.Status.Listeners {
		kept.setStatus(gatewayv1.ListenerStatus(status), set.Generation)
	}
	return kept
}

// namespaceLabels adds the label that the API server gives every namespace, and that a file lacks.
func namespaceLabels(namespace *corev1.Namespace) *labels.Set {
	all := labels.Set{}
	maps.Copy(all, namespace.Labels)
	all[corev1.LabelMetadataName] = namespace.Name
	return &all
}

// GatewayType is ListenerSets or Gateways.
func GatewayType(of refs.Object) *resource.Type {
	if of.Kind == refs.ListenerSetKind {
		return ListenerSets
	}
	return Gateways
}

// Gateway returns a Gateway or a ListenerSet.
func (v *View) Gateway(name refs.Object) (*Gateway, error) {
	return get(v, v.store.gatewayTable(name), name.NamespacedName)
}

func (s *Store) gatewayTable(of refs.Object) *table[*Gateway] {
	return s.tables[GatewayType(of)].(*table[*Gateway])
}

// GatewayNear returns the only one of a missing Gateway's name, which a parentRef without a namespace most likely meant.
func (v *View) GatewayNear(missing refs.Object) (near refs.Object, found bool) {
	t := v.store.gatewayTable(missing)
	_ = require(v, t, resource.Scope{Name: missing.Name}, Hint)
	homes := t.homesOf(missing.Name)
	if len(homes) != 1 {
		return near, false
	}
	return t.one(homes[0], missing.Name).Object, true
}
